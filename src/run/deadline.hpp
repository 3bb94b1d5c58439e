// When a run must stop stepping, so that its last checkpoint is written before the time limit.
#pragma once

#include <limits>
#include <optional>

namespace gcmap::run {

constexpr double kNoLimit = std::numeric_limits<double>::max();

class Deadline {
 public:
  // `end` is the time limit in seconds since the epoch, if there is one.
  explicit Deadline(std::optional<double> end);

  // The seconds from now until the stepping must stop, if the checkpoint will take `checkpoint_seconds`.
  [[nodiscard]] double seconds_to_step(double checkpoint_seconds) const;

 private:
  double end_;
  double spare_seconds_;
};

}  // namespace gcmap::run
