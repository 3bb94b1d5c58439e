#include "model/passes.hpp"

#include <algorithm>

namespace gcmap::model {

std::vector<NodeId> PassOrder::inputs_of(const Node& node) const {
  if (is_stepped(node)) return {};
  if (node.op == Op::field) return {model_.fields[node.index].value};
  if (node.op == Op::reduced) return {model_.reductions[node.index].term};
  return {node.operands().begin(), node.operands().end()};
}

// This depth-first search uses an explicit stack, because recursion over a long formula would overflow the call stack.
int PassOrder::known_after(NodeId root) {
  known_after_.resize(model_.graph.size(), -1);
  for (std::vector<NodeId> open{root}; !open.empty();) {
    const NodeId id = open.back();
    const Node& node = model_.graph[id];
    const bool is_of_other_maps = node.op == Op::neighbour || node.op == Op::window;
    int pass = (node.op == Op::field && !is_stepped(node)) || is_of_other_maps ? kUpdatePass : kStartPass;
    for (const NodeId input : inputs_of(node)) {
      if (known_after_[input] < 0) open.push_back(input);
      pass = std::max(pass, known_after_[input]);
    }
    if (open.back() != id) continue;  // the node is revisited once its inputs are known
    if (node.op == Op::reduced) pass = model_.reductions[node.index].at_start ? kStartPass : pass + 1;
    known_after_[id] = pass;
    open.pop_back();
  }
  return known_after_[root];
}

std::vector<Pass> build_passes(const Model& model) {
  PassOrder order(model);
  std::vector<Pass> passes{{When::start}, {When::every_step}};
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    if (const auto initial = model.arrays[a].initial) passes[kStartPass].assignments.push_back({a, *initial});
    if (const auto next = model.arrays[a].next) passes[kUpdatePass].assignments.push_back({a, *next});
  }
  for (u32 h = 0; h < model.halo_values.size(); ++h) passes[kUpdatePass].halo_values.push_back(h);
  for (u32 w = 0; w < model.windows.size(); ++w) passes[kUpdatePass].windows.push_back(w);

  for (u32 r = 0; r < model.reductions.size(); ++r) {
    const Reduction& reduction = model.reductions[r];
    const size_t pass = reduction.at_start ? kStartPass : order.known_after(reduction.term) + 1;
    if (pass >= passes.size()) passes.resize(pass + 1, {When::after_transient});
    passes[pass].reductions.push_back(r);
  }
  std::ranges::stable_partition(passes[kUpdatePass].reductions,
                                [&](u32 r) { return !model.reductions[r].is_periodic; });
  for (Pass& pass : passes)
    std::ranges::stable_partition(pass.reductions, [&](u32 r) { return model.reductions[r].by_population; });

  // The dynamics need every field, so the passes up to a field's own cannot be left out during the transient.
  for (u32 f = 0; f < model.fields.size(); ++f) {
    const int pass = std::max(kUpdatePass, order.known_after(model.fields[f].value));
    passes[kStartPass].fields.push_back(f);
    passes[pass].fields.push_back(f);
    for (int needed = kUpdatePass; needed <= pass; ++needed) passes[needed].when = When::every_step;
  }

  Pass counting{When::histograms_due};
  for (u32 h = 0; h < model.histograms.size(); ++h) {
    if (!counts_maps(model, model.histograms[h])) continue;
    const bool is_known_early = order.known_after(model.histograms[h].value) == kStartPass;
    (is_known_early ? passes[kUpdatePass] : counting).histograms.push_back(h);
  }
  if (!counting.histograms.empty()) passes.push_back(std::move(counting));

  Pass recording{When::trajectories_due};
  for (u32 v = 0; v < model.trajectories.size(); ++v) {
    if (!model.trajectories[v].array) recording.trajectories.push_back(v);
  }
  if (!recording.trajectories.empty()) passes.push_back(std::move(recording));
  return passes;
}

std::vector<NodeId> outputs_of(const Model& model, const Pass& pass) {
  std::vector<NodeId> nodes;
  nodes.reserve(pass.halo_values.size() + pass.windows.size() + pass.reductions.size());
  for (const u32 h : pass.halo_values) nodes.push_back(model.halo_values[h]);
  for (const u32 w : pass.windows) nodes.push_back(model.windows[w].term);
  for (const u32 r : pass.reductions) nodes.push_back(model.reductions[r].term);
  return nodes;
}

std::vector<NodeId> counted_in(const Model& model, const Pass& pass) {
  std::vector<NodeId> nodes(pass.histograms.size());
  std::ranges::transform(pass.histograms, nodes.begin(), [&](u32 h) { return model.histograms[h].value; });
  return nodes;
}

bool counts_maps(const Model& model, const Histogram& histogram) {
  return model.graph[histogram.value].scope == Scope::map;
}

}  // namespace gcmap::model
