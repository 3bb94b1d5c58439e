// Hints for a name that a formula uses wrongly. They suggest another spelling only if the name has no meaning of its
// own.
#pragma once

#include <optional>

#include "model/formulas.hpp"

namespace gcmap::model {

std::string hint_for_unknown_name(const Formulas& formulas, const std::string& name);
std::string hint_for_unknown_name_in_matrix(const Formulas& formulas, const std::string& name);

// The hint for a function whose argument must be a name from `table`, but is `name`.
std::string hint_for_argument(const Formulas& formulas, const formula::Syntax& call, Table table,
                              const std::string& name);

// The hint for a name that is called like a function, as in a(1 - x), x(i + 1) or f(x). Returns nothing if the study
// has no such name, or if no hint fits the call.
std::optional<std::string> hint_for_call_of_name(const Study& study, const formula::Syntax& call);

}  // namespace gcmap::model
