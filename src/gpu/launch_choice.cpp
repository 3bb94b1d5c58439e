#include "gpu/launch_choice.hpp"

#include <algorithm>

#include "comm/workers.hpp"

namespace gcmap::gpu {
namespace {

constexpr u64 kSamplesOfEach = 5;  // Their median ignores two that other work has delayed.

}  // namespace

LaunchChoice::LaunchChoice(DeviceExchange* exchange, const cuda::Stream& stream)
    : exchange_(exchange),
      stream_(stream),
      wants_graphs_(exchange == nullptr || exchange->can_be_captured()),
      is_in_trial_(exchange != nullptr && wants_graphs_) {}

// The GPU takes the times, so the host runs ahead of it as it will after the trial.
void LaunchChoice::run(u64 steps, const std::function<void()>& enqueue) {
  if (!is_in_trial_) return enqueue();
  samples_.push_back({.steps = steps});
  stream_.record(samples_.back().begin);
  enqueue();
  stream_.record(samples_.back().end);
  wants_graphs_ = samples_.size() < kSamplesOfEach;
  if (samples_.size() < 2 * kSamplesOfEach) return;

  stream_.wait();
  const engine::LaunchTimes times{.in_graphs = seconds_per_step(std::span(samples_).first(kSamplesOfEach)),
                                  .plain = seconds_per_step(std::span(samples_).last(kSamplesOfEach))};
  wants_graphs_ = times.in_graphs <= times.plain;
  is_in_trial_ = false;
  times_ = times;
}

double LaunchChoice::seconds_per_step(std::span<const Sample> samples) const {
  std::vector<double> seconds;
  for (const Sample& sample : samples) seconds.push_back(sample.end.seconds_since(sample.begin) / double(sample.steps));
  std::ranges::sort(seconds);
  return comm::Workers{.world = exchange_->world()}.slowest(seconds[seconds.size() / 2]);
}

}  // namespace gcmap::gpu
