#include "gpu/population_layout.hpp"

#include <algorithm>

#include "engine/carried.hpp"
#include "model/passes.hpp"

namespace gcmap::gpu {
namespace {

// The nodes of Scope::population that the maps read in order to compute `roots`.
std::vector<NodeId> read_by_maps(const Graph& graph, const std::vector<NodeId>& roots) {
  std::set<NodeId> read(roots.begin(), roots.end());
  for (const NodeId id : engine::map_program(graph, roots).computed)
    read.insert(graph[id].operands().begin(), graph[id].operands().end());
  std::erase_if(read, [&](NodeId id) { return graph[id].scope != Scope::population; });
  return {read.begin(), read.end()};
}

std::vector<NodeId> roots_of(const Model& model, const model::Pass& pass) {
  std::vector<NodeId> roots = model::outputs_of(model, pass);
  for (const model::Assignment& assignment : pass.assignments) roots.push_back(assignment.value);
  std::ranges::copy(model::counted_in(model, pass), std::back_inserter(roots));
  for (const u32 v : pass.trajectories) roots.push_back(model.trajectories[v].value);
  return roots;
}

}  // namespace

PopulationLayout::PopulationLayout(const Model& model) : phase_of_(model.fields.size()), phases_(model.passes.size()) {
  if (model.populations == 0) return;
  for (u32 f = 0; f < model.fields.size(); ++f) {
    if (model.fields[f].by_population) fields.push_back(f);
  }
  for (const model::Pass& pass : model.passes)
    std::ranges::copy(model.reductions_by_population(pass), std::back_inserter(reductions));
  // The assignments after a stop or in a chain read no further values of the populations.
  std::vector<NodeId> roots;
  for (const model::Pass& pass : std::span(model.passes).subspan(kUpdatePass))
    std::ranges::copy(roots_of(model, pass), std::back_inserter(roots));
  uniforms = read_by_maps(model.graph, roots);
  start_uniforms = read_by_maps(model.graph, roots_of(model, model.passes[kStartPass]));
  find_phases(model);
}

void PopulationLayout::find_phases(const Model& model) {
  phases_[kStartPass] = 1;
  for (size_t p = kUpdatePass; p < model.passes.size() && model.passes[p].when <= When::after_transient; ++p) {
    const std::vector<u32>& of_pass = model.passes[p].fields;
    phases_[p] = 1;
    for (const u32 f : of_pass) {
      const NodeId value = model.fields[f].value;
      for (const NodeId id : model.graph.program({&value, 1})) {
        const Node& node = model.graph[id];
        if (node.op == Op::field && std::ranges::count(of_pass, node.index) > 0)
          phase_of_[f] = std::max(phase_of_[f], phase_of_[node.index]);
      }
      if (model.graph[value].op == Op::coupled) ++phase_of_[f];
      phases_[p] = std::max(phases_[p], phase_of_[f] + 1);
    }
  }
}

int PopulationLayout::row_of_field(u32 field) const {
  const auto found = std::ranges::find(fields, field);
  return found == fields.end() ? -1 : int(found - fields.begin());
}

int PopulationLayout::row_of_reduction(u32 reduction) const {
  return int(fields.size() + (std::ranges::find(reductions, reduction) - reductions.begin()));
}

}  // namespace gcmap::gpu
