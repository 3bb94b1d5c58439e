// Runs the passes of model/model.hpp for one member at a time, through one chunk of steps.
#pragma once

#include "cpu/pass_runner.hpp"
#include "cpu/state.hpp"
#include "cpu/window_means.hpp"

namespace gcmap::cpu {

// The times that one call evaluates, and where their records go (laid out as in `Records`).
struct Chunk {
  Range times;
  RecordTimes due;  // within those times
  double* series_values = nullptr;
  double* population_series_values = nullptr;
  double* trajectory_values = nullptr;
  std::vector<HistogramTarget> histograms;
  u64 origin = 0;        // see Engine::set_parameters
  int orbit_buffer = 0;  // the one to read; afterwards the orbit is in the other (see engine/array_storage.hpp)
};

class alignas(128) TimeLoop {  // aligned to avoid false sharing between threads
 public:
  // Without an orbit of its own, it steps every copy's in the other buffer, so a system's first copy must run last.
  TimeLoop(const Model& model, const engine::Batch& batch, const State& state, Programs programs, int threads,
           bool has_own_orbit, const comm::World& world);

  // If the chunk begins at t = 0, this runs the start pass first. The member must not have stopped before the step
  // before the chunk.
  void run(u64 system, u64 copy, const Chunk& chunk);
  // Must be called after the state or the parameters have been changed from outside.
  void invalidate() { are_buffers_valid_ = false; }

 private:
  struct HistogramRow {
    ScheduleCursor<> cursor;
    int row = -1;
    bool was_due = false;  // at any step of this call of `run`
  };

  void select_member(u64 system, u64 copy, const Chunk& chunk);
  void start(bool is_carried_over);
  bool ends_with_last_update();
  void restore_buffers(u64 t);
  [[nodiscard]] bool is_observed(u64 t) const { return (is_first_copy_ || model_.stop) && t >= batch_.transient; }
  [[nodiscard]] bool may_stop_at(u64 t) const { return model_.stop && t >= batch_.transient; }
  // The test spares a plain step the division.
  [[nodiscard]] u64 steps_ahead(u64 t) const { return model_.lookahead > 1 ? t % model_.lookahead : 0; }
  [[nodiscard]] size_t passes_due(bool is_observed) const;
  void run_inner_stages();
  void move_scalars_to(u64 t, u32 stage);
  void run_update_pass(u64 t, bool are_arrays_read);
  bool finish_step(u64 t, bool may_defer);
  void run_step(StepProgram& step, bool stores_arrays);
  void run_step_between_sums(u64 t, bool stores_arrays);
  void share_between_maps();
  void exchange_halo_values();
  void compute_fields(size_t pass, std::span<const FieldProgram> programs);
  void record_series(const Chunk& chunk, int row);
  void record_population_series(const Chunk& chunk, int row);
  void record_trajectories(const Chunk& chunk, u64 row);
  void count_histograms(const Chunk& chunk);
  void count_histogram(const HistogramTarget& target, size_t h, u64 row);
  void flush_counts(size_t h, u64* counts);

  const Model& model_;
  const engine::Batch& batch_;
  const State& state_;
  const comm::World& world_;
  ColumnLayout columns_;
  u64 own_maps_;
  comm::Halo halo_;
  Programs programs_;
  std::vector<TileProgram> steps_between_sums_;  // a copy for each, since each is bound to scalars of its own
  Scalars scalars_;
  PassRunner runner_;
  std::vector<Pages> buffers_;  // the columns of the halo values and the carried values
  std::vector<WindowMeans> windows_;
  std::vector<Pages> own_orbit_;  // for each array with two buffers, where a copy that is not the first steps it
  std::vector<HistogramRow> histogram_rows_;
  u64 member_ = 0;
  u64 system_ = 0;
  bool is_first_copy_ = true;
  bool are_buffers_valid_ = false;  // whether they hold the values of `member_` at the t of `scalars_`
};

}  // namespace gcmap::cpu
