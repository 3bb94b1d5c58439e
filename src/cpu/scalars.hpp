// The values that depend on no map, which are computed once per population, per step or per system.
#pragma once

#include <span>
#include <vector>

#include "engine/batch.hpp"
#include "engine/matrices.hpp"
#include "engine/scalar_state.hpp"

namespace gcmap::cpu {

// A list of nodes in which each comes after its operands.
using ScalarProgram = std::vector<NodeId>;

// Returns the nodes of Scope::step and Scope::population that `roots` need and that are not yet marked in `known`, and
// marks them.
ScalarProgram scalar_program(const Graph& graph, std::span<const NodeId> roots, std::vector<bool>& known);

// Evaluates and holds the scalars of one member at a time. The fields are read from that member's scalar state.
class Scalars {
 public:
  // `graph` is the model's graph, possibly with more nodes.
  Scalars(const Model& model, const Graph& graph, const engine::Batch& batch, const engine::Matrices& matrices,
          int threads);

  void select_member(u64 member, engine::ScalarState state);
  // Computes the values that do not change with time, which are the same for all copies of the member's system.
  void set_parameters(const double* parameters, u64 origin);
  void set_time(u64 t, u32 stage = 0) {
    t_ = t;
    stage_ = stage;
  }
  void run(const ScalarProgram& program);

  double operator[](NodeId id) const { return values_[id]; }
  // The values of a node of Scope::population.
  [[nodiscard]] const double* of_populations(NodeId id) const { return &population_values_[first_value_[id]]; }
  // The value of a node of any scope up to that.
  [[nodiscard]] double at(NodeId id, u64 population) const {
    return graph_[id].scope == Scope::population ? of_populations(id)[population] : values_[id];
  }
  [[nodiscard]] u64 time() const { return t_; }
  [[nodiscard]] u32 stage() const { return stage_; }
  // The field at the present t and stage.
  [[nodiscard]] double& field(u32 index, u64 population = 0) {
    return stage_ == 0 ? state_.field(index, t_, population) : stage_fields_[index * width_ + population];
  }
  // Sets the field to a node's value, for each population if it has a value for each. Returns whether all are finite.
  bool assign(u32 index, NodeId value) {
    if (model_.fields[index].by_population) return assign_each(index, value);
    return ieee::is_finite(field(index) = values_[value]);
  }
  [[nodiscard]] u64 key_of(const Node& draw) const { return keys_[draw.index]; }
  // The t at which to evaluate the time, a past value or a draw. Node::offset is added, which is 1 in the nodes that
  // `fuse_step` has moved to t + 1.
  [[nodiscard]] u64 time_of(const Node& input) const;
  [[nodiscard]] double& reduced(u32 reduction, u64 population = 0) { return reduced_[reduction * width_ + population]; }
  [[nodiscard]] const engine::ScalarState& state() const { return state_; }

 private:
  [[nodiscard]] double value_of(const Node& node);
  [[nodiscard]] double value_of(const Node& node, u64 population);
  void compute_for_each_population(NodeId id);
  bool assign_each(u32 index, NodeId value);

  const Model& model_;
  const Graph& graph_;
  const engine::Batch& batch_;
  const engine::Matrices& matrices_;
  int threads_;  // for the products with matrices
  u64 width_;    // the number of populations, but at least 1
  ScalarProgram fixed_;
  std::vector<double> values_;  // by node; floats are held as doubles
  std::vector<double> population_values_;
  std::vector<u64> first_value_;      // for each node, its place in those
  std::vector<double> reduced_;       // [reduction][width_]
  std::vector<double> stage_fields_;  // [field][width_]; the histories have only stage 0

  const double* parameters_ = nullptr;
  const u64* keys_ = nullptr;
  engine::ScalarState state_;
  u64 system_ = 0;
  u64 origin_ = 0;
  u64 t_ = 0;
  u32 stage_ = 0;
};

}  // namespace gcmap::cpu
