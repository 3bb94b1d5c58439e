// The QR decomposition of systems whose vectors fit in shared memory. One block does all iterations for one system, and
// accesses global memory only at the start and the end.
//
// For the Gram matrix, each half warp takes squares of it (dot_products.cuh). The factorisation and the solve then go
// through the rows together, one panel at a time (panel.cuh): the first warp factorises the diagonal block, while the
// other threads each sum the earlier rows of a column. A __syncthreads() separates each of these steps from the next.
#pragma once

#include "kernels/qr/dot_products.cuh"
#include "kernels/qr/panel.cuh"
#include "kernels/qr/system_rows.cuh"

namespace gcmap::kernels {

constexpr qr::BlockLayout kBlock(model::kTangentLayout, kQrMaps);

class BlockQr {
 public:
  GCMAP_INLINE BlockQr(const qr::Launch& launch, const qr::Request& request, u32 system)
      : launch_(launch), request_(request), system_(system), rows_(int(system_rows().fields().rows())) {}

  GCMAP_INLINE void run() {
    if (system_rows().fields().is_left_out()) return;
    copy_maps<true>();
    system_rows().load(rows_);
    __syncthreads();
    for (int iteration = 1; rows_ > 0 && iterate(iteration) && iteration < qr::kMaxIterations;) ++iteration;
    if (!request_.is_measured) {
#pragma unroll 1
      for (int row = threadIdx.x; row < kVectors; row += kQrThreads)
        launch_.outcomes[first_member() + row] = shared().outcomes[row];
    }
    if (request_.kind == qr::Kind::trial) return;
    copy_maps<false>();
    system_rows().store(rows_);
  }

 private:
  static constexpr int kSide = kShape.padded_vectors();
  static constexpr int kPanel = kVectors < qr::BlockLayout::kPanel ? kVectors : qr::BlockLayout::kPanel;
  using Sums = PanelSums<kPanel, kSide>;

  struct Shared {
    qr::Outcome outcomes[kVectors];
    qr::Pivot pivots[kVectors + kPanel];  // a panel may reach beyond the last row
    double diagonal_sums[kPanel][kPanel];
  };

  GCMAP_INLINE static Shared& shared() {
    __shared__ Shared storage;
    return storage;
  }
  // The parts of the Gram matrix. The first becomes their sum, and then U.
  GCMAP_INLINE static double* upper() { return reinterpret_cast<double*>(dynamic_shared_memory()); }
  GCMAP_INLINE static double* vectors() { return upper() + kBlock.first_row; }
  GCMAP_INLINE SystemRows system_rows() const {
    return {launch_, request_, system_, shared().outcomes, vectors() + kBlock.first_field_column, u64(kBlock.pitch)};
  }
  GCMAP_INLINE u64 first_member() const { return u64(system_) * kVectors; }

  // Copies the maps of all rows to or from shared memory. If the rows are shorter than the block, its threads take
  // several at a time.
  template <bool ToShared>
  GCMAP_INLINE void copy_maps() const {
    constexpr int kWidth = kQrThreads < kBlock.padded_maps ? kQrThreads : kBlock.padded_maps;
    constexpr int kAtOnce = kQrThreads / kWidth;
    const int first_row = threadIdx.x / kWidth;
    if (first_row >= kAtOnce) return;
    for (int variable = 0; variable < kVariables; ++variable) {
      for (int map = threadIdx.x % kWidth; map < kBlock.padded_maps; map += kWidth) {
        double* in_shared = vectors() + first_row * kBlock.pitch + variable * kBlock.padded_maps + map;
        Real* in_global = maps_of<Real>(launch_.arrays, variable, first_member()) + first_row * kQrMaps + map;
        const bool exists = kQrMaps == kBlock.padded_maps || map < kQrMaps;
#pragma unroll 16
        for (int row = 0; row < kVectors; row += kAtOnce) {
          if (kVectors % kAtOnce != 0 && first_row + row >= kVectors) break;
          if (ToShared) in_shared[row * kBlock.pitch] = exists ? in_global[row * kQrMaps] : 0;
          if (!ToShared && exists) in_global[row * kQrMaps] = Real(in_shared[row * kBlock.pitch]);
        }
        if (kWidth == kBlock.padded_maps) break;
      }
    }
  }

  // Returns whether another iteration is needed.
  GCMAP_INLINE bool iterate(int iteration) {
    compute_gram_parts();
    __syncthreads();
    if (kBlock.parts > 1) add_gram_parts();
    for (int first = 0; first < (kVectors <= kPanel ? 1 : rows_); first += kPanel) eliminate_panel(first);
    if (!system_rows().add_iteration(iteration, rows_, shared().pivots)) return false;
    replace_vectors(iteration);
    __syncthreads();
    return true;
  }

  GCMAP_INLINE void compute_gram_parts() const {
    constexpr int kSquares = qr::Shape::triangle(kSide / kHalfWarpRows);
    constexpr int kTasks = kBlock.parts * kSquares;
#pragma unroll 1
    for (int pair = first_half_of_warp(); pair < kTasks; pair += kQrThreads / qr::Shape::kHalfWarp) {
      const int own = pair + half_warp_in_block() % 2;
      const int task = min(own, kTasks - 1);
      const int part = kBlock.parts == 1 ? 0 : task / kSquares;
      const TriangleIndex square(task % kSquares, kSide / kHalfWarpRows);
      const bool is_of_maps = part < kBlock.tiles;
      const int first = is_of_maps ? part * kTile : kBlock.first_field_column;
      const int columns = is_of_maps ? min(kTile, kBlock.padded_maps - first) : kDelayedColumns;
      DotProducts products;
      for (int variable = 0; variable < (is_of_maps ? kVariables : 1); ++variable) {
        const double* run = vectors() + variable * kBlock.padded_maps + first;
        products.add(run + square.row * kHalfWarpRows * kBlock.pitch,
                     run + square.column * kHalfWarpRows * kBlock.pitch, kBlock.pitch, columns);
      }
      products.write(upper() + (part * kSide + square.row * kHalfWarpRows) * kSide + square.column * kHalfWarpRows,
                     kSide, own < kTasks);
    }
  }

  GCMAP_INLINE void add_gram_parts() const {
    const int tiles = kBlock.tiles;
    for (int element = threadIdx.x; element < kSide * kSide; element += kQrThreads) {
      if (element % kSide < element / kSide) continue;
      const auto part = [&](int index) -> double& { return upper()[index * kSide * kSide + element]; };
      for (int distance = 1; distance < tiles; distance *= 2) {
        for (int tile = 0; tile + distance < tiles; tile += 2 * distance) part(tile) += part(tile + distance);
      }
      if (kBlock.parts > kBlock.tiles) part(0) += part(tiles);
    }
    __syncthreads();
  }

  // The columns to the right of the diagonal block come first, and then those of the vectors. The second warp starts on
  // them, because the first is busy.
  GCMAP_INLINE void eliminate_panel(int first) const {
    const int count = min(kPanel, rows_ - first);
    const double* weights = upper() + first;
    const int right = kVectors <= kPanel ? 0 : rows_ - first - count;
    const int columns = right + kBlock.columns;
    const auto column_at = [&](int c) { return c < right ? upper() + first + count + c : vectors() + c - right; };
    const auto pitch_at = [&](int c) { return c < right ? kSide : kBlock.pitch; };

    if (first > 0) sum_diagonal_block(first, count);
    int c = (threadIdx.x + kQrThreads - kWarp) % kQrThreads;
    Sums sums;
    if (warp_in_block() == 0) {
      Sums diagonal;
      GCMAP_FOR (r, kPanel)
        if (first > 0 && threadIdx.x < count && r < count) diagonal.sums[r] = shared().diagonal_sums[r][threadIdx.x];
      diagonal.factorise(upper() + first * kSide + first, shared().pivots + first, count);
    } else if (c < columns) {
      sums.add(weights, column_at(c), pitch_at(c), first);
    }
    __syncthreads();
    for (bool has_sums = warp_in_block() > 0; c < columns; c += kQrThreads, has_sums = false) {
      if (!has_sums) (sums = {}).add(weights, column_at(c), pitch_at(c), first);
      const auto factor_of = [&](int r) {
        const qr::Pivot pivot = shared().pivots[first + r];
        return kVectors > kPanel && c < right ? pivot.factor() : pivot.inverse;
      };
      sums.solve(weights + first * kSide, factor_of, column_at(c) + first * pitch_at(c), pitch_at(c), count);
    }
    __syncthreads();
  }

  // All other work waits for the diagonal block, so each of its sums gets a thread of its own.
  GCMAP_INLINE void sum_diagonal_block(int first, int count) const {
    for (int element = threadIdx.x; element < count * count; element += kQrThreads) {
      PanelSums<1, kSide> sum;
      sum.add(upper() + first + element / count, upper() + first + element % count, kSide, first);
      shared().diagonal_sums[element / count][element % count] = sum.sums[0];
    }
    __syncthreads();
  }

  GCMAP_INLINE void replace_vectors(int iteration) const {
    system_rows().replace_fields(iteration, rows_);
#pragma unroll 1
    for (int row = 0; row < rows_; ++row) {
      if (!shared().outcomes[row].is_to_be_replaced) continue;
      const u64 key = qr::replacement_key(iteration, rows_, row);
#pragma unroll 1
      for (int column = threadIdx.x; column < kBlock.first_field_column; column += kQrThreads) {
        const u64 map = column % kBlock.padded_maps;
        vectors()[row * kBlock.pitch + column] =
            map < kQrMaps ? qr::random_component(key, column / kBlock.padded_maps, map, system_rows().fields().time())
                          : 0;
      }
    }
  }

  const qr::Launch& launch_;
  qr::Request request_;
  u32 system_;
  int rows_;
};

extern "C" __global__ void __launch_bounds__(kQrThreads, kQrBlocksPerProcessor)
    qr_in_block(const __grid_constant__ qr::Launch launch) {
  BlockQr(launch, launch.request, blockIdx.x).run();
}

}  // namespace gcmap::kernels
