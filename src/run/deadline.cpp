#include "run/deadline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/checkpoint.hpp"
#include "run/clock.hpp"

namespace gcmap {
namespace {

constexpr double kSecondsToStop = 0.5;  // for the last chunk, meeting and commit
// For a disk that has a bad moment: a share of the whole time, and more than the checkpoint's estimate.
constexpr double kSpareShare = 0.02;
constexpr double kMostSpareSeconds = 60;
constexpr double kCheckpointMargin = 1.5;

}  // namespace

Deadline::Deadline(std::optional<double> end)
    : end_(end.value_or(kNever)),
      spare_seconds_(std::clamp(kSpareShare * (end_ - seconds_since_epoch()), 0.0, kMostSpareSeconds)) {}

double Deadline::seconds_to_step(double checkpoint_seconds) const {
  return end_ - seconds_since_epoch() - kSecondsToStop - spare_seconds_ - kCheckpointMargin * checkpoint_seconds;
}

bool expects_checkpoint(const Study& study, double estimated_seconds, const Deadline& deadline) {
  const CheckpointRule& rule = study.checkpoint;
  return rule.keep || estimated_seconds > deadline.seconds_to_step(0) ||
         (rule.every_steps > 0 ? rule.every_steps < study.last_t() : estimated_seconds > rule.every_seconds);
}

void check_space_for_checkpoints(const std::filesystem::path& result, u64 result_bytes, u64 checkpoint_bytes,
                                 bool is_expected) {
  const u64 free = free_space(result);
  if (result_bytes > free) return;  // which the result itself will say
  const u64 space = free - result_bytes;
  const CheckpointPaths paths(result);
  const u64 still_to_come = 3 - u64(exists(paths.latest)) - u64(exists(paths.previous));
  if (space >= still_to_come * checkpoint_bytes) return;
  const std::string figures = fmt::format("{} is free beside {}, and a checkpoint takes {}", format_bytes(space),
                                          result.string(), format_bytes(checkpoint_bytes));
  if (is_expected && space < checkpoint_bytes) throw MachineError("no space on the disk: " + figures);
  warn("{}; there can be three at once", figures);
}

}  // namespace gcmap
