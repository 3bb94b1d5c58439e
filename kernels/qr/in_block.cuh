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

class BlockQr {
 public:
  GCMAP_INLINE BlockQr(const qr::Launch& launch, const qr::Request& request)
      : launch_(launch), request_(request), layout_(launch.block), rows_(int(system().fields().rows())) {}

  GCMAP_INLINE void run() {
    for_each_element(kVectors,
                     [&](double& in_shared, const Real* in_global) { in_shared = in_global ? *in_global : 0; });
    system().load(rows_);
    __syncthreads();
    for (int iteration = 1; rows_ > 0 && iterate(iteration) && iteration < qr::kMaxIterations;) ++iteration;
    if (!request_.is_measured) {
      for (int row = threadIdx.x; row < kVectors; row += kQrThreads)
        launch_.outcomes[first_member() + row] = shared().outcomes[row];
    }
    if (rows_ == 0 || request_.kind == qr::Kind::trial) return;
    for_each_element(rows_, [&](const double& in_shared, Real* in_global) {
      if (in_global) *in_global = Real(in_shared);
    });
    system().store(rows_);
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
  GCMAP_INLINE double* vectors() const { return upper() + layout_.first_row; }
  GCMAP_INLINE SystemRows system() const {
    return {launch_,           request_, blockIdx.x, shared().outcomes, vectors() + layout_.first_field_column,
            u64(layout_.pitch)};
  }
  GCMAP_INLINE static u64 first_member() { return u64(blockIdx.x) * kVectors; }

  // Calls visit(element in shared memory, its address in global memory or null for padding) for the maps of some rows.
  template <class Visit>
  GCMAP_INLINE void for_each_element(int rows, Visit visit) const {
    const int maps = int(launch_.layout.maps);
    const int padded_maps = layout_.padded_maps;
    // If the rows are shorter than the block, its threads take several rows at a time.
    const int width = min(kQrThreads, padded_maps);
    const int at_once = kQrThreads / width;
    if (threadIdx.x >= at_once * width) return;
    for (int variable = 0; variable < kVariables; ++variable) {
      for (int map = threadIdx.x % width; map < padded_maps; map += width) {
        Real* in_global = maps_of<Real>(launch_.arrays, variable, first_member()) + map;
#pragma unroll 8
        for (int row = threadIdx.x / width; row < rows; row += at_once)
          visit(vectors()[row * layout_.pitch + variable * padded_maps + map],
                map < maps ? in_global + row * maps : nullptr);
      }
    }
  }

  // Returns whether another iteration is needed.
  GCMAP_INLINE bool iterate(int iteration) {
    compute_gram_parts();
    __syncthreads();
    if (layout_.parts > 1) add_gram_parts();
    for (int first = 0; first < (kVectors <= kPanel ? 1 : rows_); first += kPanel) eliminate_panel(first);
    if (!system().add_iteration(iteration, rows_, shared().pivots)) return false;
    replace_vectors(iteration);
    __syncthreads();
    return true;
  }

  GCMAP_INLINE void compute_gram_parts() const {
    constexpr int kSquares = qr::Shape::triangle(kSide / kGroupRows);
    const int groups = kQrThreads / qr::Shape::kGroupThreads;
    for (int task = threadIdx.x / qr::Shape::kGroupThreads; task < layout_.parts * kSquares; task += groups) {
      const int part = task / kSquares;
      const TriangleIndex square(task % kSquares, kSide / kGroupRows);
      const bool is_of_maps = part < layout_.tiles;
      const int first = is_of_maps ? part * kTile : layout_.first_field_column;
      const int columns = is_of_maps ? min(kTile, layout_.padded_maps - first) : launch_.layout.delayed_columns;
      DotProducts products;
      for (int variable = 0; variable < (is_of_maps ? kVariables : 1); ++variable) {
        const double* run = vectors() + variable * layout_.padded_maps + first;
        products.add(run + square.row * kGroupRows * layout_.pitch, run + square.column * kGroupRows * layout_.pitch,
                     layout_.pitch, columns);
      }
      products.write(upper() + (part * kSide + square.row * kGroupRows) * kSide + square.column * kGroupRows, kSide);
    }
  }

  GCMAP_INLINE void add_gram_parts() const {
    const int tiles = layout_.tiles;
    for (int element = threadIdx.x; element < kSide * kSide; element += kQrThreads) {
      if (element % kSide < element / kSide) continue;
      const auto part = [&](int index) -> double& { return upper()[index * kSide * kSide + element]; };
      for (int distance = 1; distance < tiles; distance *= 2) {
        for (int tile = 0; tile + distance < tiles; tile += 2 * distance) part(tile) += part(tile + distance);
      }
      if (layout_.parts > layout_.tiles) part(0) += part(tiles);
    }
    __syncthreads();
  }

  // The columns to the right of the diagonal block come first, and then those of the vectors. The second warp starts on
  // them, because the first is busy.
  GCMAP_INLINE void eliminate_panel(int first) const {
    const int count = min(kPanel, rows_ - first);
    const double* weights = upper() + first;
    const int right = rows_ - first - count;
    const int columns = right + layout_.columns;
    const auto column_at = [&](int c) { return c < right ? upper() + first + count + c : vectors() + c - right; };
    const auto pitch_at = [&](int c) { return c < right ? kSide : layout_.pitch; };

    if (first > 0) sum_diagonal_block(first, count);
    int c = (threadIdx.x + kQrThreads - kWarp) % kQrThreads;
    Sums sums;
    if (threadIdx.x < kWarp) {
      Sums diagonal;
      GCMAP_FOR (r, kPanel)
        if (first > 0 && threadIdx.x < count && r < count) diagonal.sums[r] = shared().diagonal_sums[r][threadIdx.x];
      diagonal.factorise(upper() + first * kSide + first, shared().pivots + first, count);
    } else if (c < columns) {
      sums.add(weights, column_at(c), pitch_at(c), first);
    }
    __syncthreads();
    for (bool has_sums = threadIdx.x >= kWarp; c < columns; c += kQrThreads, has_sums = false) {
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
    system().replace_fields(iteration, rows_);
    for (int row = 0; row < rows_; ++row) {
      if (!shared().outcomes[row].is_to_be_replaced) continue;
      const u64 key = qr::replacement_key(iteration, rows_, row);
      for (int column = threadIdx.x; column < layout_.first_field_column; column += kQrThreads) {
        const u64 map = column % layout_.padded_maps;
        vectors()[row * layout_.pitch + column] =
            map < launch_.layout.maps ? qr::random_component(key, column / layout_.padded_maps, map, request_.t) : 0;
      }
    }
  }

  const qr::Launch& launch_;
  qr::Request request_;
  const qr::BlockLayout& layout_;
  int rows_;
};

extern "C" __global__ void __launch_bounds__(kQrThreads, kQrBlocksPerProcessor)
    qr_in_block(const __grid_constant__ qr::Launch launch) {
  BlockQr(launch, launch.request).run();
}

}  // namespace gcmap::kernels
