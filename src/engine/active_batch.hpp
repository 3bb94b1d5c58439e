// A batch that is being stepped, as the driver and the diagnostics see it.
#pragma once

#include <functional>
#include <map>

#include "comm/workers.hpp"
#include "engine/engine.hpp"

namespace gcmap::engine {

// The most values to read from an engine at once, which bounds the memory that the host needs for them.
constexpr u64 kMaxValuesPerRead = 1UL << 21;

// When one system ends: at the study's last t, at a stop, or by diverging. The driver writes no records after that t,
// and writes fill values for the diagnostics of a system that has diverged.
struct SystemEnd {
  enum class Status { completes, diverged };

  u64 t = 0;
  Status status = Status::completes;

  [[nodiscard]] bool has_diverged() const { return status == Status::diverged; }
};

// A `system` here counts from 0 within the batch, and `maps` count from this rank's first map.
class ActiveBatch {
 public:
  // Makes the engine for these systems, which are at this index of their chains, and sets its parameters. It does not
  // start it. Collective for a split batch.
  ActiveBatch(const Study& of_study, const Model& of_model, std::vector<u64> of_system_numbers, u64 of_chain_index,
              comm::Workers of_workers, Device& device);

  // Moves on to these systems, which are the next of the same chains. Engine::start must follow.
  void continue_with(std::vector<u64> next_system_numbers);

  [[nodiscard]] u64 chain_index() const { return chain_index_; }
  // The steps of the chains so far, including those of their earlier systems.
  [[nodiscard]] u64 chain_t() const { return chain_index_ * study.last_t() + t; }
  [[nodiscard]] u64 systems() const { return batch.systems; }
  // Of the ranks that share the batch, this one writes the values that belong to a whole system.
  [[nodiscard]] bool is_first_rank() const { return batch.rank == 0; }

  // The end of each system, as of the last call of `update_ends`.
  [[nodiscard]] std::span<const SystemEnd> ends() const { return ends_; }
  // The t at which the last of the systems ends.
  [[nodiscard]] u64 last_t() const { return last_t_; }
  [[nodiscard]] bool all_diverged() const;
  // The number of times from the end of the transient to the system's end, both included.
  [[nodiscard]] u64 samples(u64 system) const;
  // Asks the engine which systems have diverged or stopped.
  void update_ends();
  // The same, and also finds the systems whose state has become non-finite without any field showing it. Collective.
  void update_ends_from_state();

  // For each system, 1 if its maps differ in any state variable, and otherwise 0. Only in a chain. Collective.
  [[nodiscard]] std::vector<u64> find_unequal_maps() const;

  // Returns the values as [system][map]. It is not for tangent arrays.
  [[nodiscard]] std::vector<double> read_array(u32 array, Range some_systems, Range maps) const;
  // `visit` must not change the state.
  void for_each_scalar_state(const std::function<void(u64 system, ScalarState state)>& visit) const;
  // The same for every member, but the states lack their statistics.
  void for_each_member_state(const std::function<void(u64 member, ScalarState state)>& visit) const;
  // Returns the histograms' counts as [system][ScalarLayout::bins], summed over the ranks. Collective.
  [[nodiscard]] std::vector<u64> read_counts() const;

  const Study& study;
  const Model& model;
  std::vector<u64> system_numbers;  // of the systems in the study; `study::point_of` gives their parameters
  const comm::Workers workers;
  const Batch batch;
  const ScalarLayout scalar_layout;
  const std::unique_ptr<Engine> engine;

  u64 t = 0;  // the step that the engine has reached, not counting the extra one before Diagnostic::finish
  // What the diagnostics keep from one step to the next, by the name of their table: [system][value].
  std::map<std::string, std::vector<double>, std::less<>> diagnostic_states;

 private:
  void begin_systems();

  u64 chain_index_;
  std::vector<SystemEnd> ends_;
  u64 last_t_ = 0;
};

}  // namespace gcmap::engine
