// The latencies and the unnamed factors in this file are empirical: they were fitted on an H100 and an H200 with
// tests/benchmarks/shapes.cpp. The arithmetic rate and the memory bandwidth come from the device.
#include "gpu/kernel_time.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "gpu/edge_layout.hpp"
#include "gpu/kernel_resources.hpp"
#include "gpu/shared_tables.hpp"
#include "gpu/table_time.hpp"
#include "kernels/shared/launch.hpp"

namespace gcmap::gpu {
namespace {

using BlockExchange = KernelShape::BlockExchange;

constexpr u64 kMaxStaticShared = 48UL << 10;
// Two limits on the size of a step's code, in operations: what fits in the instruction cache, and what compiles within
// a few seconds.
constexpr double kCachedCode = 1500;
constexpr double kMaxCode = 3000;

constexpr double kShuffleSeconds = 18e-9;
constexpr double kScalarSeconds = 10e-9;
constexpr double kRecorderSeconds = 80e-9;  // spent by one warp; other warps on its scheduler can hide it
constexpr double kBarrierSeconds = 50e-9;
constexpr double kClusterSeconds = 160e-9;
constexpr double kGridSeconds = 680e-9;
constexpr double kPollSeconds = 300e-9;  // each further time that a thread has to poll
constexpr double kPolledValueSeconds = 0.3e-9;
constexpr double kLoadSeconds = 500e-9;
constexpr double kPassSeconds = 3e-6;        // to launch a pass and the kernels that finish its reductions
constexpr double kPredictionSeconds = 7e-6;  // more for a pass with lookahead, to reduce its moments and predict
constexpr double kSharedBytesPerSecond = 128 * 1.75e9;

constexpr double kSpillWork = 8;  // to store a register in local memory and load it again, in operations

// A flow has three copies of its state, so even a small system may exceed a warp's registers. The layouts that use
// shared memory have whole tiles, and for such a system they are slower than spilling this many registers.
constexpr int kMaxSpilledInFlow = 160;

// For a model with neighbours: the operations to store the edges of a segment, and the wait for edges in global memory.
constexpr double kEdgeWork = 8;
constexpr double kFenceSeconds = 400e-9;

// Counting a map in a histogram, in operations.
constexpr double kSharedCountWork = 9;
constexpr double kGlobalCountWork = 20;
constexpr double kFlushWork = 8;  // for each count that a thread flushes
// An atomic addition to global memory: at best, and if all go to the same cache line.
constexpr double kAtomicSeconds = 0.015e-9;
constexpr double kContendedAtomicSeconds = 2.4e-9;

double ceiling(double count, double size) { return std::ceil(count / size); }

// The total time of two activities that overlap: a p-norm, which tends to max(a, b) as the order grows.
double overlapped(double a, double b, double order = 4) {
  return std::pow(std::pow(a, order) + std::pow(b, order), 1 / order);
}

// What the histograms of one pass cost, averaged over the steps.
struct CountingCost {
  double work = 0;            // for each map
  double flushed = 0;         // the counts that a block flushes for a member, if it does so at each step that is due
  double atomic_seconds = 0;  // for the histograms in global memory, of all members
};

CountingCost counting_cost(const KernelShape& shape, const KernelProfile& profile, const Model& model,
                           const engine::Workload& load, bool in_update) {
  const KernelProfile::Counting& counting = in_update ? profile.counting_in_update : profile.counting_later;
  CountingCost cost{.work = counting.due_share * counting.values.work};
  const double systems = double(load.members) / double(model.copies);
  for (const model::Pass& pass : model.passes) {
    if ((pass.when != When::histograms_due) != in_update) continue;
    for (const u32 h : pass.histograms) {
      const model::Histogram& histogram = model.histograms[h];
      const double bins = histogram.bins.count;
      if (shape.shared_counts > 0 && profile.first_shared_count[h] >= 0) {
        cost.work += histogram.due_share * kSharedCountWork;
        if (histogram.has_series || shape.kernel == engine::Kernel::streaming)
          cost.flushed += histogram.due_share * bins;
        continue;
      }
      cost.work += histogram.due_share * kGlobalCountWork;
      // Lanes with the same bin share an addition.
      const double additions = double(load.maps) * bins / (bins + shape.lanes);
      cost.atomic_seconds += histogram.due_share * additions *
                             std::max(systems * kAtomicSeconds, kContendedAtomicSeconds / ceiling(bins, 16));
    }
  }
  return cost;
}

// What an update pass reads and writes of a map in global memory, on average. A flow stores its variables at stage 0,
// and its temporaries at the other stages; a pass reads those only if they were stored last.
struct Traffic {
  double read;
  double written;
};

Traffic traffic_of(const KernelShape& shape, const KernelProfile& profile) {
  const double at_stage_0 = std::min(1.0, double(shape.replay) / shape.stages);
  const double stored =
      std::lerp(profile.temporary_bytes, profile.changing_bytes - profile.temporary_bytes, at_stage_0);
  return {profile.array_bytes - at_stage_0 * profile.temporary_bytes, stored / shape.replay};
}

// The size of the edges of one step, for each map.
double edge_bytes(const KernelShape& shape, const KernelProfile& profile) {
  return 2.0 * sizeof(double) * profile.halo_values * profile.halo_width / shape.segment();
}

// What it costs to load and store edges, in operations for each map.
double edge_work(const KernelShape& shape, const KernelProfile& profile) {
  const double rows = ceiling(profile.halo_width, shape.lanes);
  return kEdgeWork * rows * (profile.halo_values + 0.5 * profile.neighbours) * shape.lanes / shape.segment();
}

// The time that one warp scheduler takes for one double-precision operation of a warp.
double operation_seconds(const engine::Hardware& hardware) {
  return 32.0 * kSchedulers * hardware.processors / hardware.operation_rate;
}

// The factor by which a scheduler with this many warps is slower than its peak. A warp stalls at the start of each
// group and at each branch, and then only other warps can fill the pipeline.
double slowdown(const KernelShape& shape, const KernelProfile& profile, double warps) {
  const double group_work = std::max(1.0, profile.map_work()) * shape.rows / shape.groups;
  const double waits = (profile.branches ? 0.6 : 0.1) + (shape.shared_groups > 0 ? 50 : 6) / group_work;
  const double cache_misses = std::max(0.0, code_size(shape, profile) / kCachedCode - 1);
  return 1 + (profile.branches ? 30 : 3) / group_work + (waits + cache_misses) / std::pow(warps, 1.5);
}

// From the last term of a lane to the roots in every thread.
double reduction_seconds(const KernelShape& shape, const KernelProfile& profile, int reductions) {
  double seconds = std::log2(shape.lanes) * kShuffleSeconds;
  if (!shape.shares_block()) seconds += kBarrierSeconds + std::max(0.0, std::log2(shape.warps) - 2) * kShuffleSeconds;
  if (shape.block_exchange == BlockExchange::cluster) seconds += kClusterSeconds;
  if (shape.block_exchange == BlockExchange::grid) {
    const double values = shape.team_nodes() * std::bit_ceil(u32(std::max(1, reductions)));
    seconds += kGridSeconds + (ceiling(values, shape.threads() * kMaxPolls) - 1) * kPollSeconds +
               std::max(0.0, values - 128) * kPolledValueSeconds;
  }
  if ((profile.halo_values > 0 && !shape.edges_in_shared) || (profile.windows > 0 && shape.blocks > 1))
    seconds += kFenceSeconds * (shape.block_exchange == BlockExchange::grid ? 3 : shape.blocks > 1 ? 2 : 1);
  return seconds;
}

double on_chip_latency(const KernelShape& shape, const KernelProfile& profile) {
  const int between_sums = profile.update_reductions - profile.periodic_reductions;
  const bool waits_between_sums = between_sums > 0 || profile.has_delays || profile.halo_values > 0;
  const double update = std::lerp(waits_between_sums ? reduction_seconds(shape, profile, between_sums) : 0,
                                  reduction_seconds(shape, profile, profile.update_reductions), profile.periodic_share);
  const double recording = shape.warps > kSchedulers ? 0 : kRecorderSeconds;
  // The terms of a prediction are independent of each other, while a field's formula is usually one chain.
  const double scalars = kScalarSeconds + (profile.periodic_reductions > 0 ? 1e-9 : 4e-9) * profile.scalar_work;
  return update + profile.later_share * profile.later_passes * reduction_seconds(shape, profile, 1) + recording +
         scalars;
}

// The time that one block of the resident kernel waits for its streamed tiles in a step, if it does nothing else.
double streamed_seconds(const KernelShape& shape, const KernelProfile& profile, const engine::Hardware& hardware,
                        double teams) {
  if (shape.streamed_tiles == 0) return 0;
  const double maps = teams * shape.blocks * shape.warps * shape.streamed_tiles * kTile;
  const double passes = 1 + profile.later_share * profile.later_passes + profile.counting_later.due_share;
  const Traffic traffic = traffic_of(shape, profile);
  const double bytes = maps * (passes * traffic.read + traffic.written);
  const double cached = std::min(1.0, 0.5 * double(hardware.cache) / (maps * profile.array_bytes));
  const double latency = passes * shape.streamed_tiles * shape.groups * kLoadSeconds * (1 - 0.4 * cached);
  return overlapped(bytes / (0.9 * hardware.bandwidth * (1 + 0.6 * cached)), latency);
}

double on_chip_seconds(const KernelShape& shape, const KernelProfile& profile, const engine::Hardware& hardware,
                       u64 members, const CountingCost& counting, const TableCost& tables, int spilled) {
  const double warps = shape.threads() / 32.0;
  // Teams of several warps fold the periodic reductions side by side, which takes fewer shuffles.
  const double periodic = profile.periodic_share * profile.periodic_reductions * (shape.shares_block() ? 1 : 0.4);
  const double shuffles =
      1.5 * (profile.step_reductions + periodic) * (shape.tiles * std::log2(shape.lanes) + std::log2(shape.warps));
  const double masks = shape.full_rows == 0 ? 0.2 : 0;
  const double replayed =
      (1 + profile.later_passes) *
      (profile.prepare.work + 0.5 * (shape.replay - 1) * (profile.prepare.work + profile.update.work));
  const double maps_work =
      shape.tiles * shape.rows * (profile.map_work() + edge_work(shape, profile) + masks + counting.work) +
      shape.streamed_tiles * shape.rows * replayed + kSpillWork * spilled + tables.warp_work +
      kFlushWork * counting.flushed * shape.members_per_block() / shape.threads();
  const double warp_seconds =
      (maps_work + shuffles + profile.scalar_work + (shape.block_exchange == BlockExchange::cluster ? 60 : 15)) *
      operation_seconds(hardware);
  const double shared_state_seconds =
      2.0 * double(shape.shared_state_bytes(profile.carry_bytes)) / kSharedBytesPerSecond;
  const auto busy = [&](double blocks) {
    const double scheduled = ceiling(blocks * warps, kSchedulers);
    const double computing = scheduled * warp_seconds * slowdown(shape, profile, scheduled);
    const double moving = blocks * (shared_state_seconds + tables.block_seconds);
    return overlapped(computing, moving) + 0.2 * moving;
  };
  // The time of one step with this many blocks on a multiprocessor. While one of them waits, the others compute.
  const auto round = [&](double blocks) {
    const double alone = busy(1) + on_chip_latency(shape, profile) + tables.latency;
    return blocks > 1 ? overlapped(busy(blocks), alone) : alone;
  };
  if (shape.block_exchange == BlockExchange::grid) {
    const auto at_once = hardware.processors / shape.blocks;
    const double waiting = streamed_seconds(shape, profile, hardware, double(std::min<u64>(at_once, members)));
    // A warp either computes or waits for its loads, so the two overlap better if there are more warps.
    const double working = overlapped(busy(1), waiting, 0.8 + 0.25 * warps / kSchedulers);
    return ceiling(double(members), at_once) * (working + on_chip_latency(shape, profile) + tables.latency);
  }

  // Large clusters leave some multiprocessors unused.
  const double processors = hardware.processors * (shape.blocks > 8 ? 0.7 : shape.blocks > 2 ? 0.9 : 1);
  const double each = ceiling(double(shape.all_blocks(members)), processors);
  const double full_rounds = std::floor(each / shape.blocks_per_processor);
  const double rest = each - full_rounds * shape.blocks_per_processor;
  return full_rounds * round(shape.blocks_per_processor) + (rest > 0 ? round(rest) : 0);
}

double streaming_seconds(const KernelShape& shape, const KernelProfile& profile, const Model& model,
                         const engine::Hardware& hardware, const engine::Workload& load) {
  const double maps = double(round_up(std::max<u64>(1, load.maps), kTile)) * double(load.members);
  const double in_flight =
      1.0 * shape.blocks_per_processor * shape.threads() * kTile / 32 / shape.groups * profile.array_bytes;
  const double cached = std::min(1.0, 0.5 * double(hardware.cache) / std::max(1.0, maps * profile.array_bytes));
  const double bandwidth = 0.98 * hardware.bandwidth * (1 + 0.6 * cached) * in_flight / overlapped(in_flight, 40e3);
  // A warp is idle while it waits for its loads, so only half of the warps are counted as filling the pipeline.
  const double rate =
      hardware.operation_rate / slowdown(shape, profile, 0.5 * shape.blocks_per_processor * shape.warps / kSchedulers);
  const int spilled = std::max(0, streaming_registers(shape, profile, model) - kThreadRegisters);
  const double spill_work = kSpillWork * spilled * shape.groups / shape.rows;
  // If all blocks start at once, they all load before any computes.
  const bool starts_at_once = maps <= 1.0 * hardware.processors * shape.blocks_per_processor * shape.warps * kTile;
  const auto pass = [&](double bytes, double replayed, double work) {
    const double all_work = replayed * (profile.prepare.work + profile.update.work + edge_work(shape, profile)) +
                            profile.prepare.work + work + (1 + replayed) * spill_work;
    const double one_warp = shape.groups * kLoadSeconds + shape.rows * all_work * operation_seconds(hardware);
    // At the GPU's power limit, arithmetic lowers the clock, so it has a cost even when memory traffic hides it.
    const double one_map =
        overlapped(bytes / bandwidth, all_work / rate, starts_at_once ? 1 : 8) + 0.1 * all_work / rate;
    return kPassSeconds + overlapped(one_warp, maps * one_map);
  };
  const double steps = shape.steps_per_pass;
  // A pass writes the edges of one step, and reads those of each step that it takes.
  const double edges = edge_bytes(shape, profile) * (1 + 0.5 * (shape.replay + 1));
  const Traffic traffic = traffic_of(shape, profile);
  const double written = 1.15 * traffic.written + edges + kWindowBytes * profile.windows;
  const double older_steps =
      shape.oldest_store() - shape.replay * steps - (shape.deferred_passes > 1 && steps == 1 ? 1 : 0);
  const double deferred_work = shape.deferred_passes > 0 ? steps * profile.later.work : 0;
  const double sums = reductions_of_update(shape, model);
  const auto update_pass = [&](double work) {
    return pass(traffic.read + written, 0.5 * (shape.replay + 1) * steps + older_steps,
                1 + 1.2 * sums + profile.periodic.work / shape.stages + deferred_work + steps * work) /
           steps;
  };
  const auto later_pass = [&](double work) {
    return pass(profile.array_bytes - profile.temporary_bytes, shape.stages > 1 ? 0 : 0.5 * (shape.replay - 1) * steps,
                work);
  };
  // The time of a kernel that counts, times the share of the steps that launch it.
  const auto counting_pass = [&](bool in_update, double share, const auto& seconds) {
    if (share == 0) return 0.0;
    const CountingCost cost = counting_cost(shape, profile, model, load, in_update);
    const double nodes = ceiling(maps, shape.warps * kTile);
    const double flushed = cost.flushed * nodes / nodes_per_counting_block(shape, hardware, u64(nodes));
    return overlapped(share * seconds((cost.work + kFlushWork * flushed / maps) / share), cost.atomic_seconds);
  };
  const double counting_share = profile.counting_in_update.due_share;
  const double predicting = model.lookahead > 1 ? kPredictionSeconds / model.lookahead : 0;
  return predicting + streaming_table_seconds(profile, model, hardware, load) + (1 - counting_share) * update_pass(0) +
         counting_pass(true, counting_share, update_pass) +
         profile.later_share * (profile.later_passes - shape.deferred_passes) * later_pass(profile.later.work) +
         counting_pass(false, profile.counting_later.due_share, later_pass);
}

// In a flow, this and all that it calls estimate the mean time of a stage.
std::optional<Estimate> fit_and_time_step(KernelShape shape, const KernelProfile& profile, const Model& model,
                                          const engine::Hardware& hardware, const engine::Workload& load) {
  if (shape.kernel == engine::Kernel::streaming) {
    // A shape that spills is only slower, so every model has a kernel.
    shape.blocks_per_processor =
        std::clamp(blocks_with_registers(shape, streaming_registers(shape, profile, model)), 1, 4);
    // A block then lasts as long as its slowest warp, which costs more than it gains in a long pass or a deep replay.
    const bool is_cached = load.members * load.maps * profile.array_bytes <= hardware.cache;
    shape.stores_by_warp =
        is_cached && shape.replay > 1 && shape.replay <= 4 && model.halo_values.empty() && model.stages == 1;
    // Where a record ends a pass early, the kernel takes single steps, and stores the maps after as many as before.
    KernelShape single_steps = shape;
    single_steps.steps_per_pass = 1;
    single_steps.replay = shape.replay * shape.steps_per_pass;
    return Estimate{shape, std::lerp(streaming_seconds(shape, profile, model, hardware, load),
                                     streaming_seconds(single_steps, profile, model, hardware, load),
                                     engine::share_that_ends_a_pass(model))};
  }

  const int registers = on_chip_registers(shape, profile, model);
  const bool may_spill = shape.stages > 1 && u64(shape.rows) * shape.lanes < kTile && shape.shared_groups == 0;
  const int spilled = may_spill ? std::clamp(registers - kThreadRegisters, 0, kMaxSpilledInFlow) : 0;
  const int max_blocks = blocks_with_registers(shape, registers - spilled);
  const u64 edge_rows = EdgeLayout(model, shape, load.maps).shared_bytes();
  const u64 exchange_bytes = static_shared_bytes(shape, profile) + edge_rows;
  const u64 shared = SharedTables(model, profile, shape).end + exchange_bytes + 64;
  if (max_blocks == 0 || shared > hardware.shared_memory || exchange_bytes > kMaxStaticShared) return std::nullopt;
  if (code_size(shape, profile) > kMaxCode) return std::nullopt;
  // Four warps per scheduler are enough to hide a step's latency. More would leave each thread too few registers.
  const bool alone =
      shape.block_exchange == BlockExchange::grid || shape.all_blocks(load.members) <= u64(hardware.processors);
  const int wanted = alone ? 1 : std::clamp(512 / shape.threads(), 1, 8);
  const int with_shared = static_cast<int>((hardware.shared_memory + 1024) / (shared + 1024));
  shape.blocks_per_processor = std::min({max_blocks, wanted, with_shared});
  const CountingCost early = counting_cost(shape, profile, model, load, true);
  const CountingCost late = counting_cost(shape, profile, model, load, false);
  const auto seconds_of = [&](u64 members) {
    return on_chip_seconds(shape, profile, hardware, members, {early.work + late.work, early.flushed + late.flushed},
                           on_chip_table_cost(shape, profile, model), spilled);
  };
  double seconds = seconds_of(load.members);
  if (shape.qr.is_fused) {
    shape.blocks_per_processor = shape.qr.blocks_per_processor;
    const u64 with_qr = std::max(shared, shape.qr.shared_bytes) + shape.qr.static_shared_bytes + edge_rows;
    if (exchange_bytes + shape.qr.static_shared_bytes > kMaxStaticShared) return std::nullopt;
    if (max_blocks < shape.blocks_per_processor || with_qr * shape.blocks_per_processor > hardware.shared_memory)
      return std::nullopt;
    // A block has one system, and steps its copies in rounds. So a few systems leave most multiprocessors idle.
    const u64 rounds = divide_up(model.copies, shape.members_per_block());
    seconds = std::max(seconds_of(load.members / model.copies * rounds * shape.members_per_block()),
                       double(rounds) * seconds_of(1));
  }
  return Estimate{shape, seconds + early.atomic_seconds + late.atomic_seconds};
}

// What it costs to stop for a QR decomposition. An on-chip kernel stores and loads the maps, and repeats a pass.
double interruption_seconds(const Estimate& step, const KernelProfile& profile, const engine::Hardware& hardware,
                            const engine::Workload& load) {
  if (step.shape.kernel == engine::Kernel::streaming) return kPassSeconds;
  const double bytes = double(load.members) * double(load.maps) * (profile.array_bytes + 0.5 * profile.changing_bytes);
  return (step.shape.qr.is_fused ? 2 * kLoadSeconds : kPassSeconds + bytes / hardware.bandwidth) +
         step.seconds_per_step / step.shape.stages;
}

}  // namespace

std::optional<Estimate> fit_and_time(KernelShape shape, const KernelProfile& profile, const Model& model,
                                     const engine::Hardware& hardware, const engine::Workload& load) {
  std::optional<Estimate> estimate = fit_and_time_step(shape, profile, model, hardware, load);
  if (estimate) estimate->seconds_per_step *= model.stages;
  if (!estimate || model.copies == 1) return estimate;
  estimate->seconds_per_step +=
      (interruption_seconds(*estimate, profile, hardware, load) + qr_seconds(shape.qr, model, hardware, load)) /
      double(model.tangent.value().every);
  return estimate;
}

}  // namespace gcmap::gpu
