// A model compiled for the CPU engine's interpreter: the programs for each of its passes (see model/model.hpp).
#pragma once

#include <vector>

#include "cpu/columns.hpp"
#include "cpu/tile_program.hpp"

namespace gcmap::cpu {

struct FieldProgram {
  ScalarProgram scalars;
  NodeId value = 0;
};

// The update pass with its assignments, and with the first few of its reductions.
struct StepProgram {
  size_t reductions = 0;
  TileProgram with_output;
  TileProgram without_output;  // it stores only the arrays that the next step reads
};

// One of Model::passes without its assignments and histograms. Each tile has its results in the order of
// Pass::reductions.
struct PassProgram {
  TileProgram tiles;
  std::vector<FieldProgram> fields;  // for each of Pass::fields
};

// One of the assignments of a start.
struct StartProgram {
  u32 round = 0;
  TileProgram tiles;
};

struct Programs {
  VectorWidth width = VectorWidth::baseline;
  Graph graph;                  // the model's graph, with the nodes that the compiler has added
  std::vector<NodeId> carried;  // see engine/carried.hpp; the update pass stores them

  std::vector<PassProgram> passes;
  std::vector<StartProgram> initial, carry_over;
  StepProgram step;                       // with all reductions; in a flow, from the last stage to t + 1
  std::vector<StepProgram> inner_stages;  // from each of the other stages to the next, without the periodic reductions
  std::vector<u32> stepped_fields;
  ScalarProgram next_fields;  // for their next values

  // These are only for a model with lookahead.
  StepProgram step_between_sums;  // without the periodic reductions
  StepProgram step_without_sums;
  // For each value of steps_ahead, the update pass's fields without the branches of the other values.
  std::vector<std::vector<FieldProgram>> fields_at_steps_ahead;

  ScalarProgram stop;       // for Stop::holds
  TileProgram last_update;  // likewise

  ScalarProgram series;
  // For each of Model::histograms, since they may be due at different times. That of a scalar has no instructions.
  std::vector<TileProgram> histograms;

  u32 registers = 1;  // the most that any of them needs; unused operands point to the first
};

// The carried values take at most `carried_bytes` for each map.
Programs compile(const Model& model, VectorWidth width, u64 carried_bytes);

}  // namespace gcmap::cpu
