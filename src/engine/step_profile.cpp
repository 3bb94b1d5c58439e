#include "engine/step_profile.hpp"

#include "formula/cost.hpp"

namespace gcmap::engine {
namespace {

constexpr double kCostOfHaloValue = 8;  // to store it for the neighbours
constexpr double kCostOfCounting = 20;  // to find a value's bin and add to it

StepProfile::Part part_of(const Graph& graph, const std::vector<NodeId>& roots, const std::set<NodeId>& available) {
  StepProfile::Part part{roots, map_program(graph, roots, available).computed};
  for (const NodeId id : part.computed) part.work += formula::cost_of(graph[id]);
  return part;
}

}  // namespace

StepProfile::StepProfile(const Model& model, Storage storage) : carried(choose_carried(model, storage)) {
  const Graph& graph = model.graph;
  std::set<NodeId> available(carried.begin(), carried.end());
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (is_stored_anyway(model, id, storage)) available.insert(id);
    if (graph[id].scope == Scope::step) scalar_work += formula::cost_of(graph[id]);
  }
  StepRoots roots(model);
  roots.prepare.insert(roots.prepare.end(), carried.begin(), carried.end());
  prepare = part_of(graph, roots.prepare, {});
  update = part_of(graph, roots.update, available);
  later = part_of(graph, roots.later, available);

  for (const model::Pass& pass : std::span(model.passes).subspan(kUpdatePass)) {
    prepare.work += kCostOfHaloValue * double(pass.halo_values.size());
    later.work += kCostOfCounting * double(pass.histograms.size());
    step_reductions += int(pass.reductions.size());
  }
}

}  // namespace gcmap::engine
