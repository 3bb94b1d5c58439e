// A study in a few lines, for `gcmap info`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcmap::study {

struct SummaryLine {
  std::string label;  // "model", "run", "parameters", ...; empty where a table goes on
  std::string text;
};

// Of a `Study::text`: the built-in model that has its formulas, if any, its sizes, parameters and formulas.
std::vector<SummaryLine> summarise_study(std::string_view text);

}  // namespace gcmap::study
