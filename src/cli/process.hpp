// Starts other programs. No shell is involved, so every word arrives as it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gcmap::cli {

// The standard output of a program on the PATH, or nothing if it cannot start or fails. Its errors are not shown.
std::optional<std::string> output_of(std::vector<std::string> command);

// Puts the program in the place of this process. Throws MachineError if it cannot.
[[noreturn]] void replace_process(std::vector<std::string> command);

}  // namespace gcmap::cli
