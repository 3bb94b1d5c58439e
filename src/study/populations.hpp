// The table [populations].
#pragma once

#include <optional>
#include <vector>

#include "study/value.hpp"

namespace gcmap::study {

// How the maps of a system are divided into populations of consecutive maps.
struct Populations {
  u64 count = 0;
  std::vector<double> weights;  // `sizes`, or empty if the populations are as equal as N allows

  // The first map of each population in a system of this many maps, and then `maps`.
  [[nodiscard]] std::vector<u64> bounds(u64 maps) const;
};

// The kind of value of populations.sizes; see kinds.hpp.
void population_sizes(Value& value);

// Returns nothing for a study without [populations]. Throws InputError if such a study has [matrices], or if a study
// with [populations] gives the name `population` another meaning.
std::optional<Populations> read_populations(const Value& document);

// Throws InputError if a system of this many maps has a population without any. The message refers to `table`, which
// is [populations], and to `typed_maps`, which is run.N or sweep.N.
void refuse_empty_population(const Populations& populations, const Value& table, u64 maps, const Value& typed_maps);

}  // namespace gcmap::study
