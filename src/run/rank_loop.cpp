#include "run/rank_loop.hpp"

#include "run/batch_state.hpp"
#include "run/final_diagnostics.hpp"
#include "run/records.hpp"

namespace gcmap::run {
namespace {

// A wave of no more systems is watched after every chunk, and ends early if they have all diverged.
constexpr u64 kMostWatchedSystems = 1024;

// The largest over the ranks of a split wave. It must not be negative, so that its bits are in order.
double slowest(const ActiveBatch& active, double seconds) {
  u64 bits = ieee::to_bits(seconds);
  if (active.workers.world) active.workers.world->max({&bits, 1});
  return ieee::from_bits(bits);
}

}  // namespace

RankLoop::RankLoop(RunContext context, const plan::WorkDivision& division,
                   std::span<const plan::RangeProgress> progress_table)
    : context_(std::move(context)), items_(division.split.begin(), division.split.end()) {
  std::ranges::copy(division.whole[context_.world.rank()], std::back_inserter(items_));
  for (plan::RangeProgress progress : progress_table) {
    progress.stored &= context_.study.checkpoint.keep;
    if (progress.done && context_.world.rank() == 0) settled_.push_back(progress);
  }
}

bool RankLoop::work(AsyncWriter& writer) {
  const u64 every_steps = context_.study.checkpoint.every_steps;
  steps_to_checkpoint_ = every_steps > 0 ? every_steps : ~0UL;
  deliveries_ = {};
  previous_ticket_ = 0;
  const auto is_over = [&] { return active_->t == context_.study.last_t() || active_->all_diverged(); };
  for (bool first = true; active_ || !items_.empty(); first = false) {
    if (!first && (steps_to_checkpoint_ == 0 || agree_to_pause(writer))) return false;
    if (!active_ && !open_batch(writer)) return false;
    if (!is_over()) step_chunk(writer);
    if (is_over()) {
      close_batch(writer);
    } else {
      writer.note_written(active_->positions, active_->t, active_->batch.split);
    }
  }
  return true;
}

// The ranks of a split wave must pause at the same step.
bool RankLoop::agree_to_pause(AsyncWriter& writer) {
  u64 pause = writer.wants_pause();
  if (active_ ? active_->batch.split : items_.front().split) context_.world.max({&pause, 1});
  return pause != 0;
}

// Returns false, on every rank of the wave, if its state could not be read. The clerk has the error.
bool RankLoop::open_batch(AsyncWriter& writer) {
  const plan::WorkItem item = items_.front();
  Range& left = items_.front().progress.positions;
  plan::RangeProgress from = item.progress;
  from.positions.end = left.begin += std::min(item.batch_size, left.size());
  if (left.empty()) items_.pop_front();

  const Model& model = context_.model;
  const engine::Hardware& hardware = context_.device.hardware();
  // A wave steps while the last one is written only where there is ample room for both, and for their records.
  if (previous_ && plan::bytes_needed(model, previous_->batch.workload()) + plan::bytes_needed(model, item.load) >
                       hardware.memory / 4) {
    writer.await(previous_ticket_);
    previous_.reset();
  }
  active_ = std::make_unique<ActiveBatch>(context_.study, model, context_.result.layout().order(), from, item.split,
                                          context_.device, context_.world, context_.threads);
  ActiveBatch& active = *active_;
  deliveries_ = {};
  if (const engine::Workload load = active.batch.workload();
      load.maps != timed_load_.maps || load.members > timed_load_.members || load.ranks != timed_load_.ranks) {
    timed_load_ = load;
    sizers_ = {};
  }

  if (!load_batch(writer, from.stored)) return false;
  if (from.stored) {
    active.engine->resume(active.t);
    active.read_scalar_states();
  } else {
    deliver(writer, active.engine->start());
    if (active.lyapunov) active.lyapunov->visit(*active.engine, 0);
  }
  if (!model.derived.empty() || !io::recorded_constants(context_.study, model).empty()) {
    writer.run([&] { write_constants(context_.result, active); });
  }
  return true;
}

// The ranks of a split wave agree on the outcome, or one would step a state that it never got.
bool RankLoop::load_batch(AsyncWriter& writer, bool is_stored) {
  ActiveBatch& active = *active_;
  if (is_stored) {
    writer.run([&] { context_.checkpoints.restore(active); });
  } else if (std::ranges::any_of(active.model.arrays,
                                 [](const model::Array& array) { return array.source.has_value(); })) {
    writer.run([&] { read_input_files(active, context_.input_files); });
  }
  u64 has_failed = writer.has_failed();
  if (active.workers.world) active.workers.world->max({&has_failed, 1});
  return has_failed == 0;
}

double RankLoop::updates_in(u64 steps) const {
  return double(steps) * double(active_->systems()) * double(active_->batch.own_maps().size());
}

void RankLoop::step_chunk(AsyncWriter& writer) {
  ActiveBatch& active = *active_;
  const u64 begin = active.t;
  // Observables and histograms begin at the end of the transient, and can make a step hundreds of times slower. So a
  // chunk lies on one side of it, and each side has its own pace.
  const u64 last_unobserved = context_.study.transient - std::min<u64>(context_.study.transient, 1);
  const bool is_observed = begin >= last_unobserved;
  ChunkSizer& sizer = sizers_.at(is_observed ? 1 : 0);
  const u64 limit = is_observed ? context_.study.last_t() : last_unobserved;
  const u64 wanted = std::min({sizer.steps(), limit - begin, steps_to_checkpoint_});
  const u64 end = begin + steps_within_records(context_.study, context_.model, active.batch, begin, wanted);
  const Stopwatch chunk_watch;
  double seconds = 0;
  while (active.t < end) {
    const u64 stop = active.lyapunov ? std::min(end, active.lyapunov->next_visit(active.t)) : end;
    writer.await(deliveries_[0]);
    const Stopwatch watch;
    const engine::Records records = active.engine->advance(stop - active.t);
    active.t = stop;
    if (active.lyapunov) active.lyapunov->visit(*active.engine, active.t);
    seconds += watch.seconds();
    deliver(writer, records);
    // The pacer may not yet have seen a QR, and it does not see the waits for the disk between them.
    if (active.t < end && slowest(active, chunk_watch.seconds()) > 2 * ChunkSizer::kChunkSeconds) break;
  }
  const u64 steps = active.t - begin;
  if (active.systems() <= kMostWatchedSystems) active.read_scalar_states();

  totals_ = {totals_.updates + updates_in(steps), totals_.seconds + seconds};
  context_.meter.add(updates_in(steps));
  steps_to_checkpoint_ -= steps;
  sizer.learn(steps, slowest(active, seconds));
}

void RankLoop::deliver(AsyncWriter& writer, const engine::Records& records) {
  deliveries_ = {deliveries_[1], 0};
  if (records.series_rows.empty() && records.trajectory_rows.empty()) return;
  active_->read_scalar_states();
  deliveries_[1] = writer.post([this, active = active_.get(), records, diverged_at = active_->diverged_at] {
    write_records(context_.result, *active, records, diverged_at);
  });
}

void RankLoop::close_batch(AsyncWriter& writer) {
  ActiveBatch& active = *active_;
  const u64 last_t = context_.study.last_t();
  const bool keep = context_.study.checkpoint.keep;
  if (keep) writer.run([&, counts = active.read_counts()] { context_.checkpoints.keep(active, counts); });
  if (std::vector<OutputArray> outputs = final_diagnostics(active); active.is_first_rank()) {
    writer.post([this, positions = active.positions, outputs = std::move(outputs)]() mutable {
      write_outputs(context_.result, positions, outputs);
    });
    if (active.lyapunov) qr_report_ += active.lyapunov->qr_report();
    finished_.push_back({active.positions, keep ? active.t : 0, keep, true});
  }
  if (active.t < last_t) writer.run([&] { blank_later_records(context_.result, active); });
  if (std::ranges::count(context_.model.arrays, model::Array::Role::average, &model::Array::role) > 0) {
    writer.await(deliveries_[0]);
    active.engine->advance(1);
    writer.run([&] { write_averages(context_.result, active); });
  }
  context_.meter.add(updates_in(last_t - active.t));

  writer.await(previous_ticket_);
  previous_ticket_ = writer.note_written(active.positions, last_t, active.batch.split);
  previous_ = std::move(active_);
  if (active.batch.split) {
    // Its engine may need the other ranks to end.
    writer.await(previous_ticket_);
    previous_.reset();
  }
}

analysis::QrReport RankLoop::qr_report() const {
  analysis::QrReport report = qr_report_;
  if (active_ && active_->is_first_rank() && active_->lyapunov) report += active_->lyapunov->qr_report();
  return report;
}

void RankLoop::write_checkpoint() {
  std::vector<plan::RangeProgress> untouched = settled_;
  for (const plan::WorkItem& item : items_) {
    if (!item.split || context_.world.rank() == 0) untouched.push_back(item.progress);
  }
  context_.checkpoints.write(active_.get(), finished_, untouched);
  settled_.insert(settled_.end(), finished_.begin(), finished_.end());
  settled_ = plan::coalesce(std::move(settled_), context_.result.layout().order());
  finished_.clear();
}

}  // namespace gcmap::run
