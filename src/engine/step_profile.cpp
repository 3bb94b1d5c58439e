#include "engine/step_profile.hpp"

#include <algorithm>

#include "formula/cost.hpp"
#include "kernels/shared/launch.hpp"
#include "model/passes.hpp"
#include "model/steps_ahead.hpp"

namespace gcmap::engine {
namespace {

constexpr double kCostOfHaloValue = 8;  // to store it in memory for the neighbours
constexpr double kCostOfScan = 24;      // to form and store the running sums of a window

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
  }
  for (u32 steps = 0; steps < model.lookahead; ++steps) {
    for (const NodeId id : model::scalars_at_steps_ahead(model, steps))
      scalar_work += formula::cost_of(graph[id]) / model.lookahead;
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].scope == Scope::population) population_work += 1 + formula::cost_of(graph[id]);
    if (graph[id].op == Op::coupled) ++matrix_products;
  }
  StepRoots roots(model, storage);
  periodic_share = 1.0 / (model.lookahead * model.stages);
  periodic_reductions = int(model.passes[kUpdatePass].reductions.size() - model.reductions_at_every_step().size());
  const std::vector<NodeId> periodic_terms(roots.prepare.end() - periodic_reductions, roots.prepare.end());
  roots.prepare.resize(roots.prepare.size() - periodic_terms.size());
  roots.prepare.insert(roots.prepare.end(), carried.begin(), carried.end());
  prepare = part_of(graph, roots.prepare, {});
  periodic = part_of(graph, periodic_terms, {prepare.computed.begin(), prepare.computed.end()});
  update = part_of(graph, roots.update, available);
  later = part_of(graph, roots.later, available);
  counting_in_update.values = part_of(graph, model::counted_in(model, model.passes[kUpdatePass]), {});
  counting_later.values = part_of(graph, roots.counted_later, available);

  for (const model::Pass& pass : std::span(model.passes).subspan(kUpdatePass)) {
    if (storage == Storage::memory) prepare.work += kCostOfHaloValue * double(pass.halo_values.size());
    prepare.work += kCostOfScan * double(pass.windows.size());
    Counting& counting = pass.when == When::histograms_due ? counting_later : counting_in_update;
    for (const u32 h : pass.histograms)
      counting.due_share = std::max(counting.due_share, model.histograms[h].due_share / model.stages);
    step_reductions += int(pass.reductions.size());
  }
  step_reductions -= periodic_reductions;
  const auto is_at_every_stage = [](const model::Pass& pass) { return pass.when == When::every_step; };
  if (std::ranges::none_of(model.later_passes(), is_at_every_stage)) later_share = 1.0 / model.stages;
}

bool can_defer_all_observables(const Model& model) {
  const auto count = [&](When when) { return std::ranges::count(model.later_passes(), when, &model::Pass::when); };
  return model.copies == 1 && model.stages == 1 && !model.stop && !model.has_windows_or_populations() &&
         count(When::every_step) == 0 && count(When::after_transient) <= PassSteps::kMaxDeferredPasses;
}

double share_that_ends_a_pass(const Model& model) {
  double share = model.passes.back().when == When::trajectories_due ? model.trajectory_share : 0;
  for (const model::Pass& pass : model.passes) {
    for (const u32 h : pass.histograms) {
      const model::Histogram& histogram = model.histograms[h];
      if (histogram.has_series || pass.when == When::histograms_due) share = std::max(share, histogram.due_share);
    }
  }
  return share;
}

}  // namespace gcmap::engine
