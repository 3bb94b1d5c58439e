// Evaluates a value of the study that may be a number or a formula of constants, such as "2*pi".
#pragma once

#include "study/value.hpp"

namespace gcmap::model {

// `value` has passed study::kind::formula. Throws InputError.
double constant_value(const study::Value& value);

}  // namespace gcmap::model
