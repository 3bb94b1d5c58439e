// A study with all that follows from its text alone: its diagnostics, its model and the diagnostics' datasets.
#pragma once

#include "diagnostics/diagnostic_list.hpp"
#include "diagnostics/registry.hpp"

namespace gcmap::diagnostics {

// It cannot be copied or moved, because the diagnostics refer to the study.
struct PreparedStudy {
  // For a study that was read with `schema()`. Throws InputError.
  explicit PreparedStudy(Study parsed);
  PreparedStudy(const PreparedStudy&) = delete;
  PreparedStudy& operator=(const PreparedStudy&) = delete;

  // The model as it would be with lookaheads that are usually accurate. There are none if the study has lookahead
  // already, or cannot have it.
  [[nodiscard]] std::vector<Model> models_with_lookahead() const;

  const Study study;
  DiagnosticList diagnostics;
  const Model model;
  const std::vector<io::ResultDataset> datasets;
};

}  // namespace gcmap::diagnostics
