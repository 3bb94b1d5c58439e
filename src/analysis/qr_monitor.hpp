// Checks whether the tangent vectors are orthonormalised often enough, and if not, finds an interval that would be
// safe.
//
// Between two QR decompositions, all vectors turn towards the fastest-growing direction, and their differences move
// into the lowest bits. Once those are lost to rounding, a QR decomposition cannot show by how much `every` is too
// large. So in the next few intervals, a trial QR decomposition measures the loss after 1, 2, 4, ... steps. A trial
// changes no result.
#pragma once

#include <span>

#include "kernels/shared/qr.hpp"
#include "kernels/shared/schedule.hpp"

namespace gcmap::analysis {

// Counts the QR decompositions after the transient. That of each system counts separately.
struct QrReport {
  u64 count = 0;
  u64 unreliable = 0;
  u64 safe_every = ~0UL;  // the interval to recommend; set only if `unreliable` > 0

  void operator+=(const QrReport& more);
};

// For one batch. It sees the engine's counts only when it is told them, so it may notice a loss late.
class QrMonitor {
 public:
  // `digits` are the binary digits of the model's precision.
  QrMonitor(u64 transient, u64 every, int digits);

  // The first time from t on at which it wants a trial, or else, at the time of a QR decomposition, the counts.
  [[nodiscard]] u64 next_due(u64 t) const;
  // `unreliable` is the sum of qr::Growth::unreliable at t.
  void note_counts(u64 t, u64 systems, u64 unreliable);
  void note_trial(u64 t, std::span<const qr::Outcome> outcomes);
  // For the decomposition at the end of one system. It counts unless the engine has just made one.
  void note_last(u64 t, std::span<const qr::Outcome> outcomes);

  [[nodiscard]] QrReport report() const;

 private:
  u64 transient_;
  u64 every_;
  int digits_;
  bool has_counts_ = false;
  u64 count_ = 0;
  u64 unreliable_ = 0;
  u64 trials_from_ = kNever;
  bool has_tried_an_interval_ = false;
  u64 safe_every_;  // the largest interval that no trial has ruled out
};

}  // namespace gcmap::analysis
