#include "run/active_batch.hpp"

namespace gcmap::run {
namespace {

std::vector<u64> systems_at(const plan::SystemOrder& order, Range positions) {
  std::vector<u64> systems(positions.size());
  for (u64 s = 0; s < systems.size(); ++s) systems[s] = order.system_at(positions.begin + s);
  return systems;
}

}  // namespace

ActiveBatch::ActiveBatch(const Study& of_study, const Model& of_model, const plan::SystemOrder& order,
                         plan::RangeProgress from, bool split, engine::Device& device, const comm::World& world,
                         int threads)
    : study(of_study),
      model(of_model),
      scalar_layout(model),
      positions(from.positions),
      t(from.t),
      workers{threads, split ? std::optional(world) : std::nullopt},
      batch(engine::make_batch(study, model, systems_at(order, positions), {split, world.rank(), world.size()})),
      engine(device.make_engine(model, batch)),
      diverged_at(systems(), -1) {
  engine->set_parameters(engine::parameters_of(study, model, systems_at(order, positions)));
  if (model.tangent) lyapunov.emplace(study, model, batch, systems_at(order, positions), workers);
}

Range ActiveBatch::members_of(Range some_positions) const {
  return {(some_positions.begin - positions.begin) * model.copies,
          (some_positions.end - positions.begin) * model.copies};
}

bool ActiveBatch::all_diverged() const {
  return std::ranges::all_of(diverged_at, [](i64 at) { return at >= 0; });
}

void ActiveBatch::read_scalar_states(const std::function<void(u64, const double*)>& visit) {
  const u64 width = model.copies * scalar_layout.size;
  std::vector<double> values;
  const auto read = [&](const io::Box& piece) {
    const Range members = members_of(piece[0]);
    // The other copies after the last system's first are of no use here.
    const Range wanted{members.begin, members.end - model.copies + 1};
    values.resize(wanted.size() * scalar_layout.size);
    engine->read_scalar_state(wanted, values);
    for (u64 s = 0; s < piece[0].size(); ++s) {
      const u64 system = piece[0].begin - positions.begin + s;
      diverged_at[system] = i64(values[s * width + engine::ScalarLayout::kDivergedAt]);
      if (visit) visit(system, &values[s * width]);
    }
  };
  io::for_each_piece({positions}, read, std::max<u64>(1, io::kPieceValues / width));
}

std::vector<double> ActiveBatch::read_array(u32 array, Range some_positions, Range maps) const {
  std::vector<double> values(some_positions.size() * maps.size());
  const u64 at_once = model.copies == 1 ? some_positions.size() : 1;
  for (u64 s = 0; s < some_positions.size(); s += at_once) {
    const u64 first = members_of(some_positions).begin + s * model.copies;
    engine->read_array(array, {first, first + at_once}, maps,
                       std::span(values).subspan(s * maps.size(), at_once * maps.size()));
  }
  return values;
}

std::vector<u64> ActiveBatch::read_counts() const {
  std::vector<u64> counts(batch.members * scalar_layout.bins);
  if (counts.empty()) return counts;
  engine->read_counts({0, batch.members}, counts);
  if (workers.world) workers.world->sum(counts);
  return counts;
}

}  // namespace gcmap::run
