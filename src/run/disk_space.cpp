#include "run/disk_space.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/checkpoint.hpp"

namespace gcmap::run {

bool expects_checkpoint(const Study& study, double estimated_seconds, const Deadline& deadline) {
  const study::CheckpointRule& rule = study.checkpoint;
  return rule.keep || estimated_seconds > deadline.seconds_to_step(0) ||
         (rule.every_steps > 0 ? rule.every_steps < study.chain_steps() : estimated_seconds > rule.every_seconds);
}

void check_space_for_checkpoints(const std::filesystem::path& result, u64 result_bytes, u64 checkpoint_bytes,
                                 bool is_expected) {
  const u64 free = io::free_space(result);
  if (result_bytes > free) return;  // creating the result will report this
  const u64 space = free - result_bytes;
  const io::CheckpointPaths paths(result);
  const u64 still_to_come = 3 - u64(exists(paths.latest)) - u64(exists(paths.previous));
  if (space >= still_to_come * checkpoint_bytes) return;
  const std::string figures = fmt::format("{} is free beside {}, and a checkpoint takes {}", format_bytes(space),
                                          result.string(), format_bytes(checkpoint_bytes));
  if (is_expected && space < checkpoint_bytes) throw MachineError("no space on the disk: " + figures);
  warn("{}; up to three checkpoints can exist at once", figures);
}

}  // namespace gcmap::run
