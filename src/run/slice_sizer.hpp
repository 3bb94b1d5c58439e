// Chooses the number of steps in a time slice: enough to amortise the cost of a call, and few enough to react to a
// signal soon.
#pragma once

#include <array>

#include "engine/active_batch.hpp"

namespace gcmap::run {

// The size is a multiple of Model::lookahead. It starts at the smallest, and grows only on the basis of measured times,
// because an estimate can be wrong by a factor of thousands. The ranks of a split batch must pass the same times, so
// that they choose the same sizes.
class SliceSizer {
 public:
  static constexpr double kSliceSeconds = 0.15;

  // Call this whenever a batch begins its systems. The size restarts at the smallest, unless the batch's steps cannot
  // be slower than those that were timed.
  void begin(const engine::ActiveBatch& active);
  // The number of steps for the next slice, from 1 to `most`.
  [[nodiscard]] u64 choose(const engine::ActiveBatch& active, u64 most) const;
  // Adapts the size after a slice of `steps` steps, which took `seconds` and ended at the batch's current t.
  void learn(const engine::ActiveBatch& active, u64 steps, double seconds);

 private:
  engine::Workload timed_load_;
  // Observables and histograms begin at the end of the transient, and can make a step hundreds of times slower. So no
  // slice crosses that time, and there is one size for the steps before it and one for those from it on.
  std::array<u64, 2> steps_{1, 1};
};

}  // namespace gcmap::run
