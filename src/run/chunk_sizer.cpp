#include "run/chunk_sizer.hpp"

#include "engine/engine.hpp"

namespace gcmap::run {
namespace {

constexpr double kMostGrowth = 32;
constexpr double kMostSteps = 1 << 30;

u64 as_steps(double steps) { return u64(std::clamp(steps, 1.0, kMostSteps)); }

}  // namespace

void ChunkSizer::learn(u64 steps, double seconds) {
  // A chunk that was cut short has more of the fixed cost in it, and is no reason to go slower.
  if (steps < steps_ && seconds < kChunkSeconds) return;
  steps_ = as_steps(double(steps) * std::min(kMostGrowth, kChunkSeconds / seconds));
}

u64 steps_within_records(const Study& study, const Model& model, const engine::Batch& batch, u64 t, u64 steps) {
  const u64 width = std::min(study::recorded_maps(study, batch.maps()), batch.partition.maps_of(0).size());
  const auto is_too_many = [&](u64 count) {
    const auto rows = [&](const Schedule& schedule) { return double(schedule.between(t + 1, t + count + 1).rows()); };
    const double values = double(model.series.size()) * rows(batch.record_times.series) +
                          double(model.trajectories.size() * width) * rows(batch.record_times.trajectories);
    return values * double(batch.members * sizeof(double)) > engine::kRecordBytes;
  };
  return first_where({2, steps + 1}, is_too_many) - 1;
}

}  // namespace gcmap::run
