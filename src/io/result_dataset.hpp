// How a dataset of the result file is declared.
#pragma once

#include <functional>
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
constexpr const char* kReplica = "replica";
constexpr const char* kSystem = "system";
constexpr const char* kDivergedAt = "diverged_at";
constexpr const char* kCommittedT = "committed_t";
}  // namespace names

inline bool is_time_dimension(std::string_view name) { return name == names::kTime || name == names::kTrajectoryTime; }
inline bool is_map_dimension(std::string_view name) { return name == names::kRecordedMap || name == names::kMap; }

// Each dimension is also stored as a dataset, which holds its coordinates.
struct Dimension {
  std::string name;
  u64 size = 0;
  h5::Type type = h5::Type::integer;
  std::function<double(u64)> value = [](u64 index) { return double(index); };
  std::optional<study::Origin> origin;  // see ResultDataset::origin
};

// A dimension with these coordinates. It refers to `values`, so they must outlive it.
template <class T>
Dimension listed_dimension(std::string name, const std::vector<T>& values, h5::Type type) {
  return {std::move(name), values.size(), type, [list = &values](u64 index) { return double((*list)[index]); }};
}

// The dimension over all maps of a system.
inline Dimension map_dimension(const Study& study) { return {names::kMap, study.maps}; }

// A dataset of the result. It has the dimensions of the sweep, and then its own.
struct ResultDataset {
  std::string name;
  std::vector<Dimension> own;
  h5::Type type = h5::Type::real;
  std::string description;
  // If the name is derived from an entry of the input, this is that entry. It is used in the message if two names
  // collide.
  std::optional<study::Origin> origin;

  std::optional<Schedule> schedule;  // of its first own dimension, if that is time
  // Whether it is copied to the new result when a run is lengthened. The other datasets are written again.
  bool survives_lengthening = false;
  // Whether it is filled with NaN or -1 before the file is published. ResultLayout decides this.
  bool is_prefilled = true;

  // The box that covers all its values for the systems at `positions`.
  [[nodiscard]] Box box(Range positions) const {
    Box ranges{positions};
    for (const Dimension& dimension : own) ranges.push_back({0, dimension.size});
    return ranges;
  }
};

}  // namespace gcmap::io
