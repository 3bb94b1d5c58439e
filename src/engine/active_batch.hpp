// A batch that is being stepped, as the driver and the diagnostics see it.
#pragma once

#include <functional>
#include <map>

#include "comm/workers.hpp"
#include "engine/engine.hpp"

namespace gcmap::engine {

// The most values to read from an engine at once, which bounds the memory that the host needs for them.
constexpr u64 kMaxValuesPerRead = 1UL << 21;

// When and why one system ends. The engine steps it until its batch ends, but the driver writes no records after that
// t, and writes fill values for the diagnostics of a system that has diverged.
struct SystemEnd {
  enum class Status { completes, diverged };

  u64 t = 0;
  Status status = Status::completes;

  [[nodiscard]] bool has_diverged() const { return status == Status::diverged; }
};

// A `system` here counts from 0 within the batch, and `maps` count from this rank's first map.
class ActiveBatch {
 public:
  // Makes the engine and sets its parameters, but does not start it. Collective for a split batch.
  ActiveBatch(const Study& of_study, const Model& of_model, std::vector<u64> of_system_numbers, Range of_positions,
              comm::Workers of_workers, Device& device);

  [[nodiscard]] u64 systems() const { return system_numbers.size(); }
  // Of the ranks that share the batch, this one writes the values that belong to a whole system.
  [[nodiscard]] bool is_first_rank() const { return batch.rank == 0; }

  // The end of each system, as of the last call of `update_ends`.
  [[nodiscard]] std::span<const SystemEnd> ends() const { return ends_; }
  // The t at which the last of the systems ends.
  [[nodiscard]] u64 last_t() const { return last_t_; }
  [[nodiscard]] bool all_diverged() const;
  // The number of times from the end of the transient to the system's end, both included.
  [[nodiscard]] u64 samples(u64 system) const;
  // Asks the engine which systems have diverged.
  void update_ends();
  // The same, and also finds the systems whose state has become non-finite without any field showing it. Collective.
  void update_ends_from_state();

  // Returns the values as [system][map]. It is not for tangent arrays.
  [[nodiscard]] std::vector<double> read_array(u32 array, Range some_systems, Range maps) const;
  void for_each_scalar_state(const std::function<void(u64 system, ScalarState state)>& visit) const;
  // The same for every member, but the states lack their statistics.
  void for_each_member_state(const std::function<void(u64 member, ScalarState state)>& visit) const;
  // Returns the histograms' counts as [system][ScalarLayout::bins], summed over the ranks. Collective.
  [[nodiscard]] std::vector<u64> read_counts() const;

  const Study& study;
  const Model& model;
  const std::vector<u64> system_numbers;  // of the systems in the study; `study::point_of` gives their parameters
  const Range positions;                  // of the systems in the result and in checkpoints
  const comm::Workers workers;
  const Batch batch;
  const ScalarLayout scalar_layout;
  const std::unique_ptr<Engine> engine;

  u64 t = 0;  // the step that the engine has reached, not counting the extra one before Diagnostic::finish
  // What the diagnostics keep from one step to the next, by the name of their table: [system][value].
  std::map<std::string, std::vector<double>, std::less<>> diagnostic_states;

 private:
  std::vector<SystemEnd> ends_;
  u64 last_t_;
};

}  // namespace gcmap::engine
