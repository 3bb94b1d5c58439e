// Keeps a system's books: rings, divergence, statistics, series. Its first kLanes threads do so, a series each.
#pragma once

#include "kernels/shared/statistics.hpp"
#include "kernels/system_scalars.cuh"

namespace gcmap::kernels {

class Recorder {
 public:
  // `t` is the first step that it will be told of.
  GCMAP_INLINE Recorder(const BatchView& batch, const Chunk& chunk, u64 member, int lane, bool active, u64 t)
      : batch_(batch), chunk_(chunk), member_(member), lane_(active ? lane : kIdle), rows_(chunk.due.series, t) {
    const bool has_samples = t > batch.transient;
    boundary_ = batch.transient + next_boundary(has_samples ? t - batch.transient : 0);
    is_finite_ = lane_ == 0 && scalar_state()[0] < 0;
    GCMAP_FOR (own, kOwn) {
      open_[own] = {0, 0, 0, -ieee::infinity(), ieee::infinity()};
      if (keeps(own) && has_samples) open_[own] = statistics(own).open;
    }
  }

  // A small system's step waits for this, so all that is rare stands behind one branch.
  GCMAP_INLINE void record(const SystemScalars& system, bool histograms_due) {
    const u64 t = system.scalars.t;
    double values[at_least_one(model::kSeries + model::kScalarHistograms)];
    model::form_series(system.constants, system.scalars, values);
    bool diverges = false;
    GCMAP_FOR (f, model::kFields) {
      if (model::kField[f].is_checked) diverges |= is_finite_ & !ieee::is_finite(system.scalars.field[f]);
      if (model::kField[f].history > 1 && lane_ == 0) history_at(scalar_state(), f, t) = system.scalars.field[f];
    }
    bool usual = !diverges & (t != boundary_);
    const int row = rows_.row_at(chunk_.due.series, t);
    GCMAP_FOR (own, kOwn) {
      const double value = pick(values, own);
      double* line = chunk_.series_records + (series(own) * batch_.members + member_) * chunk_.due.series.rows();
      if (keeps(own) & (row >= 0)) line[row] = value;
      usual &= is_within(value, open_[own]);
    }
    if (usual) {
      GCMAP_FOR (own, kOwn) add_to_sums(open_[own], pick(values, own));
    } else {
      record_unusual(t, values, diverges);
    }
    if (histograms_due && lane_ == 0 && batch_.first_map == 0) count(values + model::kSeries);
  }

  GCMAP_INLINE void close(const SystemScalars& system) {
    GCMAP_FOR (f, model::kFields) {
      if (model::kField[f].history == 1 && lane_ == 0) history_at(scalar_state(), f, 0) = system.scalars.field[f];
    }
    GCMAP_FOR (own, kOwn)
      if (keeps(own) && system.scalars.t >= batch_.transient) statistics(own).open = open_[own];
  }

 private:
  static constexpr int kOwn = (model::kSeries + kLanes - 1) / kLanes;
  static constexpr int kIdle = model::kSeries + kLanes;

  // Not for NaN, nor for a zero of the other sign than an extreme. A periodic series often equals its extremes.
  GCMAP_INLINE static bool is_within(double value, const OpenSampleBatch& open) {
    const auto same = [&](double extreme) { return ieee::to_bits(value) == ieee::to_bits(extreme); };
    return ((value > open.low) | same(open.low)) & ((value < open.high) | same(open.high));
  }

  GCMAP_INLINE void record_unusual(u64 t, const double* values, bool diverges) {
    if (diverges) scalar_state()[0] = double(t);
    is_finite_ &= !diverges;
    if (t < batch_.transient) return;
    const u64 index = t - batch_.transient;
    GCMAP_FOR (own, kOwn)
      if (keeps(own)) add_sample(open_[own], statistics(own).closed, pick(values, own), index);
    boundary_ = batch_.transient + next_boundary(index + 1);
  }

  GCMAP_INLINE double* scalar_state() const { return scalar_state_of(batch_, member_); }
  GCMAP_INLINE int series(int own) const { return own * kLanes + lane_; }
  GCMAP_INLINE bool keeps(int own) const { return series(own) < model::kSeries; }
  GCMAP_INLINE Statistics& statistics(int own) const {
    return reinterpret_cast<Statistics*>(scalar_state() + model::kFirstStatistics)[series(own)];
  }

  GCMAP_INLINE double pick(const double* values, int own) const {
    double value = values[own * kLanes];
    GCMAP_FOR (l, kLanes) {
      if (l > 0 && own * kLanes + l < model::kSeries && l == lane_) value = values[own * kLanes + l];
    }
    return value;
  }

  GCMAP_INLINE void count(const double* values) const {
    GCMAP_FOR (h, model::kScalarHistograms) {
      const HistogramInfo info = model::kScalarHistogram[h];
      const int bin = info.bins.of(values[h]);
      if (bin >= 0) ++batch_.counts[member_ * model::kBins + info.first_bin + bin];
    }
  }

  const BatchView& batch_;
  const Chunk& chunk_;
  u64 member_;
  int lane_;
  bool is_finite_;
  u64 boundary_;  // the next t at which the statistics close a batch
  ScheduleCursor rows_;
  OpenSampleBatch open_[at_least_one(kOwn)];
};

}  // namespace gcmap::kernels
