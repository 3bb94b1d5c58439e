#include "study/core_tables.hpp"

#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/names.hpp"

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

constexpr Key kFileKeys[] = {
    {"file", kind::text, kRequired, "\"start.h5\""},
    {"dataset", kind::text, kRequired, "\"x\""},
};
constexpr Key kRangeKeys[] = {
    {"from", kind::number, kRequired, "0"},
    {"to", kind::number, kRequired, "1"},
    {"count", kind::count<1, limits::kAxisLength>, kRequired, "101"},
    {"log", kind::flag, "false"},
};
constexpr TableSchema kFile{.keys = kFileKeys};
constexpr TableSchema kRange{.keys = kRangeKeys};

constexpr Key kFormulas[] = {{kAnyName, kind::formula}};
constexpr Key kFormulasOrFiles[] = {{.name = kAnyName, .kind = formula_or_file, .inline_table = &kFile}};
constexpr Key kSweepKeys[] = {{.name = kAnyName, .kind = list_or_range, .inline_table = &kRange}};
constexpr Key kRunKeys[] = {
    {"N", kind::count<1, limits::kMaps>, kOptional},  // optional because [sweep] may give N instead
    {"transient", kind::count<0, limits::kSteps>, "0"},
    {"steps", kind::count<0, limits::kSteps>, kRequired, "1000"},
    {"seed", kind::seed, "0"},
    {"replicas", kind::count<1, limits::kSystems>, "1"},
    {"precision", kind::precision, "'double'"},
};
constexpr Key kSeriesKeys[] = {
    {"every", kind::count<1, limits::kSteps>, "1"},
    {"last", kind::count_or_all<0, limits::kSteps>, "'all'"},
};
constexpr Key kTrajectoryKeys[] = {
    {"maps", kind::maps, "'all'"},
    {"every", kind::count<1, limits::kSteps>, "1"},
    {"last", kind::count_or_all<0, limits::kSteps>, "'all'"},
    {"variables", kind::names, kOptional},
};
constexpr Key kCheckpointKeys[] = {
    {"every", kind::interval, "'30min'"},
    {"keep", kind::flag, "false"},
};

constexpr TableSchema kTables[] = {
    {"parameters", kFormulas},
    {"quenched", kFormulasOrFiles},
    {"initial", kFormulasOrFiles},
    {"define", kFormulas},
    {"fields", kFormulas},
    {"update", kFormulas},
    {"observe", kFormulas},
    {"average", kFormulas},
    {"run", kRunKeys},
    {"sweep", kSweepKeys, check_swept_names},
    {"series", kSeriesKeys},
    {"trajectories", kTrajectoryKeys},
    {"checkpoint", kCheckpointKeys},
};

}  // namespace

std::span<const TableSchema> core_tables() { return kTables; }

}  // namespace gcmap::study
