// The functions of numpy, Matlab, Julia, Mathematica, Fortran and C that a formula can express. Letter case is ignored.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gcmap::formula {

// A hint with the formula that equals such a call, or with one for each meaning where languages differ.
std::optional<std::string> equivalent_of(std::string_view function, size_t arguments);

// With any number of arguments.
bool is_known_elsewhere(std::string_view function);

}  // namespace gcmap::formula
