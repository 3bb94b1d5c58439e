#include "run/stepper.hpp"

#include "run/harvest.hpp"
#include "run/records.hpp"
#include "run/snapshot.hpp"

namespace gcmap {
namespace {

// A wave of no more systems is watched after every chunk, and ends early if they have all diverged.
constexpr u64 kMostWatchedSystems = 1024;

Load load_of(const Wave& wave) {
  const Batch& batch = wave.batch;
  return {batch.partition.maps_of(0).size(), batch.members, batch.split ? batch.partition.ranks() : 0};
}

// The largest over the ranks of a split wave. It must not be negative, so that its bits are in order.
double slowest(const Wave& wave, double seconds) {
  u64 bits = ieee::to_bits(seconds);
  if (wave.team.world) wave.team.world->max({&bits, 1});
  return ieee::from_bits(bits);
}

}  // namespace

Stepper::Stepper(Workshop shop, const Division& division, std::span<const Standing> ledger)
    : shop_(std::move(shop)), stints_(division.split.begin(), division.split.end()) {
  std::ranges::copy(division.whole[shop_.world.rank()], std::back_inserter(stints_));
  for (Standing standing : ledger) {
    standing.stored &= shop_.study.checkpoint.keep;
    if (standing.done && shop_.world.rank() == 0) settled_.push_back(standing);
  }
}

bool Stepper::work(Clerk& clerk) {
  const u64 every_steps = shop_.study.checkpoint.every_steps;
  steps_to_checkpoint_ = every_steps > 0 ? every_steps : ~0UL;
  deliveries_ = {};
  retired_ticket_ = 0;
  const auto is_over = [&] { return wave_->t == shop_.study.last_t() || wave_->all_diverged(); };
  for (bool first = true; wave_ || !stints_.empty(); first = false) {
    if (!first && (steps_to_checkpoint_ == 0 || agree_to_pause(clerk))) return false;
    if (!wave_ && !open_wave(clerk)) return false;
    if (!is_over()) step_chunk(clerk);
    if (is_over()) {
      close_wave(clerk);
    } else {
      clerk.mark(wave_->positions, wave_->t, wave_->batch.split);
    }
  }
  return true;
}

// The ranks of a split wave must pause at the same step.
bool Stepper::agree_to_pause(Clerk& clerk) {
  u64 pause = clerk.wants_pause();
  if (wave_ ? wave_->batch.split : stints_.front().split) shop_.world.max({&pause, 1});
  return pause != 0;
}

// Returns false, on every rank of the wave, if its state could not be read. The clerk has the error.
bool Stepper::open_wave(Clerk& clerk) {
  const Stint stint = stints_.front();
  Range& left = stints_.front().standing.positions;
  Standing from = stint.standing;
  from.positions.end = left.begin += std::min(stint.wave, left.size());
  if (left.empty()) stints_.pop_front();

  const Model& model = shop_.model;
  const Hardware& hardware = shop_.device.hardware();
  // A wave steps while the last one is written only where there is ample room for both, and for their records.
  if (retired_ && bytes_needed(model, load_of(*retired_)) + bytes_needed(model, stint.load) > hardware.memory / 4) {
    clerk.await(retired_ticket_);
    retired_.reset();
  }
  wave_ = std::make_unique<Wave>(shop_.study, model, shop_.result.layout().order(), from, stint.split, shop_.device,
                                 shop_.world, shop_.threads);
  Wave& wave = *wave_;
  deliveries_ = {};
  if (const Load load = load_of(wave);
      load.maps != paced_.maps || load.members > paced_.members || load.ranks != paced_.ranks) {
    paced_ = load;
    pacers_ = {};
  }

  if (!load_wave(clerk, from.stored)) return false;
  if (from.stored) {
    wave.engine->resume(wave.t);
    wave.read_memories();
  } else {
    deliver(clerk, wave.engine->start());
    if (wave.lyapunov) wave.lyapunov->visit(*wave.engine, 0);
  }
  if (!model.derived.empty() || !recorded_constants(shop_.study, model).empty()) {
    clerk.run([&] { write_constants(shop_.result, wave); });
  }
  return true;
}

// The ranks of a split wave agree on the outcome, or one would step a state that it never got.
bool Stepper::load_wave(Clerk& clerk, bool is_stored) {
  Wave& wave = *wave_;
  if (is_stored) {
    clerk.run([&] { shop_.checkpoints.restore(wave); });
  } else if (std::ranges::any_of(wave.model.arrays, [](const Array& array) { return array.source.has_value(); })) {
    clerk.run([&] { read_sources(wave, shop_.sources); });
  }
  u64 has_failed = clerk.has_failed();
  if (wave.team.world) wave.team.world->max({&has_failed, 1});
  return has_failed == 0;
}

double Stepper::updates_in(u64 steps) const {
  return double(steps) * double(wave_->systems()) * double(wave_->batch.own_maps().size());
}

void Stepper::step_chunk(Clerk& clerk) {
  Wave& wave = *wave_;
  const u64 begin = wave.t;
  // Observables and histograms begin at the end of the transient, and can make a step hundreds of times slower. So a
  // chunk lies on one side of it, and each side has its own pace.
  const u64 last_unobserved = shop_.study.transient - std::min<u64>(shop_.study.transient, 1);
  const bool is_observed = begin >= last_unobserved;
  Pacer& pacer = pacers_.at(is_observed ? 1 : 0);
  const u64 limit = is_observed ? shop_.study.last_t() : last_unobserved;
  const u64 wanted = std::min({pacer.steps(), limit - begin, steps_to_checkpoint_});
  const u64 end = begin + steps_within_records(shop_.study, shop_.model, wave.batch, begin, wanted);
  const Stopwatch chunk_watch;
  double seconds = 0;
  while (wave.t < end) {
    const u64 stop = wave.lyapunov ? std::min(end, wave.lyapunov->next_visit(wave.t)) : end;
    clerk.await(deliveries_[0]);
    const Stopwatch watch;
    const Records records = wave.engine->advance(stop - wave.t);
    wave.t = stop;
    if (wave.lyapunov) wave.lyapunov->visit(*wave.engine, wave.t);
    seconds += watch.seconds();
    deliver(clerk, records);
    // The pacer may not yet have seen a QR, and it does not see the waits for the disk between them.
    if (wave.t < end && slowest(wave, chunk_watch.seconds()) > 2 * Pacer::kChunkSeconds) break;
  }
  const u64 steps = wave.t - begin;
  if (wave.systems() <= kMostWatchedSystems) wave.read_memories();

  tally_ = {tally_.updates + updates_in(steps), tally_.seconds + seconds};
  shop_.progress.add(updates_in(steps));
  steps_to_checkpoint_ -= steps;
  pacer.learn(steps, slowest(wave, seconds));
}

void Stepper::deliver(Clerk& clerk, const Records& records) {
  deliveries_ = {deliveries_[1], 0};
  if (records.series_rows.empty() && records.trajectory_rows.empty()) return;
  wave_->read_memories();
  deliveries_[1] = clerk.post([this, wave = wave_.get(), records, diverged_at = wave_->diverged_at] {
    write_records(shop_.result, *wave, records, diverged_at);
  });
}

void Stepper::close_wave(Clerk& clerk) {
  Wave& wave = *wave_;
  const u64 last_t = shop_.study.last_t();
  const bool keep = shop_.study.checkpoint.keep;
  if (keep) clerk.run([&, counts = wave.read_counts()] { shop_.checkpoints.keep(wave, counts); });
  if (std::vector<Yield> yields = harvest(wave); wave.leads()) {
    clerk.post([this, positions = wave.positions, yields = std::move(yields)]() mutable {
      write_yields(shop_.result, positions, yields);
    });
    if (wave.lyapunov) qr_report_ += wave.lyapunov->qr_report();
    finished_.push_back({wave.positions, keep ? wave.t : 0, keep, true});
  }
  if (wave.t < last_t) clerk.run([&] { blank_later_records(shop_.result, wave); });
  if (std::ranges::count(shop_.model.arrays, Array::Role::average, &Array::role) > 0) {
    clerk.await(deliveries_[0]);
    wave.engine->advance(1);
    clerk.run([&] { write_averages(shop_.result, wave); });
  }
  shop_.progress.add(updates_in(last_t - wave.t));

  clerk.await(retired_ticket_);
  retired_ticket_ = clerk.mark(wave.positions, last_t, wave.batch.split);
  retired_ = std::move(wave_);
  if (wave.batch.split) {
    // Its engine may need the other ranks to end.
    clerk.await(retired_ticket_);
    retired_.reset();
  }
}

QrReport Stepper::qr_report() const {
  QrReport report = qr_report_;
  if (wave_ && wave_->leads() && wave_->lyapunov) report += wave_->lyapunov->qr_report();
  return report;
}

void Stepper::write_checkpoint() {
  std::vector<Standing> untouched = settled_;
  for (const Stint& stint : stints_) {
    if (!stint.split || shop_.world.rank() == 0) untouched.push_back(stint.standing);
  }
  shop_.checkpoints.write(wave_.get(), finished_, untouched);
  settled_.insert(settled_.end(), finished_.begin(), finished_.end());
  settled_ = tidy(std::move(settled_), shop_.result.layout().order());
  finished_.clear();
}

}  // namespace gcmap
