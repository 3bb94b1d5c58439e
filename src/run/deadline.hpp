// Time and room for checkpoints: when a run must stop to write its last, and whether the disk can hold them.
#pragma once

#include <filesystem>
#include <limits>
#include <optional>

#include "study/study.hpp"

namespace gcmap {

constexpr double kNever = std::numeric_limits<double>::max();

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

bool expects_checkpoint(const Study& study, double estimated_seconds, const Deadline& deadline);

// Warns if the disk is too small for all the checkpoints that there can be at once, beside `result_bytes` more of the
// result. Throws MachineError if one `is_expected` and does not fit.
void check_space_for_checkpoints(const std::filesystem::path& result, u64 result_bytes, u64 checkpoint_bytes,
                                 bool is_expected);

}  // namespace gcmap
