// Steps all copies of one system at a time through a chunk, and orthonormalises their tangent vectors when that is due.
#pragma once

#include <deque>
#include <optional>

#include "cpu/orthonormaliser.hpp"
#include "cpu/time_loop.hpp"
#include "engine/qr_plan.hpp"

namespace gcmap::cpu {

// The threads divide either the systems, or each system's copies, or each copy's tiles among them. So at most one of
// these numbers is above 1.
struct Threading {
  int over_systems = 1;
  int over_copies = 1;
  int over_tiles = 1;
};

// How many steps one pass over the maps serves after the transient, if no record needs the maps in between.
u32 steps_per_pass(const Model& model);

Threading choose_threading(const Model& model, const engine::Batch& batch, u64 threads);

class SystemStepper {
 public:
  SystemStepper(const Model& model, const engine::Batch& batch, const State& state, const Programs& programs,
                Threading threading, const comm::World& world);

  // Returns the buffer that then holds the orbit, or nothing if the system has stopped and both hold it.
  std::optional<int> run(u64 system, Chunk chunk);
  std::span<const qr::Outcome> orthonormalise(u64 system, const qr::Request& request) {
    return orthonormaliser_.value().run(system, request);
  }
  // Must be called after the state or the parameters have been changed from outside.
  void invalidate();

 private:
  const State& state_;
  u64 copies_;
  std::deque<TimeLoop> loops_;  // one for each thread over copies; a deque, because a TimeLoop must not be moved
  std::optional<engine::QrPlan> plan_;  // these two only if there are several copies
  std::optional<Orthonormaliser> orthonormaliser_;
};

}  // namespace gcmap::cpu
