// Starts other programs. No shell is involved, so the arguments need no quoting.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gcmap::cli {

// Runs a program from the PATH and returns its standard output, or nothing if it cannot start or fails. Its standard
// error is discarded.
std::optional<std::string> output_of(std::vector<std::string> command);

// Replaces this process with the program, as execvp does. Throws MachineError if that fails.
[[noreturn]] void replace_process(std::vector<std::string> command);

}  // namespace gcmap::cli
