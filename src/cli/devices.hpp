// Chooses between GPUs and CPUs for the whole job, and reports which device each rank uses.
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

// The functions below are collective, and make the same choice on every rank.

// The reason why the job will run on CPUs, or "" if it will run on GPUs. Throws MachineError if the options require
// GPUs and a rank has none.
std::string why_on_cpus(const DeviceRequest& request, const comm::World& world);

struct OpenDevice {
  std::unique_ptr<engine::Device> device;
  std::string summary;  // of the whole job: "8 x NVIDIA H100 80GB HBM3 on 2 nodes"
  bool shared = false;  // whether any two ranks share a GPU, or use MIG slices of the same card
};

// Opens this rank's device, and prints which kind was chosen and why. For GPUs it also lists the GPU of each rank.
OpenDevice open_device(const DeviceRequest& request, const comm::World& world);

}  // namespace gcmap::cli
