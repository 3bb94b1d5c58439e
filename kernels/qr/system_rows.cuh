// The work of a QR decomposition that is done once for each vector, by a block that has one system.
//
// A vector's outcome belongs to the same thread in every function. Its field columns are shared among several threads
// if the delays are long. All threads of the block must call the functions, because two of them contain barriers.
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
    return {layout_, system_, launch_.scalar_state + system_ * kVectors * layout_.state_size, request_};
  }

  GCMAP_INLINE void load(u32 rows) const {
    for_own_rows(kVectors, [&](u32 row) {
      outcomes_[row] = row < rows ? fields().first_outcome(row) : qr::Outcome{ieee::nan(), 1, false};
    });
    for_own_shares(rows, [&](u32 row, double* columns, qr::Share share) { fields().load(row, columns, share); });
  }

  // Returns whether another iteration is needed.
  GCMAP_INLINE bool add_iteration(int iteration, u32 rows, const qr::Pivot* pivots) const {
    bool has_nan = false;
    for_own_rows(rows, [&](u32 row) { has_nan |= !(pivots[row].independence >= 0); });
    const bool is_finite = __syncthreads_or(has_nan) == 0;
    bool needs_another = false;
    for_own_rows(rows, [&](u32 row) {
      needs_another |= outcomes_[row].add_iteration(iteration, request_.kind, pivots[row], is_finite);
    });
    return __syncthreads_or(needs_another) != 0 && request_.kind != qr::Kind::trial;
  }

  GCMAP_INLINE void replace_fields(int iteration, u32 rows) const {
    for_own_shares(rows, [&](u32 row, double* columns, qr::Share share) {
      if (outcomes_[row].is_to_be_replaced) fields().replace(qr::replacement_key(iteration, rows, row), columns, share);
    });
  }

  GCMAP_INLINE void store(u32 rows) const {
    for_own_shares(rows, [&](u32 row, const double* columns, qr::Share share) { fields().store(row, columns, share); });
    if (!request_.is_measured || fields().is_left_out()) return;
    bool is_unreliable = false;
    for_own_rows(kVectors, [&](u32 row) {
      fields().add_growth(row, outcomes_[row].log, request_.begins_interval);
      is_unreliable |= !qr::is_reliable(outcomes_[row].kept, model::kTangentLayout.digits);
    });
    if (__syncthreads_or(is_unreliable) != 0 && threadIdx.x == 0) ++fields().growth(0).unreliable;
  }

 private:
  static constexpr u32 kThreadsPerRow =
      ceil_power_of_two(kDelayedColumns < qr::kMaxRowThreads ? kDelayedColumns : qr::kMaxRowThreads);

  // Calls visit(k) for this thread's k below `count`, which is at most Most. A block has at least a warp.
  template <u32 Most = kVectors, class Visit>
  GCMAP_INLINE static void for_own_rows(u32 count, Visit visit) {
#pragma unroll 1
    for (u32 k = threadIdx.x; k < count; k += blockDim.x) {
      visit(k);
      if (Most <= kWarp) break;
    }
  }

  template <class Visit>
  GCMAP_INLINE void for_own_shares(u32 rows, Visit visit) const {
    for_own_rows<kVectors * kThreadsPerRow>(rows * kThreadsPerRow, [&](u32 k) {
      const u32 row = k / kThreadsPerRow;
      visit(row, field_columns_ + row * pitch_, qr::Share{k % kThreadsPerRow, kThreadsPerRow});
    });
  }

  const qr::Launch& launch_;
  qr::Request request_;
  qr::Layout layout_;
  u64 system_;
  qr::Outcome* outcomes_;
  double* field_columns_;
  u64 pitch_;
};

}  // namespace gcmap::kernels
