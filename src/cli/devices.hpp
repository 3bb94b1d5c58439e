// Chooses between GPUs and CPUs for the whole job, and tells which rank has what.
#pragma once

#include <memory>
#include <string>

#include "comm/world.hpp"
#include "engine/engine.hpp"

namespace gcmap::cli {

enum class DeviceKind { automatic, gpu, cpu };

struct DeviceRequest {
  DeviceKind kind = DeviceKind::automatic;
  int threads = 0;  // 0: this rank's share of the cores
  engine::Kernel kernel = engine::Kernel::automatic;
  engine::Exchange exchange = engine::Exchange::automatic;
};

// Throws InputError for options that exclude each other.
void validate(const DeviceRequest& request);

// All the rest are collective, with the same answer on every rank.

// Why the job is to run on CPUs, or "" if on GPUs. Throws MachineError if it must have GPUs and a rank has none.
std::string why_on_cpus(const DeviceRequest& request, const comm::World& world);

struct OpenDevice {
  std::unique_ptr<engine::Device> device;
  std::string summary;  // of the whole job: "8 x NVIDIA H100 80GB HBM3 on 2 nodes"
  bool shared = false;  // whether any two ranks have the same GPU, or slices of the same card
};

// Says which it chose and why, and which rank has what.
OpenDevice open_device(const DeviceRequest& request, const comm::World& world);

}  // namespace gcmap::cli
