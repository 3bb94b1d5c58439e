#include "plan/cost.hpp"

#include <algorithm>

#include "comm/sections.hpp"
#include "engine/array_storage.hpp"
#include "engine/matrices.hpp"
#include "engine/qr_plan.hpp"
#include "engine/scalar_state.hpp"
#include "kernels/shared/qr_launch.hpp"
#include "kernels/shared/window.hpp"
#include "plan/exchange_cost.hpp"

namespace gcmap::plan {
namespace {

constexpr u64 kMaxPadding = 15;  // about the most maps that the CPU engine adds to fill whole SIMD vectors

// What an exchange costs a GPU even without a network, measured with NCCL on one rank.
constexpr double kLocalExchangeSeconds = 1.5e-6;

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

// An upper bound on what either engine needs for the windows and the populations of one member.
u64 window_and_population_doubles(const Model& model, const engine::Workload& load) {
  constexpr u64 kSubtreesPerRank = 64;
  constexpr u64 kKeptSteps = 32;  // the most for which the GPU keeps the populations' values, in order to replay them
  const u64 tiles = divide_up(load.maps, kTile);
  const u64 subtrees = kSubtreesPerRank * load.ranks;
  const u64 of_window = WindowLayout::of(load.maps, load.ranks > 0).size() + tiles + 4 * subtrees;
  if (model.populations == 0) return model.windows.size() * of_window;
  u64 values = 0;
  for (NodeId id = 0; id < model.graph.size(); ++id) values += model.graph[id].scope == Scope::population ? 1 : 0;
  const u64 of_reduction = std::min(tiles, model.populations) * kTile + 3 * (tiles + subtrees) + 8 * model.populations;
  return model.windows.size() * of_window + model.reductions.size() * of_reduction +
         values * model.populations * kKeptSteps;
}

}  // namespace

u64 bytes_needed(const Model& model, const engine::Workload& load) {
  const engine::ScalarLayout layout(model);
  const u64 halo_bytes = model.copies * 2 * sizeof(double) * model.halo_values.size();
  const u64 map_bytes = engine::stored_bytes_before(model, model.arrays.size()) + halo_bytes;
  const u64 tree =
      (model.reductions.size() + 1) *
      (divide_up(load.maps, 4UL * kTile) + comm::kMaxSectionsPerRank * (load.ranks + 1) * (load.ranks > 0) + 2);
  // The GPU keeps the ghost cells and the ends of a rank's maps until the last deferred pass of their step has run.
  const u64 ghosts = 4 * model.halo_values.size() * model.halo_width * (model.later_passes().size() + 3);
  const u64 doubles =
      model.copies * (layout.size + model.streams.size() + tree + ghosts + window_and_population_doubles(model, load)) +
      layout.bins + model.parameters.size() + 1;
  const u64 systems = load.members / model.copies;
  return systems * ((load.maps + kMaxPadding) * map_bytes + (doubles + tangent_doubles(model, load)) * sizeof(double)) +
         engine::matrix_entries_before(model, model.matrices.size(), systems) * sizeof(double);
}

double seconds_per_step(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  const ExchangeCost exchange = exchange_cost(model, hardware.is_gpu, load);
  const double local_seconds = hardware.is_gpu ? exchange.exchanges * kLocalExchangeSeconds : 0;
  return hardware.cost_model->seconds_per_step(model, hardware, load) + local_seconds + exchange.network_seconds +
         writing_seconds(model, load);
}

}  // namespace gcmap::plan
