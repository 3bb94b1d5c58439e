#include "analysis/qr_monitor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gcmap::analysis {
namespace {

constexpr u64 kIntervalsWithTrials = 8;
// The number of bits lost varies from one interval to the next. So an interval counts as safe only if it loses at most
// this fraction of the bits that a QR decomposition may lose.
constexpr double kSafeShare = 1.0 / 3;

double least_kept(std::span<const qr::Outcome> outcomes) {
  return std::ranges::min(outcomes, {}, &qr::Outcome::kept).kept;
}

}  // namespace

void QrReport::operator+=(const QrReport& more) {
  *this = {count + more.count, unreliable + more.unreliable, std::min(safe_every, more.safe_every)};
}

QrMonitor::QrMonitor(u64 transient, u64 every, int digits)
    : transient_(transient), every_(every), digits_(digits), safe_every_(std::bit_floor(every / 2)) {}

// A resumed run may have had unreliable decompositions already, so the counts are wanted at once.
u64 QrMonitor::next_due(u64 t) const {
  const u64 next_qr = Schedule(transient_ + every_, every_).first_from(t);
  if (!has_counts_) return next_qr;
  if (t <= trials_from_ || (t - 1 - trials_from_) / every_ >= kIntervalsWithTrials) return kNever;
  const u64 last_qr = next_qr - every_;
  const u64 steps = std::bit_ceil(t - last_qr);
  return steps <= safe_every_ ? last_qr + steps : next_qr;
}

void QrMonitor::note_counts(u64 t, u64 systems, u64 unreliable) {
  const u64 intervals = t > transient_ ? (t - transient_) / every_ : 0;
  has_counts_ = true;
  count_ = systems * intervals;
  unreliable_ = unreliable;
  has_tried_an_interval_ = t > trials_from_;
  if (unreliable > 0) trials_from_ = std::min(trials_from_, t);
}

void QrMonitor::note_trial(u64 t, std::span<const qr::Outcome> outcomes) {
  const double bits_lost = -0.5 * std::log2(least_kept(outcomes));
  if (bits_lost > kSafeShare * (digits_ - qr::kBitsThatMustRemain)) safe_every_ = (t - transient_) % every_ / 2;
}

void QrMonitor::note_last(u64 t, std::span<const qr::Outcome> outcomes) {
  if (t <= transient_ || (t - transient_) % every_ == 0) return;
  ++count_;
  unreliable_ += qr::is_reliable(least_kept(outcomes), digits_) ? 0 : 1;
}

QrReport QrMonitor::report() const {
  if (unreliable_ == 0) return {count_};
  return {count_, unreliable_, has_tried_an_interval_ ? std::max<u64>(1, safe_every_) : 1};
}

}  // namespace gcmap::analysis
