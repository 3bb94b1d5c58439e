#include "run/deadline.hpp"

#include <algorithm>

#include "run/clock.hpp"

namespace gcmap::run {
namespace {

constexpr double kSecondsToStop = 0.5;  // for the last time slice, status allreduce and commit
// Safety margins in case the disk is temporarily slow: a fraction of the available time, and a factor on the estimated
// time of the checkpoint.
constexpr double kSpareShare = 0.02;
constexpr double kMaxSpareSeconds = 60;
constexpr double kCheckpointMargin = 1.5;

}  // namespace

Deadline::Deadline(std::optional<double> end)
    : end_(end.value_or(kNoLimit)),
      spare_seconds_(std::clamp(kSpareShare * (end_ - seconds_since_epoch()), 0.0, kMaxSpareSeconds)) {}

double Deadline::seconds_to_step(double checkpoint_seconds) const {
  return end_ - seconds_since_epoch() - kSecondsToStop - spare_seconds_ - kCheckpointMargin * checkpoint_seconds;
}

}  // namespace gcmap::run
