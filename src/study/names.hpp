// Checks the names that a study defines, and those that its tables refer to. Every check throws InputError.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// Each name must be valid, must have one meaning, and must be of the kind that is needed where it is mentioned.
void check_names(const Schema& schema, const Value& document);

// Each key of [sweep] must be a parameter or N.
void check_swept_names(const Schema& schema, const Value& document);

// Each key of [points] must be a parameter that [sweep] does not have.
void check_point_names(const Schema& schema, const Value& document);

// Each key of `table` must be something that has a value in a step: a variable, a defined name, a field or an
// observable. `example` is a valid entry of that table.
void check_keys_are_quantities(const Schema& schema, const Value& document, std::string_view table,
                               std::string_view example);

// The variables in [update] or [flow] that are not in [common].
std::vector<std::string> variables_of_maps(const Value& document);

// `name` is a string value in the study, and must be the name of a state variable. Only the first allows a common one.
void require_any_variable(const Study& study, const Value& name);
void require_state_variable(const Study& study, const Value& name);

}  // namespace gcmap::study
