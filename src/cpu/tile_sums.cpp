#include "cpu/tile_sums.hpp"

#include <algorithm>

namespace gcmap::cpu {

std::span<const double> sum_tiles(Rows rows, const comm::Sections& sections, const comm::Workers& workers,
                                  std::vector<double>& buffer) {
  for (const auto& [tiles, slot] : sections.own()) {
    for (u64 distance = 1; distance < tiles.size(); distance *= 2) {
      for (u64 tile = tiles.begin; tile + distance < tiles.end; tile += 2 * distance)
        std::transform(rows[tile], rows[tile + 1], rows[tile + distance], rows[tile], std::plus());
    }
  }
  if (!workers.world) return {rows[0], rows.stride};
  buffer.assign(sections.slots() * rows.stride, 0.0);
  for (const auto& [tiles, slot] : sections.own())
    std::copy_n(rows[tiles.begin], rows.stride, &buffer[slot * rows.stride]);
  comm::merge_sections(*workers.world, buffer);
  sections.reduce(buffer, std::vector(rows.stride, Combine::sum));
  return buffer;
}

}  // namespace gcmap::cpu
