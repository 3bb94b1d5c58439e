#include "analysis/qr_monitor.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace gcmap::analysis {
namespace {

constexpr int kBitsThatMustRemain = 6;
constexpr u64 kIntervalsToProbe = 8;
// The number of bits lost varies from one interval to the next. So an interval counts as safe only if it loses at most
// this fraction of the bits that a QR decomposition may lose.
constexpr double kSafeShare = 1.0 / 3;

int bits_of(Precision precision) {
  return precision == Precision::f64 ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
}

}  // namespace

void QrReport::operator+=(const QrReport& more) {
  *this = {count + more.count, unreliable + more.unreliable, std::min(safe_every, more.safe_every)};
}

QrMonitor::QrMonitor(u64 every, Precision precision)
    : every_(every), most_bits_(bits_of(precision) - kBitsThatMustRemain), safe_every_(std::bit_floor(every / 2)) {}

void QrMonitor::note_qr(std::span<const double> bits_lost) {
  if (unreliable_ > 0) ++intervals_probed_;
  count_ += bits_lost.size();
  unreliable_ += std::ranges::count_if(bits_lost, [&](double bits) { return bits > most_bits_; });
}

void QrMonitor::note_probe(u64 steps, std::span<const double> bits_lost) {
  if (std::ranges::max(bits_lost) > kSafeShare * most_bits_) safe_every_ = steps / 2;
}

u64 QrMonitor::next_probe(u64 steps) const {
  const u64 next = std::bit_ceil(steps + 1);
  return unreliable_ > 0 && intervals_probed_ < kIntervalsToProbe && next <= safe_every_ ? next : every_;
}

QrReport QrMonitor::report() const {
  if (unreliable_ == 0) return {count_};
  return {count_, unreliable_, intervals_probed_ > 0 ? std::max<u64>(1, safe_every_) : 1};
}

}  // namespace gcmap::analysis
