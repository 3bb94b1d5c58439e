#include "engine/batch.hpp"

#include <algorithm>

#include "kernels/shared/random.hpp"
#include "kernels/shared/statistics.hpp"

namespace gcmap::engine {
namespace {

MapSelection select_maps(const study::Trajectories& wanted, Range own) {
  if (wanted.listed_maps.empty()) return {intersection({0, wanted.first_maps}, own).size()};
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
              .members = systems.size() * model.copies,
              .transient = study.transient,
              .series = study.series,
              .histograms = study.recorded};
  if (study.trajectories && !model.trajectories.empty()) {
    batch.trajectories = study.trajectories->schedule;
    batch.selection = select_maps(*study.trajectories, batch.own_maps());
  }
  batch.parameters.reserve(batch.members * model.parameters.size());
  batch.keys.reserve(batch.members * model.streams.size());
  for (const u64 system : systems) {
    const study::Point point = study::point_of(study, system);
    for (u64 copy = 0; copy < model.copies; ++copy) {
      for (const model::Parameter& parameter : model.parameters) {
        batch.parameters.push_back(parameter.axis ? point.swept[*parameter.axis] : parameter.value);
      }
      for (const model::RandomStream& stream : model.streams) {
        batch.keys.push_back(random::stream_key(study.seed, point.replica, stream.id + (stream.per_copy ? copy : 0)));
      }
    }
  }
  return batch;
}

ScalarLayout::ScalarLayout(const Model& model) : size(kDivergedAt + 1) {
  for (const model::Field& field : model.fields) {
    history.push_back(size);
    size += field.history;
  }
  for (size_t s = 0; s < model.series.size(); ++s) {
    statistics.push_back(size);
    size += sizeof(Statistics) / sizeof(double);
  }
  for (const model::Histogram& histogram : model.histograms) {
    first_bin.push_back(bins);
    bins += histogram.bins.count;
  }
}

}  // namespace gcmap::engine
