// The streaming kernel that runs a pass (see pass.cuh) and also counts its histograms. The host launches it when one of
// them is due. A block takes several consecutive nodes, one after the other, so that it has many maps for each count
// that it flushes.
#pragma once

#include "kernels/pass.cuh"

namespace gcmap::kernels {

// A histogram with a series is due at most at t. Finding out whether it is takes a division, so those in shared memory
// are all counted, and only the flush asks. For the others in the update pass, the host says at which steps they are
// due.
template <int P>
GCMAP_INLINE void run_pass_and_count(const StreamingLaunch& launch) {
  begin_pass<P>();
  const SharedCounts shared(0, threadIdx.x, blockDim.x);
  shared.clear();
  const u32 nodes = u32(launch.out_count);
  BlockNode block(launch, (nodes + launch.nodes_per_block - 1) / launch.nodes_per_block);
  const auto due = [&] {
    return DueHistograms::at(*launch.chunk, step_state_of(launch, block.member).steps[launch.steps.phase].t);
  };
  const auto spans_steps = [](int h) {
    return P == kUpdatePass && kStepsPerPass > 1 && !model::kHistogram[h].has_series;
  };
  const auto count = [&](int age, const auto&... group) {
    const auto is_counted = [&](int h) {
      if (spans_steps(h)) return (launch.steps.counted_ages >> age & 1) != 0;
      return age == 0 && (SharedCounts::holds(h) || due().row(h) >= 0);
    };
    count_histograms<P>(group..., shared, is_counted, [&](int h) { return due().counts(h, block.member); });
  };
  block.node *= launch.nodes_per_block;
#pragma unroll 1
  for (const u32 end = min(nodes, block.node + launch.nodes_per_block); block.node < end; ++block.node) {
    __syncthreads();  // after `clear`, and before the LeafWriter reuses its shared memory
    visit_node<P>(launch, block, count);
  }
  __syncthreads();
  const DueHistograms histograms = due();
  GCMAP_FOR (h, model::kHistograms) {
    if (model::kHistogram[h].pass == P && SharedCounts::holds(h) && (spans_steps(h) || histograms.row(h) >= 0))
      shared.flush(h, histograms.counts(h, block.member));
  }
}

}  // namespace gcmap::kernels
