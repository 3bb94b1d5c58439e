// The mean over a window of the ring, from the difference of two prefix sums, in an order that is the same everywhere.
//
// The prefix sum up to a map has two parts:
// - Its running sum within its tile. Each row of 32 maps is scanned in five rounds, in which every map adds the value
//   1, 2, 4, 8 and 16 places before it. The rows then add the last running sum of the row before.
// - The sum of all tiles before its own. The tiles' totals are added in pairs, as in the reduction tree. On the way
//   from the root down to a tile, the left siblings are added up. These sums can be far larger than a window's, so they
//   are compensated.
#pragma once

#include "kernels/shared/reduction.hpp"

namespace gcmap {

constexpr int kScannedRow = 32;

// A sum, and the rounding errors that it has collected.
struct alignas(16) CompensatedSum {
  double value = 0;
  double error = 0;

  // The error of an infinite value is NaN, as it would be after adding the zeros that pad a tree.
  GCMAP_INLINE static CompensatedSum of(double value) { return {value, value - value}; }

  // This is Knuth's TwoSum.
  GCMAP_INLINE CompensatedSum operator+(const CompensatedSum& other) const {
    const double sum = value + other.value;
    const double added = sum - value;
    return {sum, (error + other.error) + ((value - (sum - added)) + (other.value - added))};
  }
};

// The difference between the sums of the tiles before a window's two ends. `ring` is the sum of all tiles if the window
// wraps around from the last map to the first, and otherwise zero.
GCMAP_INLINE CompensatedSum tiles_between(const CompensatedSum& before, const CompensatedSum& last,
                                          const CompensatedSum& ring) {
  return {(ring.value - before.value) + last.value, (ring.error - before.error) + last.error};
}

// The number of maps in a window.
struct WindowSize {
  double maps;
  double reciprocal;
};

// `before` and `last` are the running sums at the window's two ends. The last two operations correct the quotient,
// which is then that of a division unless it underflows.
GCMAP_INLINE double window_mean(double before, double last, const CompensatedSum& tiles, WindowSize size) {
  const double sum = (tiles.value + (last - before)) + tiles.error;
  const double quotient = sum * size.reciprocal;
  return ieee::fma(ieee::fma(-quotient, size.maps, sum), size.reciprocal, quotient);
}

// The two ends of the window of map i: the map before it, which is i - R - 1, and its last map, i + R.
constexpr int kWindowEnds = 2;

// Where one end of the windows is, for all maps of a rank. A whole system reads its own prefix sums. A rank of a split
// one receives the consecutive tiles that this end passes through, and counts positions from the first of them.
template <class Index>
struct WindowEnd {
  Index start;   // the end's map, for the rank's first map
  int laps;      // how often it has passed from the last map to the first to get there: -1, 0 or 1
  Index origin;  // the map at position 0
  Index jump;    // what the position gains when it passes the last map

  GCMAP_INLINE WindowEnd(int end, Index radius, Index maps, Index first_map, bool is_split) {
    const Index unwrapped = first_map + (end == 0 ? -radius - 1 : radius);
    laps = unwrapped < 0 ? -1 : unwrapped >= maps ? 1 : 0;
    start = unwrapped - laps * maps;
    origin = is_split ? start / kTile * kTile : 0;
    jump = is_split ? -maps & (kTile - 1) : -maps;
  }

  // `map` is counted from the rank's first.
  [[nodiscard]] GCMAP_INLINE bool has_wrapped(Index map, Index maps) const { return start + map >= maps; }
  [[nodiscard]] GCMAP_INLINE Index position(Index map, bool has_wrapped) const {
    return start - origin + map + (has_wrapped ? jump : 0);
  }
};

// The places of what one window of one member keeps on a rank, in doubles from its beginning. What the update pass
// writes has two buffers, which alternate, because that pass also reads the values of the step before.
struct WindowLayout {
  static constexpr u64 kAlignment = 16;
  static constexpr u64 kNodesPerWarp = 128;  // of the tree over the tiles, on the GPU

  u64 tiles;
  u64 maps;  // with padding
  bool is_split;

  // A CompensatedSum for each tile, of all tiles before it, and then one of the whole ring.
  static constexpr u64 kPrefixes = 0;
  // A CompensatedSum for each kNodesPerWarp tiles.
  [[nodiscard]] GCMAP_INLINE constexpr u64 nodes() const { return 2 * (tiles + 1); }
  [[nodiscard]] GCMAP_INLINE constexpr u64 totals(u64 buffer) const {
    return nodes() + 2 * divide_up(tiles, kNodesPerWarp) + buffer * tiles;
  }
  [[nodiscard]] GCMAP_INLINE constexpr u64 running(u64 buffer) const {
    return round_up(totals(2), kAlignment) + buffer * maps;
  }

  // An end may begin within a tile, and may pass the short last tile of the ring.
  [[nodiscard]] GCMAP_INLINE constexpr u64 received_tiles() const { return is_split ? tiles + 2 : 0; }
  [[nodiscard]] GCMAP_INLINE constexpr u64 received_running(u64 end) const {
    return running(2) + end * received_tiles() * kTile;
  }
  [[nodiscard]] GCMAP_INLINE constexpr u64 received_prefixes(u64 end) const {
    return received_running(kWindowEnds) + end * 2 * received_tiles();
  }
  // The GPU loads the prefix after an end's last tile, even where no map uses it.
  [[nodiscard]] GCMAP_INLINE constexpr u64 size() const {
    return round_up(received_prefixes(kWindowEnds) + 2, kAlignment);
  }

  // What an end reads.
  [[nodiscard]] GCMAP_INLINE constexpr u64 running_at(int end, u64 buffer) const {
    return is_split ? received_running(end) : running(buffer);
  }
  [[nodiscard]] GCMAP_INLINE constexpr u64 prefixes_at(int end) const {
    return is_split ? received_prefixes(end) : kPrefixes;
  }

  GCMAP_INLINE static constexpr WindowLayout of(u64 own_maps, bool is_split) {
    return {divide_up(own_maps, kTile), round_up(own_maps, kTile), is_split};
  }
};

}  // namespace gcmap
