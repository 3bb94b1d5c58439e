// The names that a study chooses, and those that its tables refer to.
#pragma once

#include "study/value.hpp"

namespace gcmap::study {

// The keys of [sweep] and [histogram] name what can be swept and counted. This comes before the schema, which would
// ask for a list where sweep.steps = 100 should not stand at all.
void check_subjects(const Value& document);

// Each name is valid, has one meaning, and is of the kind that the place which mentions it needs.
void check_names(const Value& document);

}  // namespace gcmap::study
