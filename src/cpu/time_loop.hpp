// Takes one member at a time through the start or through a run of steps, as model/model.hpp lays them down.
#pragma once

#include "cpu/pass_runner.hpp"
#include "cpu/state.hpp"

namespace gcmap::cpu {

// The times that one call evaluates, and where their records go (laid out as in `Records`).
struct Chunk {
  Range times;
  RecordTimes due;  // within those times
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
  void invalidate() { are_buffers_valid_ = false; }

 private:
  // The row of each of the chunk's schedules that is due at one t, or -1.
  struct DueRows {
    int series, trajectories, histograms;
  };

  void select_member(u64 member);
  void start();
  void restore_buffers(u64 t);
  void step_to(u64 t, bool are_arrays_read, bool are_histograms_due);
  void exchange_halo_values();
  void compute_fields(size_t pass);
  void add_to_statistics();
  void record(const Chunk& chunk, DueRows rows);
  void record_trajectories(const Chunk& chunk, u64 row) const;
  void count_scalar_histograms();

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
  u64 member_ = 0;
  bool are_buffers_valid_ = false;  // for that member, at the time of `scalars_`
};

}  // namespace gcmap::cpu
