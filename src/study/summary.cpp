#include "study/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/spelling.hpp"
#include "study/built_in.hpp"
#include "study/limits.hpp"
#include "study/reader.hpp"
#include "study/study.hpp"

namespace gcmap::study {
namespace {

// A result stores the model's formulas but not its name, so this looks for a built-in model with the same formulas.
std::string model_with_formulas_of(std::string_view text) {
  const auto is_dynamics = [](const std::string& key) {
    return is_listed("define fields update flow reset", key.substr(0, key.find('.')));
  };
  const Schema schema;
  for (const BuiltInModel& model : built_in_models()) {
    const Study plain = parse_study(
        schema, fmt::format("model = '{}'\nrun = {{ N = {}, steps = 1 }}", model.name, limits::kPopulations), "", {});
    if (std::ranges::none_of(differing_keys(text, plain.text), is_dynamics)) return model.name;
  }
  return "the study's own";
}

std::string assignment(const Value& entry, const Value& sweep) {
  if (sweep.find(entry.key) != nullptr) return entry.key + " swept";
  if (entry.is(Value::Type::list)) return fmt::format("{} = {}", entry.key, excerpt(entry));
  return fmt::format("{} = {}", entry.key, entry.is(Value::Type::text) ? entry.text : to_toml(entry));
}

std::string describe_populations(const Value& table) {
  const Value* sizes = table.find("sizes");
  if (sizes == nullptr) return std::to_string(table["count"].whole);
  return fmt::format("{}, with {}", sizes->items.size(), assignment(*sizes, {}));
}

}  // namespace

std::vector<SummaryLine> summarise_study(std::string_view text) {
  const Value document = read_toml(text, "the result's study");
  Value sweep = document["sweep"];
  std::ranges::copy(document["points"].items, std::back_inserter(sweep.items));
  std::vector<SummaryLine> lines{{"model", model_with_formulas_of(text)}};

  for (const char* table : {"run", "parameters", "continuation"}) {
    std::vector<std::string> entries;
    for (const Value& entry : document[table].items)
      entries.push_back(assignment(entry, table == std::string_view("continuation") ? Value() : sweep));
    for (const Value& axis : sweep.items) {
      const bool belongs_here = table == std::string_view(axis.key == "N" ? "run" : "parameters");
      if (belongs_here && document[table].find(axis.key) == nullptr) entries.push_back(assignment(axis, sweep));
    }
    if (!entries.empty()) lines.push_back({table, fmt::format("{}", fmt::join(entries, ", "))});
  }
  if (const Value* table = document.find("populations")) lines.push_back({"populations", describe_populations(*table)});
  for (const char* table : {"matrices", "quenched", "initial", "common", "define", "fields", "update", "flow", "reset",
                            "observe", "average", "stop", "passage"}) {
    std::string label = table;
    for (const Value& entry : document[table].items) lines.push_back({std::exchange(label, ""), assignment(entry, {})});
  }
  return lines;
}

}  // namespace gcmap::study
