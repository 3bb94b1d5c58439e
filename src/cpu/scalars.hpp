// The values that depend on no map, which are worked out once a step or once a system.
#pragma once

#include <span>
#include <vector>

#include "engine/batch.hpp"
#include "engine/scalar_state.hpp"

namespace gcmap::cpu {

// Nodes in an order of evaluation.
using ScalarProgram = std::vector<NodeId>;

// The nodes of Scope::step that `roots` need and that are not yet `known`, which they then become.
ScalarProgram scalar_program(const Graph& graph, std::span<const NodeId> roots, std::vector<bool>& known);

// The scalars of one member at a time, and its fields' rings.
class Scalars {
 public:
  // `graph` is the model's, perhaps with more nodes.
  Scalars(const Model& model, const Graph& graph, const engine::Batch& batch);

  // Works out all that is fixed for the system.
  void select_member(u64 member, const double* parameters, engine::ScalarState state);
  void set_time(u64 t) { t_ = t; }
  void run(const ScalarProgram& program);

  double operator[](NodeId id) const { return values_[id]; }
  [[nodiscard]] u64 time() const { return t_; }
  [[nodiscard]] u64 key_of(const Node& draw) const { return keys_[draw.index]; }
  // Node::offset moves the time, a past value or a draw that many steps ahead.
  [[nodiscard]] u64 time_of(const Node& input) const;
  [[nodiscard]] double& reduced(u32 reduction) { return reduced_[reduction]; }
  [[nodiscard]] const engine::ScalarState& state() const { return state_; }

 private:
  [[nodiscard]] double value_of(const Node& node) const;

  const Model& model_;
  const Graph& graph_;
  const engine::Batch& batch_;
  ScalarProgram fixed_;
  std::vector<double> values_;  // by node; floats are held as doubles
  std::vector<double> reduced_;

  const double* parameters_ = nullptr;
  const u64* keys_ = nullptr;
  engine::ScalarState state_;
  u64 t_ = 0;
};

}  // namespace gcmap::cpu
