// Chooses how many steps to take in one chunk: enough to hide the cost of a call, and few enough to notice a signal.
#pragma once

#include <array>

#include "engine/active_batch.hpp"

namespace gcmap::run {

// It starts with one step and grows by measured times alone, because an estimate can be wrong by a factor of thousands.
// The ranks of a split batch must give it the same times, and then get the same answers.
class ChunkSizer {
 public:
  static constexpr double kChunkSeconds = 0.15;

  // Starts again from one step, unless the batch's steps can be no slower than those that were timed.
  void begin(const engine::ActiveBatch& active);
  // The number of steps for the next chunk, from 1 to `most`.
  [[nodiscard]] u64 choose(const engine::ActiveBatch& active, u64 most) const;
  // The batch has taken `steps` steps to its present t, in so many seconds.
  void learn(const engine::ActiveBatch& active, u64 steps, double seconds);

 private:
  engine::Workload timed_load_;
  // Observables and histograms begin at the end of the transient, and can make a step hundreds of times slower. So no
  // chunk crosses that time, and there is one size for the steps before it and one for those from it on.
  std::array<u64, 2> steps_{1, 1};
};

}  // namespace gcmap::run
