// The first half of the tile compiler: which instructions a pass needs, before their values have places.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "cpu/instruction.hpp"
#include "engine/carried.hpp"

namespace gcmap::cpu {

// What a pass does with a node's value for each map.
struct Sink {
  enum class Kind { store, fold, histogram };

  Kind kind = Kind::store;
  NodeId node = 0;
  u64 index = 0;  // the column, the fold or the first bin
  Combine combine = Combine::sum;
  Bins bins;

  static Sink store(NodeId node, u32 column) { return {.kind = Kind::store, .node = node, .index = column}; }
};

struct TileWork {
  std::vector<Sink> sinks;           // the stores take effect all at once
  std::map<NodeId, Operand> inputs;  // the nodes that are read from columns
};

using ValueId = u32;

// A tile of numbers, written once. It lies in a column, or stands for a scalar, or else needs a register.
struct Value {
  Precision precision = Precision::f64;
  std::optional<Operand> column;
  std::optional<NodeId> scalar;
};

// An instruction between values.
struct VirtualInstruction {
  enum class Kind { node, square, copy, random_bits, sink };
  struct Transform {
    std::optional<NodeId> scale, shift;
  };

  Kind kind = Kind::node;
  Op op = Op::constant;  // of a node
  std::vector<ValueId> in, out;
  std::vector<Transform> prologues, epilogue;  // a head for each operand, or none
  Node draw;                                   // for which the random bits are
  Sink sink;                                   // a fold or a histogram
};

struct Selection {
  std::vector<Value> values;
  std::vector<VirtualInstruction> instructions;
  std::vector<std::pair<u32, ValueId>> stores;  // column and value, which a draft has made
};

// The nodes of Scope::map that `work` reads from columns, and those that it computes.
engine::MapProgram program_of(const Graph& graph, const TileWork& work);

// May add scalars to `graph`.
Selection select_instructions(Graph& graph, const TileWork& work);

}  // namespace gcmap::cpu
