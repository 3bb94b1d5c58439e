// How far a run has got: a bar on a terminal, and a line now and then in a log.
#pragma once

#include <atomic>

#include "kernels/shared/portable.hpp"
#include "run/clock.hpp"

namespace gcmap::run {

class ProgressMeter {
 public:
  // In updates of one map, over all ranks: those of the whole run, and those that were behind it when it resumed.
  ProgressMeter(double total, double before);
  ~ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;

  void add(double updates) { own_ += updates; }  // from any thread
  // What this rank has added, as a whole number that can be summed over the ranks.
  [[nodiscard]] u64 own_share() const;
  void show(u64 summed_shares);
  // Makes way for a message.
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
