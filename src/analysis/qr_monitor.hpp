// Watches whether the tangent vectors are orthonormalised often enough, and finds out how often would be.
//
// Between two QRs all vectors turn towards the fastest one, and what tells them apart sinks into their last bits. Once
// it is gone, a QR cannot say by how much `every` is too large. So the next few intervals are then probed: after 1, 2,
// 4, ... steps a QR is tried and its outcome discarded, which changes no result.
#pragma once

#include <span>

#include "formula/operation.hpp"
#include "kernels/shared/portable.hpp"

namespace gcmap::analysis {

// Of the QRs after the transient, each system's counted by itself.
struct QrReport {
  u64 count = 0;
  u64 unreliable = 0;
  u64 safe_every = ~0UL;  // if any is unreliable

  void operator+=(const QrReport& more);
};

class QrMonitor {
 public:
  QrMonitor(u64 every, Precision precision);

  // `bits_lost` are those of `TangentVectors::Factors`. Steps are counted from the last QR.
  void note_qr(std::span<const double> bits_lost);
  void note_probe(u64 steps, std::span<const double> bits_lost);
  // The first probe after `steps`, or `every` if there is none.
  [[nodiscard]] u64 next_probe(u64 steps) const;

  [[nodiscard]] QrReport report() const;

 private:
  u64 every_;
  double most_bits_;  // that a QR may lose
  u64 count_ = 0;
  u64 unreliable_ = 0;
  u64 intervals_probed_ = 0;
  u64 safe_every_;  // the largest that no probe has ruled out
};

}  // namespace gcmap::analysis
