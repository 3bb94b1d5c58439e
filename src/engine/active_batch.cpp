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
                         Range of_positions, comm::Workers of_workers, Device& device)
    : study(of_study),
      model(of_model),
      system_numbers(std::move(of_system_numbers)),
      positions(of_positions),
      workers(std::move(of_workers)),
      batch(make_batch(study, model, system_numbers, distribution_of(workers))),
      scalar_layout(model),
      engine(device.make_engine(model, batch)),
      ends_(systems(), {study.last_t()}),
      last_t_(study.last_t()) {
  engine->set_parameters(parameters_of(study, model, system_numbers));
}

bool ActiveBatch::all_diverged() const { return std::ranges::all_of(ends_, &SystemEnd::has_diverged); }

u64 ActiveBatch::samples(u64 system) const {
  return ends_[system].t < batch.transient ? 0 : ends_[system].t - batch.transient + 1;
}

void ActiveBatch::update_ends() {
  const std::vector<double> diverged_at = engine->read_diverged_at();
  last_t_ = 0;
  for (u64 s = 0; s < systems(); ++s) {
    if (const double at = diverged_at[s]; at >= 0) ends_[s] = {u64(at), SystemEnd::Status::diverged};
    last_t_ = std::max(last_t_, ends_[s].t);
  }
}

void ActiveBatch::update_ends_from_state() {
  update_ends();
  std::vector<u64> is_non_finite = engine->find_non_finite();
  workers.max(is_non_finite);
  for (u64 s = 0; s < systems(); ++s) {
    if (!ends_[s].has_diverged() && is_non_finite[s] != 0) ends_[s] = {t, SystemEnd::Status::diverged};
  }
}

std::vector<double> ActiveBatch::read_array(u32 array, Range some_systems, Range maps) const {
  std::vector<double> values(some_systems.size() * maps.size());
  engine->read_array(array, some_systems, maps, values);
  return values;
}

// Only the first copy of a system keeps statistics, so the others are not visited.
void ActiveBatch::for_each_scalar_state(const std::function<void(u64, ScalarState)>& visit) const {
  const u64 at_once = std::max<u64>(1, kValuesInCache / (model.copies * scalar_layout.size));
  ScalarStates states(scalar_layout);
  for (u64 begin = 0; begin < systems(); begin += at_once) {
    const u64 end = std::min(systems(), begin + at_once);
    states.read(*engine, {begin * model.copies, (end - 1) * model.copies + 1});
    for (u64 system = begin; system < end; ++system) visit(system, states[system * model.copies]);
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
