// The test cases that every engine runs.
#pragma once

#include <optional>

#include "engine/engine.hpp"
#include "outputs.hpp"

namespace gcmap::conformance {

// The state at t = `from` is saved, and a new engine resumes from it at t = `to`. In a chain, each system does so.
struct Restart {
  u64 from = 0;
  u64 to = 0;
};

struct Job;

struct Case {
  std::string name;
  std::string study;
  u64 maps = 0;
  std::vector<std::string> overrides;
  std::optional<Restart> restart;
  Outputs (*by_hand)(const Job&) = nullptr;  // computes some of the outputs without a Model; see by_hand.hpp

  std::optional<u64> change_at;   // the t at which the running engine is given Job::changed_parameters
  bool is_brief = false;          // has so few steps that the plain loop can check it despite its size
  bool is_for_streaming = false;  // only the streaming kernels run it
  // Whether it runs in CUDA graphs at any replay depth, both during and after the transient.
  bool is_long_enough_for_graphs = false;

  // Whether the plan for an H100 must let this kernel run the case when it is forced. A random study has
  // whatever kernels fit it.
  [[nodiscard]] bool suits(engine::Kernel kernel) const;

  // The plain loop is too slow for such a case, so only the GPU runs it, with the CPU engine as the reference.
  [[nodiscard]] bool is_large() const { return maps > 100'000 && !is_brief; }
};

std::vector<Case> all_cases();

// A case as one batch of all its systems, or of all its chains.
struct Job {
  Job(const Case& wanted, engine::Distribution distribution);

  // The values of the quenched array "given", which the test writes to the engine as if they came from a file.
  static double file_value(u64 member, u64 map) { return double((map * 7 + member * 3) % 101) / 128; }

  [[nodiscard]] bool has_shape_on(engine::Hardware hardware, engine::Kernel kernel) const;
  // The parameters of the systems at this index of the chains.
  [[nodiscard]] std::vector<double> parameters_at(u64 chain_index) const;
  // The same scaled by 0.98. Whole numbers are kept, because they may be delays.
  [[nodiscard]] std::vector<double> changed_parameters(u64 chain_index) const;
  // The OutputKey::t of a time in those systems.
  [[nodiscard]] u64 key_time(u64 chain_index, u64 t) const { return chain_index * (study.last_t() + 1) + t; }

  Study study;
  Model model;
  engine::Batch batch;
  std::vector<double> parameters;  // at the start of the chains
  std::optional<Restart> restart;
  std::optional<u64> change_at;
  u64 longest_chunk;
};

}  // namespace gcmap::conformance
