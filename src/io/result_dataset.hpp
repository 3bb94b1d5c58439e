// How a dataset of the result file is declared.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "io/hdf5.hpp"
#include "study/study.hpp"

namespace gcmap::io {

// The names of the dimensions and datasets that do not belong to a diagnostic.
namespace names {
constexpr const char* kTime = "t";
constexpr const char* kTrajectoryTime = "t_trajectory";
constexpr const char* kRecordedMap = "i";
constexpr const char* kMap = "map";
constexpr const char* kPopulation = "population";
constexpr const char* kReplica = "replica";
constexpr const char* kSystem = "system";
constexpr const char* kDivergedAt = "diverged_at";
constexpr const char* kCommittedT = "committed_t";
// For an entry of [stop] or [passage].
inline std::string first_time_of(const study::Entry& condition) { return condition.name + "_at"; }
// In a flow, the coordinate along a time axis that holds t * dt: `time` along `t`, and `time_NAME` along `t_NAME`.
inline std::string time_along(const std::string& axis) { return "time" + axis.substr(1); }
}  // namespace names

// Whether it is the time axis of the series or of the trajectories. Diagnostics may have others.
inline bool is_time_dimension(std::string_view name) { return name == names::kTime || name == names::kTrajectoryTime; }
inline bool is_map_dimension(std::string_view name) { return name == names::kRecordedMap || name == names::kMap; }

// Each dimension is also stored as a dataset, which holds its coordinates.
struct Dimension {
  std::string name;
  u64 size = 0;
  h5::Type type = h5::Type::integer;
  std::function<double(u64)> value = [](u64 index) { return double(index); };
  std::optional<study::Origin> origin;  // see ResultDataset::origin
  std::optional<Schedule> schedule;     // if it is a time axis
};

// A dimension with these coordinates. It refers to `values`, so they must outlive it.
template <class T>
Dimension listed_dimension(std::string name, const std::vector<T>& values, h5::Type type) {
  return {std::move(name), values.size(), type, [list = &values](u64 index) { return double((*list)[index]); }};
}

// The dimension over all maps of a system.
inline Dimension map_dimension(const Study& study) { return {names::kMap, study.maps}; }

inline Dimension population_dimension(const Study& study) {
  return {names::kPopulation, study.populations.value().count};
}

// A time axis: those of `times` that the run reaches. Its name must be t or begin with t_, because readers of the file
// take such a dimension for time if its coordinates are integers.
inline Dimension time_dimension(const Study& study, std::string name, Schedule times,
                                std::optional<study::Origin> origin = {}) {
  times = times.between(0, study.last_t() + 1);
  const auto time = [=](u64 row) { return double(times.time(row)); };
  return {std::move(name), times.rows(), h5::Type::integer, time, std::move(origin), times};
}

// What a dataset holds where it has no value.
template <class T>
T fill_value() {
  return std::is_integral_v<T> ? T(-1) : std::numeric_limits<T>::quiet_NaN();
}

// A dataset of the result. It has the dimensions of the sweep, and then its own. If one of its own is a time axis,
// it holds records, one row for each time. It is left out of the file if the run reaches none of these times. Only the
// series of populations have a dimension of their own before that axis.
struct ResultDataset {
  std::string name;
  std::vector<Dimension> own;
  h5::Type type = h5::Type::real;
  std::string description;
  // If the name is derived from an entry of the input, this is that entry. It is used in the message if two names
  // collide.
  std::optional<study::Origin> origin;

  // Whether it is copied to the new result when a run is lengthened, as records always are. The other datasets are
  // written again.
  bool survives_lengthening = false;
  // Whether a diverged system keeps the final values that a diagnostic gives it.
  bool survives_divergence = false;
  // Whether it is filled with NaN or -1 before the file is published. ResultLayout decides this.
  bool is_prefilled = true;

  // The times of its rows, if it holds records.
  [[nodiscard]] std::optional<Schedule> schedule() const {
    return time_axis() < own.size() ? own[time_axis()].schedule : std::nullopt;
  }
  // The index of the time axis in `own`, or else the size of that.
  [[nodiscard]] size_t time_axis() const {
    return std::ranges::find_if(own, [](const Dimension& each) { return each.schedule.has_value(); }) - own.begin();
  }
  // The number of values in one record of one system.
  [[nodiscard]] u64 row_size() const {
    u64 values = 1;
    for (size_t axis = 1; axis < own.size(); ++axis) values *= own[axis].size;
    return values;
  }
  // The box that covers all its values for the systems at `positions`.
  [[nodiscard]] Box box(Range positions) const {
    Box ranges{positions};
    for (const Dimension& dimension : own) ranges.push_back({0, dimension.size});
    return ranges;
  }
};

}  // namespace gcmap::io
