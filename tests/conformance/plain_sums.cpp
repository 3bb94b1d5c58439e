#include "plain_sums.hpp"

#include <array>
#include <bit>
#include <cmath>

namespace gcmap::conformance {
namespace {

constexpr u64 kTile = 512;
constexpr u64 kRow = 32;

struct Sum {
  double value = 0;
  double error = 0;
};

Sum plus(Sum a, Sum b) {
  const double value = a.value + b.value;
  const double of_b = value - a.value;
  return {value, (a.error + b.error) + ((a.value - (value - of_b)) + (b.value - of_b))};
}

// The node of the tree over this many tiles, a power of two.
Sum node(const std::vector<double>& running, u64 first, u64 tiles) {
  if (first * kTile >= running.size()) return {};
  if (tiles > 1) return plus(node(running, first, tiles / 2), node(running, first + tiles / 2, tiles / 2));
  const double total = running[first * kTile + kTile - 1];
  return {total, total * 0 + 0.0};
}

}  // namespace

std::vector<double> plain_window_means(std::vector<double> terms, u64 radius) {
  const u64 maps = terms.size();
  const u64 tiles = divide_up(maps, kTile);
  std::vector<double>& running = terms;
  running.resize(tiles * kTile);
  for (u64 distance = 1; distance < kRow; distance *= 2) {
    for (u64 map = running.size(); map-- > 0;) {
      if (map % kRow >= distance) running[map] += running[map - distance];
    }
  }
  for (u64 map = 0; map < running.size(); ++map)
    running[map] += map % kTile < kRow ? 0.0 : running[map / kRow * kRow - 1];

  std::vector<Sum> before(tiles);
  for (u64 tile = 0; tile < tiles; ++tile) {
    for (u64 size = std::bit_ceil(tiles); size > 0; size /= 2) {
      if ((tile & size) != 0) before[tile] = plus(before[tile], node(running, tile / size * size - size, size));
    }
  }
  const Sum whole = node(running, 0, std::bit_ceil(tiles));
  std::vector<double> sums(maps);
  for (u64 map = 0; map < maps; ++map) {
    const u64 a = (map + maps - radius - 1) % maps;
    const u64 b = (map + radius) % maps;
    const Sum ring = b <= a ? whole : Sum();
    const double of_tiles = (ring.value - before[a / kTile].value) + before[b / kTile].value;
    sums[map] =
        (of_tiles + (running[b] - running[a])) + ((ring.error - before[a / kTile].error) + before[b / kTile].error);
  }
  for (double& sum : sums) sum = std::isinf(sum) ? std::nan("") : sum / double(2 * radius + 1);
  return sums;
}

double plain_row_sum(const std::vector<double>& products) {
  std::array<double, 8> parts{};
  for (u64 column = 0; column < products.size(); ++column) parts[column % 8] += products[column];
  return ((parts[0] + parts[1]) + (parts[2] + parts[3])) + ((parts[4] + parts[5]) + (parts[6] + parts[7]));
}

}  // namespace gcmap::conformance
