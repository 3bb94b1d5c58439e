#include "study/core_tables.hpp"

#include <fmt/format.h>

#include "study/flow.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/matrices.hpp"
#include "study/names.hpp"
#include "study/populations.hpp"

namespace gcmap::study {
namespace {

void formula_or_file(Value& value) {
  if (value.is(Value::Type::table)) return;
  if (value.is(Value::Type::list)) {
    kind::refuse(value, "a number, a formula in quotes or a file",
                 R"(a value for each map is a formula of i, or comes from { file = "start.h5", dataset = "x" })");
  }
  kind::formula(value);
}

void list_or_range(Value& value) {
  if (value.is(Value::Type::table)) return;
  if (!kind::is_list(value))
    kind::refuse(value, "a list or a range", "write [1.8, 1.9], or { from = 1.4, to = 2.0, count = 61 }");
  kind::numbers(value);
}

void list_or_file(Value& value) {
  if (value.is(Value::Type::table)) return;
  if (!kind::is_list(value))
    kind::refuse(value, "a list or a file", R"(write [1.5, 1.7], or { file = "points.h5", dataset = "a" })");
  kind::numbers(value);
}

// An end of a range of times. It need not be whole, since the range is rounded.
void end_of_times(Value& value) {
  kind::number(value);
  if (value.real < 0 || value.real > double(limits::kSteps))
    kind::refuse(value, fmt::format("between 0 and {}", limits::kSteps));
}

void listed_times(Value& value) {
  if (value.is(Value::Type::table)) {
    const Value& low = value[value["from"].real <= value["to"].real ? "from" : "to"];
    if (value["log"].whole != 0 && low.real == 0)
      kind::refuse(low, "above 0 with log = true", "begin at 1, or at the end of the transient");
    return;
  }
  if (value.is(Value::Type::text) && !kind::is_list(value) && !kind::number_in(value))
    kind::refuse(value, "a list or a range of times", "write [0, 10, 100], or { from = 1, to = 1e6, count = 60 }");
  kind::numbers(value);
  for (Value& item : value.items) kind::count<0, limits::kSteps>(item);
}

constexpr Key kFileKeys[] = {
    {"file", kind::text, kRequired, "\"start.h5\""},
    {"dataset", kind::text, kRequired, "\"x\""},
};
constexpr Key kMapFileKeys[] = {kFileKeys[0], kFileKeys[1], {"replicas", kind::flag, kOptional}};
constexpr Key kRangeKeys[] = {
    {"from", kind::number, kRequired, "0"},
    {"to", kind::number, kRequired, "1"},
    {"count", kind::count<1, limits::kAxisLength>, kRequired, "101"},
    {"log", kind::flag, "false"},
};
constexpr Key kTimeRangeKeys[] = {
    {"from", end_of_times, kRequired, "1"},
    {"to", end_of_times, kRequired, "1e6"},
    {"count", kind::count<1, limits::kListedTimes>, kRequired, "60"},
    {"log", kind::flag, "false"},
};
constexpr TableSchema kFile{.keys = kFileKeys};
constexpr TableSchema kMapFile{.keys = kMapFileKeys};
constexpr TableSchema kRange{.keys = kRangeKeys};
constexpr TableSchema kTimeRange{.keys = kTimeRangeKeys};

constexpr Key kFormulas[] = {{kAnyName, kind::formula}};
constexpr Key kFormulasOrFiles[] = {{.name = kAnyName, .kind = formula_or_file, .inline_table = &kMapFile}};
constexpr Key kPointKeys[] = {{.name = kAnyName, .kind = list_or_file, .inline_table = &kFile}};
constexpr Key kSweepKeys[] = {{.name = kAnyName, .kind = list_or_range, .inline_table = &kRange}};
constexpr Key kPopulationKeys[] = {
    {.name = "count", .kind = kind::count<1, limits::kPopulations>, .alternative = "sizes"},
    {.name = "sizes", .kind = population_sizes, .alternative = "count"},
};
constexpr Key kMatrixKeys[] = {{.name = kAnyName, .kind = matrix, .inline_table = &kFile}};
constexpr Key kRunKeys[] = {
    {"N", kind::count<1, limits::kMaps>, kOptional},  // optional because [sweep] may give N instead
    {"transient", kind::count<0, limits::kSteps>, "0"},
    {"steps", kind::count<0, limits::kSteps>, kRequired, "1000"},
    {"seed", kind::seed, "0"},
    {"replicas", kind::count<1, limits::kSystems>, "1"},
    {"precision", kind::precision, "'double'"},
    {"lookahead", kind::count<1, limits::kLookahead>, kOptional},
    {"dt", time_step, kOptional},  // these two are only for flows
    {"method", method_name, kOptional},
};
constexpr Key kContinuationKeys[] = {
    {"along", kind::text, kRequired, "\"K\""},
    {"back", kind::flag, "false"},
    {"nudge", kind::number, "0"},
};
constexpr Key kEvery{
    .name = "every", .kind = kind::count<1, limits::kSteps>, .default_value = "1", .alternative = "at"};
constexpr Key kAt{.name = "at", .kind = listed_times, .inline_table = &kTimeRange, .alternative = "every"};
constexpr Key kSeriesKeys[] = {
    kEvery,
    kAt,
    {"last", kind::count_or_all<0, limits::kSteps>, "'all'"},
    {"quantities", kind::names, kOptional},
};
constexpr Key kTrajectoryKeys[] = {
    {"maps", kind::maps, "'all'"},  // a count or a list
    kEvery,
    kAt,
    {"last", kind::count_or_all<0, limits::kSteps>, "'all'"},
    {"variables", kind::names, kOptional},
};
constexpr Key kCheckpointKeys[] = {
    {"every", kind::interval, "'30min'"},
    {"keep", kind::flag, "false"},
};

constexpr TableSchema kTables[] = {
    {"parameters", kFormulas},
    {"populations", kPopulationKeys},
    {"matrices", kMatrixKeys},
    {"quenched", kFormulasOrFiles},
    {"initial", kFormulasOrFiles},
    {"common", kFormulas},
    {"define", kFormulas},
    {"fields", kFormulas},
    {"update", kFormulas},
    {"flow", kFormulas},
    {"reset", kFormulas},
    {"observe", kFormulas},
    {"average", kFormulas},
    {"stop", kFormulas},
    {"passage", kFormulas},
    {"run", kRunKeys},
    {"points", kPointKeys, check_point_names},
    {"sweep", kSweepKeys, check_swept_names},
    {"continuation", kContinuationKeys},
    {"series", kSeriesKeys},
    {"trajectories", kTrajectoryKeys},
    {"checkpoint", kCheckpointKeys},
};

}  // namespace

std::span<const TableSchema> core_tables() { return kTables; }

}  // namespace gcmap::study
