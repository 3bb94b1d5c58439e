// A case as one batch of all its systems, or of all its chains.
#pragma once

#include "cases.hpp"

namespace gcmap::conformance {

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
