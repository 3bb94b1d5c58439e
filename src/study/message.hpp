// How bad input is reported. For a misspelt name, `suggest` gives the hint.
#pragma once

#include <string>
#include <string_view>

#include "base/spelling.hpp"
#include "study/study.hpp"

namespace gcmap::study {

// "file:line:column", less what the place lacks.
std::string to_string(const Location& location);

// Throws InputError: "file:line:column: cause", and the hint on a line of its own.
[[noreturn]] void reject(const Location& location, std::string_view cause, std::string_view hint = {});

}  // namespace gcmap::study
