// Tests the guarantees of the CUDA wrappers that the GPU engine relies on.
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "gpu/cuda.hpp"
#include "gpu/gpu_device.hpp"

namespace gcmap {
namespace {

// This uses pinned memory, for which cudaMemcpyAsync always returns at once. With pageable memory it may wait by
// itself, which would hide a missing wait.
TEST(Stream, HasCopiedWhenItReturns) {
  if (!gpu::why_no_gpu().empty()) GTEST_SKIP() << gpu::why_no_gpu();
  const gpu::cuda::Stream stream;
  const gpu::cuda::DeviceBuffer<u64> on_device = gpu::cuda::uploaded(std::vector<u64>{42}, stream);
  const gpu::cuda::PinnedBuffer<u64> on_host(1);
  *on_host.get() = 0;
  const auto hold_up_the_stream = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(200)); };
  gpu::cuda::check(cudaLaunchHostFunc(stream.get(), hold_up_the_stream, nullptr));
  stream.copy(on_host.get(), on_device.get(), sizeof(u64));
  EXPECT_EQ(*on_host.get(), 42U);
}

}  // namespace
}  // namespace gcmap
