// The Gram matrix of vectors in global memory.
//
// A block computes one square of the matrix over one tile of maps, or over the delayed fields. It copies the rows to
// shared memory a few columns at a time, with a __syncthreads() before and after, and each half warp then adds to its
// part of the square (dot_products.cuh). Meanwhile the next columns are on their way to its registers.
#pragma once

#include "kernels/qr/dot_products.cuh"
#include "kernels/qr/node_sums.cuh"
#include "kernels/qr/system_rows.cuh"

namespace gcmap::kernels {

constexpr int kSquareRows = kShape.square_rows();
constexpr int kSquareElements = kSquareRows * kSquareRows;
constexpr int kGramRows = kShape.gram_rows();

GCMAP_INLINE bool is_iterating(const qr::Launch& launch, u64 system) {
  return launch.iteration <= launch.progress[system].last_iteration;
}

// The step and the kernels that follow it visit the maps in alternate directions, so that each begins with those that
// are still in L2. `order` is 0 for the step, 1 for the kernel after it, and so on.
GCMAP_INLINE u32 block_in_turn(const qr::Launch& launch, int order) {
  return (launch.request.t + order) % 2 == 1 ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

class GramSquare {
 public:
  GCMAP_INLINE explicit GramSquare(u64 number) : square_(int(number % kShape.squares()), kShape.panels()) {}

  // Adds the products over the first `columns` columns of `rows` rows, which are `pitch` apart.
  GCMAP_INLINE void add(const double* vectors, u64 pitch, int rows, int columns) {
    __shared__ double staged[kStagedRows][kPitch];
    const double* right = staged[kStagedRows - kSquareRows];
    const TriangleIndex part = own_part();
    const int lane = threadIdx.x % kHalfWarp;
    double values[kRowsEach][kColumns / kHalfWarp];
    const auto load = [&](int first) {
      for_each_staged([&](int k, int j, int row, int column) {
        const int source = (row < kSquareRows ? square_.row : square_.column - 1) * kSquareRows + row;
        const double* in = vectors + source * pitch + first + lane;
        values[k][j] = source < rows && column < columns - first - lane ? in[column] : 0.0;
      });
    };
    load(0);
#pragma unroll 1
    for (int first = 0; first < columns; first += kColumns) {
      __syncthreads();
      for_each_staged([&](int k, int j, int row, int column) { staged[row][lane + column] = values[k][j]; });
      __syncthreads();
      load(first + kColumns);
      if (half_warp_in_block() >= kShape.half_warps_per_square()) continue;
      products_.add(staged[part.row * kHalfWarpRows], right + part.column * kHalfWarpRows * kPitch, kPitch,
                    min(kColumns, int(round_up(columns - first, qr::kDotLanes))));
    }
  }

  GCMAP_INLINE void write(double* elements) const {
    const TriangleIndex part = own_part();
    products_.write(elements + (part.row * kSquareRows + part.column) * kHalfWarpRows, kSquareRows,
                    half_warp_in_block() < kShape.half_warps_per_square());
  }

 private:
  static constexpr int kStagedRows = kShape.is_one_square() ? kSquareRows : 2 * kSquareRows;
  static constexpr int kColumns = 2048 / ceil_power_of_two(kStagedRows);
  static constexpr int kPitch = int(kShape.pitch(kColumns));
  // Each half warp copies whole rows, so that a thread needs few addresses.
  static constexpr int kHalfWarp = qr::Shape::kHalfWarp;
  static constexpr int kHalfWarps = kShape.gram_threads() / kHalfWarp;
  static constexpr int kRowsEach = int(divide_up(kStagedRows, kHalfWarps));

  // The half warp's part of the square. Of a matrix that is one square, only the parts above the diagonal are computed.
  GCMAP_INLINE static TriangleIndex own_part() {
    constexpr int kSide = kSquareRows / kHalfWarpRows;
    TriangleIndex part(
        kShape.is_one_square() ? half_warp_in_block() % kShape.half_warps_per_square() : half_warp_in_block() % kSide,
        kSide);
    if (!kShape.is_one_square()) part.row = half_warp_in_block() / kSide;
    return part;
  }

  // `column` counts from the thread's first.
  template <class Visit>
  GCMAP_INLINE static void for_each_staged(Visit visit) {
    GCMAP_FOR (k, kRowsEach) {
      const int row = k * kHalfWarps + half_warp_in_block();
      if (row >= kStagedRows) continue;
      GCMAP_FOR (j, kColumns / kHalfWarp) visit(k, j, row, j * kHalfWarp);
    }
  }

  TriangleIndex square_;
  DotProducts products_;
};

// The squares of one tile are in consecutive blocks, which find its rows in L2.
extern "C" __global__ void __launch_bounds__(kShape.gram_threads(), kShape.thread_rows() == 2 ? 5 : 2)
    qr_gram(const __grid_constant__ qr::Launch launch) {
  const u32 block = block_in_turn(launch, 1);
  const u64 square = block % u32(launch.squares);
  const u64 tile = launch.first_part + block / u32(launch.squares);
  const u64 system = (launch.first_square + square) / kShape.squares();
  if (!is_iterating(launch, system)) return;

  const bool is_of_maps = tile < launch.node_count;
  const u64 pitch = is_of_maps ? launch.doubles.own_maps : kFieldColumns;
  const int columns = is_of_maps ? int(min(u64(kTile), pitch - tile * kTile)) : int(kDelayedColumns);
  GramSquare products(launch.first_square + square);
#pragma unroll 1
  for (int variable = 0; variable < (is_of_maps ? kVariables : 1); ++variable) {
    const double* vectors = is_of_maps ? maps_of<double>(launch.doubles, variable, system * kVectors) + tile * kTile
                                       : launch.field_columns + system * kVectors * pitch;
    products.add(vectors, pitch, int(launch.progress[system].rows), columns);
  }
  products.write(is_of_maps ? launch.nodes + (square * launch.node_count + tile) * kSquareElements
                            : launch.delayed_parts + square * kSquareElements);
}

// Adds the top of the reduction tree and the part of the delayed fields, and writes one square of the launch.
GCMAP_INLINE void assemble_square(const qr::Launch& launch, u64 square, double* out, int pitch) {
  for (int element = threadIdx.x; element < kSquareElements; element += blockDim.x) {
    const double* slots = launch.top.values + square * launch.top.slots * kSquareElements + element;
    double sum = add_nodes(slots, kSquareElements, launch.top.first_slots, 0, launch.top.count);
    if (kDelayedColumns > 0) sum += launch.delayed_parts[square * kSquareElements + element];
    out[element / kSquareRows * pitch + element % kSquareRows] = sum;
  }
}

}  // namespace gcmap::kernels
