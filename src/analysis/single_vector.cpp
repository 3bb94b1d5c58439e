#include "analysis/single_vector.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gcmap::analysis {
namespace {

// Each delayed value is stored with the scaling of its own step, so the sum is kept in the largest of those units.
Length length_of(const qr::Layout& layout, u64 system, engine::ScalarState state, u64 batch_t) {
  const qr::TangentFields fields(layout, system, state.data(), {batch_t});
  const u64 t = fields.time();
  Length length{layout.squares.at(state.data(), t), fields.exponent_at(0, t), fields.exponent_at(0, t)};
  fields.for_each_delayed(0, {}, [&](double value, u64 then, u64 /*column*/) {
    if (value == 0) return;
    const double larger = std::max(length.exponent, fields.exponent_at(0, then));
    length.squares = qr::times_power_of_two(length.squares, 2 * (length.exponent - larger)) +
                     qr::times_power_of_two(value * value, 2 * (fields.exponent_at(0, then) - larger));
    length.exponent = larger;
  });
  return length;
}

// Gives the chosen systems, which count from `systems.begin`, random values in their tangent arrays.
void randomise_arrays(const engine::ActiveBatch& active, Range systems, const std::vector<u64>& chosen) {
  const Range own = active.batch.own_maps();
  const std::vector<u32>& arrays = active.model.tangent.value().arrays;
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, systems.size());
  for (u64 variable = 0; variable < arrays.size(); ++variable) {
    for (u64 begin = 0; begin < own.size(); begin += at_once) {
      const Range maps{begin, std::min(own.size(), begin + at_once)};
      std::vector<double> values = active.read_array(arrays[variable], systems, maps);
      for (const u64 s : chosen) {
        for (u64 k = 0; k < maps.size(); ++k)
          values[s * maps.size() + k] = qr::random_component(0, variable, own.begin + begin + k, active.t);
      }
      active.engine->write_array(arrays[variable], systems, maps, values);
    }
  }
}

}  // namespace

double Length::log() const { return 0.5 * math::log(squares) + exponent * std::numbers::ln2; }

double Length::normalising_factor() const {
  return qr::times_power_of_two(1 / std::sqrt(squares), stored_exponent - exponent);
}

std::vector<Length> vector_lengths(const engine::ActiveBatch& active) {
  const engine::QrPlan plan(active.model, active.batch);
  std::vector<Length> lengths(active.systems());
  active.for_each_member_state([&](u64 system, engine::ScalarState state) {
    lengths[system] = length_of(plan.layout(), system, state, active.t);
  });
  return lengths;
}

void replace_degenerate_vectors(const engine::ActiveBatch& active) {
  const std::vector<Length> lengths = vector_lengths(active);
  const auto is_degenerate = [](const Length& length) {
    return !(length.squares > 0 && std::isfinite(length.squares));
  };
  if (std::ranges::none_of(lengths, is_degenerate)) return;

  const engine::QrPlan plan(active.model, active.batch);
  const u64 at_once = divide_up(engine::kMaxValuesPerRead, active.scalar_layout.size);
  engine::ScalarStates states(active.scalar_layout);
  for (u64 begin = 0; begin < active.systems(); begin += at_once) {
    const Range systems{begin, std::min(active.systems(), begin + at_once)};
    states.read(*active.engine, systems);
    std::vector<u64> chosen;
    for (u64 system = systems.begin; system < systems.end; ++system) {
      const engine::ScalarState state = states[system];
      if (state.has_diverged() || !is_degenerate(lengths[system])) continue;
      chosen.push_back(system - begin);
      for (const model::Tangent::Part& part : active.model.tangent.value().fields)
        std::ranges::fill(state.histories(part.field), 0.0);
      qr::TangentFields(plan.layout(), system, state.data(), {active.t}).reset_scaling(0, double(active.batch.maps()));
    }
    if (chosen.empty()) continue;
    randomise_arrays(active, systems, chosen);
    states.write_back(*active.engine);
  }
  active.engine->resume(active.t);
}

}  // namespace gcmap::analysis
