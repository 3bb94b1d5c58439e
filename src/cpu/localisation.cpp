#include "cpu/localisation.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/tile_sums.hpp"
#include "engine/localisation.hpp"
#include "engine/parallel_for.hpp"

namespace gcmap::cpu {
namespace {

// The sum of the first `count` terms, in the order of the reduction tree within a tile.
double fold_terms(std::array<double, kTile>& terms, u64 count) {
  for (u64 half = std::bit_ceil(count) / 2; half > 0; count = half, half /= 2) {
    for (u64 k = half; k < count; ++k) terms[k - half] += terms[k];
  }
  return terms[0];
}

// Writes the sum of the maps' squared lengths, and the sum of the squares of those.
void sum_powers(const Model& model, const State& state, u64 member, Range maps, double* sums) {
  std::array<double, kTile> squares;
  std::array<double, kTile> fourths;
  std::fill_n(squares.begin(), maps.size(), 0.0);
  for (const u32 array : model.tangent.value().arrays) {
    state.with_values(array, state.array(array, member, 0), [&](const auto* values) {
      for (u64 k = 0; k < maps.size(); ++k) squares[k] += double(values[maps.begin + k]) * values[maps.begin + k];
    });
  }
  for (u64 k = 0; k < maps.size(); ++k) fourths[k] = squares[k] * squares[k];
  sums[0] = fold_terms(squares, maps.size());
  sums[1] = fold_terms(fourths, maps.size());
}

}  // namespace

std::vector<double> measure_localisation(const Model& model, const engine::Batch& batch, const State& state, u64 t,
                                         const comm::Workers& workers) {
  constexpr u64 kMinMapsForThreads = 1 << 16;
  const u64 maps = batch.own_maps().size();
  const u64 tiles = divide_up(maps, kTile);
  std::vector<double> parts(tiles * batch.members * 2);
  const Rows rows{parts.data(), batch.members * 2};
  engine::parallel_for(
      batch.members * maps < kMinMapsForThreads ? 1 : workers.threads, batch.members * tiles, [&](u64 task) {
        const u64 member = task / tiles;
        const u64 tile = task % tiles;
        if (state.scalar_state_of(member).time_reached(t) < t) return;
        sum_powers(model, state, member, {tile * kTile, std::min(maps, (tile + 1) * kTile)}, rows[tile] + 2 * member);
      });
  std::vector<double> buffer;
  return engine::localisation_from(sum_tiles(rows, {batch.partition, batch.rank}, workers, buffer));
}

}  // namespace gcmap::cpu
