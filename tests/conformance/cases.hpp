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

  // Whether the plan for an H100 must let this kernel run the case when it is forced. A random study, a flow, or
  // a model with windows or populations has whatever kernels fit it.
  [[nodiscard]] bool suits(engine::Kernel kernel) const;

  // The plain loop is too slow for such a case, so only the GPU runs it, with the CPU engine as the reference.
  [[nodiscard]] bool is_large() const { return maps > 100'000 && !is_brief; }
};

std::vector<Case> all_cases();

}  // namespace gcmap::conformance
