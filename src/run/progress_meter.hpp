// Shows the progress of a run: as a bar on a terminal, and otherwise as occasional lines.
#pragma once

#include <atomic>

#include "kernels/shared/portable.hpp"
#include "run/clock.hpp"

namespace gcmap::run {

class ProgressMeter {
 public:
  // Both arguments count map updates over all ranks: `total` those of the whole run, and `before` those that were
  // already done when it resumed.
  ProgressMeter(double total, double before);
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  void add(double updates) { own_ += updates; }  // from any thread
  // This rank's updates as a fixed-point fraction of the total, so that the status allreduce can sum them as integers.
  [[nodiscard]] u64 own_share() const;
  void show(u64 summed_shares);
  // Erases the bar, so that a message can be printed.
  void clear();

 private:
  double total_;
  double before_;
  std::atomic<double> own_ = 0;
  Stopwatch watch_;
  bool on_terminal_;
  bool drawn_ = false;
  double next_line_;
};

}  // namespace gcmap::run
