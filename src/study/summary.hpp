// A study in a few lines, for `gcmap info`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcmap::study {

struct SummaryLine {
  std::string label;  // "model", "run", "parameters", ...; empty on the further lines of a table
  std::string text;
};

// Summarises a `Study::text`: the built-in model that has the same formulas, if there is one, then [run], the
// parameters and the formulas.
std::vector<SummaryLine> summarise_study(std::string_view text);

}  // namespace gcmap::study
