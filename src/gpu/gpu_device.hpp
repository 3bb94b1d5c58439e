// How the rest of gcmap finds a GPU and opens it. In a build without CUDA, no_cuda.cpp says that there is none.
#pragma once

#include "comm/world.hpp"
#include "engine/engine.hpp"
#include "gpu/cost_model.hpp"
#include "gpu/gpu_sharing.hpp"
#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// Why this process cannot use a GPU ("no NVIDIA driver is installed"), or "" if it can.
std::string why_no_gpu();

// For example, "CUDA 13.0, NCCL 2.28.9".
std::string gpu_library_versions();

struct GpuOptions {
  engine::Kernel kernel = engine::Kernel::automatic;
  engine::Exchange exchange = engine::Exchange::automatic;
  // For tests and measurements: given the shapes that the plan would try, in order, returns those to try instead.
  std::function<std::vector<KernelShape>(std::vector<KernelShape>)> shapes;
};

struct GpuBinding {
  std::unique_ptr<engine::Device> device;
  std::string identity;  // "GPU 0, NVIDIA H100 80GB HBM3, GPU-<uuid>"
  Sharing sharing = Sharing::none;
  engine::Exchange exchange = engine::Exchange::nccl;  // what split batches use
};

// Assigns the GPUs of a node to its ranks round-robin. Collective; every rank must see at least one GPU.
GpuBinding bind_gpu(const comm::World& world, const GpuOptions& options);

}  // namespace gcmap::gpu
