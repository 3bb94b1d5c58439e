#include "cpu/system_stepper.hpp"

#include <algorithm>

#include "cpu/matrix_product.hpp"
#include "cpu/threads.hpp"
#include "engine/step_profile.hpp"

namespace gcmap::cpu {
namespace {

// The least work per step, in additions over a whole tile, for which waking a thread saves more than it costs.
constexpr u64 kMinWorkPerThread = 96;
// Each thread over copies steps an orbit of its own, which is affordable up to this many tiles.
constexpr u64 kMaxTilesOfOwnOrbit = 256;

}  // namespace

u32 steps_per_pass(const Model& model) {
  return model.reductions_at_every_step().empty() && model.later_passes().empty() ? model.lookahead : 1;
}

Threading choose_threading(const Model& model, const engine::Batch& batch, u64 threads) {
  const u64 tiles = divide_up(batch.own_maps().size(), kTile);
  const engine::StepProfile profile(model, engine::Storage::memory);
  // Each later pass wakes the threads again, so only the work of the update pass counts.
  const double of_steps = steps_per_pass(model) * (profile.prepare.work + profile.update.work + 1);
  const auto work = u64(double(tiles) * (of_steps + profile.periodic.work + profile.periodic_reductions));
  const u64 for_matrices =
      profile.matrix_products > 0 ? model.populations * model.populations / kMatrixEntriesPerThread : 0;
  const u64 over_tiles = std::clamp(std::max(std::min(tiles, work / kMinWorkPerThread), for_matrices), 1UL, threads);
  const bool can_divide_copies = !batch.split && tiles <= kMaxTilesOfOwnOrbit;
  const u64 over_copies =
      can_divide_copies ? std::min({threads, model.copies, model.copies * work / kMinWorkPerThread}) : 1;
  const u64 rounds = divide_up(batch.systems, threads);
  if (!batch.split && rounds * std::max(over_tiles, over_copies) <= batch.systems)
    return {.over_systems = int(divide_up(batch.systems, rounds))};
  return over_copies > over_tiles ? Threading{.over_copies = int(over_copies)}
                                  : Threading{.over_tiles = int(over_tiles)};
}

SystemStepper::SystemStepper(const Model& model, const engine::Batch& batch, const State& state,
                             const Programs& programs, Threading threading, const comm::World& world)
    : state_(state), copies_(model.copies) {
  for (int k = 0; k < threading.over_copies; ++k)
    loops_.emplace_back(model, batch, state, programs, threading.over_tiles, threading.over_copies > 1, world);
  if (copies_ == 1) return;
  const comm::Workers workers{threading.over_copies * threading.over_tiles,
                              batch.split ? std::optional(world) : std::nullopt};
  orthonormaliser_.emplace(model, batch, state, plan_.emplace(model, batch).layout(), workers);
}

// A copy runs all steps up to the next QR decomposition before the thread's next copy begins, so it stays in the cache.
std::optional<int> SystemStepper::run(u64 system, Chunk chunk) {
  if (state_.is_final(system, chunk.times.begin)) return std::nullopt;
  for (const u64 end = chunk.times.end; chunk.times.begin < end; chunk.times.begin = chunk.times.end) {
    const u64 qr_t = plan_ ? plan_->times().next_due(chunk.times.begin) : kNever;
    chunk.times.end = qr_t < end ? qr_t + 1 : end;
    // At the start every copy writes the arrays that never change, so the copies must not run at the same time.
    for_each_thread(chunk.times.begin == 0 ? 1 : int(loops_.size()), copies_, [&](int thread, Range copies) {
      for (u64 copy = copies.end; copy-- > copies.begin;) loops_[thread].run(system, copy, chunk);
    });
    chunk.orbit_buffer = 1 - chunk.orbit_buffer;
    if (state_.is_final(system, chunk.times.end)) {
      state_.copy_orbit(system, chunk.orbit_buffer);
      return std::nullopt;
    }
    if (qr_t >= end) continue;
    qr::Request request = plan_.value().times().request_at(qr_t);
    request.is_carried_over = chunk.origin > 0;
    orthonormalise(system, request);
  }
  return chunk.orbit_buffer;
}

void SystemStepper::invalidate() {
  for (TimeLoop& loop : loops_) loop.invalidate();
}

}  // namespace gcmap::cpu
