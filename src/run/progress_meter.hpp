// Shows the progress of a run: as a bar on a terminal, and otherwise as occasional lines.
#pragma once

#include <atomic>
#include <optional>

#include "kernels/shared/portable.hpp"
#include "run/clock.hpp"

namespace gcmap::run {

class ProgressMeter {
 public:
  // Integers, so that the status allreduce can sum them. The updates are fixed-point fractions of the total.
  struct Counts {
    u64 updates = 0;
    u64 saved_updates = 0;  // because a system ended early
    u64 ended_systems = 0;
  };
  // What is left at most, at the start of a job whose systems may stop.
  struct Bounds {
    double updates = 0;
    u64 systems = 0;
  };

  // `total` counts the map updates of the whole run on all ranks if no system ends early, and `before` those that were
  // already done when it resumed.
  ProgressMeter(double total, double before, std::optional<Bounds> most);
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  // From any thread.
  void add(double updates, double saved, u64 ended_systems) {
    ended_systems_ += ended_systems;
    updates_ += updates;
    saved_ += saved;
  }
  [[nodiscard]] Counts own_counts() const;
  void show(Counts summed);
  // Erases the bar, so that a message can be printed.
  void clear();

 private:
  double total_;
  double before_;
  std::optional<Bounds> most_;
  std::atomic<double> updates_ = 0, saved_ = 0;  // of this rank
  std::atomic<u64> ended_systems_ = 0;           // likewise
  Stopwatch watch_;
  bool on_terminal_;
  bool drawn_ = false;
  double next_line_;
};

}  // namespace gcmap::run
