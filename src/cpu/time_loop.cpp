#include "cpu/time_loop.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "model/passes.hpp"

namespace gcmap::cpu {

TimeLoop::TimeLoop(const Model& model, const engine::Batch& batch, const State& state, Programs programs, int threads,
                   bool has_own_orbit, const comm::World& world)
    : model_(model),
      batch_(batch),
      state_(state),
      world_(world),
      columns_(model),
      own_maps_(batch.own_maps().size()),
      halo_(batch.partition.halo_of(batch.rank, model.halo_width)),
      programs_(std::move(programs)),
      steps_between_sums_(model.lookahead - 1, programs_.step_without_sums.without_output),
      scalars_(model, programs_.graph, batch, state.matrices(), threads),
      runner_(model, batch, programs_, threads, world) {
  // An extra page on either side holds the ghost cells and the padding of the last row.
  const auto add_buffer = [&](u32 column, NodeId node) {
    buffers_.emplace_back(own_maps_ * formula::bytes_of(model.graph[node].precision) + 2 * kPageBytes);
    runner_.column(column) = buffers_.back().data() + kPageBytes;
  };
  for (u32 h = 0; h < model.halo_values.size(); ++h) {
    add_buffer(columns_.halo_values + h, model.halo_values[h]);
    add_buffer(columns_.next_halo_values + h, model.halo_values[h]);
  }
  for (u32 w = 0; w < model.windows.size(); ++w) {
    const WindowMeans& window = windows_.emplace_back(batch, programs_.width, threads, world);
    runner_.column(columns_.window_terms + w) = reinterpret_cast<std::byte*>(window.terms());
    runner_.column(columns_.window_means + w) = reinterpret_cast<std::byte*>(window.means());
  }
  for (u32 c = 0; c < programs_.carried.size(); ++c) add_buffer(columns_.carried + c, programs_.carried[c]);
  for (u32 a = 0; has_own_orbit && a < model.arrays.size(); ++a)
    own_orbit_.emplace_back(engine::has_two_buffers(model, a) ? state.bytes_of(a) + kPageBytes : 0);
}

// The functions that run at every step are inlined here, since their calls cost a system of 1000 maps about 3%.
void TimeLoop::run(u64 system, u64 copy, const Chunk& chunk) {
  const auto [begin, end] = chunk.times;
  if (!are_buffers_valid_ || model_.copies > 1 || system_ != system || scalars_.time() + 1 != begin) {
    select_member(system, copy, chunk);
    begin == 0 ? start(chunk.origin > 0) : restore_buffers(begin - 1);
    are_buffers_valid_ = true;
  }
  if (!is_first_copy_) {
    for (u64 t = begin; t < end && !ends_with_last_update(); ++t) {
      run_update_pass(t, t + 1 == end || may_stop_at(t));
      finish_step(t, false);
    }
    return;
  }
  const RecordTimes& due = chunk.due;
  ScheduleCursor series(due.series, begin), trajectories(due.trajectories, begin);
  histogram_rows_.clear();
  for (const HistogramTarget& target : chunk.histograms) histogram_rows_.push_back({{target.due, begin}});
  const bool can_defer = model_.stages == 1 && !model_.has_windows_or_populations();
  std::optional<int> waiting_row;  // set while the step before waits for its deferred pass
  for (u64 t = begin; t < end && !ends_with_last_update(); ++t) {
    const int series_row = series.row_at(due.series, t);
    const int trajectory_row = trajectories.row_at(due.trajectories, t);
    bool are_arrays_read = t + 1 == end || trajectory_row >= 0 || may_stop_at(t);
    bool are_histograms_due = false;
    for (size_t h = 0; auto& [cursor, row, was_due] : histogram_rows_) {
      row = cursor.row_at(chunk.histograms[h].due, t);
      was_due |= row >= 0;
      are_histograms_due |= row >= 0;
      are_arrays_read |= row >= 0 && !programs_.histograms[h].instructions.empty();
      ++h;
    }
    run_update_pass(t, are_arrays_read);
    if (waiting_row) record_series(chunk, *waiting_row);
    const bool waits = finish_step(t, !are_arrays_read && !are_histograms_due && can_defer);
    waiting_row = waits ? std::optional(series_row) : std::nullopt;
    if (waits || t < batch_.transient) continue;
    record_series(chunk, series_row);
    if (trajectory_row >= 0) record_trajectories(chunk, trajectory_row);
    if (are_histograms_due) count_histograms(chunk);
  }
  for (size_t h = 0; h < chunk.histograms.size(); ++h) {
    if (histogram_rows_[h].was_due && !model_.histograms[h].has_series)
      flush_counts(h, chunk.histograms[h].counts_of(system_, 0));
  }
}

// If the member has stopped at its present t, this takes the step from there and returns true.
GCMAP_INLINE bool TimeLoop::ends_with_last_update() {
  if (!model_.stop || !scalars_.state().has_stopped()) return false;
  runner_.run(programs_.last_update, scalars_);
  return true;
}

// The passes are ordered by how often they run, so those that are due are the first few. Those that are tied to a
// schedule do not count here.
GCMAP_INLINE size_t TimeLoop::passes_due(bool is_observed) const {
  size_t end = kUpdatePass + 1;
  while (end < model_.passes.size() && runs_in_step(model_.passes[end].when, is_observed)) ++end;
  return end;
}

// Takes the member from stage 0 to the last stage of its t.
void TimeLoop::run_inner_stages() {
  for (StepProgram& step : programs_.inner_stages) {
    run_step(step, true);
    share_between_maps();
    move_scalars_to(scalars_.time(), scalars_.stage() + 1);
    for (size_t p = kUpdatePass, end = passes_due(false); p < end; ++p) {
      if (p > kUpdatePass) runner_.reduce(programs_.passes[p].tiles, model_.passes[p].reductions, scalars_);
      compute_fields(p, programs_.passes[p].fields);
    }
  }
}

// Goes on to the next stage, and gives the stepped fields their values there.
GCMAP_INLINE void TimeLoop::move_scalars_to(u64 t, u32 stage) {
  if (!programs_.stepped_fields.empty()) scalars_.run(programs_.next_fields);
  scalars_.set_time(t, stage);
  for (const u32 f : programs_.stepped_fields) scalars_.assign(f, model_.fields[f].next.value());
}

// The part over the maps, which leaves the scalars at the last stage of t - 1. `are_arrays_read` says whether a record
// or the caller will read the arrays at t.
GCMAP_INLINE void TimeLoop::run_update_pass(u64 t, bool are_arrays_read) {
  const bool stores_arrays = are_arrays_read || passes_due(is_observed(t)) > kUpdatePass + 1;
  if (t == 0) {
    runner_.reduce(programs_.passes[kUpdatePass].tiles, model_.passes[kUpdatePass].reductions, scalars_);
  } else if (steps_ahead(t) == 0) {
    if (model_.stages > 1) run_inner_stages();
    run_step(programs_.step, stores_arrays);
  } else {
    run_step_between_sums(t, stores_arrays);
  }
  share_between_maps();
}

// Computes the fields, runs the later passes, and tests the stop. With `may_defer`, it leaves the last of those to the
// next update pass if no field needs it, and then returns true.
GCMAP_INLINE bool TimeLoop::finish_step(u64 t, bool may_defer) {
  if (t > 0) move_scalars_to(t, 0);
  compute_fields(kUpdatePass, model_.lookahead > 1 ? programs_.fields_at_steps_ahead[steps_ahead(t)]
                                                   : programs_.passes[kUpdatePass].fields);
  for (size_t p = kUpdatePass + 1, end = passes_due(is_observed(t)); p < end; ++p) {
    const model::Pass& pass = model_.passes[p];
    if (may_defer && p + 1 == end && pass.when == When::after_transient) {
      runner_.enqueue(programs_.passes[p].tiles, pass.reductions, scalars_);
      return true;
    }
    runner_.reduce(programs_.passes[p].tiles, pass.reductions, scalars_);
    compute_fields(p, programs_.passes[p].fields);
  }
  if (model_.stop && may_stop_at(t)) {
    scalars_.run(programs_.stop);
    if (scalars_[model_.stop->holds] != 0) scalars_.state().stopped_at() = double(t);
  }
  return false;
}

GCMAP_INLINE void TimeLoop::run_step(StepProgram& step, bool stores_arrays) {
  runner_.reduce(stores_arrays ? step.with_output : step.without_output,
                 std::span(model_.passes[kUpdatePass].reductions).first(step.reductions), scalars_);
}

// If the fields need no reduction, those that remain are the observables'.
void TimeLoop::run_step_between_sums(u64 t, bool stores_arrays) {
  const bool needs_sums = is_observed(t) || !model_.predicts_all_fields();
  StepProgram& step = needs_sums ? programs_.step_between_sums : programs_.step_without_sums;
  if (step.reductions > 0 || stores_arrays) return run_step(step, stores_arrays);
  runner_.enqueue(steps_between_sums_[steps_ahead(t) - 1], {}, scalars_);
}

// The programs update their arrays in place. So an array with two buffers is first copied to where the member may
// change it.
void TimeLoop::select_member(u64 system, u64 copy, const Chunk& chunk) {
  const int orbit_buffer = chunk.orbit_buffer;
  const bool is_same_system = are_buffers_valid_ && system == system_;
  system_ = system;
  member_ = system * model_.copies + copy;
  is_first_copy_ = copy == 0;
  for (u32 a = 0; a < model_.arrays.size(); ++a) {
    std::byte*& column = runner_.column(columns_.arrays + a);
    column = state_.array(a, model_.copies_of(a) > 1 ? member_ : system_, orbit_buffer);
    if (!engine::has_two_buffers(model_, a)) continue;
    std::byte* own =
        is_first_copy_ || own_orbit_.empty() ? state_.array(a, system_, 1 - orbit_buffer) : own_orbit_[a].data();
    if (!model_.arrays[a].is_temporary()) std::memcpy(own, column, state_.bytes_of(a));
    column = own;
  }
  scalars_.select_member(member_, state_.scalar_state_of(member_));
  if (is_same_system) return;
  scalars_.set_parameters(state_.parameters({system, system + 1}).data(), chunk.origin);
  for (size_t w = 0; w < windows_.size(); ++w) windows_[w].set_radius(u64(scalars_[model_.windows[w].radius]));
}

void TimeLoop::start(bool is_carried_over) {
  scalars_.set_time(0);
  const model::Pass& pass = model_.passes[kStartPass];
  PassProgram& program = programs_.passes[kStartPass];
  for (u32 round = 0; round < model_.start_rounds; ++round) {
    for (StartProgram& assignment : is_carried_over ? programs_.carry_over : programs_.initial) {
      if (assignment.round == round) runner_.run(assignment.tiles, scalars_);
    }
    if (!pass.reductions.empty()) runner_.reduce(program.tiles, pass.reductions, scalars_);
  }
  for (size_t k = 0; const u32 f : pass.fields) {
    const auto& [scalars, before] = program.fields[k++];
    scalars_.run(scalars);
    if (is_carried_over && model_.fields[f].is_carried_over) continue;
    for (u64 p = 0; p < model_.width_of(model_.fields[f]); ++p)
      std::ranges::fill(scalars_.state().history(f, p), scalars_.at(before, p));
  }
}

// The halo values, windows and carried values are not part of a member's state, so this recomputes them from the arrays
// at t.
void TimeLoop::restore_buffers(u64 t) {
  scalars_.set_time(t);
  if (buffers_.empty() && windows_.empty()) return;
  runner_.run(programs_.passes[kUpdatePass].tiles, scalars_);
  share_between_maps();
}

// Gives the maps what the update pass has computed for each other.
GCMAP_INLINE void TimeLoop::share_between_maps() {
  exchange_halo_values();
  for (WindowMeans& window : windows_) window.compute();
}

void TimeLoop::exchange_halo_values() {
  for (u32 h = 0; h < model_.halo_values.size(); ++h) {
    std::swap(runner_.column(columns_.halo_values + h), runner_.column(columns_.next_halo_values + h));
    const u64 size = formula::bytes_of(model_.graph[model_.halo_values[h]].precision);
    const u64 ghosts = model_.halo_width * size;
    const std::span padded(runner_.column(columns_.halo_values + h) - ghosts, own_maps_ * size + 2 * ghosts);
    if (batch_.split) {
      world_.exchange_halo(halo_, padded, size);
      continue;
    }
    for (size_t k = 0; k < halo_.sends.size(); ++k) {
      const comm::Transfer& send = halo_.sends[k];
      std::memcpy(&padded[halo_.receives[k].offset * size], &padded[send.offset * size], send.count * size);
    }
  }
}

GCMAP_INLINE void TimeLoop::compute_fields(size_t pass, std::span<const FieldProgram> programs) {
  const engine::ScalarState& state = scalars_.state();
  for (size_t k = 0; const u32 f : model_.passes[pass].fields) {
    const FieldProgram& program = programs[k++];
    scalars_.run(program.scalars);
    const bool is_finite = scalars_.assign(f, program.value);
    if (!is_finite && scalars_.stage() == 0 && model_.fields[f].is_in_study && !state.has_diverged())
      state.diverged_at() = double(scalars_.time());
  }
}

GCMAP_INLINE void TimeLoop::record_series(const Chunk& chunk, int row) {
  scalars_.run(programs_.series);
  for (size_t s = 0; const model::Scalar& series : model_.series) {
    Statistics& statistics = scalars_.state().statistics(s++);
    add_sample(statistics.open, statistics.closed, scalars_[series.value], scalars_.time() - batch_.transient);
  }
  for (size_t s = 0; row >= 0 && s < model_.recorded_series().size(); ++s) {
    chunk.series_values[(s * batch_.systems + system_) * chunk.due.series.rows() + row] =
        scalars_[model_.series[s].value];
  }
  if (model_.populations > 0) record_population_series(chunk, row);
}

void TimeLoop::record_population_series(const Chunk& chunk, int row) {
  for (size_t s = 0; s < model_.population_series.size(); ++s) {
    const double* values = scalars_.of_populations(model_.population_series[s].value);
    const bool is_recorded = row >= 0 && s < model_.recorded_population_series().size();
    for (u64 p = 0; p < model_.populations; ++p) {
      Statistics& statistics = scalars_.state().population_statistics(s, p);
      add_sample(statistics.open, statistics.closed, values[p], scalars_.time() - batch_.transient);
      const u64 series = (s * batch_.systems + system_) * model_.populations + p;
      if (is_recorded) chunk.population_series_values[series * chunk.due.series.rows() + row] = values[p];
    }
  }
}

void TimeLoop::count_histograms(const Chunk& chunk) {
  for (size_t h = 0; const HistogramRow& due : histogram_rows_) {
    if (due.row >= 0) count_histogram(chunk.histograms[h], h, due.row);
    ++h;
  }
}

void TimeLoop::record_trajectories(const Chunk& chunk, u64 row) {
  const engine::MapSelection& selection = batch_.selection;
  const u64 rows = chunk.due.trajectories.rows();
  const u64 stride = batch_.systems * rows * selection.count;
  double* records = chunk.trajectory_values + (system_ * rows + row) * selection.count;
  for (const model::Trajectory& trajectory : model_.trajectories) {
    if (!trajectory.array) break;
    state_.with_values(*trajectory.array, runner_.column(columns_.arrays + *trajectory.array), [&](const auto* values) {
      if (selection.listed.empty()) std::copy_n(values, selection.count, records);
      std::ranges::transform(selection.listed, records, [&](u64 map) { return values[map]; });
    });
    records += stride;
  }
  if (const u64 formulas = model_.passes.back().trajectories.size(); formulas > 0)
    runner_.record(programs_.passes.back().tiles, scalars_, formulas, records, stride);
}

void TimeLoop::count_histogram(const HistogramTarget& target, size_t h, u64 row) {
  const model::Histogram& histogram = model_.histograms[h];
  if (model::counts_maps(model_, histogram)) {
    runner_.run(programs_.histograms[h], scalars_);
    if (histogram.has_series) flush_counts(h, target.counts_of(system_, row));
  } else if (batch_.rank == 0) {  // All ranks have the same scalars, so only one may count them.
    scalars_.run(programs_.histograms[h].scalar_program);
    const u64 values = model_.graph[histogram.value].scope == Scope::population ? model_.populations : 1;
    for (u64 p = 0; p < values; ++p) {
      const int bin = histogram.bins.of(scalars_.at(histogram.value, p));
      if (bin >= 0) ++target.counts_of(system_, row)[bin];
    }
  }
}

void TimeLoop::flush_counts(size_t h, u64* counts) {
  const u64 first = state_.layout().first_bin[h];
  runner_.flush_counts({first, first + model_.histograms[h].bins.count}, counts);
}

}  // namespace gcmap::cpu
