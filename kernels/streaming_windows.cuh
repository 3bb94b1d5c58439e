// The kernels that follow a streaming update pass in a model with windows. They go up the tree over the tiles, one
// level at a time, and then down again. A warp takes one parent and its children.
#pragma once

#include "kernels/step_state.cuh"
#include "kernels/window_tree.cuh"

namespace gcmap::kernels {

// Calls work(memory, children, parent, prefixes). `parent` is null at the top, and `prefixes` is where those of the
// children go.
template <class Work>
GCMAP_INLINE void visit_parent(const WindowLaunch& launch, Work work) {
  await_previous_kernel();
  allow_next_kernel();
  const u64 job = u64(blockIdx.x) * (WindowLaunch::kThreads / kWarp) + warp_in_block();
  const u64 sum = job / launch.parent_count;
  const u64 parent = job % launch.parent_count;
  if (sum >= launch.batch.members * kWindows) return;
  const WindowMemory memory(launch.batch, sum / kWindows, int(sum % kWindows));
  const auto row_of = [&](WindowLevelView level) {
    return reinterpret_cast<CompensatedSum*>(level.values) + sum * level.pitch;
  };
  const u64 first = parent * launch.fan_in;
  const bool are_tiles = launch.children.values == nullptr;
  CompensatedSum* nodes = (are_tiles ? memory.prefixes() : row_of(launch.children)) + first;
  WarpScan children(int(min(u64(launch.fan_in), launch.child_count - first)), [&](int k) {
    return are_tiles ? CompensatedSum::of(memory.totals(int(launch.buffer))[first + k]) : nodes[k];
  });
  work(memory, children,
       launch.parents.values == nullptr ? nullptr : row_of(launch.parents) + launch.first_parent + parent, nodes);
}

extern "C" __global__ void __launch_bounds__(WindowLaunch::kThreads)
    sum_window_level(const __grid_constant__ WindowLaunch launch) {
  visit_parent(launch, [](const WindowMemory&, auto& children, CompensatedSum* parent, CompensatedSum*) {
    children.store_total(*parent);
  });
}

extern "C" __global__ void __launch_bounds__(WindowLaunch::kThreads)
    scan_window_level(const __grid_constant__ WindowLaunch launch) {
  visit_parent(launch,
               [](const WindowMemory& memory, auto& children, const CompensatedSum* parent, CompensatedSum* prefixes) {
                 if (parent == nullptr) children.store_total(memory.ring());
                 children.store_prefixes(parent == nullptr ? CompensatedSum() : *parent, prefixes);
               });
}

}  // namespace gcmap::kernels
