// When a run must stop stepping, so that its last checkpoint is written before the time limit.
#pragma once

#include <limits>
#include <optional>

namespace gcmap::run {

constexpr double kNoLimit = std::numeric_limits<double>::max();

class Deadline {
 public:
  // In seconds since the epoch.
  explicit Deadline(std::optional<double> end);

  // From now until the run must stop, if its checkpoint will take so long.
  [[nodiscard]] double seconds_to_step(double checkpoint_seconds) const;

 private:
  double end_;
  double spare_seconds_;
};

}  // namespace gcmap::run
