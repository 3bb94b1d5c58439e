// The part of a step that each population takes: its reductions, fields and uniforms, its records, and the beginning of
// the next step. It follows each pass over the maps, once the values of the whole system are known.
//
// The product with a matrix needs a field of all populations. So the work is divided into phases, and the caller must
// put a barrier after each. The first phase begins with the roots of the reductions, and each later one with products.
//
// kPopulationLanes lanes form the sums of one population together. One of them then computes its formulas.
#pragma once

#include "kernels/histograms.cuh"
#include "kernels/matrix_product.cuh"
#include "kernels/shared/statistics.hpp"

namespace gcmap::kernels {

constexpr int kPopulationsPerWarp = kWarp / kPopulationLanes;
constexpr int kTasksPerWarp = kWarp / PieceTask::kLanes;

// One population of one member, as the generated formulas see it.
struct Population {
  const BatchView& batch;
  u64 member;
  int index;

  GCMAP_INLINE double& row(int number) const { return population_table(batch, member)[number * kPopulations + index]; }
  GCMAP_INLINE double& uniform(int number, u64 substep) const { return row(uniform_row(number, phase_of(substep))); }
  GCMAP_INLINE double size() const {
    return double(batch.populations.bounds[index + 1] - batch.populations.bounds[index]);
  }
  GCMAP_INLINE double& history(int field, u64 t) const {
    return history_at(scalar_state_of(batch, member) + index * model::kField[field].history, field, t);
  }
  GCMAP_INLINE Statistics& statistics(int series) const {
    double* first = scalar_state_of(batch, member) + model::kFirstPopulationStatistics;
    return reinterpret_cast<Statistics*>(first)[series * kPopulations + index];
  }
  // During a launch this may be a copy in shared memory (see on_chip_populations.cuh).
  GCMAP_INLINE OpenSampleBatch& open_sample_batch(int series) const {
    if constexpr (!kHasSharedStatistics) return statistics(series).open;
    return reinterpret_cast<OpenSampleBatch*>(shared_tables() + kSharedStatisticsOffset)[series * kPopulations + index];
  }

  // Calls visit(field, its value in the table) for each field of the populations.
  template <class Visit>
  GCMAP_INLINE void for_each_field(Visit visit) const {
    GCMAP_FOR (f, model::kFields)
      if (!model::kField[f].is_of_system()) visit(f, row(model::kField[f].population_row));
  }
};

// Returns the result of a task for reduction k, in each of Lanes consecutive lanes. Only its first Leaves leaves may
// exist. The whole warp must call this.
template <int Lanes = PieceTask::kLanes, int Leaves = PieceTask::kLeaves>
GCMAP_INLINE double run_task(const PieceTask& task, Combine kind, Pieces pieces, int k) {
  constexpr u32 kPerLane = Leaves / Lanes;
  const u32 first = threadIdx.x % Lanes * kPerLane;
  const double* leaves = pieces.of(k) + task.first_slot + first;
  const auto leaf = [&](int j) { return first + j - task.begin < task.end - task.begin ? leaves[j] : neutral(kind); };
  return combine_adjacent_lanes<Lanes>(
      kind, add_in_pairs<kPerLane>(leaf, [&](double a, double b) { return combine(kind, a, b); }));
}

// A warp runs kTasksPerWarp of the tasks from `first` to `end`. One lane of each calls store(is_owner, k, slot, piece)
// with `is_owner` true.
template <int P, class Store>
GCMAP_INLINE void combine_pieces(const BatchView& batch, u32 first, u32 end, Pieces below, Store store) {
  const u32 own = first + threadIdx.x % kWarp / PieceTask::kLanes;
  const PieceTask task = batch.populations.tasks[min(own, end - 1)];
  GCMAP_FOR (k, kPassOf<P>.by_population)
    store(own < end && threadIdx.x % PieceTask::kLanes == 0, k, task.result_slot,
          run_task(task, Reductions<P>::kind(k), below, k));
}

// Gives the stepped fields their next values, and computes the uniforms that are known when the next substep begins.
GCMAP_INLINE void begin_next_of(const Population& population, SystemScalars system) {
  double next[at_least_one(model::kFields)];
  model::next_population_fields(system.constants, system.scalars, population, next);
  population.for_each_field([&](int f, double& value) {
    if (model::kField[f].is_stepped) value = next[f];
  });
  system.begin_next(scalar_state_of(population.batch, population.member), (system.scalars.stage() + 1) % kStages);
  model::population_uniforms<kStartPass>(system.constants, system.scalars, population);
}

template <int P = kStartPass>
GCMAP_INLINE void restore_uniforms_of(const Population& population, const SystemScalars& system) {
  if constexpr (P < model::kPasses && model::kPass[P].when <= When::every_step) {
    model::population_uniforms<P>(system.constants, system.scalars, population);
    restore_uniforms_of<P + 1>(population, system);
  }
}

// Fills the table from the histories. With `has_stepped`, the step at the system's t has already run.
GCMAP_INLINE void restore(const Population& population, const SystemScalars& system, bool has_stepped) {
  population.for_each_field([&](int f, double& value) { value = population.history(f, system.scalars.t); });
  restore_uniforms_of(population, system);
  if (has_stepped) begin_next_of(population, system);
}

// What follows pass P for the populations of one member.
template <int P>
struct PopulationPass {
  const BatchView& batch;
  const Chunk& chunk;
  u64 member;
  const SystemScalars& system;
  Pieces pieces;   // of the last level
  bool ends_step;  // for the start pass, whether this is its last round
  // Whether this block writes the member's records. If a team has other blocks, they write only the histories that they
  // read themselves, with the same values.
  bool is_recorder;
  bool has_stopped;  // at an earlier t

  // The warp takes kPopulationsPerWarp populations, from `first` on.
  template <int Phase>
  GCMAP_INLINE void run_phase(int first) const {
    const int wanted = first + int(threadIdx.x % kWarp / kPopulationLanes);
    const bool is_owner = wanted < kPopulations && threadIdx.x % kPopulationLanes == 0;
    const Population own{batch, member, min(wanted, kPopulations - 1)};
    const auto store = [&](int row, double sum) {
      if (is_owner) own.row(row) = sum;
    };
    GCMAP_FOR (k, Phase == 0 ? kPassOf<P>.by_population : 0)
      store(model::kFirstReductionRow + kPassOf<P>.first_by_population + k, root(k, own.index));
    GCMAP_FOR (k, model::kProducts) {
      const ProductInfo info = model::kProduct[k];
      if (info.pass == P && info.phase == Phase) store(info.row, row_of_product(info, batch, member, own.index));
    }
    if (is_owner) compute<Phase>(own);
    __syncwarp();
  }

 private:
  GCMAP_INLINE double root(int k, int population) const {
    constexpr int kLeaves = kIsOnChip ? min_of(ceil_power_of_two(kTeamTiles), PieceTask::kLeaves) : PieceTask::kLeaves;
    // One lane adds a few leaves sooner than several lanes can exchange them.
    constexpr int kRootLanes = kLeaves <= 8 ? 1 : kPopulationLanes;
    const Combine kind = Reductions<P>::kind(k);
    const PieceTask task = batch.populations.tasks[batch.populations.first_root_task + population];
    return finalize_root(kind, run_task<kRootLanes, kLeaves>(task, kind, pieces, k));
  }

  template <int Phase>
  GCMAP_INLINE void compute(const Population& own) const {
    model::population_fields<P, Phase>(system.constants, system.scalars, own);
    if constexpr (P == kStartPass) {
      if (!ends_step) model::population_start_uniforms(system.constants, system.scalars, own);
      if (ends_step && is_recorder) fill_histories(own);
    } else if constexpr (Phase + 1 == kPassOf<P>.population_phases) {
      model::population_uniforms<P>(system.constants, system.scalars, own);
      if (!ends_step) return;
      if (system.scalars.stage() == 0 && !has_stopped) {
        store_fields(own);
        if (is_recorder && is_first_copy(member) && system.scalars.t >= batch.transient) record(own);
      }
      begin_next_of(own, system);
    }
  }

  GCMAP_INLINE void fill_histories(const Population& own) const {
    own.for_each_field([&](int f, double before) {
      if (is_carried_over(batch) && model::kField[f].is_carried_over) return;
#pragma unroll 1
      for (u64 t = 0; t < model::kField[f].history; ++t) own.history(f, t) = before;
    });
  }

  GCMAP_INLINE void store_fields(const Population& own) const {
    bool diverges = false;
    own.for_each_field([&](int f, double value) {
      if (is_recorder || model::kField[f].history > 1) own.history(f, system.scalars.t) = value;
      diverges |= model::kField[f].detects_divergence && !ieee::is_finite(value);
    });
    if (diverges && is_recorder) note_divergence(scalar_state_of(batch, member), system.scalars.t);
  }

  GCMAP_INLINE void record(const Population& own) const {
    const u64 t = system.scalars.t;
    double values[at_least_one(model::kPopulationSeries + model::kHistograms)];
    model::population_series(system.constants, system.scalars, own, values);
    const int row = row_at(chunk.due.series, t);
    GCMAP_FOR (s, model::kPopulationSeries) {
      OpenSampleBatch open = own.open_sample_batch(s);
      add_sample(open, own.statistics(s).closed, values[s], t - batch.transient);
      own.open_sample_batch(s) = open;
      const u64 series = (s * batch.systems + system_of(member)) * kPopulations + own.index;
      if (s < model::kRecordedPopulationSeries && row >= 0)
        chunk.population_series_records[series * chunk.due.series.rows() + row] = values[s];
    }
    if (batch.first_map > 0) return;  // All ranks have the same values, so only one may count them.
    count_values(HistogramInfo::kOfPopulations, values + model::kPopulationSeries, DueHistograms::at(chunk, t), member);
  }
};

}  // namespace gcmap::kernels
