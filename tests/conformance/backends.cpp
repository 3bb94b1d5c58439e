#include "backends.hpp"

#include <algorithm>
#include <limits>

#include "cpu/cpu_device.hpp"
#ifdef GCMAP_HAS_GPU
#include "gpu/cuda.hpp"
#include "gpu/edge_layout.hpp"
#include "gpu/gpu_device.hpp"
#endif

namespace gcmap::conformance {
namespace {

#ifdef GCMAP_HAS_GPU
using Shapes = std::vector<gpu::KernelShape>;

// Keeps only the plan's first choice, so that the test fails if the device cannot launch it.
Shapes first_shape(Shapes planned) {
  planned.resize(std::min<size_t>(1, planned.size()));
  return planned;
}

// Puts first a shape that no GPU can launch, a cluster of more than 16 blocks, to test the fallback to the next shape.
Shapes with_oversized_cluster_first(Shapes planned) {
  gpu::KernelShape too_large =
      *std::ranges::find_if(planned, [](const gpu::KernelShape& shape) { return shape.blocks > 16; });
  too_large.block_exchange = gpu::KernelShape::BlockExchange::cluster;
  planned.insert(planned.begin(), too_large);
  return planned;
}

// A shape that the plan gives only to millions of maps: each block has three nodes, and each warp has tiles in
// registers, in shared memory and in global memory.
gpu::KernelShape partly_resident(u64 tiles, int replay, bool edges_in_shared) {
  constexpr int kWarps = 2;
  constexpr int kTiles = 6;
  return {.kernel = engine::Kernel::resident,
          .groups = 4,
          .tiles = kTiles,
          .streamed_tiles = 4,
          .shared_groups = 6,
          .warps = kWarps,
          .blocks = int(divide_up(tiles, u64(kWarps) * kTiles)),
          .block_exchange = gpu::KernelShape::BlockExchange::grid,
          .replay = replay,
          .edges_in_shared = edges_in_shared};
}

// The tiles of the system for which these shapes of the resident kernel were planned.
u64 tiles_of(const Shapes& planned) {
  u64 fewest = std::numeric_limits<u64>::max();
  for (const gpu::KernelShape& shape : planned)
    fewest = std::min(fewest, u64(shape.blocks) * shape.warps * shape.tiles);
  return fewest;
}

bool can_be_partly_resident(const Case& wanted, int replay, bool edges_in_shared) {
  // A smaller system would have only the first tile.
  if (wanted.maps <= kTile || wanted.is_large() || !wanted.suits(engine::Kernel::resident)) return false;
  const Model model = Job(wanted, {}).model;
  const gpu::KernelShape shape = partly_resident(divide_up(wanted.maps, kTile), replay, edges_in_shared);
  return model.copies == 1 && !model.has_windows_or_populations() && (replay > 1) == model.halo_values.empty() &&
         gpu::EdgeLayout(model, shape, wanted.maps).is_possible(1);
}

void add_gpu_backends(std::vector<Backend>& backends, const comm::World& world) {
  const auto add = [&](std::string name, const gpu::GpuOptions& options, std::function<bool(const Case&)> accepts) {
    backends.push_back(
        {.name = std::move(name),
         .accepts = std::move(accepts),
         .open = [=] { return gpu::why_no_gpu().empty() ? gpu::bind_gpu(world, options).device : nullptr; },
         .splits = options.exchange != engine::Exchange::automatic,
         .uses_graphs = options.kernel == engine::Kernel::streaming && options.exchange != engine::Exchange::mpi});
  };
  const auto add_kernel = [&](const char* name, engine::Kernel kernel, engine::Exchange exchange) {
    add(name, {kernel, exchange, first_shape}, [=](const Case& wanted) { return wanted.suits(kernel); });
  };
  const auto add_replay = [&](const std::string& name, engine::Exchange exchange, int depth) {
    const auto at_depth = [=](Shapes planned) {
      // The depth is counted in steps here, so that the graphs of a case with lookahead fit into its chunks too.
      std::erase_if(planned, [&](const gpu::KernelShape& shape) {
        return shape.replay * shape.steps_per_pass > std::max(depth, shape.steps_per_pass);
      });
      std::ranges::stable_sort(
          planned, {}, [](const gpu::KernelShape& shape) { return std::pair(-shape.steps_per_pass, -shape.replay); });
      return planned;
    };
    add(name + std::to_string(depth), {engine::Kernel::streaming, exchange, at_depth},
        &Case::is_long_enough_for_graphs);
  };

  // The plan may or may not fuse the QR decomposition with the step, so these try both wherever they can.
  const auto add_qr = [&](const char* name, bool is_fused) {
    const auto prefer = [=](Shapes planned) {
      std::ranges::stable_partition(planned,
                                    [&](const gpu::KernelShape& shape) { return shape.qr.is_fused == is_fused; });
      return planned;
    };
    add(name, {.shapes = prefer}, [](const Case& wanted) { return wanted.name.starts_with("qr_"); });
  };

  // Likewise, it may or may not defer the passes of observables, and take several steps in a pass.
  const auto add_deferring = [&](const char* name, engine::Exchange exchange, bool defers, int groups, int depth) {
    const auto prefer = [=](Shapes planned) {
      std::ranges::stable_sort(planned, {}, [&](const gpu::KernelShape& shape) {
        const int steps = shape.steps_per_pass + shape.deferred_passes;
        return std::tuple(defers ? -steps : steps, shape.groups != groups, shape.replay != depth);
      });
      return planned;
    };
    add(name, {engine::Kernel::streaming, exchange, prefer}, [](const Case& wanted) {
      return wanted.name.starts_with("observed_") || wanted.name.starts_with("lookahead_") ||
             wanted.name.starts_with("random") || wanted.name.starts_with("flow_");
    });
  };

  // Each of these passes halo values in another way, and the plan would choose only a few of them for small rings.
  const auto add_ring = [&](const char* name, bool (*is_wanted)(const gpu::KernelShape&)) {
    const auto prefer = [=](Shapes planned) {
      std::ranges::stable_partition(planned, is_wanted);
      return planned;
    };
    add(name, {.shapes = prefer}, [](const Case& wanted) { return wanted.name.starts_with("ring_"); });
  };

  // Likewise for the teams, and the groups of rows, in which windows and populations are summed.
  const auto add_team = [&](const char* name, bool (*is_wanted)(const gpu::KernelShape&)) {
    const auto prefer = [=](Shapes planned) {
      std::ranges::stable_partition(planned, is_wanted);
      return planned;
    };
    add(name, {.shapes = prefer}, [](const Case& wanted) {
      return wanted.maps > 1024 && !wanted.is_for_streaming &&
             (wanted.name.starts_with("window") || wanted.name.starts_with("populations"));
    });
  };

  const auto add_partly_resident = [&](const char* name, int replay, bool edges_in_shared) {
    const auto replace = [=](const Shapes& planned) {
      gpu::KernelShape shape = partly_resident(tiles_of(planned), replay, edges_in_shared);
      shape.shared_counts = planned.front().shared_counts;
      shape.stages = planned.front().stages;
      if (shape.stages > 1) shape.replay = std::min(replay, 2);  // It must divide the stages.
      return Shapes{shape};
    };
    add(name, {.kernel = engine::Kernel::resident, .shapes = replace},
        [=](const Case& wanted) { return can_be_partly_resident(wanted, replay, edges_in_shared); });
  };

  add_deferring("gpu_nccl_deferring", engine::Exchange::nccl, true, 2, 2);
  if (world.size() == 1) {
    add_deferring("gpu_deferring", engine::Exchange::automatic, true, 1, 1);
    add_deferring("gpu_not_deferring", engine::Exchange::automatic, false, 4, 3);
    using enum gpu::KernelShape::BlockExchange;
    using Shape = const gpu::KernelShape&;
    add_ring("gpu_few_lanes", [](Shape shape) { return shape.lanes <= 4 && shape.edges_in_shared; });
    add_ring("gpu_cluster_edges", [](Shape shape) { return shape.block_exchange == cluster && shape.edges_in_shared; });
    add_ring("gpu_grid_edges", [](Shape shape) { return shape.block_exchange == grid && shape.edges_in_shared; });
    add_ring("gpu_global_edges", [](Shape shape) { return shape.replay == 0 && !shape.edges_in_shared; });
    add_ring("gpu_replay_in_groups", [](Shape shape) { return shape.replay == 3 && shape.groups == 4; });
    add_team("gpu_cluster_tables", [](Shape shape) { return shape.block_exchange == cluster && shape.groups == 1; });
    add_team("gpu_grid_tables",
             [](Shape shape) { return shape.block_exchange == grid && shape.blocks > 1 && shape.groups == 4; });
    add_qr("gpu_fused_qr", true);
    add_qr("gpu_separate_qr", false);
    add_kernel("gpu_automatic", engine::Kernel::automatic, engine::Exchange::automatic);
    add_kernel("gpu_batched", engine::Kernel::batched, engine::Exchange::automatic);
    add_kernel("gpu_resident", engine::Kernel::resident, engine::Exchange::automatic);
    add_kernel("gpu_streaming", engine::Kernel::streaming, engine::Exchange::automatic);
    for (const int depth : {2, 3, 7, 16}) add_replay("gpu_replay_", engine::Exchange::automatic, depth);
    add_partly_resident("gpu_partly_resident", 3, false);
    add_partly_resident("gpu_partly_resident_global_edges", 1, false);
    add_partly_resident("gpu_partly_resident_shared_edges", 1, true);
    add("gpu_next_shape", {.shapes = with_oversized_cluster_first},
        [](const Case& wanted) { return wanted.name == "logistic_N20011"; });
  }
  add_kernel("gpu_nccl", engine::Kernel::streaming, engine::Exchange::nccl);
  add_kernel("gpu_mpi", engine::Kernel::streaming, engine::Exchange::mpi);
  for (const int depth : {3, 16}) add_replay("gpu_nccl_replay_", engine::Exchange::nccl, depth);
}
#endif

}  // namespace

std::vector<Backend> backends_for(const comm::World& world) {
  std::vector<Backend> backends;
  const auto add_cpu = [&](const char* name, int threads, cpu::VectorWidth width, bool splits) {
    backends.push_back({.name = name,
                        .accepts = [](const Case& wanted) { return !wanted.is_large() && !wanted.is_for_streaming; },
                        .open = [=] { return cpu::make_cpu_device(world, threads, width); },
                        .splits = splits});
  };
  add_cpu("cpu_1_thread", 1, cpu::VectorWidth::avx512, false);
  if (world.size() <= 2) add_cpu("cpu_3_threads", 3, cpu::VectorWidth::avx2, false);
  if (world.size() == 1) add_cpu("cpu_baseline_split", 1, cpu::VectorWidth::baseline, true);
#ifdef GCMAP_HAS_GPU
  add_gpu_backends(backends, world);
#endif
  return backends;
}

u64 graphs_launched() {
#ifdef GCMAP_HAS_GPU
  return gpu::cuda::graphs_launched();
#else
  return 0;
#endif
}

}  // namespace gcmap::conformance
