// Hints for users who call a function of numpy, Matlab, Julia, Mathematica, Fortran or C that gcmap does not have but
// can express as a formula. Names are matched without regard to letter case.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gcmap::formula {

// A hint with the formula that is equivalent to the call. Where languages differ, it gives one for each meaning.
std::optional<std::string> equivalent_of(std::string_view function, size_t arguments);

// Whether the name is such a function, with any number of arguments.
bool is_foreign_function(std::string_view function);

}  // namespace gcmap::formula
