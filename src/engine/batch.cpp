#include "engine/batch.hpp"

#include <algorithm>

#include "kernels/shared/random.hpp"
#include "model/tangent_space.hpp"

namespace gcmap::engine {
namespace {

MapSelection select_maps(const study::Trajectories& wanted, Range own) {
  if (wanted.listed_maps.empty()) return {intersection({0, wanted.leading_map_count}, own).size()};
  MapSelection selection;
  for (const u64 map : wanted.listed_maps) {
    if (own.contains(map)) selection.listed.push_back(map - own.begin);
  }
  std::ranges::sort(selection.listed);
  selection.count = selection.listed.size();
  return selection;
}

}  // namespace

Batch make_batch(const Study& study, const Model& model, std::span<const u64> systems, Distribution distribution) {
  Batch batch{.partition = comm::Partition(study::point_of(study, systems.front()).maps,
                                           distribution.split ? distribution.ranks : 1),
              .rank = distribution.split ? distribution.rank : 0,
              .split = distribution.split,
              .systems = systems.size(),
              .members = systems.size() * model.copies,
              .transient = study.transient,
              .record_times = {.series = study.series}};
  if (study.trajectories && !model.trajectories.empty()) {
    batch.record_times.trajectories = study.trajectories->schedule;
    batch.selection = select_maps(*study.trajectories, batch.own_maps());
  }
  if (study.populations) batch.population_bounds = study.populations->bounds(batch.maps());
  batch.keys.reserve(batch.members * model.streams.size());
  for (const u64 system : systems) {
    if (model.tangent) {
      std::ranges::copy(model::history_lengths(model, study::point_of(study, system)),
                        std::back_inserter(batch.tangent_delays));
    }
    const u64 replica = system % study.replicas;
    for (u64 copy = 0; copy < model.copies; ++copy) {
      for (const model::RandomStream& stream : model.streams)
        batch.keys.push_back(random::stream_key(study.seed, replica, stream.id + (stream.per_copy ? copy : 0)));
    }
  }
  return batch;
}

std::vector<double> parameters_of(const Study& study, const Model& model, std::span<const u64> systems) {
  std::vector<double> values;
  values.reserve(systems.size() * model.parameters.size());
  for (const u64 system : systems) {
    const study::Point point = study::point_of(study, system);
    for (const model::Parameter& parameter : model.parameters) values.push_back(parameter.at(point));
  }
  return values;
}

}  // namespace gcmap::engine
