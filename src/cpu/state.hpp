// All that the members of a batch keep from one step to the next.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "cpu/instruction.hpp"
#include "cpu/pages.hpp"
#include "engine/array_storage.hpp"
#include "engine/matrices.hpp"

namespace gcmap::cpu {

class State {
 public:
  State(const Model& model, const engine::Batch& batch);

  [[nodiscard]] const engine::ScalarLayout& layout() const { return layout_; }
  // The number of values from one owner's first map to the next owner's. See Engine::read_array for owners.
  [[nodiscard]] u64 stride() const { return padded_maps_; }
  [[nodiscard]] u64 bytes_of(u32 array) const {
    return padded_maps_ * formula::bytes_of(model_.arrays[array].precision);
  }
  // `buffer` is 0 or 1, and matters only for an array that has two (see engine/array_storage.hpp).
  [[nodiscard]] std::byte* array(u32 array, u64 owner, int buffer) const {
    const u64 index = engine::has_two_buffers(model_, array) ? 2 * owner + buffer : owner;
    return arrays_[array].data() + index * bytes_of(array);
  }
  // Calls `use` with the values at `address`, as the array's floats or doubles.
  template <class Use>
  void with_values(u32 array, std::byte* address, const Use& use) const {
    model_.arrays[array].precision == Precision::f64 ? use(reinterpret_cast<double*>(address))
                                                     : use(reinterpret_cast<float*>(address));
  }
  [[nodiscard]] std::span<double> scalar_state(Range members) const {
    return {scalar_state_.data<double>() + members.begin * layout_.size, members.size() * layout_.size};
  }
  [[nodiscard]] engine::ScalarState scalar_state_of(u64 member) const {
    return {layout_, scalar_state({member, member + 1}).data()};
  }
  // Whether the system has stopped, and has also taken its last update, if the steps before `next_t` have run.
  [[nodiscard]] bool is_final(u64 system, u64 next_t) const {
    const engine::ScalarState state = scalar_state_of(system * model_.copies);
    return state.has_stopped() && u64(state.stopped_at()) + 1 < next_t;
  }
  // Copies the system's orbit from this buffer to the other. The buffers go on alternating after it has stopped.
  void copy_orbit(u64 system, int buffer) const {
    for (u32 a = 0; a < arrays_.size(); ++a) {
      if (engine::has_two_buffers(model_, a))
        std::copy_n(array(a, system, buffer), bytes_of(a), array(a, system, 1 - buffer));
    }
  }

  [[nodiscard]] std::span<double> parameters(Range systems) const {
    const u64 count = model_.parameters.size();
    return {parameters_.data<double>() + systems.begin * count, systems.size() * count};
  }
  [[nodiscard]] engine::Matrices& matrices() { return matrices_; }
  [[nodiscard]] const engine::Matrices& matrices() const { return matrices_; }
  [[nodiscard]] std::span<u64> counts(Range systems) const {
    return {counts_.data<u64>() + systems.begin * layout_.bins, systems.size() * layout_.bins};
  }

 private:
  const Model& model_;
  engine::ScalarLayout layout_;
  u64 padded_maps_;
  std::vector<Pages> arrays_;
  Pages parameters_, scalar_state_, counts_;
  engine::Matrices matrices_;
};

// The QR decomposition reads the same maps of many copies. With an odd number of rows, those do not all map to the same
// few cache sets.
inline State::State(const Model& model, const engine::Batch& batch)
    : model_(model),
      layout_(model),
      padded_maps_((divide_up(batch.own_maps().size(), kRow) | (model.copies > 1 ? 1 : 0)) * kRow),
      parameters_(batch.systems * model.parameters.size() * sizeof(double)),
      scalar_state_(batch.members * layout_.size * sizeof(double)),
      counts_(batch.systems * layout_.bins * sizeof(u64)),
      matrices_(model, batch) {
  // The fold of a population's piece may read up to a row past the last map.
  for (u32 a = 0; a < model.arrays.size(); ++a)
    arrays_.emplace_back(batch.systems * engine::stored_per_map(model, a) * bytes_of(a) + kRow * sizeof(double));
}

}  // namespace gcmap::cpu
