#include "io/result_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "study/message.hpp"

namespace gcmap::io {
namespace {

// A dataset's name that comes from an entry of the input.
struct Claim {
  std::string name;
  study::Origin origin;
};

// The entries whose name is also the name of a dataset. The name is taken even if this study writes no records for it.
std::vector<Claim> claims_of_entries(const Study& study, const Model& model) {
  std::vector<Claim> claims;
  claims.reserve(model.series.size());
  for (const model::Scalar& series : model.series) {
    if (series.is_in_study) claims.push_back({series.name, series.origin});
  }
  for (const model::Scalar& series : model.population_series) claims.push_back({series.name, series.origin});
  for (const study::Axis& axis : study.sweep) {
    if (axis.name != "N")
      claims.push_back(
          {axis.name, study::origin_of(axis.is_index ? "axis" : "swept parameter", axis.name, axis.location)});
  }
  for (const auto& [entry, values] : study.points) claims.push_back({entry.name, entry.origin("swept parameter")});
  for (const model::Scalar& derived : model.derived) claims.push_back({derived.name, derived.origin});
  if (!study.trajectories) return claims;
  for (const auto* table : {&study.update, &study.quenched, &study.define}) {
    for (const study::Entry& entry : *table) {
      if (std::ranges::count(study.trajectories->variables, entry.name) != 0)
        claims.push_back({entry.name, entry.origin("recorded variable")});
    }
  }
  return claims;
}

std::vector<Claim> claims_of_time_coordinates(const Study& study, std::span<const ResultDataset> of_diagnostics) {
  std::vector<Claim> claims;
  if (!study.flow) return claims;
  std::set<std::string> axes{names::kTime, names::kTrajectoryTime};
  for (const ResultDataset& dataset : of_diagnostics) {
    if (dataset.schedule()) axes.insert(dataset.own.front().name);
  }
  for (const std::string& axis : axes)
    claims.push_back({names::time_along(axis), study::origin_of("time along", axis, study.document.location)});
  return claims;
}

}  // namespace

void check_result_names(const Study& study, const Model& model, std::span<const ResultDataset> of_diagnostics,
                        std::span<const std::string_view> reserved) {
  std::set<std::string_view> fixed{names::kTime,    names::kTrajectoryTime, names::kRecordedMap, names::kMap,
                                   names::kReplica, names::kSystem,         names::kDivergedAt,  names::kCommittedT};
  fixed.insert(reserved.begin(), reserved.end());
  const std::vector<Claim> of_entries = claims_of_entries(study, model);
  std::vector<Claim> derived;             // such as A_mean
  std::set<std::string_view> dimensions;  // several datasets may share a dimension, so each is added only once
  const auto add = [&](const auto& dataset) {
    if (dataset.origin) return derived.push_back({dataset.name, *dataset.origin});
    fixed.insert(dataset.name);
  };
  for (const ResultDataset& dataset : of_diagnostics) {
    add(dataset);
    for (const Dimension& dimension : dataset.own) {
      if (dimensions.insert(dimension.name).second) add(dimension);
    }
  }

  const std::vector<Claim> of_times = claims_of_time_coordinates(study, of_diagnostics);
  derived.insert(derived.end(), of_times.begin(), of_times.end());

  for (const auto* claims : {&of_entries, &std::as_const(derived)}) {
    for (const auto& [name, origin] : *claims) {
      if (!fixed.contains(name)) continue;
      study::reject(origin.location, fmt::format("the name '{}' is reserved in the result file", name),
                    "rename " + origin.description);
    }
  }
  // In this order the message points at an entry called A_mean, and not at the field A.
  std::map<std::string_view, std::string_view> owners;
  for (const auto* claims : {&std::as_const(derived), &of_entries}) {
    for (const auto& [name, origin] : *claims) {
      const auto [earlier, is_new] = owners.try_emplace(name, origin.description);
      if (is_new) continue;
      study::reject(
          origin.location,
          fmt::format("{} and {} would both write '{}' to the result", earlier->second, origin.description, name),
          "rename one of them");
    }
  }
}

}  // namespace gcmap::io
