// What every engine is asked to run.
#pragma once

#include <optional>

#include "engine/engine.hpp"
#include "outputs.hpp"

namespace gcmap::conformance {

// The state at `from` is saved, and a fresh engine resumes with it at `to`.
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
  Outputs (*by_hand)(const Job&) = nullptr;  // some of the findings, from a loop that knows no Model

  std::optional<u64> change_at;  // the t at which the running engine is given Job::changed_parameters
  bool is_brief = false;
  bool is_long_enough_for_graphs =
      false;                      // long enough for CUDA graphs at any depth of replay, before and after the transient
  bool is_for_streaming = false;  // and for no other kernel or engine

  // Whether the plan for an H100 must let this kernel run the case when it is forced.
  [[nodiscard]] bool suits(engine::Kernel kernel) const;

  // The plain loop is too slow for such a case: it is for GPUs, with the CPU engine as its oracle.
  [[nodiscard]] bool is_large() const { return maps > 100'000 && !is_brief; }
};

std::vector<Case> all_cases();

// A case as one batch of all its systems.
struct Job {
  Job(const Case& wanted, engine::Distribution distribution);

  // What stands in for a file's values in the quenched array "given".
  static double file_value(u64 member, u64 map) { return double((map * 7 + member * 3) % 101) / 128; }

  // Each is a little smaller, except for whole numbers, which may be delays.
  [[nodiscard]] std::vector<double> changed_parameters() const;

  Study study;
  Model model;
  engine::Batch batch;
  std::vector<double> parameters;
  std::optional<Restart> restart;
  std::optional<u64> change_at;
  u64 longest_chunk;
};

}  // namespace gcmap::conformance
