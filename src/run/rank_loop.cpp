#include "run/rank_loop.hpp"

#include "run/batch_output.hpp"
#include "run/batch_state.hpp"
#include "run/records.hpp"

namespace gcmap::run {
namespace {

// A batch of at most this many systems is checked for divergence after every slice, so that it ends early if all have
// diverged. For a larger batch that is unlikely, and the check would cost time.
constexpr u64 kMaxWatchedSystems = 1024;

}  // namespace

RankLoop::RankLoop(RunContext context, WorkQueue queue)
    : context_(std::move(context)),
      study_(context_.prepared.study),
      model_(context_.prepared.model),
      diagnostics_(context_.prepared.diagnostics),
      queue_(std::move(queue)) {}

bool RankLoop::work(AsyncWriter& writer) {
  RecordPipeline records(writer, context_.result);
  RecordBuffer samples(writer, context_.result);
  previous_ticket_ = 0;
  u64 steps_to_checkpoint = study_.checkpoint.every_steps > 0 ? study_.checkpoint.every_steps : kNever;
  const auto has_ended = [&] { return active_->t >= active_->last_t(); };
  for (bool first = true; active_ || !queue_.empty(); first = false) {
    if (!first && (steps_to_checkpoint == 0 || agree_to_pause(writer))) return false;
    if (!active_ && !open_batch(writer, records, samples)) return false;
    if (!has_ended()) steps_to_checkpoint -= step_slice(records, samples, steps_to_checkpoint);
    if (has_ended()) {
      write_final_values(writer, records);
      close_batch(writer);
    } else {
      writer.mark_written(active_->positions, active_->t, active_->batch.split);
    }
  }
  return true;
}

void RankLoop::write_checkpoint() {
  context_.checkpoints.write(active_.get(), queue_.finished(), queue_.untouched());
  queue_.mark_checkpoint(context_.result.layout().order());
}

comm::Workers RankLoop::workers_for(bool split) const {
  return {context_.threads, split ? std::optional(context_.world) : std::nullopt};
}

// The ranks of a split batch must pause at the same step.
bool RankLoop::agree_to_pause(AsyncWriter& writer) const {
  return workers_for(active_ ? active_->batch.split : queue_.is_next_split()).any(writer.wants_pause());
}

// Returns false, on every rank of the batch, if its state could not be read. The writer then holds the error.
bool RankLoop::open_batch(AsyncWriter& writer, RecordPipeline& records, RecordBuffer& samples) {
  const plan::WorkItem item = queue_.take();
  make_batch(writer, item);
  engine::ActiveBatch& active = *active_;
  records.begin();
  sizer_.begin(active);
  diagnostics_.begin(active);
  if (!load_state(writer, item.progress.stored)) return false;

  if (item.progress.stored) {
    active.t = item.progress.t;
    active.engine->resume(active.t);
    active.update_ends();
  } else {
    const engine::Records recorded = active.engine->start();
    records.submit(active, recorded);
    diagnostics_.sample(active, recorded, samples);
    samples.flush(active);
  }
  if (has_constants(active)) writer.run([&] { write_constants(context_.result, active); });
  return true;
}

void RankLoop::make_batch(AsyncWriter& writer, const plan::WorkItem& item) {
  // The previous batch stays in memory until its records are written. The new batch is created alongside it only if
  // both together need at most a quarter of the memory, which leaves enough for their records.
  const u64 ample = context_.device.hardware().memory / 4;
  if (previous_ &&
      plan::bytes_needed(model_, previous_->batch.workload()) + plan::bytes_needed(model_, item.load) > ample) {
    writer.await(previous_ticket_);
    previous_.reset();
  }
  const Range positions = item.progress.positions;
  active_ =
      std::make_unique<engine::ActiveBatch>(study_, model_, context_.result.layout().order().systems_at(positions),
                                            positions, workers_for(item.split), context_.device);
}

// The ranks of a split batch must agree on whether loading succeeded. Otherwise a rank could step a state that it
// failed to read.
bool RankLoop::load_state(AsyncWriter& writer, bool is_stored) {
  if (is_stored) {
    writer.run([&] { context_.checkpoints.restore(*active_); });
  } else if (std::ranges::any_of(model_.arrays, [](const model::Array& array) { return array.source.has_value(); })) {
    writer.run([&] { read_input_files(*active_, context_.input_files); });
  }
  return !active_->workers.any(writer.has_failed());
}

// Returns the number of steps taken.
u64 RankLoop::step_slice(RecordPipeline& records, RecordBuffer& samples, u64 most_steps) {
  engine::ActiveBatch& active = *active_;
  const u64 begin = active.t;
  const u64 end = begin + sizer_.choose(active, most_steps);
  const Stopwatch slice_watch;
  double seconds = 0;
  while (active.t < end) {
    const u64 stop = std::min(end, diagnostics_.next_due(active.t + 1));
    records.await_free_buffer();
    const Stopwatch watch;
    const bool is_whole_slice = active.t == begin && stop == end;
    const engine::Records recorded = active.engine->advance(stop - active.t);
    active.t = stop;
    diagnostics_.sample(active, recorded, samples);
    seconds += watch.seconds();
    is_whole_slice ? records.submit(active, recorded) : records.collect(recorded);
    samples.flush_if_full(active);
    // End the slice early if it takes too long. The sizer cannot prevent that, because it may not have timed a
    // diagnostic's sample yet, and its times exclude the waits for the disk.
    if (active.t < end && active.workers.slowest(slice_watch.seconds()) > 2 * SliceSizer::kSliceSeconds) break;
  }
  records.flush(active);
  samples.flush(active);
  if (active.systems() <= kMaxWatchedSystems) active.update_ends();

  const u64 steps = active.t - begin;
  totals_ = {totals_.updates + updates_in(steps), totals_.seconds + seconds};
  context_.meter.add(updates_in(steps));
  sizer_.learn(active, steps, active.workers.slowest(seconds));
  return steps;
}

void RankLoop::write_final_values(AsyncWriter& writer, RecordPipeline& records) {
  engine::ActiveBatch& active = *active_;
  if (study_.checkpoint.keep)
    writer.run([&, counts = active.read_counts()] { context_.checkpoints.keep(active, counts); });
  active.update_ends_from_state();
  writer.post([&result = context_.result, &active] { write_divergence(result, active, active.ends()); });
  if (active.t < study_.last_t()) writer.run([&] { fill_later_records(context_.result, active); });

  BatchOutput output(writer, context_.result, active);
  diagnostics_.finish(active, output, [&] {
    records.await_free_buffer();
    active.engine->advance(1);
  });
}

void RankLoop::close_batch(AsyncWriter& writer) {
  if (active_->is_first_rank()) queue_.mark_finished(active_->positions, active_->t);
  context_.meter.add(updates_in(study_.last_t() - active_->t));

  writer.await(previous_ticket_);
  previous_ticket_ = writer.mark_written(active_->positions, study_.last_t(), active_->batch.split);
  previous_ = std::move(active_);
  // Destroying the engine of a split batch may need the other ranks, so all do it here.
  if (previous_->batch.split) {
    writer.await(previous_ticket_);
    previous_.reset();
  }
}

double RankLoop::updates_in(u64 steps) const {
  return double(steps) * double(active_->systems()) * double(active_->batch.own_maps().size());
}

}  // namespace gcmap::run
