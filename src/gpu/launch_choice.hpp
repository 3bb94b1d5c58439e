// Chooses how a batch launches its steps: as CUDA graphs, or kernel by kernel.
//
// Graphs are faster, except perhaps with NCCL. An allreduce across nodes needs a thread on the host, and in a graph
// NCCL must wake that thread through a host function, which can cost more than the graph saves. So a batch that uses
// NCCL times its first sequences of steps in both ways, and then all ranks take the faster. The steps are those of the
// run, which have the same bits either way, so the trial adds none.
#pragma once

#include <optional>

#include "engine/engine.hpp"
#include "gpu/exchange.hpp"

namespace gcmap::gpu {

class LaunchChoice {
 public:
  // `exchange` is null for a batch that is not split.
  LaunchChoice(DeviceExchange* exchange, const cuda::Stream& stream);

  [[nodiscard]] bool wants_graphs() const { return wants_graphs_; }
  [[nodiscard]] bool is_in_trial() const { return is_in_trial_; }
  // Calls `enqueue`, which must launch `steps` steps as `wants_graphs` says. Collective during the trial.
  void run(u64 steps, const std::function<void()>& enqueue);

  [[nodiscard]] std::optional<engine::LaunchTimes> times() const { return times_; }  // once the trial has ended

 private:
  struct Sample {
    cuda::Event begin{cuda::Event::kTimed};
    cuda::Event end{cuda::Event::kTimed};
    u64 steps = 0;
  };

  [[nodiscard]] double seconds_per_step(std::span<const Sample> samples) const;

  DeviceExchange* exchange_;
  const cuda::Stream& stream_;
  bool wants_graphs_;
  bool is_in_trial_;
  std::vector<Sample> samples_;  // those of graphs come first
  std::optional<engine::LaunchTimes> times_;
};

}  // namespace gcmap::gpu
