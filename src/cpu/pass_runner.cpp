#include "cpu/pass_runner.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/threads.hpp"

namespace gcmap::cpu {
namespace {

// Up to this size the columns are likely to stay in the last-level cache, and prefetching them only costs time.
constexpr u64 kCachedBytes = 8UL << 20;

// Combines adjacent values in pairs, level by level and in place. This is the reduction tree above the tiles.
template <Combine kKind>
double combine_pairs(double* values, u64 count) {
  for (; count > 1; count = (count + 1) / 2) {
    for (u64 k = 0; k < count / 2; ++k) values[k] = combine(kKind, values[2 * k], values[2 * k + 1]);
    if (count % 2 == 1) values[count / 2] = values[count - 1];
  }
  return values[0];
}

double combine_pairs(Combine kind, double* values, u64 count) {
  if (kind == Combine::sum) return combine_pairs<Combine::sum>(values, count);
  return kind == Combine::min ? combine_pairs<Combine::min>(values, count) : combine_pairs<Combine::max>(values, count);
}

// Large groups leave fewer results to be combined serially, while small ones balance the load between the threads.
u64 choose_tiles_per_group(u64 tiles, u64 tiles_per_subtree, u64 threads) {
  const u64 even = threads == 1 ? tiles_per_subtree : std::bit_floor(divide_up(tiles + 1, 32 * threads));
  return std::min({kMaxTilesPerGroup, tiles_per_subtree, even});
}

}  // namespace

PassRunner::PassRunner(const Model& model, const engine::Batch& batch, const Programs& programs, int threads,
                       const comm::World& world)
    : model_(model),
      batch_(batch),
      world_(world),
      sections_(batch.partition, batch.rank),
      maps_(batch.own_maps()),
      tiles_(divide_up(maps_.size(), kTile)),
      tiles_per_group_(choose_tiles_per_group(tiles_, batch.partition.tiles_per_subtree(), threads)),
      groups_(divide_up(tiles_, tiles_per_group_)),
      columns_(ColumnLayout(model).carried + programs.carried.size()),
      group_results_(model.reductions.size() * groups_) {
  if (model.populations > 0) population_sums_.emplace(model, batch, world);
  for (int thread = 0; thread < threads; ++thread) {
    // The fold of a population's piece may read up to a row past the tile.
    workers_.push_back({.scratch = Pages(programs.registers * kRegisterBytes + kRow * sizeof(double)),
                        .bases = Pages(columns_.size() * sizeof(std::byte*)),
                        .folded = Pages(model.reductions.size() * kMaxTilesPerGroup * sizeof(double)),
                        .counts = Pages(engine::ScalarLayout(model).bins * sizeof(u64)),
                        .recorded = Pages(model.passes.back().trajectories.size() * kRegisterBytes)});
  }
}

GCMAP_INLINE void PassRunner::set_bases(const Worker& worker) const {
  auto** bases = worker.bases.data<std::byte*>();
  bases[Operand::kScratch] = worker.scratch.data();
  for (size_t c = Operand::kFirstColumn; c < columns_.size(); ++c) bases[c] = columns_[c];
}

// Successive passes visit the groups in opposite directions, so that each begins with maps that are still in the cache.
void PassRunner::visit_tiles(TileProgram& program, std::span<const u32> reductions, Scalars& scalars) {
  program.bind(scalars);
  backwards_ = !backwards_;
  const bool exceeds_cache = maps_.size() * program.bytes_per_map > kCachedBytes;
  for_each_thread(int(workers_.size()), groups_, [&](int thread, Range groups) {
    const Worker& worker = workers_[thread];
    set_bases(worker);
    for (u64 done = 0; done < groups.size(); ++done) {
      const u64 group = backwards_ ? groups.end - 1 - done : groups.begin + done;
      const u64 next = backwards_ ? group - 1 : group + 1;
      visit_group(worker, group, exceeds_cache && groups.contains(next) ? maps_of(next) : Range{}, program);
      const u64 tiles = std::min(tiles_per_group_, tiles_ - group * tiles_per_group_);
      for (size_t k = 0; k < reductions.size(); ++k) {
        group_results_[k * groups_ + group] = combine_pairs(
            model_.reductions[reductions[k]].kind, worker.folded.data<double>() + k * kMaxTilesPerGroup, tiles);
      }
    }
  });
  queued_.clear();
}

Range PassRunner::maps_of(u64 group) const {
  return {group * tiles_per_group_ * kTile, (group + 1) * tiles_per_group_ * kTile};
}

void PassRunner::visit_group(const Worker& worker, u64 group, Range upcoming, TileProgram& program) const {
  const u64 end = std::min(maps_.size(), maps_of(group).end);
  Tile tile{.bases = worker.bases.data<std::byte*>(),
            .first = maps_of(group).begin,
            .folded = worker.folded.data<double>(),
            .bin_counts = worker.counts.data<u64>(),
            .populations = population_tables()};
  for (; tile.first < end; tile.first += kTile, ++tile.folded) {
    tile.first_in_system = maps_.begin + tile.first;
    tile.count = int(std::min<u64>(kTile, end - tile.first));
    for (TileProgram* earlier : queued_) {
      Tile same_maps = tile;
      same_maps.folded += first_queued_result_ * kMaxTilesPerGroup;
      earlier->run(same_maps);
    }
    upcoming.empty() ? program.run(tile) : program.run_and_prefetch(tile, upcoming);
  }
}

void PassRunner::reduce(TileProgram& program, std::span<const u32> reductions, Scalars& scalars) {
  const auto is_of_system = [&](u32 r) { return !model_.reductions[r].by_population; };
  const std::span by_population(reductions.begin(),
                                population_sums_ ? std::ranges::find_if(reductions, is_of_system) : reductions.begin());
  reductions = reductions.subspan(by_population.size());
  if (!queued_reductions_.empty()) {
    first_queued_result_ = reductions.size();
    queued_reductions_.insert(queued_reductions_.begin(), reductions.begin(), reductions.end());
    reductions = queued_reductions_;
  }
  visit_tiles(program, reductions, scalars);
  if (!by_population.empty()) population_sums_.value().finish(by_population, scalars);
  if (batch_.split && !reductions.empty()) {
    reduce_across_ranks(reductions, scalars);
  } else {
    for (size_t k = 0; k < reductions.size(); ++k) {
      const Combine kind = model_.reductions[reductions[k]].kind;
      scalars.reduced(reductions[k]) = finalize_root(kind, combine_pairs(kind, &group_results_[k * groups_], groups_));
    }
  }
  queued_reductions_.clear();
}

void PassRunner::reduce_across_ranks(std::span<const u32> reductions, Scalars& scalars) {
  kinds_.clear();
  for (const u32 reduction : reductions) kinds_.push_back(model_.reductions[reduction].kind);
  message_.assign(sections_.slots() * kinds_.size(), 0.0);
  for (const auto& [tiles, slot] : sections_.own()) {
    const u64 first = tiles.begin / tiles_per_group_;
    const u64 count = divide_up(tiles.size(), tiles_per_group_);
    for (size_t k = 0; k < kinds_.size(); ++k)
      message_[slot * kinds_.size() + k] = combine_pairs(kinds_[k], &group_results_[k * groups_ + first], count);
  }
  comm::merge_sections(world_, message_);
  sections_.reduce(message_, kinds_);
  for (size_t k = 0; k < kinds_.size(); ++k) scalars.reduced(reductions[k]) = finalize_root(kinds_[k], message_[k]);
}

void PassRunner::flush_counts(Range bins, u64* counts) {
  for (const Worker& worker : workers_) {
    u64* own = worker.counts.data<u64>() + bins.begin;
    for (u64 bin = 0; bin < bins.size(); ++bin) counts[bin] += std::exchange(own[bin], 0);
  }
}

void PassRunner::record(TileProgram& program, Scalars& scalars, u64 trajectories, double* records, u64 stride) {
  const engine::MapSelection& selection = batch_.selection;
  program.bind(scalars);
  const int threads = int(std::clamp<u64>(selection.count / kTile, 1, workers_.size()));
  for_each_thread(threads, selection.count, [&](int thread, Range selected) {
    const Worker& worker = workers_[thread];
    set_bases(worker);
    Tile tile{.bases = worker.bases.data<std::byte*>(),
              .recorded = worker.recorded.data<double>(),
              .populations = population_tables()};
    for (u64 k = selected.begin; k < selected.end;) {
      tile.first = selection.map(k) / kTile * kTile;
      tile.first_in_system = maps_.begin + tile.first;
      tile.count = int(std::min<u64>(kTile, maps_.size() - tile.first));
      program.run(tile);
      for (const u64 end = std::min(selected.end, selection.count_before(tile.first + kTile)); k < end; ++k) {
        for (u64 v = 0; v < trajectories; ++v)
          records[v * stride + k] = tile.recorded[v * kTile + selection.map(k) - tile.first];
      }
    }
  });
}

}  // namespace gcmap::cpu
