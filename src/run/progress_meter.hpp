// Shows the progress of a run: as a bar on a terminal, and otherwise as occasional lines.
#pragma once

#include <atomic>
#include <optional>
#include <utility>

#include "kernels/shared/portable.hpp"
#include "run/clock.hpp"

namespace gcmap::run {

class ProgressMeter {
 public:
  // Updates that were made, and those that were saved because a system ended early. Each is a fixed-point fraction of
  // the total, so that the status allreduce can sum them as integers.
  using Shares = std::pair<u64, u64>;

  // The arguments count map updates over all ranks: `total` those of the whole run if no system ends early, and
  // `before` those that were already done when it resumed. If systems may stop, `most` is the plan's bound for the
  // rest.
  ProgressMeter(double total, double before, std::optional<double> most);
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  // From any thread.
  void add(double updates, double saved) {
    updates_ += updates;
    saved_ += saved;
  }
  [[nodiscard]] Shares own_shares() const;
  void show(Shares summed);
  // Erases the bar, so that a message can be printed.
  void clear();

 private:
  double total_;
  double before_;
  std::optional<double> most_;
  std::atomic<double> updates_ = 0, saved_ = 0;  // of this rank
  Stopwatch watch_;
  bool on_terminal_;
  bool drawn_ = false;
  double next_line_;
};

}  // namespace gcmap::run
