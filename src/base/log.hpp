// Messages to the user. Every rank may call these functions, but only rank 0 prints.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap {

void set_log_rank(int rank);
void set_quiet(bool quiet);
// Whether `say` prints on this rank. Use it for output that cannot go through `say`, such as a progress bar.
bool prints_on_this_rank();

// These add a newline to a text that lacks one.
void say_line(std::string_view text);
void warn_line(std::string_view text);

// Prints a line on standard output, unless --quiet was given.
template <class... Values>
void say(fmt::format_string<Values...> format, Values&&... values) {
  say_line(fmt::format(format, std::forward<Values>(values)...));
}

// Prints "gcmap: warning: ..." on standard error, even with --quiet.
template <class... Values>
void warn(fmt::format_string<Values...> format, Values&&... values) {
  warn_line(fmt::format(format, std::forward<Values>(values)...));
}

std::string format_bytes(u64 bytes);                    // "512 B", "7.45 GiB"
std::string format_count(u64 count);                    // "1,000,000"
std::string counted(u64 count, std::string_view noun);  // "1 rank", "1,024 ranks"
std::string format_rate(double rate);                   // "352 G", to be followed by a unit
std::string format_duration(double seconds);            // "2.11 µs", "42.0 s", "5 min 03 s", "2 h 05 min", "3 d 4 h"

}  // namespace gcmap
