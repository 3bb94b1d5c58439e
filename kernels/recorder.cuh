// Updates a member's scalar state (divergence time, statistics) after each step, and records its series.
//
// The first kLanes threads of the member do this. Lane l handles series l, l + kLanes, ..., and keeps their open sample
// batches in registers until `write_back`. Lane 0 also writes the divergence time, and counts the histograms of
// scalars. No two lanes write to the same address, so there is no synchronisation here.
#pragma once

#include "kernels/histograms.cuh"
#include "kernels/shared/statistics.hpp"

namespace gcmap::kernels {

class Recorder {
 public:
  // `t` is the first step that `record` will be called for. An inactive recorder writes nothing. The whole warp must
  // construct its recorders together.
  GCMAP_INLINE Recorder(const BatchView& batch, const Chunk& chunk, u64 member, int lane, bool active, u64 t)
      : batch_(batch),
        chunk_(chunk),
        member_(member),
        lane_(computed_once(active ? lane : kIdle)),
        rows_(chunk.due.series, t) {
    const bool has_samples = t > batch.transient;
    sample_batch_end_ = batch.transient + next_boundary(has_samples ? t - batch.transient : 0);
    // All lanes load this. After a branch on the lane, ptxas 13.0 did not always reconverge the warp for its shuffles.
    checks_divergence_ = (lane_ == 0) & (scalar_state()[model::kDivergedAt] < 0);
    GCMAP_FOR (k, kSeriesPerLane) {
      // These extremes keep the steps of the transient on the fast path. The first sample resets them.
      open_[k] = {0, 0, 0, -ieee::infinity(), ieee::infinity()};
      if (has_series(k) && has_samples) open_[k] = statistics(k).open;
    }
  }

  // For a small system the latency of this function adds to every step, so all rare cases share a single branch:
  // divergence, a new extreme, and the end of a sample batch.
  GCMAP_INLINE void record(const SystemScalars& system, const DueHistograms& histograms) {
    const u64 t = system.scalars.t;
    double values[at_least_one(model::kSeries + model::kHistograms)];
    model::compute_series(system.constants, system.scalars, values);
    bool diverges = false;
    GCMAP_FOR (f, model::kFields) {
      if (model::kField[f].detects_divergence && model::kField[f].is_of_system())
        diverges |= checks_divergence_ & !ieee::is_finite(system.scalars.field[f]);
    }
    bool is_fast_path = !diverges & (t != sample_batch_end_);
    const int row = rows_.row_at(chunk_.due.series, t);
    GCMAP_FOR (k, kSeriesPerLane) {
      const double value = value_of_lane(values, k);
      double* records =
          chunk_.series_records + (series(k) * batch_.systems + system_of(member_)) * chunk_.due.series.rows();
      if ((series(k) < model::kRecordedSeries) & (row >= 0)) records[row] = value;
      is_fast_path &= is_within_extremes(value, open_[k]);
    }
    if (is_fast_path) {
      GCMAP_FOR (k, kSeriesPerLane) add_to_sums(open_[k], value_of_lane(values, k));
    } else {
      record_slow_path(t, values, diverges);
    }
    if (histograms.any_in(HistogramInfo::kOfScalar) && lane_ == 0 && batch_.first_map == 0 && is_first_copy(member_))
      count_values(HistogramInfo::kOfScalar, values + model::kSeries, histograms, member_);
  }

  // Stores what `record` has kept in registers. It must be called after the last step of a launch, which is t.
  GCMAP_INLINE void write_back(u64 t) {
    GCMAP_FOR (k, kSeriesPerLane)
      if (has_series(k) && t >= batch_.transient) statistics(k).open = open_[k];
  }

  // From now on it writes nothing.
  GCMAP_INLINE void deactivate() {
    lane_ = kIdle;
    checks_divergence_ = false;
  }

  // Whether this is the one thread that writes what belongs to no series.
  GCMAP_INLINE bool is_first_lane() const { return lane_ == 0; }

 private:
  static constexpr int kSeriesPerLane = (model::kSeries + kLanes - 1) / kLanes;
  static constexpr int kIdle = model::kSeries + kLanes;  // a lane number that has no series and is not 0

  // Whether `value` leaves the minimum and the maximum unchanged. Equality must count, because a periodic series often
  // repeats its extremes. It is tested on the bits, because -0 is less than +0 here.
  GCMAP_INLINE static bool is_within_extremes(double value, const OpenSampleBatch& open) {
    const auto same = [&](double extreme) { return ieee::to_bits(value) == ieee::to_bits(extreme); };
    return ((value > open.low) | same(open.low)) & ((value < open.high) | same(open.high));
  }

  GCMAP_INLINE void record_slow_path(u64 t, const double* values, bool diverges) {
    if (diverges) note_divergence(scalar_state(), t);
    checks_divergence_ &= !diverges;
    if (t < batch_.transient) return;
    const u64 index = t - batch_.transient;
    GCMAP_FOR (k, kSeriesPerLane)
      if (has_series(k)) add_sample(open_[k], statistics(k).closed, value_of_lane(values, k), index);
    sample_batch_end_ = batch_.transient + next_boundary(index + 1);
  }

  GCMAP_INLINE double* scalar_state() const { return scalar_state_of(batch_, member_); }
  GCMAP_INLINE int series(int k) const { return k * kLanes + lane_; }
  GCMAP_INLINE bool has_series(int k) const { return series(k) < model::kSeries && is_first_copy(member_); }
  GCMAP_INLINE Statistics& statistics(int k) const {
    return reinterpret_cast<Statistics*>(scalar_state() + model::kFirstStatistics)[series(k)];
  }

  // Returns values[series(k)]. Indexing with the lane's number would move `values` from registers to local memory.
  GCMAP_INLINE double value_of_lane(const double* values, int k) const {
    double value = values[k * kLanes];
    GCMAP_FOR (l, kLanes) {
      if (l > 0 && k * kLanes + l < model::kSeries && l == lane_) value = values[k * kLanes + l];
    }
    return value;
  }

  const BatchView& batch_;
  const Chunk& chunk_;
  u64 member_;
  int lane_;
  bool checks_divergence_;  // true in lane 0 until the member has diverged
  u64 sample_batch_end_;    // the t of the last sample of the open sample batch
  ScheduleCursor rows_;
  OpenSampleBatch open_[at_least_one(kSeriesPerLane)];
};

}  // namespace gcmap::kernels
