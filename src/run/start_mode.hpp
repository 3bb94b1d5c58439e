// How a run begins: what it finds under the name of its result, and the file that it then puts there.
#pragma once

#include "io/result.hpp"
#include "io/result_lock.hpp"
#include "run/run.hpp"

namespace gcmap::run {

enum class StartMode { fresh, resumed, lengthened, complete };

// Throws InputError for what can be seen to bar the result before a device is started. For one rank.
void check_output(const diagnostics::PreparedStudy& prepared, const RunOptions& options);

// Writes nothing but the lock, which rank 0 takes unless the result is complete: that may lie in a folder that cannot
// be written. Throws InputError if the run may not touch what is there. Collective.
StartMode choose_start_mode(const io::ResultLayout& layout, const RunOptions& options, const std::string& input_hashes,
                            const comm::World& world, std::optional<io::ResultLock>& lock);

// For a fresh or a lengthened run. What was there stays until the new file is whole. Collective.
void publish_new_result(StartMode start_mode, const io::ResultLayout& layout, const RunOptions& options,
                        const std::string& input_hashes, const comm::World& world, std::optional<io::ResultLock>& lock);

// Throws MachineError if `result` is no longer of this study. `cp` onto it keeps its inode, so the lock cannot tell.
void check_not_copied_over(const std::filesystem::path& result, const io::ResultLayout& layout,
                           const std::string& input_hashes);

}  // namespace gcmap::run
