#include "gpu/cuda.hpp"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::gpu::cuda {
namespace {

std::atomic<u64> graph_launches = 0;

// Converts a Grid to CUDA's launch configuration. It cannot be copied, because `config` points into `attributes`.
struct LaunchConfig {
  LaunchConfig(const Grid& grid, cudaStream_t stream) {
    if (grid.cluster > 0)
      attributes.push_back({.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {grid.cluster, 1, 1}}});
    if (grid.cooperative) attributes.push_back({.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}});
    if (grid.overlaps) {
      attributes.push_back({.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                            .val = {.programmaticStreamSerializationAllowed = 1}});
    }
    config = {dim3(grid.blocks), dim3(grid.threads),
              grid.shared_bytes, stream,
              attributes.data(), static_cast<u32>(attributes.size())};
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  std::vector<cudaLaunchAttribute> attributes;
  cudaLaunchConfig_t config{};
};

}  // namespace

void check(cudaError_t result, std::source_location where) {
  if (result == cudaSuccess) return;
  throw MachineError(fmt::format("CUDA failed: {} ({}:{})", cudaGetErrorString(result),
                                 std::filesystem::path(where.file_name()).filename().string(), where.line()));
}

void* allocate_on_device(u64 bytes) {
  void* data = nullptr;
  const cudaError_t result = cudaMalloc(&data, bytes);
  if (result == cudaErrorMemoryAllocation) {
    throw MachineError(
        fmt::format("out of GPU memory: cannot allocate {}; is another program using the GPU?", format_bytes(bytes)));
  }
  check(result);
  return data;
}

void* allocate_pinned(u64 bytes) {
  void* data = nullptr;
  check(cudaMallocHost(&data, bytes));
  return data;
}

Event::Event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags));
  event_.reset(event);
}

void Event::wait() const { check(cudaEventSynchronize(get())); }

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.get(), get()));
  return 1e-3 * milliseconds;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  stream_.reset(stream);
}

void Stream::wait() const { check(cudaStreamSynchronize(get())); }

void Stream::zero(void* device, u64 bytes) const {
  if (bytes > 0) check(cudaMemsetAsync(device, 0, bytes, get()));
}

void Stream::copy(void* to, const void* from, u64 bytes) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, get()));
  wait();
}

void Stream::gather(double* to, const double* from, u64 stride, u64 width, u64 count) const {
  constexpr u64 kSize = sizeof(double);
  constexpr u64 kMaxPitch = (1UL << 31) - 1;  // of a two-dimensional copy
  if (stride * kSize > kMaxPitch) {
    for (u64 k = 0; k < count; ++k) copy(to + k * width, from + k * stride, width * kSize);
    return;
  }
  check(cudaMemcpy2DAsync(to, width * kSize, from, stride * kSize, width * kSize, count, cudaMemcpyDeviceToDevice,
                          get()));
}

void Stream::record(const Event& event) const { check(cudaEventRecord(event.get(), get())); }

void Stream::launch(cudaKernel_t kernel, const Grid& grid, const void* argument) const {
  if (grid.blocks == 0) return;
  const LaunchConfig launch(grid, get());
  void* arguments[] = {const_cast<void*>(argument)};
  check(cudaLaunchKernelExC(&launch.config, kernel, arguments));
}

Graph Stream::capture(const std::function<void()>& enqueue) const {
  check(cudaStreamBeginCapture(get(), cudaStreamCaptureModeThreadLocal));
  enqueue();
  cudaGraph_t recorded = nullptr;
  check(cudaStreamEndCapture(get(), &recorded));
  const Owner<cudaGraph_t, cudaGraphDestroy> owner(recorded);
  cudaGraphExec_t graph = nullptr;
  check(cudaGraphInstantiate(&graph, recorded));
  return Graph(graph);
}

void Stream::launch(const Graph& graph) const {
  check(cudaGraphLaunch(graph.get(), get()));
  ++graph_launches;
}

u64 graphs_launched() { return graph_launches; }

void allow_shared_memory(cudaKernel_t kernel, u64 dynamic_bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(dynamic_bytes)));
}

bool prepare_launch(cudaKernel_t kernel, const Grid& grid, int processors) {
  constexpr u32 kPortableCluster = 8;
  cudaError_t result =
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(grid.shared_bytes));
  if (result == cudaSuccess && grid.cluster > kPortableCluster) {
    result = cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  }
  int at_once = 0;  // how many can run at once: clusters on the device, or else blocks on a multiprocessor
  if (result == cudaSuccess && grid.cluster > 0) {
    const LaunchConfig launch(grid, nullptr);
    result = cudaOccupancyMaxActiveClusters(&at_once, kernel, &launch.config);
  } else if (result == cudaSuccess) {
    result = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&at_once, kernel, static_cast<int>(grid.threads),
                                                           grid.shared_bytes);
  }
  // An error here only means "no". It is cleared so that the next caller of CUDA, which may be NCCL, does not see it.
  cudaGetLastError();
  return result == cudaSuccess && at_once > 0 && (!grid.cooperative || grid.blocks <= u64(at_once) * processors);
}

Library::Library(std::string cubin) : cubin_(std::move(cubin)) {
  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  library_.reset(library);
}

cudaKernel_t Library::kernel(const std::string& name) const {
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, library_.get(), name.c_str()));
  return kernel;
}

}  // namespace gcmap::gpu::cuda
