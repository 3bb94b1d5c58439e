// Collects the test cases, and spreads restarts and changes of parameters over them.
#pragma once

#include <fmt/format.h>

#include "cases.hpp"

namespace gcmap::conformance {

inline const std::string kSingle = "run.precision=single";

inline std::string some_maps_of(u64 maps) {
  return fmt::format("trajectories.maps=[{}, 0, {}, 31, 32]", maps - 1, maps / 2);
}

class CaseList {
 public:
  // Adds one case for each size. Every second case is saved and resumed partway. Every third has its parameters changed
  // later on, unless it is also compared with a loop of by_hand.hpp.
  void add(std::string_view name, std::string_view study, std::initializer_list<u64> sizes,
           const std::vector<std::string>& overrides = {}, Outputs (*by_hand)(const Job&) = nullptr) {
    for (const u64 maps : sizes) {
      Case added{fmt::format("{}_N{}", name, maps), std::string(study), maps};
      added.overrides = {"run.transient=3", fmt::format("run.steps={}", steps_for(maps))};
      added.overrides.insert(added.overrides.end(), overrides.begin(), overrides.end());
      if (cases.size() % 2 == 1) added.restart = {10, 10};
      if (cases.size() % 3 == 0 && by_hand == nullptr) added.change_at = 13;
      added.by_hand = by_hand;
      cases.push_back(std::move(added));
    }
  }

  // For a case with a transient of 115 and 225 steps, which leaves room for CUDA graphs between these interruptions.
  void run_last_in_graphs() {
    Case& last = cases.back();
    last.is_long_enough_for_graphs = last.is_for_streaming = true;
    last.restart = {221, 221};
    last.change_at = 333;
  }

  std::vector<Case> cases;

 private:
  // Small systems take more than 64 samples, so that the sample batches of their statistics are merged twice.
  static u64 steps_for(u64 maps) { return maps <= 1024 ? 70 : maps <= 5000 ? 24 : maps <= 100'000 ? 12 : 20; }
};

// Makes some of the random studies chains, some stop, and some both.
void add_chains_and_stops(unsigned seed, std::vector<std::string>& overrides);

void add_flow_cases(CaseList& list);
void add_window_and_population_cases(CaseList& list);

}  // namespace gcmap::conformance
