#include "run/slice_sizer.hpp"

namespace gcmap::run {
namespace {

constexpr double kMaxGrowth = 32;
constexpr double kMaxSteps = 1 << 30;

// The most steps, from 1 to `steps`, whose records stay within kRecordBytes on every rank.
u64 steps_within_records(const engine::ActiveBatch& active, u64 steps) {
  const engine::Batch& batch = active.batch;
  const u64 width = std::min(study::recorded_maps(active.study, batch.maps()), batch.workload().maps);
  const auto is_too_many = [&](u64 count) {
    const RecordTimes due = batch.record_times.between(active.t + 1, active.t + count + 1);
    double values = double(active.model.recorded_series_values()) * double(due.series.rows()) +
                    double(active.model.trajectories.size() * width) * double(due.trajectories.rows());
    for (const model::Histogram& histogram : active.model.histograms) {
      if (!histogram.has_series) continue;
      values += double(histogram.times.between(active.t + 1, active.t + count + 1).rows()) * histogram.bins.count;
    }
    return values * double(batch.systems * sizeof(double)) > engine::kRecordBytes;
  };
  return first_where({2, steps + 1}, is_too_many) - 1;
}

}  // namespace

void SliceSizer::begin(const engine::ActiveBatch& active) {
  const engine::Workload load = active.batch.workload();
  // With a stop, the steps that were timed last had fewer systems than their batch.
  const bool is_no_slower =
      load.maps == timed_load_.maps && load.members <= timed_load_.members && load.ranks == timed_load_.ranks;
  if (is_no_slower && !active.model.stop) return;
  timed_load_ = load;
  steps_.fill(active.model.lookahead);
}

u64 SliceSizer::choose(const engine::ActiveBatch& active, u64 most) const {
  const bool is_in_transient = active.t + 1 < active.batch.transient;
  const u64 limit = is_in_transient ? active.batch.transient - 1 : active.last_t();
  const u64 required_end = active.t + std::min(limit - active.t, most);
  const u64 end =
      active.t + steps_within_records(active, std::min(steps_[is_in_transient ? 0 : 1], required_end - active.t));
  // Ending between two true sums takes one more pass over the maps.
  const u64 last_sum = end - end % active.model.lookahead;
  return (end < required_end && last_sum > active.t ? last_sum : end) - active.t;
}

void SliceSizer::learn(const engine::ActiveBatch& active, u64 steps, double seconds) {
  u64& size = steps_[active.t < active.batch.transient ? 0 : 1];
  // In a slice that was cut short, the fixed cost of the call weighs more, so its time must not shrink the next slice.
  if (steps < size && seconds < kSliceSeconds) return;
  size = u64(std::clamp(double(steps) * std::min(kMaxGrowth, kSliceSeconds / seconds), 1.0, kMaxSteps));
  size = divide_up(size, active.model.lookahead) * active.model.lookahead;
}

}  // namespace gcmap::run
