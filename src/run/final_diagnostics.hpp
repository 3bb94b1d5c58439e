// What each system has to show at its end: statistics, histograms, exponents and clusters.
#pragma once

#include <variant>

#include "io/result.hpp"
#include "run/active_batch.hpp"

namespace gcmap::run {

// All that one dataset holds of a wave's systems.
struct OutputArray {
  std::string name;
  std::variant<std::vector<double>, std::vector<i64>> values;
};

// Also settles the wave's `diverged_at`. The engine does not change. Collective if the systems are split.
std::vector<OutputArray> final_diagnostics(ActiveBatch& active);

void write_outputs(const io::ResultFile& result, Range positions, std::span<OutputArray> outputs);

}  // namespace gcmap::run
