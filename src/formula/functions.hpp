// The functions of the formula language, and how each is called.
#pragma once

#include "formula/syntax.hpp"

namespace gcmap::formula {

// Gives a call, with its name and operands, its meaning. `has_condition`: the last operand followed `where=`.
// Throws SyntaxError.
void resolve_call(Syntax& call, bool has_condition);

// Such as "atan2(y, x)"; empty for what is no function.
std::string usage_of(std::string_view function);

}  // namespace gcmap::formula
