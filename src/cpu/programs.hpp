// A model, compiled for the CPU: a program for each part of the start and of a step (see model/model.hpp).
#pragma once

#include <vector>

#include "cpu/columns.hpp"
#include "cpu/tile_program.hpp"

namespace gcmap::cpu {

// Ends in the terms of one stage's reductions; fold k belongs to reductions[k].
struct StageProgram {
  TileProgram tiles;
  std::vector<u32> reductions;
};

struct Programs {
  Graph graph;  // the model's, and the scalars that compiling added
  // Values that the fields' terms work out at t, kept for the step from t.
  std::vector<NodeId> carried;

  std::vector<TileProgram> initial;
  StageProgram start;
  std::vector<ScalarProgram> before;  // for each field

  StageProgram fields;                      // at t; it also fills the exposed and the carried values
  StageProgram step;                        // from t to t + 1, and then the same as `fields`
  StageProgram step_without_output;         // the same, but it stores only the arrays that the next step reads
  std::vector<ScalarProgram> field_values;  // for each field
  StageProgram observe, observe_again;
  ScalarProgram series;
  TileProgram histograms;  // those of Scope::map
  ScalarProgram scalar_histograms;

  u32 registers = 1;  // the most that any of them needs; unused operands point to the first
};

// The carried values take at most `carried_bytes` for each map.
Programs compile(const Model& model, VectorWidth width, u64 carried_bytes);

}  // namespace gcmap::cpu
