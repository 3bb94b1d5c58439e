#include "gpu/pass_sequence.hpp"

#include <algorithm>

namespace gcmap::gpu {

bool PassSequence::has_histograms_due(When pass, bool with_series, u64 t) const {
  const auto is_due = [&](u32 h) {
    const model::Histogram& histogram = model_->histograms[h];
    return histogram.has_series == with_series && histogram.times.first_from(t) == t;
  };
  return std::ranges::any_of(model_->passes, [&](const model::Pass& each) {
    return each.when == pass && std::ranges::any_of(each.histograms, is_due);
  });
}

bool PassSequence::counts_later(u64 t) const {
  return has_histograms_due(When::histograms_due, false, t) || has_histograms_due(When::histograms_due, true, t);
}

bool PassSequence::records_formulas(u64 t) const {
  return model_->passes.back().when == When::trajectories_due && trajectory_times_.first_from(t) == t;
}

// The fields after a true sum wait for that sum. A row of a histogram's series needs a flush of its own. The other two
// are passes that read the maps at t.
bool PassSequence::must_end_pass(u64 t) const {
  return t % shape_->steps_per_pass == 0 || has_histograms_due(When::every_step, true, t) || counts_later(t) ||
         records_formulas(t);
}

PlannedPass PassSequence::start() {
  restart(0);
  return plan(1);
}

void PassSequence::restart(u64 t) {
  t_ = t;
  stale_steps_ = stored_age_ = 0;
}

PlannedPass PassSequence::next(u64 end) {
  // A histogram of a later pass may count a value that needs the deferred passes of its step.
  if (waiting_steps() > 0 && (t_ == end || counts_later(t_))) return plan(0);
  int steps = 1;
  while (t_ + steps < end && !must_end_pass(t_ + steps)) ++steps;
  stage_ = (stage_ + 1) % shape_->stages;
  if (stage_ == 0) t_ += steps;
  stored_age_ += steps;
  stale_steps_ = std::min(stale_steps_ + steps, shape_->oldest_store());
  return plan(steps);
}

PassSteps PassSequence::present() const {
  return {.phase = int(substep() % shape_->phases()),
          .stale_steps = stale_steps_,
          .stored_age = stored_age_,
          .storable_age = stored_age_};
}

// Plans the pass that ends at the present t, and notes what it leaves for the next ones.
PlannedPass PassSequence::plan(int new_steps) {
  const int deferred = shape_->deferred_passes;
  PlannedPass pass{present()};
  PassSteps& steps = pass.steps;
  steps.count[0] = new_steps;
  if (stage_ > 0) {
    steps.storable_age = stored_age_ = 0;
    return pass;
  }
  std::ranges::copy(waiting_, steps.count + 1);

  // A step of the transient is complete after its update pass.
  const int observed = t_ < transient_ ? 0 : int(std::min<u64>(new_steps, t_ - transient_ + 1));
  waiting_[1] = deferred > 1 ? waiting_[0] : 0;
  waiting_[0] = deferred > 0 ? observed : 0;
  steps.recorded = steps.oldest_age() + 1 - waiting_steps();
  steps.storable_age = stored_age_ = std::max(0, waiting_steps() - 1);

  for (int age = 0; age < new_steps; ++age)
    steps.counted_ages |= u32(has_histograms_due(When::every_step, false, t_ - age)) << age;
  pass.counts = steps.counted_ages != 0 || (new_steps > 0 && has_histograms_due(When::every_step, true, t_));
  pass.observes = deferred == 0 && observed > 0;
  pass.counts_later = waiting_steps() == 0 && counts_later(t_);
  pass.records_formulas = new_steps > 0 && records_formulas(t_);
  return pass;
}

}  // namespace gcmap::gpu
