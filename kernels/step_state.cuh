// What one streaming kernel leaves in global memory for the next: a StepState for each member, and one level of the
// reduction tree, of which each block writes one node.
//
// Kernel boundaries order these accesses. Where successive kernels overlap, `await_previous_kernel` does so instead.
#pragma once

#include "kernels/pass_sums.cuh"
#include "kernels/recorder.cuh"
#include "kernels/stop.cuh"

namespace gcmap::kernels {

// The values of one member that do not depend on a map.
struct StepState {
  SystemScalars system;
  model::Uniforms steps[kPhases];  // the uniforms of recent steps, for replay; indexed by substep % kPhases

  // The steps that have begun but are not yet recorded; indexed by t % kOpenSteps. Only with kHasEarlierSteps, or
  // with populations, whose kernels finish a step after `system` has moved on.
  static constexpr int kOpenSteps = (1 + kDeferredPasses) * kStepsPerPass;
  model::Scalars open_steps[kOpenSteps];
};
static_assert(sizeof(StepState) <= kStepStateBytes);

GCMAP_INLINE StepState& step_state_of(const StreamingLaunch& launch, u64 member) {
  return *reinterpret_cast<StepState*>(launch.step_states + member * kStepStateBytes);
}

// Programmatic dependent launch, from sm_90 on: a kernel may start once the previous one has called
// `allow_next_kernel`, and must call `await_previous_kernel` before it uses that kernel's results.
//
// The kernels that reduce the tree wait first, and only then allow the next kernel. So when an update pass starts, the
// pass before them has finished. It can load its arrays and replay the steps that the earlier passes took, while those
// kernels and `predict` are still running. It waits before it needs a newer step, and before it stores anything. Until
// then it reads only the constants and the uniforms of old steps, to which those kernels write no new values. The
// same holds for the populations' uniforms, which are kept for as many steps. A model with windows replays no step.
GCMAP_INLINE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
GCMAP_INLINE void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Whether the member has stopped more than `age` steps before the launch's t. With an age of 1, an update pass may ask
// this before it has waited for the previous kernel.
GCMAP_INLINE bool has_stopped_earlier(const StreamingLaunch& launch, u64 member, int age) {
  if constexpr (!model::kStops) return false;
  const double stop = stopped_at(launch.batch, member);
  if (stop < 0) return false;
  const model::Uniforms& then = step_state_of(launch, member).steps[(launch.steps.phase + kPhases - age) % kPhases];
  return is_before(stop, then.t + (then.stage() > 0 ? 1 : 0));
}

// Every other update pass visits the maps in reverse order, so that it begins with those that the last one left in L2.
GCMAP_INLINE bool runs_backwards(const PassSteps& steps) { return steps.phase / kStepsPerPass % 2 == 1; }

// The member that this block works on, and the node that it writes in the output level of the reduction tree.
struct BlockNode {
  u32 member;
  u32 node;

  GCMAP_INLINE explicit BlockNode(const StreamingLaunch& launch) : BlockNode(launch, u32(launch.out_count)) {
    if (kWindows > 0 && launch.node_order != nullptr) node = launch.node_order[node];
  }

  // For a launch with this many blocks for each member. `node` is then the index of this block among them.
  GCMAP_INLINE BlockNode(const StreamingLaunch& launch, u32 blocks) {
    const u32 block = runs_backwards(launch.steps) ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    // The copies of a system are next to each other, so that all but one find the orbit in L2.
    const u32 system = launch.batch.systems == 1 ? 0 : block / kCopies / blocks;
    member = system * kCopies + block % kCopies;
    node = block / kCopies - system * blocks;
  }
};

GCMAP_INLINE MapIndices tile_of(const StreamingLaunch& launch, BlockNode block) {
  const u64 tile = u64(block.node) * (blockDim.x / kWarp) + threadIdx.x / kWarp;
  return MapIndices::of_tile(launch.batch, block.member, tile, threadIdx.x % kWarp);
}

}  // namespace gcmap::kernels
