// Evaluates a formula of constants, such as "2*pi", which may stand wherever a number does.
#pragma once

#include <string_view>

#include "study/value.hpp"

namespace gcmap::study {

// Throws formula::SyntaxError if the text is no formula, or uses anything but numbers, pi and functions of them.
double evaluate_constant(std::string_view text);

// `value` has passed kind::formula. Throws InputError.
double constant_value(const Value& value);

}  // namespace gcmap::study
