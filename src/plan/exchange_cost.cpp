#include "plan/exchange_cost.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/step_profile.hpp"

namespace gcmap::plan {
namespace {

constexpr int kRanksInNode = 8;

// NCCL's own model of its tree algorithm (src/graph/tuning.cc in NCCL), for Hopper GPUs and Intel hosts. An allreduce
// takes a fixed time, plus the hops up and down a chain of the GPUs in each node and a binary tree of the nodes, plus
// the time for its bytes.
struct Protocol {
  double fixed;
  double hop_in_node;
  double hop_between_nodes;
  std::array<double, 3> bus_bandwidth;  // on one node, on two, and on more

  [[nodiscard]] double latency(int ranks) const {
    return fixed + 2 * ((std::min(ranks, kRanksInNode) - 1) * hop_in_node + levels(ranks) * hop_between_nodes);
  }
  // A message goes up and down the tree, and those of a few hundred KB reach about half of the bandwidth.
  [[nodiscard]] double transfer(int ranks, double bytes) const {
    return 4 * bytes / bus_bandwidth.at(std::min(levels(ranks), 2));
  }
  static int levels(int ranks) { return int(std::bit_width(u32(ranks - 1) / kRanksInNode)); }
};

// NCCL takes LL for short messages, and LL128 for longer ones. The latter is given for a network card with each GPU.
constexpr Protocol kLl{6.8e-6, 0.6e-6, 5e-6, {141e9, 39e9, 20.4e9}};
constexpr Protocol kLl128{14e-6, 1.25e-6, 8.5e-6, {8 * 36.7e9, 8 * 36.7e9, 8 * 29e9}};

// MPI between CPUs has about a quarter of NCCL's latency.
double allreduce_seconds(bool is_gpu, int ranks, double bytes) {
  if (ranks <= 1) return 0;
  if (!is_gpu) return kLl.latency(ranks) / 4 + kLl.transfer(ranks, bytes);
  return std::min(kLl.latency(ranks) + kLl.transfer(ranks, bytes),
                  kLl128.latency(ranks) + kLl128.transfer(ranks, bytes));
}

// What one rank can receive, while all others do too: over NVLink, from a network card of its own, or through MPI.
double link_bandwidth(bool is_gpu, int ranks) { return !is_gpu ? 3e9 : ranks <= kRanksInNode ? 300e9 : 40e9; }

// A share of s subtrees that begins anywhere has about log2(s) sections, and s is at most 64; see comm/sections.hpp.
double sections_per_rank(u64 maps) {
  const u64 tiles = std::max<u64>(1, divide_up(maps, kTile));
  return std::clamp(std::log2(double(tiles >> std::countr_zero(tiles))), 1.0, 5.5);
}

// Whether the sums of a later pass go with those of a following update pass. The CPU engine does that for the last pass
// of the observables, and the GPU's for all of them or for none.
bool is_deferred(const Model& model, bool is_gpu, const model::Pass& pass) {
  if (model.stop || model.stages > 1 || model.has_windows_or_populations()) return false;
  if (is_gpu) return engine::can_defer_all_observables(model);
  const auto later = model.later_passes();
  const auto observing = std::ranges::find(later.rbegin(), later.rend(), When::after_transient, &model::Pass::when);
  return observing != later.rend() && &*observing == &pass;
}

}  // namespace

ExchangeCost exchange_cost(const Model& model, bool is_gpu, const engine::Workload& load) {
  ExchangeCost cost;
  if (load.ranks == 0) return cost;
  const double bytes_per_sum = sizeof(double) * double(load.members) * load.ranks * sections_per_rank(load.maps);
  const auto add = [&](double sums, double steps_between = 1) {
    cost.exchanges += 1 / steps_between;
    cost.network_seconds += allreduce_seconds(is_gpu, load.ranks, sums * bytes_per_sum) / steps_between;
  };

  const double between_stages = 1.0 / model.stages;
  auto sums_per_step = double(model.reductions_at_every_step().size());
  const double periodic = double(model.passes[kUpdatePass].reductions.size()) - sums_per_step;
  sums_per_step -= double(model.reductions_by_population(model.passes[kUpdatePass]).size());
  for (const model::Pass& pass : model.later_passes()) {
    const auto sums = double(pass.reductions.size() - model.reductions_by_population(pass).size());
    if (is_deferred(model, is_gpu, pass)) {
      sums_per_step += sums;
    } else if (sums > 0) {
      add(sums, pass.when == When::every_step ? between_stages : 1);
    }
  }
  // Only the GPU can also put the sums of several steps into one message.
  const bool spans_steps =
      model.predicts_all_fields() && cost.exchanges == 0 && ((is_gpu && !model.stop) || sums_per_step == 0);
  // A record that ends its pass early takes an allreduce only if there are observables.
  const double early = sums_per_step > 0 ? engine::share_that_ends_a_pass(model) : 0;
  const double steps = spans_steps ? 1 / std::lerp(1.0 / model.lookahead, 1.0, early) : 1;
  if (sums_per_step + periodic > 0) add(steps * (sums_per_step + periodic / model.lookahead), steps * between_stages);

  if (!model.halo_values.empty()) add(0, between_stages);
  for (const model::Pass& pass : std::span(model.passes).subspan(kUpdatePass)) {
    const double sums = double(model.reductions_by_population(pass).size());
    const double pieces = 1 + double(model.populations) / (load.ranks * sections_per_rank(load.maps));
    if (sums > 0) add(sums * pieces, pass.when == When::every_step ? between_stages : 1);
  }
  if (!model.windows.empty()) {
    // One exchange has the totals of the subtrees, and one the running sums at the two ends of each map's window.
    const auto windows = double(model.windows.size());
    add(2 * windows, between_stages);
    add(0, between_stages);
    const double bytes = 2 * sizeof(double) * windows * double(load.members) * double(load.maps);
    if (load.ranks > 1) cost.network_seconds += model.stages * bytes / link_bandwidth(is_gpu, load.ranks);
  }
  // Each member has one row of a Gram matrix.
  if (model.copies > 1) add(double(model.copies), double(model.tangent.value().every));
  return cost;
}

}  // namespace gcmap::plan
