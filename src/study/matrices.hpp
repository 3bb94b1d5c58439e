// The entries of [matrices] as they are typed. The model parses those that are formulas.
#pragma once

#include "study/value.hpp"

namespace gcmap::study {

// The kind of value of an entry (see kinds.hpp): a real, a formula, a file, or a list of equally long lists of reals.
void matrix(Value& value);

// The numbers of a list that has passed `matrix`, row after row. Throws InputError unless it has a row and a column for
// each population.
std::vector<double> values_of_rows(const Value& rows, u64 populations);

}  // namespace gcmap::study
