// Carries the slots and halos of a split batch between the GPUs of all ranks, in the order of a stream.
#pragma once

#include "comm/world.hpp"
#include "gpu/cuda.hpp"

namespace gcmap::gpu {

class DeviceExchange {
 public:
  virtual ~DeviceExchange() = default;

  // Each slot is 0 in `own` on all ranks but one, so the sum of their bits as integers is that rank's value.
  virtual void merge_subtrees(const double* own, double* all, u64 count, const cuda::Stream& stream) = 0;
  // Each row, in device memory, begins with its ghosts.
  virtual void fill_ghosts(const comm::Halo& halo, const std::vector<double*>& rows, const cuda::Stream& stream) = 0;
  // Whether the calls above only enqueue work, so that a graph can hold them.
  [[nodiscard]] virtual bool can_be_captured() const = 0;
  // Runs `work`, which uses the exchange and waits for it. If a rank is lost, this throws or ends the job.
  virtual void guard(const std::function<void()>& work) = 0;
};

// Both are collective.
std::unique_ptr<DeviceExchange> make_nccl_exchange(const comm::World& world);
std::unique_ptr<DeviceExchange> make_mpi_exchange(const comm::World& world);

std::string nccl_version();

}  // namespace gcmap::gpu
