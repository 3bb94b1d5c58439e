// The work of a QR decomposition that is done once for each vector, by a block that has one system.
//
// Thread j takes the vectors j, j + blockDim.x, ... in every function, so an outcome needs no barrier between them. All
// threads of the block must call the functions, because two of them contain barriers.
#pragma once

#include "kernels/qr/constants.cuh"

namespace gcmap::kernels {

class SystemRows {
 public:
  // `outcomes` and the field columns, whose rows are `pitch` apart, are the system's own, in shared or global memory.
  GCMAP_INLINE SystemRows(const qr::Launch& launch, const qr::Request& request, u64 system, qr::Outcome* outcomes,
                          double* field_columns, u64 pitch)
      : launch_(launch),
        request_(request),
        layout_(layout_of(launch)),
        system_(system),
        outcomes_(outcomes),
        field_columns_(field_columns),
        pitch_(pitch) {}

  [[nodiscard]] GCMAP_INLINE qr::TangentFields fields() const {
    return {layout_, system_, launch_.scalar_state + system_ * kVectors * layout_.state_size, request_.t};
  }

  GCMAP_INLINE void load(u32 rows) const {
    for (u32 row = threadIdx.x; row < kVectors; row += stride())
      outcomes_[row] =
          row < rows ? fields().load(row, field_columns_ + row * pitch_) : qr::Outcome{ieee::nan(), 1, false};
  }

  // Returns whether another iteration is needed.
  GCMAP_INLINE bool add_iteration(int iteration, u32 rows, const qr::Pivot* pivots) const {
    bool has_nan = false;
    for (u32 row = threadIdx.x; row < min(rows, u32(kVectors)); row += stride())
      has_nan |= !(pivots[row].independence >= 0);
    const bool is_finite = __syncthreads_or(has_nan) == 0;
    bool needs_another = false;
    for (u32 row = threadIdx.x; row < min(rows, u32(kVectors)); row += stride())
      needs_another |= outcomes_[row].add_iteration(iteration, request_.kind, pivots[row], is_finite);
    return __syncthreads_or(needs_another) != 0 && request_.kind != qr::Kind::trial;
  }

  GCMAP_INLINE void replace_fields(int iteration, u32 rows) const {
    for (u32 row = threadIdx.x; row < min(rows, u32(kVectors)); row += stride()) {
      if (outcomes_[row].is_to_be_replaced)
        fields().replace(qr::replacement_key(iteration, rows, row), field_columns_ + row * pitch_);
    }
  }

  GCMAP_INLINE void store(u32 rows) const {
    bool is_unreliable = false;
    for (u32 row = threadIdx.x; row < kVectors; row += stride()) {
      if (request_.is_measured) fields().add_growth(row, outcomes_[row].log, request_.begins_interval);
      if (row < rows) fields().store(row, field_columns_ + row * pitch_);
      is_unreliable |= !qr::is_reliable(outcomes_[row].kept, model::kTangentLayout.digits);
    }
    if (__syncthreads_or(is_unreliable) != 0 && request_.is_measured && threadIdx.x == 0)
      ++fields().growth(0).unreliable;
  }

 private:
  // A block has at least a warp, so for few vectors the compiler can drop the loops.
  GCMAP_INLINE static u32 stride() { return kVectors <= kWarp ? kWarp : blockDim.x; }

  const qr::Launch& launch_;
  qr::Request request_;
  qr::Layout layout_;
  u64 system_;
  qr::Outcome* outcomes_;
  double* field_columns_;
  u64 pitch_;
};

template <class T>
GCMAP_INLINE T* maps_of(const qr::TangentArrays& arrays, u64 variable, u64 member) {
  return static_cast<T*>(arrays.values) + variable * arrays.variable_pitch + member * arrays.own_maps;
}

}  // namespace gcmap::kernels
