// Decides from the existing files whether a run starts afresh, resumes or is lengthened, and creates its result file.
#pragma once

#include "io/result.hpp"
#include "io/result_lock.hpp"
#include "run/run.hpp"

namespace gcmap::run {

enum class StartMode { fresh, resumed, lengthened, complete };

// Throws InputError if the result cannot or may not be written. It makes those checks early that need no device, so
// that a mistake is reported at once. Only one rank calls it.
void check_output(const diagnostics::PreparedStudy& prepared, const RunOptions& options);

// Throws InputError if the run may neither replace nor continue the existing file. It writes nothing but the lock,
// which rank 0 takes. A complete result is not locked, because it may be in a read-only folder. Collective.
StartMode choose_start_mode(const io::ResultLayout& layout, const RunOptions& options, const std::string& input_hashes,
                            const comm::World& world, std::optional<io::ResultLock>& lock);

// Creates the result file of a fresh or a lengthened run. An existing file is replaced only after the new one has been
// initialised. Collective.
void publish_new_result(StartMode start_mode, const io::ResultLayout& layout, const RunOptions& options,
                        const std::string& input_hashes, const comm::World& world, std::optional<io::ResultLock>& lock);

// Throws MachineError if `result` no longer holds this study. Copying another file onto it with `cp` keeps its inode,
// so ResultLock does not detect that.
void check_not_copied_over(const std::filesystem::path& result, const io::ResultLayout& layout,
                           const std::string& input_hashes);

}  // namespace gcmap::run
