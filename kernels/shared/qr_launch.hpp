// The arguments and the shapes of the kernels in kernels/qr, which the host and the device must agree on.
#pragma once

#include "kernels/shared/reduction.hpp"
#include "kernels/shared/tangent_fields.hpp"
#include "kernels/shared/tree_launch.hpp"

namespace gcmap::qr {

// The tangent arrays of a batch in device memory: [variable][member][map].
struct TangentArrays {
  void* values;
  u64 variable_pitch;
  u64 own_maps;
};

// How far the decomposition of one system has come.
struct Progress {
  u32 rows;
  int last_iteration;  // kMaxIterations until the rows are orthonormal, and 0 for a system that has diverged
};

struct Launch {
  u64 maps;  // these two complete the model's Layout
  const u64* delays;
  Times times;
  Request request;  // not for a fused kernel
  u64 systems;
  u64 first_map;  // the index in the system of this rank's first map
  TangentArrays arrays;
  double* scalar_state;
  Outcome* outcomes;  // [member]

  // The rest is only for the kernels of in_memory.cuh.
  TangentArrays doubles;  // the same as `arrays`, or in single precision a copy
  double* field_columns;  // [member][Layout::field_columns]
  double* upper;          // [system][row][column]: the Gram matrix, and then its factor U
  Pivot* pivots;          // [member]
  Progress* progress;     // [system]
  u32* panels_done;       // a count of the blocks that have started, and then [system][strip]; zeroed before each use
  int iteration;
  u32* needs_iteration;  // in host memory; set if any system needs another

  // A launch computes `squares` squares of the Gram matrices, numbered through all systems.
  u64 first_square;
  u64 squares;
  double* nodes;  // [square][node][element]: the leaves of the reduction tree, one for each tile
  u64 node_count;
  TreeNodes top;          // its last level, with at most kNodesPerThread nodes
  double* delayed_parts;  // [square][element]
  u64 first_part;         // the first tile to compute; the delayed fields count as the one after the last

  u64 first_column, end_column;    // those that qr_solve takes
  bool is_solve_due, is_gram_due;  // for fused_pass.cuh
};

// The argument of a kernel that also steps.
template <class StepLaunch>
struct Fused {
  StepLaunch step;
  Launch qr;
};

// One level of the reduction tree, for many sums at once: each slot has a row of `elements` numbers.
struct NodeLaunch {
  LevelLaunch level;
  u32 elements;
};
constexpr u32 kNodesPerThread = 16;
constexpr u32 kMaxNodeFanIn = 256;

struct LocalisationLaunch {
  TangentArrays arrays;
  u64 members;
  double* tile_sums;  // [member][tile][2]
};

// The sizes that follow from the number of vectors.
struct Shape {
  static constexpr int kHalfWarp = 16;  // see dot_products.cuh
  static constexpr int kWidePanel = 32;

  int vectors;

  // A thread computes the dot products of this many rows with as many others, and a half warp twice as many.
  [[nodiscard]] GCMAP_INLINE constexpr int thread_rows() const { return vectors <= 16 ? 2 : 4; }
  [[nodiscard]] GCMAP_INLINE constexpr int half_warp_rows() const { return 2 * thread_rows(); }
  [[nodiscard]] GCMAP_INLINE constexpr int padded_vectors() const { return int(round_up(vectors, half_warp_rows())); }
  // The length of a row of at least `columns` columns in shared memory, for which a warp's reads have no bank
  // conflicts.
  [[nodiscard]] GCMAP_INLINE constexpr u64 pitch(u64 columns) const {
    return round_up(columns, 16) + 4 / thread_rows();
  }

  // The rest is for in_memory.cuh, where the Gram matrix is cut into squares, of which those above the diagonal are
  // computed.
  [[nodiscard]] GCMAP_INLINE constexpr bool is_one_square() const { return vectors <= kWidePanel; }
  [[nodiscard]] GCMAP_INLINE constexpr int square_rows() const {
    return is_one_square() ? padded_vectors() : kWidePanel;
  }
  [[nodiscard]] GCMAP_INLINE constexpr int panels() const { return int(divide_up(vectors, square_rows())); }
  [[nodiscard]] GCMAP_INLINE constexpr int squares() const { return triangle(panels()); }
  [[nodiscard]] GCMAP_INLINE constexpr int gram_rows() const { return panels() * square_rows(); }
  [[nodiscard]] GCMAP_INLINE constexpr int half_warps_per_square() const {
    const int side = square_rows() / half_warp_rows();
    return is_one_square() ? triangle(side) : side * side;
  }
  [[nodiscard]] GCMAP_INLINE constexpr int gram_threads() const {
    return half_warps_per_square() < 8 ? 128 : int(round_up(u64(half_warps_per_square()) * kHalfWarp, 32));
  }

  GCMAP_INLINE static constexpr int triangle(int side) { return side * (side + 1) / 2; }
};

constexpr int kSystemThreads = 256;   // of most kernels
constexpr int kMaxRowThreads = 1024;  // of the kernels with a thread for each vector
constexpr int kPanelThreads = 128;

// Where in_block.cuh keeps a system in dynamic shared memory, in doubles. First come the parts of the Gram matrix: one
// for each tile, and one for any delayed fields. Then come the rows, with the maps of each variable and the field
// columns.
struct BlockLayout {
  static constexpr int kPanel = 16;

  GCMAP_INLINE constexpr BlockLayout(const Layout& layout, int maps)
      : side(Shape{int(layout.copies)}.padded_vectors()),
        tiles(int(divide_up(maps, kTile))),
        parts(tiles + (layout.delayed_columns > 0 ? 1 : 0)),
        first_row((parts * side + (side > kPanel ? kPanel : 1)) * side),  // a panel may read beyond the last row of U
        padded_maps(int(round_up(maps, kDotLanes))),
        first_field_column(int(layout.variables) * padded_maps),
        columns(first_field_column + int(layout.field_columns())),
        pitch(int(Shape{int(layout.copies)}.pitch(columns))),
        size(first_row + side * pitch) {}

  int side, tiles, parts, first_row;
  int padded_maps, first_field_column, columns, pitch;
  int size;
};

}  // namespace gcmap::qr
