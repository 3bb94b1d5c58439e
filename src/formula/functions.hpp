// The functions of the formula language, and how each is called.
#pragma once

#include "formula/syntax.hpp"

namespace gcmap::formula {

// Looks up the function for a parsed call by its name and number of operands, and sets the call's `kind` and `ops`.
// `has_condition` is true if the last operand followed `where=`. Throws SyntaxError if no function matches.
void resolve_call(Syntax& call, bool has_condition);

// The signature of a function, such as "atan2(y, x)", or "" if there is no function of that name.
std::string usage_of(std::string_view function);

// Whether the function of that name draws a random number.
bool is_random(std::string_view function);

}  // namespace gcmap::formula
