// The systems that one engine is stepping, with all that the driver keeps of them.
#pragma once

#include <memory>
#include <optional>

#include "analysis/lyapunov.hpp"
#include "engine/engine.hpp"
#include "io/box.hpp"
#include "plan/system_order.hpp"

namespace gcmap::run {

struct ActiveBatch {
  // The engine is made but not started. Collective if the systems are split.
  ActiveBatch(const Study& of_study, const Model& of_model, const plan::SystemOrder& order, plan::RangeProgress from,
              bool split, engine::Device& device, const comm::World& world, int threads);

  [[nodiscard]] u64 systems() const { return positions.size(); }
  // Whether this rank writes what a system has once, rather than for each map.
  [[nodiscard]] bool is_first_rank() const { return batch.rank == 0; }
  [[nodiscard]] Range members_of(Range some_positions) const;
  [[nodiscard]] bool all_diverged() const;

  // Calls `visit` with the memory of each system's first copy, and brings `diverged_at` up to date.
  void read_scalar_states(const std::function<void(u64 system, const double* scalar_state)>& visit = {});
  // [system][map] of the first copies; maps are counted from this rank's first.
  [[nodiscard]] std::vector<double> read_array(u32 array, Range some_positions, Range maps) const;
  // [member][bin], added up over the ranks. Collective if the systems are split.
  [[nodiscard]] std::vector<u64> read_counts() const;

  const Study& study;
  const Model& model;
  engine::ScalarLayout scalar_layout;
  Range positions;
  u64 t;
  analysis::Workers workers;
  engine::Batch batch;
  std::optional<analysis::Lyapunov> lyapunov;
  std::unique_ptr<Engine> engine;
  std::vector<i64> diverged_at;  // as last read
};

}  // namespace gcmap::run
