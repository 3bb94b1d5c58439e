// Reports invalid input, with its location.
#pragma once

#include <string>
#include <string_view>

#include "base/spelling.hpp"
#include "study/location.hpp"

namespace gcmap::study {

// Returns "file:line:column", or only "file" if the location has no line.
std::string to_string(const Location& location);

// Throws InputError: "file:line:column: cause", and the hint on a line of its own.
[[noreturn]] void reject(const Location& location, std::string_view cause, std::string_view hint = {});

}  // namespace gcmap::study
