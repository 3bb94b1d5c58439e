// When each pass of a step runs. src/model/model.hpp says what a pass does.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// Every model's list of passes begins with these two. Any number of "later passes" may follow.
constexpr int kStartPass = 0;
constexpr int kUpdatePass = 1;

// The passes of a model come in this order. In a flow, those of `every_step` run at every stage.
enum class When { start, every_step, after_transient, histograms_due, trajectories_due };

// Whether a pass that is not tied to a schedule runs in a step.
GCMAP_INLINE constexpr bool runs_in_step(When when, bool is_past_transient) {
  return when == When::every_step || (when == When::after_transient && is_past_transient);
}

}  // namespace gcmap
