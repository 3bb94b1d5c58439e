// The entries of a model's matrices for the systems of a batch.
#pragma once

#include <span>
#include <vector>

#include "engine/batch.hpp"

namespace gcmap::engine {

// They are stored as [matrix][system][row][column], but a matrix that is the same for all systems is stored only once.
class Matrices {
 public:
  // With `are_transposed`, rows and columns are exchanged.
  Matrices(const Model& model, const Batch& batch, bool are_transposed = false);

  // `values` are those of Engine::set_parameters. Returns whether any entry may have changed.
  bool set_parameters(std::span<const double> values);

  [[nodiscard]] const std::vector<double>& entries() const { return entries_; }
  [[nodiscard]] u64 first_entry(u32 matrix, u64 system) const;

 private:
  const Model& model_;
  const Batch& batch_;
  bool are_transposed_;
  std::vector<double> entries_;
  std::vector<std::vector<u64>> inputs_;  // for each stored matrix, the bits from which it was computed
};

// The number of entries that a batch of this many systems stores of the matrices before `end`.
u64 matrix_entries_before(const Model& model, size_t end, u64 systems);

}  // namespace gcmap::engine
