#include "io/layout.hpp"

#include <map>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::io {
namespace {

using h5::Type;

// Prefilling doubles the data that is written, so per-map datasets above this size are not prefilled. For those,
// `committed_t` shows how much is valid.
constexpr double kMaxPrefilledBytes = 64 << 20;
constexpr double kMaxBytes = 0x1p62;

Dimension dimension_of(const study::Axis& axis) {
  return listed_dimension(axis.name, axis.values, axis.is_index || axis.name == "N" ? Type::integer : Type::real);
}

double bytes_of(const std::vector<Dimension>& dimensions) {
  double bytes = sizeof(double);
  for (const Dimension& dimension : dimensions) bytes *= double(dimension.size);
  return bytes;
}

}  // namespace

std::vector<u32> recorded_constants(const Study& study, const Model& model) {
  std::vector<u32> arrays;
  if (study::recorded_maps(study, study.maps) == 0) return arrays;
  for (u32 a = 0; a < model.arrays.size(); ++a) {
    const model::Array& array = model.arrays[a];
    if (array.role == model::Array::Role::quenched &&
        std::ranges::count(study.trajectories->variables, array.name) > 0) {
      arrays.push_back(a);
    }
  }
  return arrays;
}

ResultLayout::ResultLayout(const Study& study, const Model& model, std::span<const ResultDataset> of_diagnostics,
                           u64 part, u64 parts)
    : study_(study), order_(study), part_(part), parts_(parts), share_(plan::share_of(study, part, parts)) {
  add_system_dimensions();
  add_records(model);
  for (const ResultDataset& dataset : of_diagnostics) {
    if (dataset.schedule() && is_map_dimension(dataset.own.back().name))
      throw std::logic_error("'" + dataset.name + "' has records for each map, which only trajectories can have");
    add(dataset);
  }
  for (const model::Scalar& derived : model.derived) add({derived.name, {}, Type::real, "derived parameter"});
  add({.name = names::kDivergedAt,
       .type = Type::integer,
       .description = "the first t at which a field was not finite, else -1",
       .survives_divergence = true});
  add({.name = names::kCommittedT,
       .type = Type::integer,
       .description = "the last t whose records are safely written, else -1",
       .survives_lengthening = true});
}

void ResultLayout::add_system_dimensions() {
  if (parts_ > 1) {
    for (const Range positions : share_) first_rows_.push_back(std::exchange(chains_, chains_ + positions.size()));
    systems_.push_back({names::kSystem, chains_ * study_.chain_length(), Type::integer, [this](u64 row) {
                          const u64 chain = row % chains_;
                          const size_t at = std::ranges::upper_bound(first_rows_, chain) - first_rows_.begin() - 1;
                          return double(order_.system_at(share_[at].begin + chain - first_rows_[at], row / chains_));
                        }});
    return;
  }
  std::ranges::transform(study_.sweep, std::back_inserter(systems_), dimension_of);
  if (study_.replicas > 1) systems_.push_back({names::kReplica, study_.replicas});
}

void ResultLayout::add_records(const Model& model) {
  const auto add_record = [&](const std::string& name, std::vector<Dimension> own, const char* description) {
    add({name, std::move(own), Type::real, description, std::nullopt, /*survives_lengthening=*/true});
  };
  for (const model::Scalar& series : model.recorded_series())
    add_record(series.name, {time_dimension(study_, names::kTime, study_.series)}, "series");
  for (const model::Scalar& series : model.recorded_population_series())
    add_record(series.name, {population_dimension(study_), time_dimension(study_, names::kTime, study_.series)},
               "series");

  const u64 width = study::recorded_maps(study_, study_.maps);
  if (width == 0) return;
  const study::Trajectories& wanted = *study_.trajectories;
  const Dimension i = wanted.listed_maps.empty()
                          ? Dimension{names::kRecordedMap, width}
                          : listed_dimension(names::kRecordedMap, wanted.listed_maps, Type::integer);
  const Dimension t = time_dimension(study_, names::kTrajectoryTime, wanted.schedule);
  for (const model::Trajectory& trajectory : model.trajectories) add_record(trajectory.name, {t, i}, "trajectories");
  for (const u32 array : recorded_constants(study_, model))
    add_record(model.arrays[array].name, {i}, "quenched values");
}

void ResultLayout::add(ResultDataset dataset) {
  if (dataset.schedule() && dataset.schedule()->rows() == 0) return;
  dataset.survives_lengthening |= dataset.schedule().has_value();
  const bool is_per_map = !dataset.own.empty() && is_map_dimension(dataset.own.back().name);
  // In a sweep over N, the fill value marks the maps that a smaller system does not have.
  dataset.is_prefilled = !is_per_map || order_.groups() > 1 || bytes_of(dimensions_of(dataset)) <= kMaxPrefilledBytes;
  if (!dataset.is_prefilled) dataset.description += "; what committed_t has not yet reached reads as 0";
  datasets_.push_back(std::move(dataset));
}

const ResultDataset& ResultLayout::dataset(const std::string& name) const {
  const auto found = std::ranges::find(datasets_, name, &ResultDataset::name);
  if (found == datasets_.end()) throw std::logic_error("the dataset '" + name + "' was never declared");
  return *found;
}

std::vector<Dimension> ResultLayout::dimensions() const {
  std::vector<Dimension> all = systems_;
  if (parts_ > 1 && !study_.points.empty())
    all.push_back(dimension_of(study_.sweep[study::find_swept(study_, study_.points.front().entry.name).value().axis]));
  std::map<std::string, u64> sizes;
  for (const ResultDataset& dataset : datasets_) {
    for (const Dimension& dimension : dataset.own) {
      const auto [first, is_new] = sizes.try_emplace(dimension.name, dimension.size);
      if (is_new) all.push_back(dimension);
      if (first->second != dimension.size)
        throw std::logic_error("the dimension '" + dimension.name + "' was declared with two different sizes");
    }
  }
  return all;
}

std::vector<Dimension> ResultLayout::dimensions_of(const ResultDataset& dataset) const {
  std::vector<Dimension> all = systems_;
  all.insert(all.end(), dataset.own.begin(), dataset.own.end());
  return all;
}

u64 ResultLayout::bytes() const {
  double bytes = 0;
  for (const Dimension& dimension : dimensions()) bytes += bytes_of({dimension});
  for (const study::PointValues& each : study_.points) bytes += double(each.values->size() * sizeof(double));
  for (const ResultDataset& dataset : datasets_) bytes += bytes_of(dimensions_of(dataset));
  if (bytes < kMaxBytes) return u64(bytes);
  throw InputError(fmt::format(
      "the result would take {:.1e} bytes, more than a file can hold; reduce [series] and [trajectories] with `every`, "
      "`last` or `maps`",
      bytes));
}

std::optional<size_t> ResultLayout::chain_dimension() const {
  return study_.continuation && parts_ == 1 ? std::optional(study_.continuation->axis) : std::nullopt;
}

std::vector<Box> ResultLayout::locate(const Box& box, u64 chain_index) const {
  const Range positions = box.front();
  std::vector<Box> boxes;
  if (parts_ > 1) {
    const size_t at = std::ranges::upper_bound(share_, positions.begin, {}, &Range::begin) - share_.begin() - 1;
    const u64 row = chain_index * chains_ + first_rows_[at] + positions.begin - share_[at].begin;
    boxes = {{{row, row + positions.size()}}};
  } else {
    // A group is the grid of the sweep with N and the chains' axes each fixed at one index.
    const u64 group = order_.group_of(positions.begin);
    const u64 first = order_.group(group).begin;
    const auto [direction, along] = order_.place_of(chain_index);
    std::vector<u64> shape, offsets(systems_.size());
    for (size_t axis = 0; axis < systems_.size(); ++axis) {
      const bool is_size = systems_[axis].name == "N";
      const bool is_fixed = is_size || study_.is_along_chains(axis);
      shape.push_back(is_fixed ? 1 : systems_[axis].size);
      if (is_fixed) offsets[axis] = is_size ? group : axis == chain_dimension() ? along : direction;
    }
    boxes = boxes_of({positions.begin - first, positions.end - first}, shape);
    for (Box& each : boxes) {
      for (size_t axis = 0; axis < each.size(); ++axis)
        each[axis] = {each[axis].begin + offsets[axis], each[axis].end + offsets[axis]};
    }
  }
  for (Box& each : boxes) each.insert(each.end(), box.begin() + 1, box.end());
  return boxes;
}

}  // namespace gcmap::io
