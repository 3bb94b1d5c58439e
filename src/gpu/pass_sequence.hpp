// Decides which steps each launch of the streaming update pass works on, and which other passes follow it.
#pragma once

#include "gpu/kernel_shape.hpp"
#include "kernels/shared/launch.hpp"

namespace gcmap::gpu {

// One launch of the update pass, and the passes that follow it. Equal values stand for the same kernels and arguments.
struct PlannedPass {
  PassSteps steps{};
  bool counts = false;  // whether the update pass counts histograms
  // Which of the later passes follow it, of those that are not deferred and do not run at every step.
  bool observes = false;
  bool counts_later = false;
  bool records_formulas = false;

  bool operator==(const PlannedPass&) const = default;
};

// It is cheap to copy, so that the launcher can try a stretch of steps without committing to it.
class PassSequence {
 public:
  PassSequence(const Model& model, const KernelShape& shape, u64 transient, Schedule trajectory_times)
      : model_(&model), shape_(&shape), transient_(transient), trajectory_times_(trajectory_times) {}

  // The pass of t = 0, which takes no step.
  PlannedPass start();
  // Continues from arrays that are all stored at t. No deferred pass may be waiting.
  void restart(u64 t);
  // The next pass on the way to `end`. It must not be called once `has_finished(end)`.
  PlannedPass next(u64 end);

  [[nodiscard]] u64 time() const { return t_; }
  [[nodiscard]] u64 substep() const { return t_ * shape_->stages + stage_; }
  [[nodiscard]] bool has_finished(u64 end) const { return t_ == end && waiting_steps() == 0; }
  // For a kernel that reads the maps at the present t, and takes no step.
  [[nodiscard]] PassSteps present() const;

 private:
  [[nodiscard]] int waiting_steps() const { return waiting_[0] + waiting_[1]; }
  [[nodiscard]] bool has_histograms_due(When pass, bool with_series, u64 t) const;
  [[nodiscard]] bool counts_later(u64 t) const;
  [[nodiscard]] bool records_formulas(u64 t) const;
  [[nodiscard]] bool must_end_pass(u64 t) const;
  PlannedPass plan(int new_steps);

  const Model* model_;
  const KernelShape* shape_;
  u64 transient_;
  Schedule trajectory_times_;

  u64 t_ = 0;
  int stage_ = 0;
  int stale_steps_ = 0;                              // see PassSteps
  int stored_age_ = 0;                               // likewise
  int waiting_[PassSteps::kMaxDeferredPasses] = {};  // the steps that each deferred pass has yet to run
};

}  // namespace gcmap::gpu
