// Where the GPU keeps the halo values that neighbours cannot get by shuffles.
//
// A segment is a run of consecutive maps that one warp holds in its registers at the same time. Its edges are its first
// and its last `width` maps, where `width` is the largest offset of a `shift`. Only they are read by other segments.
// An edge row has the halo values of the edges of consecutive segments, in the order of the maps, with `width` ghost
// cells at each end. For segments of 6 maps, a width of 2, and 15 maps:
//
//   ghosts | 0 1 4 5 | 6 7 10 11 | 12 13 14 | ghosts
//
// So a segment finds its neighbours directly before and after its own part of the row, even if the last segment is
// shorter than the width.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// The length of the edge row of `maps` maps, without the ghost cells.
GCMAP_INLINE constexpr u64 edge_count(u64 maps, u64 segment, u64 width) {
  const u64 rest = maps % segment;
  return maps / segment * (segment < 2 * width ? segment : 2 * width) + (rest < 2 * width ? rest : 2 * width);
}

}  // namespace gcmap
