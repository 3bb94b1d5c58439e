#include "model/prune.hpp"

#include <algorithm>
#include <cstdlib>

namespace gcmap::model {
namespace {

// Records which items of one of the model's lists are kept, and gives their indices after the others are removed.
class KeptItems {
 public:
  explicit KeptItems(size_t count) : kept_(count) {}

  void keep(u32 index) { kept_[index] = true; }
  [[nodiscard]] bool has(u32 index) const { return kept_[index]; }
  [[nodiscard]] u32 new_index_of(u32 index) const { return std::count(kept_.begin(), kept_.begin() + index, true); }

  template <class T>
  void filter(std::vector<T>& list) const {
    std::vector<T> rest;
    for (u32 k = 0; k < list.size(); ++k) {
      if (kept_[k]) rest.push_back(std::move(list[k]));
    }
    list = std::move(rest);
  }

 private:
  std::vector<bool> kept_;
};

// Calls `visit` for the nodes of the fields, series, matrices, trajectories, histograms, derived parameters and stops,
// which are always kept.
template <class Visit>
void for_each_result(Model& model, Visit visit) {
  for (Field& field : model.fields) {
    visit(field.value);
    visit(field.before);
    if (field.next) visit(*field.next);
  }
  for (Scalar& series : model.series) visit(series.value);
  for (Scalar& series : model.population_series) visit(series.value);
  for (Matrix& matrix : model.matrices) {
    if (matrix.formula) visit(*matrix.formula);
  }
  for (Trajectory& trajectory : model.trajectories) {
    if (!trajectory.array) visit(trajectory.value);
  }
  for (Histogram& histogram : model.histograms) visit(histogram.value);
  for (Scalar& parameter : model.derived) visit(parameter.value);
  if (model.stop) std::ranges::for_each(model.stop->conditions, visit);
}

class Pruner {
 public:
  Pruner(const Model& unpruned, std::span<const u32> field_order)
      : old_(unpruned.graph),
        field_order_(field_order),
        model_(unpruned),
        nodes_(unpruned.graph.size()),
        arrays_(unpruned.arrays.size()),
        reductions_(unpruned.reductions.size()),
        halo_values_(unpruned.halo_values.size()),
        windows_(unpruned.windows.size()),
        streams_(unpruned.streams.size()) {}

  void mark(std::span<const u32> recorded) {
    for_each_result(model_, [&](NodeId id) { pending_.push_back(id); });
    for (const u32 array : recorded) mark_array(array);
    for (u32 array = 0; array < model_.arrays.size(); ++array) {
      if (model_.arrays[array].role != Array::Role::quenched) mark_array(array);
    }
    while (!pending_.empty()) {
      const NodeId id = pending_.back();
      pending_.pop_back();
      if (!nodes_.has(id)) mark_node(id);
    }
  }

  Model rebuild() {
    model_.graph = {};
    model_.origins.resize(old_.size());
    nodes_.filter(model_.origins);
    std::vector<NodeId> moved(old_.size());
    for (NodeId id = 0; id < old_.size(); ++id) {
      if (nodes_.has(id)) moved[id] = model_.graph.input(renumbered(old_[id], moved));
    }
    filter_lists();
    const auto move = [&](NodeId& id) { id = moved[id]; };
    for_each_result(model_, move);
    for (Array& array : model_.arrays) {
      if (array.initial) move(*array.initial);
      if (array.next) move(*array.next);
    }
    for (Reduction& reduction : model_.reductions) move(reduction.term);
    std::ranges::for_each(model_.halo_values, move);
    for (Window& window : model_.windows) window = {moved[window.term], moved[window.radius]};
    return std::move(model_);
  }

 private:
  void mark_array(u32 index) {
    arrays_.keep(index);
    for (const auto& id : {model_.arrays[index].initial, model_.arrays[index].next}) {
      if (id) pending_.push_back(*id);
    }
  }

  void mark_node(NodeId id) {
    nodes_.keep(id);
    const Node& node = old_[id];
    pending_.insert(pending_.end(), node.operands().begin(), node.operands().end());
    if (node.op == Op::array) mark_array(node.index);
    if (formula::is_draw(node.op)) streams_.keep(node.index);
    if (node.op == Op::reduced) {
      reductions_.keep(node.index);
      pending_.push_back(model_.reductions[node.index].term);
    }
    if (node.op == Op::window) {
      windows_.keep(node.index);
      pending_.push_back(model_.windows[node.index].term);
    }
    has_populations_ |= node.scope == Scope::population;
    if (node.op == Op::neighbour) {
      halo_values_.keep(node.index);
      pending_.push_back(model_.halo_values[node.index]);
      model_.halo_width = std::max(model_.halo_width, std::abs(node.offset));
    }
  }

  [[nodiscard]] Node renumbered(Node node, std::span<const NodeId> moved) const {
    for (size_t k = 0; k < node.operands().size(); ++k) node.operand[k] = moved[node.operand[k]];
    if (node.op == Op::array) node.index = arrays_.new_index_of(node.index);
    if (node.op == Op::reduced) node.index = reductions_.new_index_of(node.index);
    if (node.op == Op::neighbour) node.index = halo_values_.new_index_of(node.index);
    if (node.op == Op::window) node.index = windows_.new_index_of(node.index);
    if (formula::is_draw(node.op)) node.index = streams_.new_index_of(node.index);
    if (node.op == Op::field || node.op == Op::past) node.index = new_index_of_field(node.index);
    return node;
  }

  [[nodiscard]] u32 new_index_of_field(u32 index) const {
    return u32(std::ranges::find(field_order_, index) - field_order_.begin());
  }

  void filter_lists() {
    arrays_.filter(model_.arrays);
    reductions_.filter(model_.reductions);
    halo_values_.filter(model_.halo_values);
    windows_.filter(model_.windows);
    streams_.filter(model_.streams);
    if (!has_populations_) model_.populations = 0;
    for (Trajectory& trajectory : model_.trajectories) {
      if (trajectory.array) trajectory.array = arrays_.new_index_of(*trajectory.array);
    }
    const std::vector<Field> written = model_.fields;
    std::ranges::transform(field_order_, model_.fields.begin(), [&](u32 field) { return written[field]; });
    for (Field& field : model_.fields) {
      if (field.owner) field.owner = new_index_of_field(*field.owner);
    }
  }

  const Graph& old_;
  std::span<const u32> field_order_;
  Model model_;
  KeptItems nodes_, arrays_, reductions_, halo_values_, windows_, streams_;
  bool has_populations_ = false;
  std::vector<NodeId> pending_;
};

}  // namespace

Model prune(const Model& unpruned, std::span<const u32> field_order, std::span<const u32> recorded) {
  Pruner pruner(unpruned, field_order);
  pruner.mark(recorded);
  return pruner.rebuild();
}

}  // namespace gcmap::model
