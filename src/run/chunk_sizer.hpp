// How many steps to take at a time: enough to hide the cost of a call, few enough to notice a signal in time.
#pragma once

#include "engine/batch.hpp"

namespace gcmap::run {

// It starts with one step and grows by the clock alone, because an estimate can be out by a factor of thousands.
class ChunkSizer {
 public:
  static constexpr double kChunkSeconds = 0.15;

  [[nodiscard]] u64 steps() const { return steps_; }
  void learn(u64 steps, double seconds);

 private:
  u64 steps_ = 1;
};

// The most steps from t, up to `steps`, whose records stay within kRecordBytes; at least 1. The same on every rank.
u64 steps_within_records(const Study& study, const Model& model, const engine::Batch& batch, u64 t, u64 steps);

}  // namespace gcmap::run
