#include "engine/matrices.hpp"

#include <algorithm>

#include "model/matrix_entries.hpp"

namespace gcmap::engine {
namespace {

u64 entries_of_one(const Model& model) { return model.populations * model.populations; }

void transpose(std::span<double> entries, u64 size) {
  for (u64 row = 0; row < size; ++row)
    for (u64 column = 0; column < row; ++column) std::swap(entries[row * size + column], entries[column * size + row]);
}

}  // namespace

u64 matrix_entries_before(const Model& model, size_t end, u64 systems) {
  u64 stored = 0;
  for (size_t m = 0; m < end; ++m) stored += model.matrices[m].differs_between_systems ? systems : 1;
  return stored * entries_of_one(model);
}

Matrices::Matrices(const Model& model, const Batch& batch, bool are_transposed)
    : model_(model),
      batch_(batch),
      are_transposed_(are_transposed),
      entries_(matrix_entries_before(model, model.matrices.size(), batch.systems)),
      inputs_(entries_.empty() ? 0 : entries_.size() / entries_of_one(model)) {}

u64 Matrices::first_entry(u32 matrix, u64 system) const {
  return matrix_entries_before(model_, matrix, batch_.systems) +
         (model_.matrices[matrix].differs_between_systems ? system * entries_of_one(model_) : 0);
}

// A large matrix takes seconds to evaluate, so that is done only if its inputs are new.
bool Matrices::set_parameters(std::span<const double> values) {
  const u64 size = entries_of_one(model_);
  bool has_changed = false;
  for (u64 stored = 0; const model::Matrix& matrix : model_.matrices) {
    for (u64 system = 0; system < (matrix.differs_between_systems ? batch_.systems : 1); ++system, ++stored) {
      const auto parameters = values.subspan(system * model_.parameters.size(), model_.parameters.size());
      const auto keys = std::span(batch_.keys).subspan(system * model_.copies * model_.streams.size());
      std::vector<u64> inputs = model::inputs_of(model_, matrix, parameters, keys);
      if (inputs == inputs_[stored]) continue;
      const std::span entries = std::span(entries_).subspan(stored * size, size);
      if (system > 0 && inputs == inputs_[stored - 1]) {
        std::copy_n(entries.data() - size, size, entries.data());
      } else {
        model::compute_entries(model_, matrix, batch_.maps(), parameters, keys, entries);
        if (are_transposed_) transpose(entries, model_.populations);
      }
      inputs_[stored] = std::move(inputs);
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace gcmap::engine
