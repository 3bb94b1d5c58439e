// The update pass of the streaming kernel, with the solve of the QR decomposition before it and the Gram matrix of the
// next one after it (see in_memory.cuh). As separate kernels, the three would move the vectors through memory five
// times. Together they move them twice.
//
// A block has one tile of all vectors of a system in shared memory, and a __syncthreads() separates its three parts:
// 1. Each thread loads a column, and applies the solve.
// 2. Each warp steps a vector, stores it, and writes the tile's node of its reductions.
// 3. Each half warp computes a part of the tile's Gram matrix.
#pragma once

#include "kernels/pass.cuh"
#include "kernels/qr/few_vectors.cuh"

namespace gcmap::kernels {

static_assert(kHaloValues == 0 && kReplay == 1);

class FusedPass {
 public:
  GCMAP_INLINE explicit FusedPass(const qr::Fused<StreamingLaunch>& launch) : step_(launch.step), qr_(launch.qr) {
    const u32 block = runs_backwards(step_.steps) ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    system_ = step_.batch.systems == 1 ? 0 : block / u32(step_.out_count);
    tile_ = block - system_ * u32(step_.out_count);
    columns_ = int(min(u64(kTile), step_.batch.own_maps - u64(tile_) * kTile));
  }

  GCMAP_INLINE void run() const {
    load_and_solve();
    __syncthreads();
#pragma unroll 1
    for (u32 copy = warp_in_block(); copy < kCopies; copy += kQrThreads / kWarp) step(copy);
    if (!qr_.is_gram_due) return;
    __syncthreads();
    compute_gram();
  }

 private:
  static constexpr int kPitch = int(kShape.pitch(u64(kVariables) * kTile));

  // [vector][variable][map]
  GCMAP_INLINE static double* vectors() { return reinterpret_cast<double*>(dynamic_shared_memory()); }

  GCMAP_INLINE void load_and_solve() const {
    const bool solves = qr_.is_solve_due && is_iterating(qr_, system_);
    SharedFactor& factor = SharedFactor::of_block();
#pragma unroll 1
    for (int column = threadIdx.x; column < kVariables * kTile; column += kQrThreads) {
      const double* in =
          maps_of<double>(qr_.doubles, column / kTile, u64(system_) * kVectors) + u64(tile_) * kTile + column % kTile;
      double values[kVectors];
      GCMAP_FOR (r, kVectors) values[r] = column % kTile < columns_ ? in[r * qr_.doubles.own_maps] : 0.0;
      if (solves && column < kQrThreads) factor.load(qr_, system_);
      if (solves && column % kTile < columns_) factor.solve(values);
      GCMAP_FOR (r, kVectors) vectors()[r * kPitch + column] = values[r];
    }
  }

  // Calls assign(value in registers, value in shared memory) for the thread's maps of one vector.
  template <class Assign>
  GCMAP_INLINE static void copy_vector(model::Maps& maps, const MapIndices& indices, u32 copy, Assign assign) {
    double* in_shared = vectors() + copy * kPitch + indices.first % kTile;
    maps.each([&]<class T>(ArrayInfo info, PerMap<T>& values) {
      if (!info.is_per_copy) return;
      GCMAP_FOR (j, kRowsPerGroup) assign(values[j], in_shared[MapIndices::offset(j)], indices.has_map(j));
      in_shared += kTile;
    });
  }

  GCMAP_INLINE void step(u32 copy) const {
    const u32 member = system_ * kCopies + copy;
    const StepState& state = step_state_of(step_, member);
    const model::Constants constants = state.system.constants;
    const model::Uniforms previous = state.steps[1 - step_.steps.phase];
    const model::Uniforms now = state.steps[step_.steps.phase];
    const MapIndices tile = MapIndices::of_tile(step_.batch, member, tile_, threadIdx.x % kWarp);
    const Partials<kUpdatePass> nodes = reduce_tile<kUpdatePass, false>(tile, [&](int, const MapIndices& indices,
                                                                                  model::Terms<kUpdatePass>& terms) {
      model::Maps maps;
      load(maps, indices, indices.batch.orbit_buffer, [](ArrayInfo info) { return !info.is_per_copy; });
      copy_vector(maps, indices, copy, [](auto& value, double shared, bool) { value = shared; });
      model::update(constants, previous, indices, carry_of(constants, previous, indices, maps), maps);
      copy_vector(maps, indices, copy, [](auto value, double& shared, bool exists) { shared = exists ? value : 0.0; });
      store_changed(maps, indices);
      record_due_arrays(step_, now.t, indices, maps);
      model::Carry carry;
      prepare(constants, now, indices, maps, carry, terms);
    });
    if (threadIdx.x % kWarp != 0) return;
    GCMAP_FOR (k, Partials<kUpdatePass>::kCount)
      step_.out[(u64(member) * Partials<kUpdatePass>::kCount + k) * step_.out_pitch + tile_] = nodes.value[k];
  }

  GCMAP_INLINE void compute_gram() const {
    constexpr int kParts = kShape.half_warps_per_square();
    if (first_half_of_warp() >= kParts) return;
    const TriangleIndex part(min(half_warp_in_block(), kParts - 1), kSquareRows / kHalfWarpRows);
    DotProducts products;
    for (int variable = 0; variable < kVariables; ++variable) {
      const double* maps = vectors() + variable * kTile;
      products.add(maps + part.row * kHalfWarpRows * kPitch, maps + part.column * kHalfWarpRows * kPitch, kPitch,
                   int(round_up(columns_, qr::kDotLanes)));
    }
    double* square = qr_.nodes + (u64(system_) * qr_.node_count + tile_) * kSquareElements;
    products.write(square + (part.row * kSquareRows + part.column) * kHalfWarpRows, kSquareRows,
                   half_warp_in_block() < kParts);
  }

  const StreamingLaunch& step_;
  const qr::Launch& qr_;
  u32 system_, tile_;
  int columns_;
};

static_assert(kTile % kQrThreads == 0 && kQrThreads >= kShape.half_warps_per_square() * qr::Shape::kHalfWarp);

extern "C" __global__ void __launch_bounds__(kQrThreads, kQrBlocksPerProcessor)
    step_with_qr(const __grid_constant__ qr::Fused<StreamingLaunch> launch) {
  allow_next_kernel();
  FusedPass(launch).run();
}

}  // namespace gcmap::kernels
