// Takes one member at a time through the start or through a run of steps, as model/model.hpp lays them down.
#pragma once

#include <optional>

#include "cpu/pass_runner.hpp"
#include "cpu/state.hpp"

namespace gcmap::cpu {

// The times that one call evaluates, and where their records go (laid out as in `Records`).
struct Chunk {
  Range times;
  Schedule series, trajectories, histograms;  // within those times
  double* series_values = nullptr;
  double* trajectory_values = nullptr;
};

class alignas(128) TimeLoop {  // on cache lines of its own
 public:
  TimeLoop(const Model& model, const engine::Batch& batch, const State& state, Programs programs, int threads,
           const comm::World& world);

  // A chunk whose first time is 0 starts the member.
  void run(u64 member, const Chunk& chunk);
  // Due when the state has been written from outside.
  void invalidate() { member_.reset(); }

 private:
  // The rows of the chunk's cadences that come next.
  struct Cursor {
    u64 member;
    u64 series = 0, trajectories = 0, histograms = 0;
  };

  void select_member(u64 member);
  void start(u64 member);
  void restore_buffers(u64 t);
  void step_to(u64 t, const Chunk& chunk, const Cursor& cursor, double* scalar_state);
  void exchange_halo_values();
  void form_fields(size_t pass, double* scalar_state);
  void add_to_statistics(double* scalar_state);
  void record(const Chunk& chunk, Cursor& cursor);
  void record_trajectories(const Chunk& chunk, const Cursor& cursor) const;
  void count_scalar_histograms(u64 member);

  const Model& model_;
  const engine::Batch& batch_;
  const State& state_;
  const comm::World& world_;
  ColumnLayout columns_;
  u64 own_maps_;
  comm::Halo halo_;
  Programs programs_;
  Scalars scalars_;
  PassRunner runner_;
  std::vector<Pages> buffers_;  // of the exposed and the carried values
  std::optional<u64> member_;   // whose values the buffers hold
};

}  // namespace gcmap::cpu
