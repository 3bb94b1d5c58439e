#include "engine/active_batch.hpp"

#include <algorithm>

namespace gcmap::engine {
namespace {

constexpr u64 kValuesInCache = 1UL << 18;

Distribution distribution_of(const comm::Workers& workers) {
  return workers.world ? Distribution{true, workers.world->rank(), workers.world->size()} : Distribution();
}

}  // namespace

ActiveBatch::ActiveBatch(const Study& of_study, const Model& of_model, std::vector<u64> of_system_numbers,
                         u64 of_chain_index, comm::Workers of_workers, Device& device)
    : study(of_study),
      model(of_model),
      system_numbers(std::move(of_system_numbers)),
      workers(std::move(of_workers)),
      batch(make_batch(study, model, system_numbers, distribution_of(workers))),
      scalar_layout(model),
      engine(device.make_engine(model, batch)),
      chain_index_(of_chain_index) {
  begin_systems();
}

void ActiveBatch::continue_with(std::vector<u64> next_system_numbers) {
  system_numbers = std::move(next_system_numbers);
  ++chain_index_;
  begin_systems();
}

void ActiveBatch::begin_systems() {
  t = 0;
  last_t_ = study.last_t();
  ends_.assign(systems(), {last_t_});
  engine->set_parameters(parameters_of(study, model, system_numbers), chain_t());
}

bool ActiveBatch::all_diverged() const { return std::ranges::all_of(ends_, &SystemEnd::has_diverged); }

u64 ActiveBatch::samples(u64 system) const {
  return ends_[system].t < batch.transient ? 0 : ends_[system].t - batch.transient + 1;
}

void ActiveBatch::update_ends() {
  const std::vector<double> diverged_at = engine->read_scalar(ScalarLayout::kDivergedAt);
  const std::vector<double> stopped_at =
      model.stop ? engine->read_scalar(scalar_layout.stopped_at) : std::vector<double>();
  last_t_ = 0;
  for (u64 s = 0; s < systems(); ++s) {
    if (model.stop && stopped_at[s] >= 0) ends_[s].t = u64(stopped_at[s]);
    if (const double at = diverged_at[s]; at >= 0) ends_[s] = {u64(at), SystemEnd::Status::diverged};
    last_t_ = std::max(last_t_, ends_[s].t);
  }
}

void ActiveBatch::update_ends_from_state() {
  update_ends();
  std::vector<u64> is_non_finite = engine->find_non_finite();
  workers.max(is_non_finite);
  bool is_state_changed = false;
  for (u64 s = 0; s < systems(); ++s) {
    if (ends_[s].has_diverged() || is_non_finite[s] == 0) continue;
    ends_[s].status = SystemEnd::Status::diverged;
    if (!model.carry_over) continue;
    // The later systems of the chain learn of the divergence from the scalar state.
    ScalarStates states(scalar_layout);
    states.read(*engine, {s * model.copies, s * model.copies + 1});
    states[s * model.copies].diverged_at() = double(ends_[s].t);
    states.write_back(*engine);
    is_state_changed = true;
  }
  if (is_state_changed) engine->resume(t);
}

std::vector<u64> ActiveBatch::find_unequal_maps() const {
  std::vector<u64> differ = engine->find_unequal();
  if (!batch.split) return differ;
  workers.max(differ);
  // The ranks' first maps are equal if the largest of their bits is also the smallest.
  for (u32 array = 0; array < model.arrays.size(); ++array) {
    if (model.arrays[array].role != model::Array::Role::state) continue;
    std::vector<u64> bits(2 * systems());
    if (!batch.own_maps().empty()) {
      for (u64 k = 0; const double first : read_array(array, {0, systems()}, {0, 1})) {
        bits[k++] = ieee::to_bits(first + 0.0);
        bits[k++] = ~ieee::to_bits(first + 0.0);
      }
    }
    workers.max(bits);
    for (u64 s = 0; s < systems(); ++s) differ[s] |= bits[2 * s] != ~bits[2 * s + 1] ? 1 : 0;
  }
  return differ;
}

std::vector<double> ActiveBatch::read_array(u32 array, Range some_systems, Range maps) const {
  std::vector<double> values(some_systems.size() * maps.size());
  engine->read_array(array, some_systems, maps, values);
  return values;
}

// Only the first copy of a system keeps statistics, so the others are not visited.
void ActiveBatch::for_each_scalar_state(const std::function<void(u64, ScalarState)>& visit) const {
  const u64 at_once = std::max<u64>(1, kValuesInCache / (model.copies * scalar_layout.size));
  for (u64 begin = 0; begin < systems(); begin += at_once) {
    const u64 end = std::min(systems(), begin + at_once);
    const auto values = engine->view_scalar_state({begin * model.copies, (end - 1) * model.copies + 1});
    for (u64 system = begin; system < end; ++system)
      visit(system,
            {scalar_layout, const_cast<double*>(&values[(system - begin) * model.copies * scalar_layout.size])});
  }
}

void ActiveBatch::for_each_member_state(const std::function<void(u64, ScalarState)>& visit) const {
  const u64 size = scalar_layout.first_statistics;
  const u64 at_once = std::min(batch.members, divide_up(kValuesInCache, size));
  std::vector<double> values(at_once * size);
  for (u64 begin = 0; begin < batch.members; begin += at_once) {
    const Range members{begin, std::min(batch.members, begin + at_once)};
    engine->read_without_statistics(members, std::span(values).first(members.size() * size));
    for (u64 k = 0; k < members.size(); ++k) visit(begin + k, {scalar_layout, &values[k * size]});
  }
}

std::vector<u64> ActiveBatch::read_counts() const {
  std::vector<u64> counts(systems() * scalar_layout.bins);
  if (counts.empty()) return counts;
  engine->read_counts({0, systems()}, counts);
  workers.sum(counts);
  return counts;
}

}  // namespace gcmap::engine
