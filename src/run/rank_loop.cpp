#include "run/rank_loop.hpp"

#include "run/batch_output.hpp"
#include "run/batch_state.hpp"
#include "run/records.hpp"

namespace gcmap::run {
namespace {

// A batch of at most this many systems is checked for divergence after every slice, so that it ends early if all have
// diverged. For a larger batch that is unlikely, and the check would cost time.
constexpr u64 kMaxWatchedSystems = 1024;

// Whether the ends of a batch's systems are read after every slice. A first passage counts only up to its system's end.
bool is_watched(const engine::ActiveBatch& active) {
  return active.systems() <= kMaxWatchedSystems || !active.study.passages.empty();
}

std::vector<i64> divergence_times(const engine::ActiveBatch& active) {
  std::vector<i64> times(active.systems());
  std::ranges::transform(active.ends(), times.begin(),
                         [](engine::SystemEnd end) { return end.has_diverged() ? i64(end.t) : -1; });
  return times;
}

}  // namespace

RankLoop::RankLoop(RunContext context, WorkQueue queue)
    : context_(std::move(context)),
      study_(context_.prepared.study),
      model_(context_.prepared.model),
      diagnostics_(context_.prepared.diagnostics),
      queue_(std::move(queue)) {}

bool RankLoop::work(AsyncWriter& writer) {
  RecordPipeline records(writer, file_);
  RecordBuffer samples(writer, file_);
  previous_ticket_ = chain_ticket_ = 0;
  u64 steps_to_checkpoint = study_.checkpoint.every_steps > 0 ? study_.checkpoint.every_steps : kNever;
  const auto has_ended = [&] { return active_->t >= active_->last_t(); };
  for (bool first = true; active_ || !queue_.empty(); first = false) {
    if (!first && (steps_to_checkpoint == 0 || agree_to_pause(writer))) return false;
    if (!active_ && !open_batch(writer, records, samples)) return false;
    if (!has_ended()) steps_to_checkpoint -= step_slice(records, samples, steps_to_checkpoint);
    if (has_ended()) {
      write_final_values(writer, records);
      is_at_last_of_chains() ? close_batch(writer) : continue_chains(writer, records, samples);
    }
    if (active_) write_so_far(writer);
  }
  return true;
}

void RankLoop::write_checkpoint() {
  context_.checkpoints.write(active_.get(), file_.positions, queue_.finished(), queue_.untouched());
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
  if (!load_state(writer, item.stored)) return false;
  if (item.stored) {
    active.t = item.t - active.chain_t();
    active.engine->resume(active.t);
    active.update_ends();
    reported_ = count_steps(active.t);
    reported_.ended_systems = 0;  // The meter takes the whole batch for running when a job begins.
  } else {
    start_systems(records, samples);
  }
  if (has_constants(active)) writer.run([&] { write_constants(file_, active); });
  return true;
}

void RankLoop::start_systems(RecordPipeline& records, RecordBuffer& samples) {
  engine::ActiveBatch& active = *active_;
  reported_ = {};
  records.await_free_buffer();
  const engine::Records recorded = active.engine->start();
  if (model_.stop || is_watched(active)) active.update_ends();
  records.submit(active, recorded);
  diagnostics_.sample(active, recorded, samples);
  samples.flush(active);
}

// The next systems start at once, so that a checkpoint never falls between two systems of a chain.
void RankLoop::continue_chains(AsyncWriter& writer, RecordPipeline& records, RecordBuffer& samples) {
  engine::ActiveBatch& active = *active_;
  // Waiting for the systems before these keeps the queue of the writer thread short.
  writer.await(std::exchange(chain_ticket_, writer.mark_written(file_, study_.last_t(), active.batch.split)));
  active.continue_with(file_.layout().order().systems_at(file_.positions, ++file_.chain_index));
  sizer_.begin(active);
  diagnostics_.begin(active);
  start_systems(records, samples);
  if (has_constants(active)) writer.run([&] { write_constants(file_, active); });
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
  file_ = {&context_.result, item.positions, study_.chain_index_at(item.t)};
  active_ = std::make_unique<engine::ActiveBatch>(study_, model_,
                                                  file_.layout().order().systems_at(file_.positions, file_.chain_index),
                                                  file_.chain_index, workers_for(item.split), context_.device);
}

// The ranks of a split batch must agree on whether loading succeeded. Otherwise a rank could step a state that it
// failed to read.
bool RankLoop::load_state(AsyncWriter& writer, bool is_stored) {
  if (is_stored) {
    writer.run([&] { context_.checkpoints.restore(*active_, file_.positions); });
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
  while (active.t < std::min(end, active.last_t())) {
    const u64 stop = std::min(end, diagnostics_.next_due(active.t + 1));
    records.await_free_buffer();
    const Stopwatch watch;
    const bool is_whole_slice = active.t == begin && stop == end;
    const engine::Records recorded = active.engine->advance(stop - active.t);
    active.t = stop;
    if (model_.stop) active.update_ends();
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
  if (!model_.stop && is_watched(active)) active.update_ends();

  const u64 steps = active.t - begin;
  totals_.seconds += seconds;
  report_steps(count_steps(study_.last_t()));
  sizer_.learn(active, steps, active.workers.slowest(seconds));
  return steps;
}

void RankLoop::write_so_far(AsyncWriter& writer) {
  BatchOutput output(writer, file_, *active_);
  output.add_times(io::names::kDivergedAt, divergence_times(*active_));
  diagnostics_.write_so_far(*active_, output);
  writer.mark_written(file_, active_->t, active_->batch.split);
}

void RankLoop::write_final_values(AsyncWriter& writer, RecordPipeline& records) {
  engine::ActiveBatch& active = *active_;
  const double taken = count_steps(0).taken;
  report_steps({taken, double(active.systems()) * double(study_.last_t()) - taken, active.systems()});
  if (study_.checkpoint.keep && is_at_last_of_chains())
    writer.run([&, counts = active.read_counts()] { context_.checkpoints.keep(active, file_.positions, counts); });

  active.update_ends_from_state();
  BatchOutput output(writer, file_, active);
  output.write(io::names::kDivergedAt, divergence_times(active));
  if (active.t < study_.last_t()) writer.run([&] { fill_later_records(file_, active); });

  diagnostics_.finish(active, output, [&] {
    records.await_free_buffer();
    active.engine->advance(1);
    records.submit(active, {});
  });
}

void RankLoop::close_batch(AsyncWriter& writer) {
  if (active_->is_first_rank()) queue_.mark_finished(file_.positions, active_->chain_t());

  writer.await(previous_ticket_);
  previous_ticket_ = writer.mark_written(file_, study_.last_t(), active_->batch.split);
  previous_ = std::move(active_);
  // Destroying the engine of a split batch may need the other ranks, so all do it here.
  if (previous_->batch.split) {
    writer.await(previous_ticket_);
    previous_.reset();
  }
}

// It counts the steps as saved only up to the t `horizon`. Without a stop, even a system that has diverged is stepped.
RankLoop::StepCount RankLoop::count_steps(u64 horizon) const {
  if (!model_.stop) return {double(active_->t) * double(active_->systems())};
  StepCount count;
  for (const engine::SystemEnd end : active_->ends()) {
    count.taken += double(std::min(end.t, active_->t));
    count.saved += double(horizon - std::min(end.t, horizon));
    count.ended_systems += end.t <= active_->t ? 1 : 0;
  }
  return count;
}

void RankLoop::report_steps(StepCount count) {
  const auto maps = double(active_->batch.own_maps().size());
  const StepCount before = std::exchange(reported_, count);
  totals_.updates += (count.taken - before.taken) * maps;
  context_.meter.add((count.taken - before.taken) * maps, (count.saved - before.saved) * maps,
                     active_->is_first_rank() ? count.ended_systems - before.ended_systems : 0);
}

}  // namespace gcmap::run
