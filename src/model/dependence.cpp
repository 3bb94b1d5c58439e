#include "model/dependence.hpp"

#include <algorithm>

namespace gcmap::model {

std::set<NodeId> dependencies_of(const Model& model, std::vector<NodeId> roots, bool through_delays) {
  std::vector<NodeId> pending = std::move(roots);
  std::set<NodeId> found;
  while (!pending.empty()) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!found.insert(id).second) continue;
    const Node& node = model.graph[id];
    pending.insert(pending.end(), node.operands().begin(), node.operands().end());
    if (node.op == Op::field || (node.op == Op::past && through_delays))
      pending.push_back(model.fields[node.index].value);
    if ((node.op == Op::field || node.op == Op::past) && through_delays && model.fields[node.index].owner)
      pending.push_back(model.fields[node.index].next.value());
    if (node.op == Op::reduced) pending.push_back(model.reductions[node.index].term);
    if (node.op == Op::neighbour) pending.push_back(model.halo_values[node.index]);
    if (node.op == Op::window) pending.push_back(model.windows[node.index].term);
  }
  return found;
}

std::vector<NodeId> next_values(const Model& model) {
  std::vector<NodeId> values;
  for (const Array& array : model.arrays) {
    if (array.next) values.push_back(*array.next);
  }
  for (const Field& field : model.fields) {
    if (field.next) values.push_back(*field.next);
  }
  return values;
}

bool dynamics_use_time(const Model& model) {
  std::vector<NodeId> updates;
  for (const Array& array : model.arrays) {
    if (array.role == Array::Role::state) updates.push_back(array.next.value());
  }
  for (const Field& field : model.fields) {
    if (field.role == Field::Role::common_variable) updates.push_back(field.next.value());
  }
  return std::ranges::any_of(dependencies_of(model, updates, true),
                             [&](NodeId id) { return model.graph[id].op == Op::time; });
}

}  // namespace gcmap::model
