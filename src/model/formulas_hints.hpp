// Hints for a name that a formula uses wrongly. They correct a spelling only where the name means nothing else.
#pragma once

#include <optional>

#include "model/formulas.hpp"

namespace gcmap::model {

std::string hint_for_unknown_name(const Formulas& formulas, const std::string& name);

// For a call that needs a name from `table`, and has `name`.
std::string hint_for_argument(const Formulas& formulas, Table table, const std::string& name);

// For a(1 - x), x(i + 1) or f(x). There is none if the study has no such name.
std::optional<std::string> hint_for_call_of_name(const Study& study, const formula::Syntax& call);

}  // namespace gcmap::model
