// All that the members of a batch keep from one step to the next.
#pragma once

#include <span>
#include <vector>

#include "cpu/instruction.hpp"
#include "cpu/pages.hpp"

namespace gcmap::cpu {

class State {
 public:
  State(const Model& model, const engine::Batch& batch);

  [[nodiscard]] const engine::ScalarLayout& layout() const { return layout_; }
  [[nodiscard]] std::byte* array(u32 array, u64 member) const {
    return arrays_[array].data() + member * padded_maps_ * formula::bytes_of(model_.arrays[array].precision);
  }
  // Calls `use` with the member's values, as floats or doubles.
  template <class Use>
  void with_values(u32 number, u64 member, const Use& use) const {
    std::byte* values = array(number, member);
    model_.arrays[number].precision == Precision::f64 ? use(reinterpret_cast<double*>(values))
                                                      : use(reinterpret_cast<float*>(values));
  }
  [[nodiscard]] std::span<double> scalar_state(Range members) const {
    return {scalar_state_.data<double>() + members.begin * layout_.size, members.size() * layout_.size};
  }
  [[nodiscard]] engine::ScalarState scalar_state_of(u64 member) const {
    return {layout_, scalar_state({member, member + 1}).data()};
  }
  [[nodiscard]] std::span<double> parameters(Range members) const {
    const u64 count = model_.parameters.size();
    return {parameters_.data<double>() + members.begin * count, members.size() * count};
  }
  [[nodiscard]] std::span<u64> counts(Range members) const {
    return {counts_.data<u64>() + members.begin * layout_.bins, members.size() * layout_.bins};
  }

 private:
  const Model& model_;
  engine::ScalarLayout layout_;
  u64 padded_maps_;
  std::vector<Pages> arrays_;
  Pages parameters_, scalar_state_, counts_;
};

inline State::State(const Model& model, const engine::Batch& batch)
    : model_(model),
      layout_(model),
      padded_maps_(divide_up(batch.own_maps().size(), kRow) * kRow),
      parameters_(batch.members * model.parameters.size() * sizeof(double)),
      scalar_state_(batch.members * layout_.size * sizeof(double)),
      counts_(batch.members * layout_.bins * sizeof(u64)) {
  for (const model::Array& array : model.arrays)
    arrays_.emplace_back(batch.members * padded_maps_ * formula::bytes_of(array.precision));
}

}  // namespace gcmap::cpu
