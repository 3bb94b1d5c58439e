#include "cpu/time_loop.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/shared/statistics.hpp"

namespace gcmap::cpu {
namespace {

bool is_due(const Schedule& schedule, u64 row, u64 t) { return row < schedule.count && schedule.time(row) == t; }

}  // namespace

TimeLoop::TimeLoop(const Model& model, const engine::Batch& batch, const State& state, Programs programs, int threads,
                   const comm::World& world)
    : model_(model),
      batch_(batch),
      state_(state),
      world_(world),
      columns_(model),
      own_maps_(batch.own_maps().size()),
      halo_(batch.partition.halo_of(batch.rank, model.halo_width)),
      programs_(std::move(programs)),
      scalars_(model, programs_.graph, batch),
      runner_(model, batch, programs_, threads, world) {
  // A page on either side has room for the ghosts and for the rest of the last row.
  const auto add_buffer = [&](u32 column, NodeId node) {
    buffers_.emplace_back(own_maps_ * formula::bytes_of(model.graph[node].precision) + 2 * kPageBytes);
    runner_.column(column) = buffers_.back().data() + kPageBytes;
  };
  for (u32 e = 0; e < model.halo_values.size(); ++e) {
    add_buffer(columns_.halo_values + e, model.halo_values[e]);
    add_buffer(columns_.next_halo_values + e, model.halo_values[e]);
  }
  for (u32 c = 0; c < programs_.carried.size(); ++c) add_buffer(columns_.carried + c, programs_.carried[c]);
}

void TimeLoop::run(u64 member, const Chunk& chunk) {
  double* scalar_state = state_.scalar_state({member, member + 1}).data();
  if (member_ != member || scalars_.time() + 1 != chunk.times.begin) {
    select_member(member);
    if (chunk.times.begin > 0) restore_buffers(chunk.times.begin - 1);
  }
  Cursor cursor{member};
  for (u64 t = chunk.times.begin; t < chunk.times.end; ++t) {
    if (t == 0) start(member);
    step_to(t, chunk, cursor, scalar_state);
    if (t < batch_.transient) continue;
    add_to_statistics(scalar_state);
    record(chunk, cursor);
  }
  if (cursor.histograms > 0) runner_.flush_counts(state_.counts({member, member + 1}));
}

void TimeLoop::step_to(u64 t, const Chunk& chunk, const Cursor& cursor, double* scalar_state) {
  // The passes are ordered by how often they run, so those that are due are the first few.
  const bool are_histograms_due = is_due(chunk.histograms, cursor.histograms, t);
  size_t end = kUpdatePass + 1;
  while (end < model_.passes.size() && runs_in_step(model_.passes[end].when, t >= batch_.transient, are_histograms_due))
    ++end;

  const bool are_arrays_read =
      end > kUpdatePass + 1 || t + 1 == chunk.times.end || is_due(chunk.trajectories, cursor.trajectories, t);
  TileProgram& update = t == 0            ? programs_.passes[kUpdatePass].tiles
                        : are_arrays_read ? programs_.step
                                          : programs_.step_without_output;
  runner_.reduce(update, model_.passes[kUpdatePass].reductions, scalars_);
  exchange_halo_values();
  scalars_.set_time(t);
  form_fields(kUpdatePass, scalar_state);

  for (size_t pass = kUpdatePass + 1; pass < end; ++pass) {
    runner_.reduce(programs_.passes[pass].tiles, model_.passes[pass].reductions, scalars_);
    form_fields(pass, scalar_state);
  }
}

void TimeLoop::select_member(u64 member) {
  member_ = member;
  for (u32 a = 0; a < model_.arrays.size(); ++a) runner_.column(columns_.arrays + a) = state_.array(a, member);
  scalars_.select_member(member, state_.scalar_state({member, member + 1}).data());
}

void TimeLoop::start(u64 member) {
  const std::span<double> scalar_state = state_.scalar_state({member, member + 1});
  std::ranges::fill(scalar_state, 0.0);
  scalar_state[engine::ScalarLayout::kDivergedAt] = -1;
  scalars_.set_time(0);
  for (TileProgram& initial : programs_.initial) runner_.run(initial, scalars_);
  const model::Pass& pass = model_.passes[kStartPass];
  PassProgram& program = programs_.passes[kStartPass];
  if (!pass.reductions.empty()) runner_.reduce(program.tiles, pass.reductions, scalars_);
  for (size_t k = 0; const u32 f : pass.fields) {
    scalars_.run(program.fields[k++]);
    std::fill_n(&scalars_.field_at(f, 0), model_.fields[f].history, scalars_[model_.fields[f].before]);
  }
}

// The exposed and the carried values are no part of the state: the terms at t give them again.
void TimeLoop::restore_buffers(u64 t) {
  scalars_.set_time(t);
  if (buffers_.empty()) return;
  runner_.run(programs_.passes[kUpdatePass].tiles, scalars_);
  exchange_halo_values();
}

void TimeLoop::exchange_halo_values() {
  for (u32 e = 0; e < model_.halo_values.size(); ++e) {
    std::swap(runner_.column(columns_.halo_values + e), runner_.column(columns_.next_halo_values + e));
    const u64 size = formula::bytes_of(model_.graph[model_.halo_values[e]].precision);
    const u64 ghosts = model_.halo_width * size;
    const std::span padded(runner_.column(columns_.halo_values + e) - ghosts, own_maps_ * size + 2 * ghosts);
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

void TimeLoop::form_fields(size_t pass, double* scalar_state) {
  double& diverged_at = scalar_state[engine::ScalarLayout::kDivergedAt];
  for (size_t k = 0; const u32 f : model_.passes[pass].fields) {
    const model::Field& field = model_.fields[f];
    scalars_.run(programs_.passes[pass].fields[k++]);
    const double value = scalars_[field.value];
    scalars_.field_at(f, scalars_.time()) = value;
    if (!ieee::is_finite(value) && field.is_checked && diverged_at < 0) diverged_at = double(scalars_.time());
  }
}

void TimeLoop::add_to_statistics(double* scalar_state) {
  scalars_.run(programs_.series);
  for (size_t s = 0; const model::Scalar& series : model_.series) {
    auto* statistics = reinterpret_cast<Statistics*>(scalar_state + state_.layout().statistics[s++]);
    add_sample(statistics->open, statistics->closed, scalars_[series.value], scalars_.time() - batch_.transient);
  }
}

void TimeLoop::record(const Chunk& chunk, Cursor& cursor) {
  const u64 t = scalars_.time();
  if (is_due(chunk.series, cursor.series, t)) {
    for (size_t s = 0; s < model_.series.size(); ++s) {
      chunk.series_values[(s * batch_.members + cursor.member) * chunk.series.count + cursor.series] =
          scalars_[model_.series[s].value];
    }
    ++cursor.series;
  }
  if (is_due(chunk.trajectories, cursor.trajectories, t)) {
    record_trajectories(chunk, cursor);
    ++cursor.trajectories;
  }
  if (!model_.histograms.empty() && is_due(chunk.histograms, cursor.histograms, t)) {
    count_scalar_histograms(cursor.member);
    ++cursor.histograms;
  }
}

void TimeLoop::record_trajectories(const Chunk& chunk, const Cursor& cursor) const {
  const engine::MapSelection& selection = batch_.selection;
  for (size_t v = 0; v < model_.trajectories.size(); ++v) {
    const u64 row = (v * batch_.members + cursor.member) * chunk.trajectories.count + cursor.trajectories;
    double* out = chunk.trajectory_values + row * selection.count;
    state_.with_values(model_.trajectories[v], cursor.member, [&](const auto* values) {
      if (selection.listed.empty()) std::copy_n(values, selection.count, out);
      for (const u64 map : selection.listed) *out++ = values[map];
    });
  }
}

void TimeLoop::count_scalar_histograms(u64 member) {
  if (batch_.rank != 0) return;
  scalars_.run(programs_.scalar_histograms);
  for (size_t h = 0; h < model_.histograms.size(); ++h) {
    const model::Histogram& histogram = model_.histograms[h];
    if (model_.graph[histogram.value].scope == Scope::map) continue;
    const int bin = histogram.bins.of(scalars_[histogram.value]);
    if (bin >= 0) ++state_.counts({member, member + 1})[state_.layout().first_bin[h] + bin];
  }
}

}  // namespace gcmap::cpu
