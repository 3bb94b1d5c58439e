// Exchanges the partial sums, halo values and rows to sort of a split batch between all ranks' GPUs, in stream order.
#pragma once

#include "comm/world.hpp"
#include "gpu/cuda.hpp"

namespace gcmap::gpu {

class DeviceExchange {
 public:
  virtual ~DeviceExchange() = default;

  [[nodiscard]] virtual const comm::World& world() const = 0;
  // Gives every rank the roots of all ranks' sections. Each entry of `own` must be +0 on all ranks but its owner, so an
  // allreduce that adds the bits as integers returns the owner's value exactly.
  virtual void merge_sections(const double* own, double* all, u64 count, const cuda::Stream& stream) = 0;
  // Each row is one halo value of one member, in device memory, and points to its first ghost cell.
  virtual void fill_ghosts(const comm::Halo& halo, const std::vector<double*>& rows, const cuda::Stream& stream) = 0;
  // Messages of any size, which both ranks of a pair list in the same order. Their offsets are indices into `values`.
  virtual void send_and_receive(const comm::Halo& messages, double* values, const cuda::Stream& stream) = 0;
  // Whether the calls above only enqueue work, so that they can be captured in a CUDA graph.
  [[nodiscard]] virtual bool can_be_captured() const = 0;
  // Runs `work`, which uses the exchange and waits for it. If another rank has died, this throws or ends the job.
  virtual void guard(const std::function<void()>& work) = 0;
};

// Both are collective.
std::unique_ptr<DeviceExchange> make_nccl_exchange(const comm::World& world);
std::unique_ptr<DeviceExchange> make_mpi_exchange(const comm::World& world);

std::string nccl_version();

}  // namespace gcmap::gpu
