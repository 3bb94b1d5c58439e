// Checks the table [continuation] against the sweep.
#pragma once

#include "study/study.hpp"

namespace gcmap::study {

// The value for Study::continuation. The study must already have its steps and its axes. Throws InputError.
std::optional<Continuation> continuation_of(const Study& study, const Value& document);

}  // namespace gcmap::study
