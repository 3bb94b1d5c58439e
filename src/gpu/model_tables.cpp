#include "gpu/model_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "engine/array_storage.hpp"
#include "engine/qr_plan.hpp"
#include "engine/scalar_state.hpp"
#include "gpu/function_writer.hpp"
#include "gpu/shared_tables.hpp"
#include "model/passes.hpp"

namespace gcmap::gpu {
namespace {

std::string constant(std::string_view name, auto value) { return fmt::format("constexpr int {} = {};\n", name, value); }

std::string flag(std::string_view name, bool value) { return fmt::format("constexpr bool {} = {};\n", name, value); }

std::string pass_tables(const Model& model, const PopulationLayout& populations) {
  constexpr std::array kKinds{"sum", "min", "max"};
  constexpr std::array kWhens{"start", "every_step", "after_transient", "histograms_due", "trajectories_due"};
  std::string passes;
  std::string kinds;
  const auto add = [&](size_t p, size_t count) {
    const model::Pass& pass = model.passes[p];
    size_t before = 0;
    for (const model::Pass& earlier : std::span(model.passes).first(p))
      before += model.reductions_by_population(earlier).size();
    passes += fmt::format("{{When::{}, {}, {}, {}, {}}}, ", kWhens.at(int(pass.when)), count,
                          model.reductions_by_population(pass).size(), before, populations.phases_of(p));
    kinds += "{";
    for (const u32 r : pass.reductions) kinds += fmt::format("Combine::{}, ", kKinds.at(int(model.reductions[r].kind)));
    kinds += "}, ";
  };
  for (size_t p = 0; p < model.passes.size(); ++p) add(p, kernel_reductions(model, p));
  // This is kWithoutPeriodic. Neighbours, windows and populations need a reduction as a barrier at every stage.
  const bool needs_barrier = !model.halo_values.empty() || model.has_windows_or_populations();
  add(kUpdatePass, std::max<size_t>(model.reductions_at_every_step().size(), needs_barrier ? 1 : 0));
  return constant("kPasses", model.passes.size()) + constant("kMaxReductions", max_kernel_reductions(model)) +
         constant("kLookahead", model.lookahead) + constant("kPredictsAllFields", int(model.predicts_all_fields())) +
         fmt::format("constexpr PassInfo kPass[] = {{{}}};\n", passes) +
         fmt::format("constexpr Combine kKind[][kMaxReductions] = {{{}}};\n", kinds) +
         "template <int P>\nusing Terms = PerMap<Real>[at_least_one(kPass[P].reductions)];\n";
}

std::string population_tables(const Model& model, const PopulationLayout& layout) {
  std::string products;
  int count = 0;
  for (size_t p = kUpdatePass; p < model.passes.size(); ++p) {
    for (const u32 f : model.passes[p].fields) {
      const Node& node = model.graph[model.fields[f].value];
      if (node.op != Op::coupled) continue;
      const auto others =
          std::ranges::count_if(std::span(model.matrices).first(node.index), &model::Matrix::differs_between_systems);
      products += fmt::format("{{{}, {}, {}, {}, {}, {}, {}}}, ", p, layout.phase_of(f), layout.row_of_field(f),
                              layout.row_of_field(model.graph[node.operand[0]].index), node.index - others, others,
                              !model.matrices[node.index].differs_between_systems);
      ++count;
    }
  }
  return constant("kMostPopulationReductions", model.most_reductions_by_population()) +
         constant("kFirstReductionRow", layout.fields.size()) +
         constant("kPopulationSeries", model.population_series.size()) +
         constant("kRecordedPopulationSeries", model.recorded_population_series().size()) +
         constant("kProducts", count) + fmt::format("constexpr ProductInfo kProduct[] = {{{}{{}}}};\n", products);
}

std::string scalar_state_tables(const Model& model, const PopulationLayout& populations) {
  const engine::ScalarLayout layout(model);
  std::string fields;
  for (size_t f = 0; f < model.fields.size(); ++f) {
    fields += fmt::format("{{{}, {}, {}, {}, {}, {}}}, ", layout.history[f].begin, model.fields[f].history,
                          model.fields[f].is_in_study, model.fields[f].is_carried_over,
                          model.fields[f].next.has_value(), populations.row_of_field(u32(f)));
  }
  std::string text = fmt::format("constexpr u64 kScalarState = {};\n", layout.size);
  text += constant("kDivergedAt", engine::ScalarLayout::kDivergedAt);
  text += constant("kStoppedAt", layout.stopped_at);
  text += fmt::format("constexpr u64 kEndOfHistories = {};\n", layout.growth);
  text += fmt::format("constexpr u64 kFirstStatistics = {};\n", model.series.empty() ? 0 : layout.statistics.front());
  text += fmt::format("constexpr u64 kFirstPopulationStatistics = {};\n",
                      model.population_series.empty() ? 0 : layout.population_statistics.front());
  text += fmt::format("constexpr FieldInfo kField[] = {{{}{{}}}};\n", fields);
  return text;
}

std::string histogram_table(const Model& model, const KernelProfile& profile) {
  std::vector<std::string> counted_in;
  counted_in.reserve(model.histograms.size());
  for (const model::Histogram& histogram : model.histograms) {
    const bool is_of_populations = model.graph[histogram.value].scope == Scope::population;
    counted_in.emplace_back(is_of_populations ? "HistogramInfo::kOfPopulations" : "HistogramInfo::kOfScalar");
  }
  for (int pass = 0; pass < std::ssize(model.passes); ++pass) {
    for (const u32 h : model.passes[pass].histograms) counted_in[h] = std::to_string(pass);
  }
  const size_t first_without_series =
      std::ranges::find(model.histograms, false, &model::Histogram::has_series) - model.histograms.begin();
  std::string entries;
  for (size_t h = 0; h < model.histograms.size(); ++h) {
    const model::Histogram& histogram = model.histograms[h];
    const auto [from, to, bins] = histogram.bins;
    entries += fmt::format("{{{}, {{{}, {}, {}}}, {}, {}, {}}}, ", counted_in[h], literal(from), literal(to), bins,
                           histogram.has_series, histogram.has_series ? h : first_without_series,
                           profile.first_shared_count[h]);
  }
  return constant("kHistograms", model.histograms.size()) +
         fmt::format("constexpr HistogramInfo kHistogram[] = {{{}{{}}}};\n", entries);
}

std::string tangent_tables(const Model& model) {
  if (!model.tangent) return "";
  const engine::QrPlan plan(model);
  const qr::Layout& l = plan.layout();
  const auto history = [](qr::History place) {
    return fmt::format("{{{}, {}, {}, {}}}, ", place.first, place.size, place.least_delay, place.width);
  };
  std::string fields;
  for (const qr::History field : std::span(l.field, l.fields)) fields += history(field);
  return fmt::format("constexpr qr::History kTangentField[] = {{{}{{}}}};\n", fields) +
         fmt::format("constexpr qr::Layout kTangentLayout{{0, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}{}{}}};\n",
                     l.copies, l.variables, l.fields, l.present_columns, l.delayed_columns, l.digits, l.state_size,
                     l.diverged_at, l.stopped_at, l.growth, history(l.exponent), history(l.scale), history(l.squares));
}

std::string maps_struct(const Model& model) {
  std::string members;
  std::string visits;
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    const model::Array& array = model.arrays[a];
    const auto recorded = std::ranges::find(model.trajectories, a, &model::Trajectory::array);
    members += fmt::format("  PerMap<{}> a{};\n", type_of(array.precision), a);
    visits += fmt::format("    visit(ArrayInfo{{{}, {}, {}, {}, {}, {}, {}, {}}}, a{});\n",
                          engine::stored_bytes_before(model, a), !array.initial, array.next.has_value(),
                          array.role == model::Array::Role::state, array.is_per_copy(), array.is_temporary(),
                          array.is_temporary() || array.role == model::Array::Role::accumulator,
                          recorded == model.trajectories.end() ? -1 : recorded - model.trajectories.begin(), a);
  }
  return fmt::format(
      "struct Maps {{\n{}  template <class Visit>\n  GCMAP_INLINE void each(Visit visit) {{\n{}  }}\n}};\n", members,
      visits);
}

// The constants that the kernels need for windows and populations before they have the model's tables.
std::string table_constants(const Model& model, const KernelShape& shape) {
  const KernelProfile profile(model);
  const SharedTables shared(model, profile, shape);
  const bool is_on_chip = shape.kernel != engine::Kernel::streaming;
  return flag("kIsOnChip", is_on_chip) + fmt::format("using MapIndex = {};\n", is_on_chip ? "int" : "i64") +
         constant("kTeamTiles", shape.team_tiles()) + constant("kWindows", model.windows.size()) +
         constant("kPopulations", model.populations) +
         constant("kPopulationLanes", shape.population_lanes(model.populations)) +
         flag("kTransposesMatrices", shape.transposes_matrices(model.populations)) +
         flag("kHasSharedStatistics", shared.has_statistics()) +
         constant("kSharedStatisticsOffset", shared.statistics_offset) +
         constant("kFirstUniformRow", profile.populations.first_uniform_row()) +
         constant("kUniformRows", profile.populations.uniform_rows()) + constant("kSharedTablesOffset", shared.begin) +
         constant("kSharedTablesSize", shared.size) + constant("kSharedTermsOffset", shared.terms_offset) +
         constant("kSharedLeavesOffset", shared.leaves_offset) + constant("kSharedPiecesOffset", shared.pieces_offset) +
         constant("kSharedWindowsOffset", shared.windows_offset) + constant("kSharedWindowSize", shared.window_size);
}

}  // namespace

std::string shape_header(const Model& model, const KernelShape& shape, u64 step_state_bytes) {
  constexpr std::array kBlockExchanges{"none", "cluster", "grid"};
  return "#pragma once\n#include \"kernels/definitions.cuh\"\nnamespace gcmap::kernels {\n" +
         constant("kLanes", shape.lanes) + constant("kRows", shape.rows) + constant("kFullRows", shape.full_rows) +
         constant("kGroups", shape.groups) + constant("kTiles", shape.tiles) +
         constant("kSharedGroups", shape.shared_groups) + constant("kWarps", shape.warps) +
         constant("kThreads", shape.threads()) + constant("kNodes", shape.nodes()) +
         constant("kTeamNodes", shape.team_nodes()) + constant("kUnrollsTiles", int(shape.unrolls_tiles())) +
         constant("kStreamedTiles", shape.streamed_tiles) +
         constant("kBlocksPerProcessor", shape.blocks_per_processor) + constant("kReplay", shape.replay) +
         constant("kStoresByWarp", int(shape.stores_by_warp)) + constant("kStepsPerPass", shape.steps_per_pass) +
         constant("kStages", shape.stages) + constant("kDeferredPasses", shape.deferred_passes) +
         constant("kPhases", shape.phases()) + constant("kReductionsOfUpdate", reductions_of_update(shape, model)) +
         constant("kStepStateBytes", step_state_bytes) + constant("kHaloValues", model.halo_values.size()) +
         constant("kHaloWidth", model.halo_width) + constant("kEdgeSteps", shape.edge_steps()) +
         constant("kEdgesInShared", int(shape.edges_in_shared)) + constant("kCopies", model.copies) +
         constant("kQrMaps", shape.qr.maps) + constant("kQrThreads", shape.qr.threads) +
         constant("kQrBlocksPerProcessor", shape.qr.blocks_per_processor) +
         constant("kSharedCounts", shape.shared_counts) + constant("kSharedCountBytes", shape.shared_count_bytes()) +
         table_constants(model, shape) +
         fmt::format("constexpr BlockExchange kBlockExchange = BlockExchange::{};\n}}\n",
                     kBlockExchanges.at(static_cast<int>(shape.block_exchange)));
}

std::string model_tables(const Model& model, const KernelProfile& profile) {
  const size_t formulas = model.passes.back().trajectories.size();
  return fmt::format("using Real = {};\n", type_of(model.precision)) +
         constant("kParameters", model.parameters.size()) + constant("kStreams", model.streams.size()) +
         constant("kFields", model.fields.size()) + constant("kSeries", model.series.size()) +
         constant("kRecordedSeries", model.recorded_series().size()) +
         constant("kHasListedTimes", int(model.has_listed_times)) +
         constant("kRecordedArrays", model.trajectories.size() - formulas) + constant("kRecordedFormulas", formulas) +
         constant("kCarryBytes", profile.carry_bytes) + constant("kHasDelays", int(profile.has_delays)) +
         flag("kStops", model.stop.has_value()) + flag("kIsChained", model.carry_over.has_value()) +
         constant("kStartRounds", model.start_rounds) + pass_tables(model, profile.populations) +
         population_tables(model, profile.populations) + scalar_state_tables(model, profile.populations) +
         histogram_table(model, profile) + tangent_tables(model) + maps_struct(model);
}

}  // namespace gcmap::gpu
