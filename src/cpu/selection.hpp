// Instruction selection, the first half of the compiler for tile programs. It turns nodes of the graph into
// instructions whose values are not yet assigned to registers or columns; assembly.hpp does that.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cpu/instruction.hpp"
#include "engine/carried.hpp"

namespace gcmap::cpu {

// An output of a tile program: a node whose value for each map is stored, reduced ("fold"), counted in a histogram, or
// recorded as a trajectory.
struct Sink {
  enum class Kind { store, fold, fold_by_population, histogram, trajectory };

  Kind kind = Kind::store;
  NodeId node = 0;
  u64 index = 0;  // the column, its index among those of its kind in the pass, or the histogram's first bin
  Combine combine = Combine::sum;
  Bins bins;

  static Sink store(NodeId node, u32 column) { return {.kind = Kind::store, .node = node, .index = column}; }
};

// What one tile program must compute.
struct TileWork {
  std::vector<Sink> sinks;           // the stores act as if they all came after all reads
  std::map<NodeId, Operand> inputs;  // the nodes that are read from columns
};

using ValueId = u32;

// One number for each map of a tile, assigned only once. It is in a column, or is a broadcast scalar, or else needs a
// register.
struct Value {
  Precision precision = Precision::f64;
  std::optional<Operand> column;
  std::optional<NodeId> scalar;
};

// An instruction whose operands and results are Values, and not yet addresses.
struct VirtualInstruction {
  enum class Kind { node, square, copy, random_bits, gather, sink };
  struct Transform {
    std::optional<NodeId> scale, shift;
  };

  Kind kind = Kind::node;
  Op op = Op::constant;  // for Kind::node
  std::vector<ValueId> in, out;
  std::vector<Transform> prologues, epilogue;  // prologues[k], if present, applies to in[k]
  Node draw;                                   // for Kind::random_bits: the draw that will use them
  NodeId gathered = 0;                         // for Kind::gather: a node of Scope::population
  Sink sink;  // for Kind::sink: any but a store; with two operands, the sum of their products
};

struct Selection {
  std::vector<Value> values;
  std::vector<VirtualInstruction> instructions;
  std::vector<std::pair<u32, ValueId>> stores;  // a column, and the result of an instruction to store there
};

// The nodes of Scope::map that `work` reads from columns, and those that it computes.
engine::MapProgram program_of(const Graph& graph, const TileWork& work);

// May add scalars to `graph`.
Selection select_instructions(Graph& graph, const TileWork& work);

}  // namespace gcmap::cpu
