// Which ranks of a job have their GPU in common.
#pragma once

#include <span>
#include <string>

namespace gcmap::gpu {

struct GpuAddress {
  std::string host;
  std::string bus_id;  // of the card on the PCI bus, which all its MIG slices have in common
  std::string uuid;    // of the GPU, or of the slice
};

enum class Sharing {
  none,
  card,  // some ranks have slices of one card. NCCL tells GPUs apart by their bus id, and refuses these too
  gpu,   // some ranks take turns on one GPU or slice
};

Sharing sharing_among(std::span<const GpuAddress> ranks);

}  // namespace gcmap::gpu
