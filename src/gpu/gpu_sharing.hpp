// Finds out whether any ranks of a job share a GPU.
#pragma once

#include <span>
#include <string>

namespace gcmap::gpu {

struct GpuAddress {
  std::string host;
  std::string bus_id;  // the PCI address of the card, which is the same for all its MIG slices
  std::string uuid;    // of the GPU, or of the slice
};

enum class Sharing {
  none,
  card,  // some ranks have MIG slices of one card; NCCL identifies GPUs by bus id, so it refuses these too
  gpu,   // some ranks use the same GPU or the same slice
};

Sharing sharing_among(std::span<const GpuAddress> ranks);

}  // namespace gcmap::gpu
