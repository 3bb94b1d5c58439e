#include "gpu/kernel_profile.hpp"

#include <algorithm>
#include <utility>

#include "formula/cost.hpp"

namespace gcmap::gpu {
namespace {

// Division and all more expensive operations are taken to have a branch to a slow path for rare operands.
constexpr double kMinCostWithBranch = 5;
// With these, a streaming kernel stays within the 48 KB of shared memory that every GPU allows without being asked.
constexpr int kMaxSharedCounts = 10'200;

// The peak size of one map's live values, from a backward liveness analysis of the part.
int max_live_bytes(const Graph& graph, const engine::StepProfile::Part& part) {
  std::set<NodeId> live;
  int bytes = 0;
  // A neighbour is shuffled just before its use, and its halo value is among the roots.
  const auto need = [&](NodeId id) {
    if (graph[id].scope >= Scope::population && graph[id].op != Op::neighbour && live.insert(id).second)
      bytes += formula::bytes_of(graph[id].precision);
  };
  std::ranges::for_each(part.roots, need);
  int most = bytes;
  for (auto id = part.computed.rbegin(); id != part.computed.rend(); ++id) {
    if (graph[*id].op != Op::array && live.erase(*id) > 0) bytes -= formula::bytes_of(graph[*id].precision);
    std::ranges::for_each(graph[*id].operands(), need);
    most = std::max(most, bytes);
  }
  return most;
}

// The smallest histograms come first, because they gain the most: in global memory, their few counts are contended.
void place_shared_counts(const Model& model, KernelProfile& profile) {
  std::vector<u32> of_maps;
  for (const model::Pass& pass : model.passes) std::ranges::copy(pass.histograms, std::back_inserter(of_maps));
  std::ranges::stable_sort(of_maps, {}, [&](u32 h) { return model.histograms[h].bins.count; });
  profile.first_shared_count.assign(model.histograms.size(), -1);
  for (const u32 h : of_maps) {
    const int end = profile.shared_counts + model.histograms[h].bins.count + 1;
    if (end <= kMaxSharedCounts) profile.first_shared_count[h] = std::exchange(profile.shared_counts, end);
  }
  // With an odd number, the same bin of neighbouring members is in different banks.
  if (profile.shared_counts > 0) profile.shared_counts |= 1;
}

}  // namespace

KernelProfile::KernelProfile(const Model& model)
    : StepProfile(model, engine::Storage::registers),
      update_reductions(int(model.passes[kUpdatePass].reductions.size())),
      halo_values(int(model.halo_values.size())),
      halo_width(model.halo_width),
      windows(int(model.windows.size())),
      populations(model) {
  place_shared_counts(model, *this);
  has_delays = std::ranges::any_of(
      model.fields, [](const model::Field& field) { return field.history > (field.by_population ? 1 : 2); });
  for (const model::Pass& pass : model.later_passes()) later_passes += pass.reductions.empty() ? 0 : 1;
  const Graph& graph = model.graph;
  for (const model::Pass& pass : model.passes) max_reductions = std::max(max_reductions, int(pass.reductions.size()));
  for (const model::Array& array : model.arrays) {
    array_bytes += formula::bytes_of(array.precision);
    if (array.is_temporary()) temporary_bytes += formula::bytes_of(array.precision);
    (array.next ? changing_bytes : carry_bytes) += formula::bytes_of(array.precision);
  }
  for (const NodeId id : carried) carry_bytes += formula::bytes_of(graph[id].precision);

  live_bytes = std::max(array_bytes, carry_bytes);
  std::set<NodeId> uniforms;
  for (const Part* part : {&prepare, &periodic, &update, &later, &counting_in_update.values, &counting_later.values}) {
    // The terms of the periodic reductions are cheap products, which the compiler adds up as it computes them.
    if (part != &periodic) live_bytes = std::max(live_bytes, max_live_bytes(graph, *part));
    for (const NodeId id : part->computed) {
      neighbours += graph[id].op == Op::neighbour ? 1 : 0;
      branches |= graph[id].op != Op::window && formula::cost_of(graph[id]) >= kMinCostWithBranch;
      for (const NodeId operand : graph[id].operands()) {
        if (graph[operand].op == Op::is_stage) continue;
        if (graph[operand].scope == Scope::system || graph[operand].scope == Scope::step) uniforms.insert(operand);
      }
    }
  }
  uniform_bytes = int(sizeof(double) * (uniforms.size() + model.streams.size() + model.fields.size()));
}

int kernel_reductions(const Model& model, size_t pass) {
  return std::max(int(model.passes[pass].reductions.size()), pass == kUpdatePass ? 1 : 0);
}

int max_kernel_reductions(const Model& model) {
  int most = 0;
  for (size_t pass = 0; pass < model.passes.size(); ++pass) most = std::max(most, kernel_reductions(model, pass));
  return most;
}

}  // namespace gcmap::gpu
