#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

#include "comm/sections.hpp"
#include "engine/array_storage.hpp"
#include "engine/qr_plan.hpp"
#include "engine/scalar_state.hpp"
#include "kernels/shared/qr_launch.hpp"

namespace gcmap::plan {
namespace {

constexpr int kRanksInNode = 8;
constexpr u64 kMaxPadding = 15;  // about the most maps that the CPU engine adds to fill whole SIMD vectors

// Estimates the latency of a small allreduce with NCCL's own model of its tree algorithm: a fixed cost, plus the hops
// up and down a chain of the GPUs in each node and a binary tree of the nodes. MPI between CPUs takes about a quarter
// of that.
double exchange_seconds(const engine::Hardware& hardware, int ranks) {
  constexpr double kLocalKernels = 3e-6;
  constexpr double kFixed = 6.8e-6;
  constexpr double kHopInNode = 0.6e-6;
  constexpr double kHopBetweenNodes = 5e-6;
  if (ranks <= 1) return ranks * kLocalKernels;
  const int in_node = std::min(ranks, kRanksInNode);
  const double levels = std::ceil(std::log2(double(ranks) / in_node));
  const double network = kFixed + 2 * ((in_node - 1) * kHopInNode + levels * kHopBetweenNodes);
  return hardware.is_gpu ? kLocalKernels + network : network / 4;
}

// To copy and write the rows of the histograms that have a series. For a small system this takes longer than its step.
double writing_seconds(const Model& model, const engine::Workload& load) {
  constexpr double kBytesPerSecond = 0.5e9;
  double counts = 0;
  for (const model::Histogram& histogram : model.histograms)
    counts += histogram.has_series ? histogram.due_share * histogram.bins.count : 0;
  return counts * double(load.members) / double(model.copies) * sizeof(u64) / kBytesPerSecond;
}

// An upper bound on what either engine needs for one system to decompose and measure its tangent vectors.
u64 tangent_doubles(const Model& model, const engine::Workload& load) {
  if (!model.tangent) return 0;
  const u64 tiles = divide_up(load.maps, kTile);
  const u64 nodes = tiles + 1 + 2 * std::min(comm::kMaxSectionsPerRank, tiles) * load.ranks;
  const u64 of_localisation = model.tangent->interval > 0 ? 2 * model.copies * nodes : 0;
  if (model.copies == 1) return of_localisation;

  const u64 side = qr::Shape{int(model.copies)}.gram_rows();
  const u64 gram_parts = nodes * side * std::min(side, qr::kGramRowsAtOnce);
  const u64 factors = 2 * side * side;  // U, and on the CPU its transpose
  const u64 widened = model.precision == Precision::f64 ? 0 : model.tangent->arrays.size() * load.maps;
  const u64 of_fused_pass = nodes * model.reductions.size();
  const u64 outcome = (sizeof(qr::Outcome) + sizeof(qr::Pivot)) / sizeof(double);
  const u64 of_vector = widened + engine::QrPlan(model).layout().field_columns() + of_fused_pass + outcome;
  return of_localisation + gram_parts + factors + model.copies * of_vector;
}

}  // namespace

u64 bytes_needed(const Model& model, const engine::Workload& load) {
  const engine::ScalarLayout layout(model);
  const u64 halo_bytes = model.copies * 2 * sizeof(double) * model.halo_values.size();
  const u64 map_bytes = engine::stored_bytes_before(model, model.arrays.size()) + halo_bytes;
  const u64 tree =
      (model.reductions.size() + 1) *
      (divide_up(load.maps, 4UL * kTile) + comm::kMaxSectionsPerRank * (load.ranks + 1) * (load.ranks > 0) + 2);
  const u64 ghosts = 4 * model.halo_values.size() * model.halo_width;
  const u64 doubles =
      model.copies * (layout.size + model.streams.size() + tree + ghosts) + layout.bins + model.parameters.size() + 1;
  return load.members / model.copies *
         ((load.maps + kMaxPadding) * map_bytes + (doubles + tangent_doubles(model, load)) * sizeof(double));
}

double seconds_per_step(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  // The update pass always synchronises the ranks, even without a reduction.
  double exchanges = model.halo_values.empty() ? 1 : 2;
  for (const model::Pass& pass : model.later_passes()) exchanges += pass.reductions.empty() ? 0 : 1;
  if (model.copies > 1) exchanges += 1.0 / double(model.tangent.value().every);
  return hardware.cost_model->seconds_per_step(model, hardware, load) +
         exchanges * exchange_seconds(hardware, load.ranks) + writing_seconds(model, load);
}

}  // namespace gcmap::plan
