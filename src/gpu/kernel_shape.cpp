#include "gpu/kernel_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "base/log.hpp"
#include "gpu/edge_layout.hpp"
#include "gpu/kernel_time.hpp"
#include "kernels/shared/populations.hpp"

namespace gcmap::gpu {
namespace {

using BlockExchange = KernelShape::BlockExchange;

constexpr int kTileRows = kTile / 32;
constexpr int kMaxReplay = 16;
constexpr int kMaxTilesOnChip = 14;  // for each warp of an on-chip kernel
constexpr int kMaxTiles = 64;        // with the streamed ones; beyond that, those on the chip would save too little

// Every block of the resident kernel polls all nodes of all blocks, so there must not be many.
bool has_few_nodes(const KernelShape& shape) { return shape.nodes() <= 7; }

// The ways to distribute a tile over the lanes of a warp, for a system of `maps` maps. A system that is smaller than a
// tile may use fewer lanes or fewer rows.
std::vector<KernelShape> tile_layouts(u64 maps) {
  std::vector<KernelShape> layouts;
  for (int lanes = 1; lanes <= 32 && maps <= kTile; lanes *= 2) {
    const int rows = static_cast<int>(divide_up(maps, lanes));
    if (rows > 32 || (lanes == 32 && rows == kTileRows)) continue;
    layouts.push_back({.lanes = lanes, .rows = rows, .full_rows = static_cast<int>(maps / lanes)});
  }
  for (const int groups : {1, 2, 4, 8}) layouts.push_back({.groups = groups});
  return layouts;
}

// Adds every kind and size of team that can hold a system when each warp has `shape.tiles` tiles.
void add_teams(const KernelShape& shape, const engine::Hardware& hardware, u64 maps, std::vector<KernelShape>& shapes) {
  const u64 warps = divide_up(maps, u64(kTile) * shape.tiles);
  const auto add = [&](engine::Kernel kernel, BlockExchange block_exchange, u64 warps_per_block) {
    KernelShape& team = shapes.emplace_back(shape);
    team.kernel = kernel;
    team.block_exchange = block_exchange;
    team.warps = static_cast<int>(warps_per_block);
    team.blocks = static_cast<int>(divide_up(warps, warps_per_block));
    if (maps == u64(kTile) * team.tiles * team.warps * team.blocks) team.full_rows = team.rows;
  };
  const bool is_one_node = shape.nodes() == 1;
  if (warps <= 32 && is_one_node) add(engine::Kernel::batched, BlockExchange::none, warps);
  if (shape.lanes < 32) return;
  // Clusters of more than 8 blocks are not portable. They need a large data-centre GPU that is not partitioned.
  const bool is_large = hardware.architecture < 110 && hardware.processors >= 128;
  const u64 max_cluster_blocks = hardware.architecture < 90 || !is_one_node ? 0 : is_large ? 16 : 8;
  for (u64 per_block = 1; per_block <= 32 && per_block < 2 * warps; per_block *= 2) {
    const u64 blocks = divide_up(warps, per_block);
    if (blocks > 1 && blocks <= max_cluster_blocks) add(engine::Kernel::resident, BlockExchange::cluster, per_block);
    if (blocks <= u64(std::min(hardware.processors, 256)))
      add(engine::Kernel::resident, BlockExchange::grid, per_block);
  }
}

std::vector<KernelShape> on_chip_shapes(const engine::Hardware& hardware, u64 maps) {
  std::vector<KernelShape> shapes;
  for (KernelShape shape : tile_layouts(maps)) {
    for (shape.tiles = 1; shape.tiles <= kMaxTilesOnChip && u64(shape.tiles) * kTile < 2 * std::max<u64>(maps, kTile);
         ++shape.tiles) {
      // Several nodes to a block pay off only for a system that needs the whole GPU.
      const bool is_large = maps > u64(hardware.processors) * 4 * (shape.tiles - 1) * kTile;
      if (!has_few_nodes(shape) || ((shape.nodes() > 1 || shape.tiles > 8) && !is_large)) continue;
      for (shape.shared_groups = 0; shape.shared_groups <= shape.tiles * shape.groups; ++shape.shared_groups)
        add_teams(shape, hardware, maps, shapes);
    }
  }
  return shapes;
}

// The shapes of the resident kernel that use all multiprocessors, and stream the tiles that do not fit on the chip.
std::vector<KernelShape> partly_resident_shapes(const Model& model, const engine::Hardware& hardware, u64 maps) {
  std::vector<KernelShape> shapes;
  // The copies of a system would overwrite the orbit that the others have yet to read.
  // And a block keeps the windows and the populations' values of too few steps to replay any.
  if (model.copies > 1 || model.has_windows_or_populations()) return shapes;
  for (const int warps : {8, 16, 32}) {
    KernelShape shape{.kernel = engine::Kernel::resident, .warps = warps, .block_exchange = BlockExchange::grid};
    const u64 fewest_tiles = divide_up(maps, u64(kTile) * warps * hardware.processors);
    if (fewest_tiles > kMaxTiles) continue;
    shape.tiles = int(fewest_tiles);
    while (!has_few_nodes(shape)) ++shape.tiles;
    shape.blocks = int(divide_up(maps, u64(kTile) * warps * shape.tiles));
    for (int on_chip = 1; on_chip < shape.tiles && on_chip <= kMaxTilesOnChip; ++on_chip) {
      shape.streamed_tiles = shape.tiles - on_chip;
      for (const int groups : {1, 2, 4, 8}) {
        shape.groups = groups;
        for (shape.shared_groups = 0; shape.shared_groups <= on_chip * groups; shape.shared_groups += groups) {
          for (shape.replay = 1; shape.replay <= (model.halo_values.empty() ? 4 : 1); ++shape.replay)
            shapes.push_back(shape);
        }
      }
    }
  }
  return shapes;
}

// The ways to group the passes of the steps into launches. They differ in their allreduces, so the ranks of a split
// system must not choose by their own estimates. They all take the last, which has the fewest.
std::vector<KernelShape> steps_of_a_pass(const Model& model, bool is_split) {
  const int observing = int(std::ranges::count(model.later_passes(), When::after_transient, &model::Pass::when));
  std::vector<KernelShape> shapes(1);
  if (!engine::can_defer_all_observables(model)) return shapes;
  if (observing > 0) shapes.push_back({.deferred_passes = observing});
  if (model.predicts_all_fields())
    shapes.push_back({.steps_per_pass = int(model.lookahead), .deferred_passes = observing});
  return is_split ? std::vector{shapes.back()} : shapes;
}

std::vector<KernelShape> streaming_shapes(const Model& model, const engine::Workload& load) {
  constexpr int kWarps = 8;
  // A model with several copies cannot replay, because all its blocks must change to the orbit's other buffer at the
  // same step.
  // Nor can one with windows, whose running sums are kept for a single step.
  const int max_replay = model.copies == 1 && model.windows.empty() ? kMaxReplay : 1;
  std::vector<KernelShape> shapes;
  for (KernelShape shape : steps_of_a_pass(model, load.ranks > 0)) {
    shape.warps = kWarps;
    shape.full_rows = load.maps % (u64(kWarps) * kTile) == 0 ? kTileRows : 0;
    for (shape.groups = 1; shape.groups <= 8; shape.groups *= 2) {
      for (shape.replay = 1; shape.replay * shape.steps_per_pass <= max_replay; ++shape.replay) shapes.push_back(shape);
    }
  }
  return shapes;
}

// Gives each shape the kernels of the QR decomposition, and adds those in which it is fused with the step.
void add_qr(std::vector<KernelShape>& shapes, const Model& model, const engine::Hardware& hardware,
            const engine::Workload& load) {
  const QrShape separate = separate_qr(model, hardware, load);
  const std::optional<QrShape> in_update_pass = qr_in_update_pass(model, hardware, load);
  const std::optional<QrShape> in_batched_kernel = qr_in_batched_kernel(model, hardware, load);
  for (size_t k = 0, count = shapes.size(); k < count; ++k) {
    shapes[k].qr = separate;
    if (model.has_windows_or_populations()) continue;  // They must be formed anew after each decomposition.
    KernelShape fused = shapes[k];
    if (fused.kernel == engine::Kernel::streaming && in_update_pass) fused.qr = *in_update_pass;
    if (fused.shares_block() && in_batched_kernel) fused.qr = *in_batched_kernel;
    if (fused.qr.is_fused) shapes.push_back(fused);
  }
}

// Adds a second form of each on-chip shape, with the edge rows in shared memory, and removes the impossible layouts.
void place_edges(std::vector<KernelShape>& shapes, const Model& model, const engine::Workload& load) {
  for (size_t k = 0, count = shapes.size(); k < count; ++k) {
    if (shapes[k].kernel != engine::Kernel::streaming)
      shapes.emplace_back(KernelShape(shapes[k])).edges_in_shared = true;
  }
  std::erase_if(
      shapes, [&](const KernelShape& shape) { return !EdgeLayout(model, shape, load.maps).is_possible(load.members); });
}

std::string describe_step(const KernelShape& shape) {
  if (shape.kernel == engine::Kernel::streaming) {
    const std::string steps = shape.steps_per_pass > 1 ? fmt::format(", {} steps per pass", shape.steps_per_pass) : "";
    return fmt::format("streaming kernel{}{}, replay depth {}", steps,
                       shape.deferred_passes > 0 ? ", observables in the next pass" : "", shape.replay);
  }
  const std::string team = shape.lanes < 32 ? counted(shape.lanes, "lane") : counted(shape.warps, "warp");
  const std::string_view storage = shape.shared_groups == 0 ? "registers"
                                   : shape.shared_groups < shape.tiles_on_chip() * shape.groups
                                       ? "registers and shared memory"
                                       : "shared memory";
  if (shape.kernel == engine::Kernel::batched)
    return fmt::format("batched kernel, {} per system, state in {}", team, storage);
  const std::string streamed = shape.streamed_tiles == 0
                                   ? ""
                                   : fmt::format(", but {}% streamed with replay depth {}",
                                                 100 * shape.streamed_tiles / shape.tiles, shape.replay);
  return fmt::format("resident kernel, {}{} of {}, state in {}{}",
                     shape.block_exchange == BlockExchange::cluster ? "a cluster of " : "",
                     counted(shape.blocks, "block"), team, storage, streamed);
}

}  // namespace

std::vector<Estimate> possible_shapes(const KernelProfile& profile, const Model& model,
                                      const engine::Hardware& hardware, const engine::Workload& load) {
  std::vector<KernelShape> shapes = streaming_shapes(model, load);
  if (load.ranks == 0) {
    std::ranges::copy(on_chip_shapes(hardware, load.maps), std::back_inserter(shapes));
    std::ranges::copy(partly_resident_shapes(model, hardware, load.maps), std::back_inserter(shapes));
  }
  for (KernelShape& shape : shapes) shape.stages = int(model.stages);
  // A flow must store its maps at stage 0; see kernels/replay.cuh.
  std::erase_if(shapes, [](const KernelShape& shape) {
    return shape.stages > 1 && shape.replay > 0 && shape.stages % shape.replay != 0;
  });
  // Whole warps scan the rows of a window, and form the sums of the populations.
  std::erase_if(shapes,
                [&](const KernelShape& shape) { return model.has_windows_or_populations() && shape.lanes < 32; });
  // One task must combine the pieces of a node.
  std::erase_if(shapes, [&](const KernelShape& shape) {
    return model.populations > 0 && shape.kernel == engine::Kernel::resident && shape.node_tiles() > PieceTask::kLeaves;
  });
  if (!model.halo_values.empty()) place_edges(shapes, model, load);
  if (model.copies > 1) add_qr(shapes, model, hardware, load);

  std::vector<Estimate> estimates;
  for (KernelShape shape : shapes) {
    if (hardware.kernel != engine::Kernel::automatic && hardware.kernel != shape.kernel) continue;
    for (const int shared_counts : std::set{0, profile.shared_counts}) {
      shape.shared_counts = shared_counts;
      if (const auto estimate = fit_and_time(shape, profile, model, hardware, load)) estimates.push_back(*estimate);
    }
  }
  // The fused batched kernel takes twice as long to compile, so it must be clearly faster to be chosen.
  std::ranges::stable_sort(estimates, {}, [](const Estimate& each) {
    return each.seconds_per_step * (each.shape.qr.is_fused && each.shape.shares_block() ? 1.15 : 1);
  });
  return estimates;
}

Estimate best_shape(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  const std::vector<Estimate> estimates = possible_shapes(KernelProfile(model), model, hardware, load);
  if (!estimates.empty()) return estimates.front();
  const std::string_view kernel = hardware.kernel == engine::Kernel::batched ? "batched" : "resident";
  const std::string cause = load.ranks > 0 ? "run a system that is split over ranks"
                                           : fmt::format("hold {} maps of this model on {}", load.maps, hardware.name);
  throw InputError(
      fmt::format("the {} kernel cannot {}\n  leave --kernel out, or use --kernel streaming", kernel, cause));
}

int reductions_of_update(const KernelShape& shape, const Model& model) {
  int count =
      kernel_reductions(model, kUpdatePass) + (shape.steps_per_pass - 1) * int(model.reductions_at_every_step().size());
  for (int d = 1; d <= shape.deferred_passes; ++d)
    count += shape.steps_per_pass * kernel_reductions(model, kUpdatePass + d);
  return count;
}

// A block should count many maps for each count that it flushes. But there must be enough blocks to keep all
// multiprocessors busy until the end of the pass.
u32 nodes_per_counting_block(const KernelShape& shape, const engine::Hardware& hardware, u64 nodes) {
  constexpr u64 kMapsPerCount = 128;
  constexpr u64 kMinRounds = 2;
  const u64 wanted = divide_up(kMapsPerCount * shape.shared_counts, u64(shape.warps) * kTile);
  const u64 most = nodes / (kMinRounds * hardware.processors * shape.blocks_per_processor);
  return u32(std::max<u64>(1, std::min(wanted, most)));
}

std::string describe(const KernelShape& shape) {
  if (shape.qr.method == QrShape::Method::none) return describe_step(shape);
  return fmt::format("{}; QR in {} memory{}", describe_step(shape),
                     shape.qr.method == QrShape::Method::in_block ? "shared" : "global",
                     shape.qr.is_fused ? ", fused with the step" : "");
}

}  // namespace gcmap::gpu
