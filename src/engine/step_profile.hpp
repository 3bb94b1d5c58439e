// What one step of a model asks of a machine, read off its graph.
#pragma once

#include <array>
#include <vector>

#include "model/model.hpp"

namespace gcmap::engine {

// A step has two halves with the fields' reduction between them: `prepare` forms the terms, and the update and the
// observables follow. Work is counted in double operations for one map.
struct StepProfile {
  explicit StepProfile(const Model& model);

  // What the second half takes over from the first, so that nothing is worked out twice: for the logistic model f
  // alone, without x.
  std::vector<NodeId> carried;

  int carry_bytes = 0;
  int array_bytes = 0;
  int changing_bytes = 0;  // of the arrays that a step writes
  int live_bytes = 0;      // the most that a map needs at once
  int uniform_bytes = 0;   // of the values that all maps share

  double prepare_work = 0;
  double update_work = 0;
  double observe_work = 0;  // of all further passes
  double scalar_work = 0;   // once for the system
  bool branches = false;    // whether an operation has a rare slow path

  bool has_histograms = false;  // whether a histogram counts maps

  std::array<int, 4> reductions{};  // of each Stage
  int further_passes = 0;           // for observables and histograms

  [[nodiscard]] int step_reductions() const { return reductions[1] + reductions[2] + reductions[3]; }
  [[nodiscard]] double map_work() const { return prepare_work + update_work + observe_work + step_reductions(); }
};

std::vector<NodeId> terms_of(const Model& model, model::Stage stage);
bool counts_maps(const Model& model, const model::Histogram& histogram);

}  // namespace gcmap::engine
