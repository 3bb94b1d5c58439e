// RAII wrappers for CUDA's handles, which turn its errors into exceptions.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::gpu::cuda {

// Throws MachineError.
void check(cudaError_t result, std::source_location where = std::source_location::current());

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};
template <class Handle, auto Destroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Graph = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

struct Grid {
  u64 blocks = 1;
  u64 threads = 32;
  u64 shared_bytes = 0;
  u32 cluster = 0;           // blocks per cluster, or 0 for no clusters
  bool cooperative = false;  // all blocks run at once
  bool overlaps = false;     // programmatic dependent launch: it may start before the previous kernel ends
};

// A place in a stream, which the host can wait for.
class Event {
 public:
  static constexpr unsigned kTimed = cudaEventDefault;
  explicit Event(unsigned flags = cudaEventDisableTiming);

  [[nodiscard]] cudaEvent_t get() const { return event_.get(); }
  void wait() const;
  // Both must be timed, and the stream must have passed them.
  [[nodiscard]] double seconds_since(const Event& earlier) const;

 private:
  Owner<cudaEvent_t, cudaEventDestroy> event_;
};

class Stream {
 public:
  Stream();

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  void wait() const;
  void zero(void* device, u64 bytes) const;
  // Copies to or from the device and waits for the stream, so the host memory has been read or written on return.
  void copy(void* to, const void* from, u64 bytes) const;
  // Enqueues a copy within device memory, which packs `count` runs of `width` values that are `stride` apart.
  void gather(double* to, const double* from, u64 stride, u64 width, u64 count) const;
  void record(const Event& event) const;
  void launch(cudaKernel_t kernel, const Grid& grid, const void* argument) const;
  [[nodiscard]] Graph capture(const std::function<void()>& enqueue) const;
  void launch(const Graph& graph) const;

 private:
  Owner<cudaStream_t, cudaStreamDestroy> stream_;
};

// A kernel must opt in to more than 48 KB of shared memory.
void allow_shared_memory(cudaKernel_t kernel, u64 dynamic_bytes);

// Opts the kernel in to the dynamic shared memory and cluster size of `grid`. Returns whether the device can launch it.
bool prepare_launch(cudaKernel_t kernel, const Grid& grid, int processors);

// The number of CUDA graphs that this process has launched. Tests use it to check that their steps ran in graphs.
u64 graphs_launched();

void* allocate_on_device(u64 bytes);
void* allocate_pinned(u64 bytes);

template <class T, auto Allocate, auto Free>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(u64 size) : data_(size == 0 ? nullptr : static_cast<T*>(Allocate(size * sizeof(T)))), size_(size) {}

  [[nodiscard]] T* get() const { return data_.get(); }
  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] u64 bytes() const { return size_ * sizeof(T); }
  // Loses the contents if it has to grow.
  void reserve(u64 size) {
    if (size <= size_) return;
    data_.reset();
    *this = Buffer(size);
  }

 private:
  Owner<T*, Free> data_;
  u64 size_ = 0;
};
template <class T>
using DeviceBuffer = Buffer<T, allocate_on_device, cudaFree>;
template <class T>
using PinnedBuffer = Buffer<T, allocate_pinned, cudaFreeHost>;

template <class T>
DeviceBuffer<T> zeros(u64 size, const Stream& stream) {
  DeviceBuffer<T> buffer(size);
  stream.zero(buffer.get(), buffer.bytes());
  return buffer;
}

template <class T>
DeviceBuffer<T> uploaded(const std::vector<T>& values, const Stream& stream) {
  DeviceBuffer<T> buffer(values.size());
  stream.copy(buffer.get(), values.data(), buffer.bytes());
  return buffer;
}

// The kernels of one cubin. They are loaded through the runtime API, so that gcmap does not link against the driver and
// can start on a machine without one.
class Library {
 public:
  explicit Library(std::string cubin);
  [[nodiscard]] cudaKernel_t kernel(const std::string& name) const;

 private:
  std::string cubin_;
  Owner<cudaLibrary_t, cudaLibraryUnload> library_;
};

}  // namespace gcmap::gpu::cuda
