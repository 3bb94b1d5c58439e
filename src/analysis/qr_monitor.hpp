// Checks whether the tangent vectors are orthonormalised often enough, and if not, finds an interval that would be
// safe.
//
// Between two QR decompositions, all vectors turn towards the fastest-growing direction, and their differences move
// into the lowest bits. Once those are lost to rounding, a QR decomposition cannot show by how much `every` is too
// large. So the next few intervals are then probed: after 1, 2, 4, ... steps, a trial QR decomposition measures the
// loss. Its vectors are discarded, so probing changes no result.
#pragma once

#include <span>

#include "formula/operation.hpp"
#include "kernels/shared/portable.hpp"

namespace gcmap::analysis {

// Counts the QR decompositions after the transient. That of each system counts separately.
struct QrReport {
  u64 count = 0;
  u64 unreliable = 0;
  u64 safe_every = ~0UL;  // the interval to recommend; set only if `unreliable` > 0

  void operator+=(const QrReport& more);
};

class QrMonitor {
 public:
  QrMonitor(u64 every, Precision precision);

  // `bits_lost` comes from `TangentVectors::Factors`. `steps` counts from the last QR decomposition that was not a
  // probe.
  void note_qr(std::span<const double> bits_lost);
  void note_probe(u64 steps, std::span<const double> bits_lost);
  // The number of steps at which the first probe after `steps` is due, or `every` if there is none.
  [[nodiscard]] u64 next_probe(u64 steps) const;

  [[nodiscard]] QrReport report() const;

 private:
  u64 every_;
  double most_bits_;  // the most bits that a reliable QR decomposition may lose
  u64 count_ = 0;
  u64 unreliable_ = 0;
  u64 intervals_probed_ = 0;
  u64 safe_every_;  // the largest interval that no probe has ruled out
};

}  // namespace gcmap::analysis
