// A model compiled for the CPU engine's interpreter: the programs for each of its passes (see model/model.hpp).
#pragma once

#include <vector>

#include "cpu/columns.hpp"
#include "cpu/tile_program.hpp"

namespace gcmap::cpu {

// One of Model::passes without its assignments and histograms. The k-th result of each tile belongs to
// Pass::reductions[k].
struct PassProgram {
  TileProgram tiles;
  std::vector<ScalarProgram> fields;  // for each of Pass::fields
};

struct Programs {
  Graph graph;                  // the model's graph, with the nodes that the compiler has added
  std::vector<NodeId> carried;  // see engine/carried.hpp; the update pass stores them

  std::vector<PassProgram> passes;
  std::vector<TileProgram> initial;  // the start pass's assignments, one program for each
  TileProgram step;                  // the update pass with its assignments
  TileProgram step_without_output;   // the same, but it stores only the arrays that the next step reads
  ScalarProgram series;
  // For each of Model::histograms, since they may be due at different times. That of a scalar has no instructions.
  std::vector<TileProgram> histograms;

  u32 registers = 1;  // the most that any of them needs; unused operands point to the first
};

// The carried values take at most `carried_bytes` for each map.
Programs compile(const Model& model, VectorWidth width, u64 carried_bytes);

}  // namespace gcmap::cpu
