// The implementation of gpu/gpu_device.hpp in a build without CUDA.
#include "base/error.hpp"
#include "gpu/gpu_device.hpp"

namespace gcmap::gpu {

std::string why_no_gpu() { return "this gcmap was built without CUDA and NCCL"; }

std::string gpu_library_versions() { return {}; }

GpuBinding bind_gpu(const comm::World& /*world*/, const GpuOptions& /*options*/) {
  throw Agreed<MachineError>(why_no_gpu());
}

}  // namespace gcmap::gpu
