// A resolved study: the model, the study file and the overrides, merged and validated. Formulas are not yet parsed.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "kernels/shared/schedule.hpp"
#include "study/flow.hpp"
#include "study/populations.hpp"
#include "study/schema.hpp"

namespace gcmap::study {

// Values in an HDF5 file: one for each map, one for each of the study's [points], or a matrix.
struct FileInput {
  std::filesystem::path file;  // absolute
  std::string dataset;
  bool has_replicas = false;  // whether it has N values for each replica

  bool operator==(const FileInput&) const = default;
};

// `name = value` in one of the model's tables.
struct Entry {
  std::string name;
  std::variant<double, std::string, FileInput> value;
  Location location;  // of the value; for a formula, of its first character
  Location name_location;
  // Whether the entry comes from a file that names a model, or from an override (see layers.hpp).
  bool is_above_base_layer = false;

  // `kind` says what the entry is, such as "field".
  [[nodiscard]] Origin origin(std::string_view kind) const { return origin_of(kind, name, name_location); }
};

struct Axis {
  static constexpr const char* kDirection = "direction";
  static constexpr const char* kPoint = "point";

  std::string name;  // a parameter, "N", or one of the two above
  std::vector<double> values;
  Location location;
  bool is_index = false;  // true for those two, whose values are 0, 1, ...
};

// An entry of [points]: the values that one parameter takes along the axis `point`.
struct PointValues {
  Entry entry;  // holds a FileInput if the values come from a file
  std::shared_ptr<const std::vector<double>> values;
};

// An entry of [matrices] that is not a formula: a list of rows, or a file.
struct ListedMatrix {
  Entry entry;                                        // holds a FileInput if the values come from a file
  std::shared_ptr<const std::vector<double>> values;  // [row][column], for all populations
};

struct Continuation {
  size_t axis = 0;  // of Study::sweep
  bool back = false;
  double nudge = 0;
};

struct Trajectories {
  Schedule schedule;                   // the times of the records that are kept, after `last` is applied
  u64 leading_map_count = 0;           // the maps 0 .. leading_map_count - 1, if `listed_maps` is empty
  std::vector<u64> listed_maps;        // in the order written, none twice
  std::vector<std::string> variables;  // state variables and quenched names
};

struct CheckpointRule {
  double every_seconds = 1800;  // unless `every_steps` is set
  u64 every_steps = 0;
  bool keep = false;
};

struct Study {
  // The entries of each table, in the order written. `averages` are the formulas that are averaged over time for each
  // map.
  std::vector<Entry> parameters, quenched, initial, common, define, fields, resets, observe, averages, stops, passages;
  // The entries of [update] or [flow]: for the variables of the maps, and for the common ones in the order of `common`.
  std::vector<Entry> update, common_update;
  std::optional<Flow> flow;
  std::optional<Populations> populations;
  std::vector<Entry> matrices;  // those that are formulas
  std::vector<ListedMatrix> listed_matrices;
  std::string title;

  u64 maps = 0;  // N, or the largest N of a sweep over it
  u64 transient = 0;
  u64 steps = 0;
  u64 seed = 0;
  u64 replicas = 1;
  bool single_precision = false;
  std::vector<Axis> sweep;  // `direction`, `point`, and then those of [sweep] in the order written
  std::vector<PointValues> points;
  std::optional<Continuation> continuation;

  Schedule histogram_times;  // the times that [series] selects with `every` or `at`; histograms are sampled at them
  Schedule series;           // those of these times that `series.last` keeps
  std::optional<std::vector<std::string>> series_quantities;  // the fields and observables with a series, if not all
  std::optional<Trajectories> trajectories;
  // The lists to which these schedules refer. They are shared, so that the schedules of a copied study stay valid.
  std::vector<std::shared_ptr<const std::vector<u64>>> time_lists;
  CheckpointRule checkpoint;

  // All tables, checked and with their defaults. The diagnostics read their own tables from it.
  Value document;
  const Schema* schema = nullptr;  // the schema against which the study was validated
  std::string text;                // the resolved study as TOML, model included: running it gives the same numbers

  [[nodiscard]] u64 last_t() const { return transient + steps; }

  // A chain is the systems that continue each other, in the order in which they run. Without [continuation], each
  // system is a chain of length 1.
  [[nodiscard]] u64 chain_length() const {
    return continuation ? sweep[continuation->axis].values.size() * (continuation->back ? 2 : 1) : 1;
  }
  // Whether the systems of a chain differ on this axis of `sweep`.
  [[nodiscard]] bool is_along_chains(size_t axis) const {
    return continuation && (axis == continuation->axis || (axis == 0 && continuation->back));
  }
  [[nodiscard]] u64 chain_steps() const { return chain_length() * last_t(); }
  // The index of the system that a chain is at after `chain_t` steps. A system begins as soon as the one before has
  // ended.
  [[nodiscard]] u64 chain_index_at(u64 chain_t) const {
    return continuation ? std::min(chain_t / last_t(), chain_length() - 1) : 0;
  }
};

// One system of a study. Systems are numbered as in the result file: row-major over the axes, then the replicas.
struct Point {
  u64 maps = 0;
  u64 replica = 0;
  std::vector<double> swept;  // a value for each axis
};

// Where a parameter that is in [sweep] or [points] gets its values.
struct SweptParameter {
  size_t axis = 0;
  std::shared_ptr<const std::vector<double>> listed;  // for one of [points]
  Location location;

  [[nodiscard]] double at(const Point& point) const {
    return listed ? (*listed)[u64(point.swept[axis])] : point.swept[axis];
  }
};

std::optional<SweptParameter> find_swept(const Study& study, std::string_view parameter);

// How many of a system's `maps` maps have their trajectories recorded.
u64 recorded_maps(const Study& study, u64 maps);

u64 system_count(const Study& study);
u64 chain_count(const Study& study);
Point point_of(const Study& study, u64 system);

// Returns the values of an entry that names a file, for the tables whose values are a part of the study: a list for
// [points], or for [matrices] the rows of a square matrix of `matrix_size`. The study's own code cannot read HDF5.
using ValueReader = std::function<std::vector<double>(const Entry& entry, std::optional<u64> matrix_size)>;

// Both throw InputError. The schema must outlive the study. `origin` names the text in messages, and relative paths
// start from its folder.
Study parse_study(const Schema& schema, std::string_view text, const std::filesystem::path& origin,
                  std::span<const std::string> overrides, const ValueReader& read_values = {});
Study load_study(const Schema& schema, const std::filesystem::path& file, std::span<const std::string> overrides,
                 const ValueReader& read_values = {});

// The keys, such as "run.seed", whose values differ between two `Study::text`s. Any two `{ file, dataset }` entries
// count as equal, because a file may have moved. Callers compare the hashes of their values instead. The title is
// ignored.
std::vector<std::string> differing_keys(std::string_view text, std::string_view other_text);

// The seed in a `Study::text`, or nothing if the text is not valid TOML.
std::optional<u64> seed_in(std::string_view text);

// Whether the file's name ends in .toml, or the file is valid TOML with at least one entry.
bool is_toml_file(const std::filesystem::path& file);

}  // namespace gcmap::study

// Most of the code uses this type, so it is also available without its namespace.
namespace gcmap {
using study::Study;
}  // namespace gcmap
