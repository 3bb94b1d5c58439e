#include "cpu/window_means.hpp"

#include <algorithm>
#include <bit>

#include "comm/sections.hpp"
#include "cpu/threads.hpp"

namespace gcmap::cpu {
namespace {

// Adds the nodes in pairs, up to trees of `size` leaves. The root of each tree is then at its first leaf, and each
// other place has the left sibling of the largest node that begins there.
void sum_upwards(std::span<CompensatedSum> nodes, u64 size) {
  for (u64 half = 1; half < size; half *= 2) {
    for (u64 k = 0; k + half < nodes.size(); k += 2 * half)
      nodes[k + half] = std::exchange(nodes[k], nodes[k] + nodes[k + half]);
  }
}

// Once each root has been replaced by the sum before its tree, this gives every leaf the sum before it.
void scan_downwards(std::span<CompensatedSum> nodes, u64 size) {
  for (u64 half = size / 2; half > 0; half /= 2) {
    for (u64 k = 0; k + half < nodes.size(); k += 2 * half) nodes[k + half] = nodes[k] + nodes[k + half];
  }
}

}  // namespace

WindowMeans::WindowMeans(const engine::Batch& batch, VectorWidth width, int threads, const comm::World& world)
    : batch_(batch),
      world_(world),
      routines_(width),
      threads_(threads),
      layout_(WindowLayout::of(batch.own_maps().size(), batch.split)),
      memory_(layout_.size() * sizeof(double)) {}

void WindowMeans::set_radius(u64 radius) {
  radius_ = radius;
  messages_ = {};
  if (batch_.split) engine::add_window_messages(messages_, batch_, radius, 0, 0);
}

void WindowMeans::compute() {
  for_each_thread(threads_, layout_.tiles, [&](int /*thread*/, Range tiles) {
    for (u64 tile = tiles.begin; tile < tiles.end; ++tile) scan_tile(tile);
  });
  scan_totals();
  if (batch_.split) world_.exchange_halo(messages_, {memory_.data(), layout_.size() * sizeof(double)}, sizeof(double));
  for_each_thread(threads_, layout_.tiles, [&](int /*thread*/, Range tiles) {
    subtract_ends(intersection({tiles.begin * kTile, tiles.end * kTile}, {0, batch_.own_maps().size()}));
  });
}

void WindowMeans::scan_tile(u64 tile) const {
  double* values = terms() + tile * kTile;
  const u64 count = std::min<u64>(kTile, batch_.own_maps().size() - tile * kTile);
  const u64 padded = round_up(count, kScannedRow);
  std::fill(values + count, values + padded, 0.0);
  routines_.scan_rows(values, padded / kScannedRow);
  compensated_at(WindowLayout::kPrefixes)[tile] = CompensatedSum::of(values[padded - 1]);
}

void WindowMeans::scan_totals() {
  const comm::Partition& partition = batch_.partition;
  const std::span tiles(compensated_at(WindowLayout::kPrefixes), layout_.tiles);
  const u64 size = partition.tiles_per_subtree();
  const Range own = partition.subtrees_of(batch_.rank);
  sum_upwards(tiles, size);
  subtrees_.assign(partition.subtrees(), {});
  for (u64 k = 0; k < own.size(); ++k) subtrees_[own.begin + k] = tiles[k * size];
  if (batch_.split) comm::merge_sections(world_, {reinterpret_cast<double*>(subtrees_.data()), 2 * subtrees_.size()});

  sum_upwards(subtrees_, std::bit_ceil(subtrees_.size()));
  compensated_at(WindowLayout::kPrefixes)[layout_.tiles] = std::exchange(subtrees_.front(), {});
  scan_downwards(subtrees_, std::bit_ceil(subtrees_.size()));
  for (u64 k = 0; k < own.size(); ++k) tiles[k * size] = subtrees_[own.begin + k];
  scan_downwards(tiles, size);
}

// It takes runs of maps for which neither end leaves its tile.
void WindowMeans::subtract_ends(Range maps) const {
  const auto ring = i64(batch_.maps());
  const auto size = double(2 * radius_ + 1);
  for (auto map = i64(maps.begin); map < i64(maps.end);) {
    i64 count = i64(maps.end) - map;
    const double* running[kWindowEnds];
    CompensatedSum prefix[kWindowEnds];
    int laps[kWindowEnds];
    for (int end = 0; end < kWindowEnds; ++end) {
      const WindowEnd<i64> place(end, i64(radius_), ring, i64(batch_.own_maps().begin), batch_.split);
      const bool has_wrapped = place.has_wrapped(map, ring);
      const i64 position = place.position(map, has_wrapped);
      count = std::min({count, kTile - position % kTile, has_wrapped ? count : ring - place.start - map});
      running[end] = at(layout_.running_at(end, 0)) + position;
      prefix[end] = compensated_at(layout_.prefixes_at(end))[position / kTile];
      laps[end] = place.laps + (has_wrapped ? 1 : 0);
    }
    const CompensatedSum whole = compensated_at(WindowLayout::kPrefixes)[layout_.tiles];
    const CompensatedSum tiles = tiles_between(prefix[0], prefix[1], laps[0] == laps[1] ? CompensatedSum() : whole);
    routines_.compute_means({{running[0], running[1]}, tiles, {size, 1 / size}, count}, means() + map);
    map += count;
  }
}

}  // namespace gcmap::cpu
