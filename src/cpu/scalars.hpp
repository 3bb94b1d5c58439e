// The values that depend on no map, which are computed once per step or once per system.
#pragma once

#include <span>
#include <vector>

#include "engine/batch.hpp"
#include "engine/scalar_state.hpp"

namespace gcmap::cpu {

// A list of nodes in which each comes after its operands.
using ScalarProgram = std::vector<NodeId>;

// Returns the nodes of Scope::step that `roots` need and that are not yet marked in `known`, and marks them.
ScalarProgram scalar_program(const Graph& graph, std::span<const NodeId> roots, std::vector<bool>& known);

// Evaluates and holds the scalars of one member at a time. The fields are read from that member's scalar state.
class Scalars {
 public:
  // `graph` is the model's graph, possibly with more nodes.
  Scalars(const Model& model, const Graph& graph, const engine::Batch& batch);

  void select_member(u64 member, engine::ScalarState state);
  // Computes the values that do not change with time, which are the same for all copies of the member's system.
  void set_parameters(const double* parameters, u64 origin);
  void set_time(u64 t, u32 stage = 0) {
    t_ = t;
    stage_ = stage;
  }
  void run(const ScalarProgram& program);

  double operator[](NodeId id) const { return values_[id]; }
  [[nodiscard]] u64 time() const { return t_; }
  [[nodiscard]] u32 stage() const { return stage_; }
  // The field at the present t and stage.
  [[nodiscard]] double& field(u32 index) { return stage_ == 0 ? state_.field(index, t_) : stage_fields_[index]; }
  [[nodiscard]] u64 key_of(const Node& draw) const { return keys_[draw.index]; }
  // The t at which to evaluate the time, a past value or a draw. Node::offset is added, which is 1 in the nodes that
  // `fuse_step` has moved to t + 1.
  [[nodiscard]] u64 time_of(const Node& input) const;
  [[nodiscard]] double& reduced(u32 reduction) { return reduced_[reduction]; }
  [[nodiscard]] const engine::ScalarState& state() const { return state_; }

 private:
  [[nodiscard]] double value_of(const Node& node);

  const Model& model_;
  const Graph& graph_;
  const engine::Batch& batch_;
  ScalarProgram fixed_;
  std::vector<double> values_;  // by node; floats are held as doubles
  std::vector<double> reduced_;
  std::vector<double> stage_fields_;  // the histories have only stage 0

  const double* parameters_ = nullptr;
  const u64* keys_ = nullptr;
  engine::ScalarState state_;
  u64 origin_ = 0;
  u64 t_ = 0;
  u32 stage_ = 0;
};

}  // namespace gcmap::cpu
