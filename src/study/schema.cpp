#include "study/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/misplaced.hpp"
#include "study/reader.hpp"

namespace gcmap::study {
namespace {

using Type = Value::Type;

void formula_or_file(Value& value);
void perturbed_names(Value& value);
void axis(Value& value);
void bins(Value& value);

constexpr std::string_view kAnyName = "*";
constexpr std::string_view kRequired = "required";
constexpr std::string_view kOptional;

struct Key {
  std::string_view table;
  std::string_view name;
  void (*kind)(Value&);
  std::string_view fallback;  // as TOML
  std::string_view example;
};

// Tables in braces are the inline tables that some keys take.
constexpr Key kKeys[] = {
    {"parameters", kAnyName, kind::formula},
    {"quenched", kAnyName, formula_or_file},
    {"initial", kAnyName, formula_or_file},
    {"define", kAnyName, kind::formula},
    {"fields", kAnyName, kind::formula},
    {"update", kAnyName, kind::formula},
    {"observe", kAnyName, kind::formula},
    {"average", kAnyName, kind::formula},
    {"run", "N", kind::count<1, limits::kMaps>, kOptional},  // a sweep may give it
    {"run", "transient", kind::count<0, limits::kSteps>, "0"},
    {"run", "steps", kind::count<0, limits::kSteps>, kRequired, "1000"},
    {"run", "seed", kind::seed, "0"},
    {"run", "replicas", kind::count<1, limits::kSystems>, "1"},
    {"run", "precision", kind::precision, "'double'"},
    {"sweep", kAnyName, axis},
    {"series", "every", kind::count<1, limits::kSteps>, "1"},
    {"series", "last", kind::count_or_all<0, limits::kSteps>, "'all'"},
    {"trajectories", "maps", kind::maps, "'all'"},
    {"trajectories", "every", kind::count<1, limits::kSteps>, "1"},
    {"trajectories", "last", kind::count_or_all<0, limits::kSteps>, "'all'"},
    {"trajectories", "variables", kind::names, kOptional},
    {"histogram", kAnyName, bins},
    {"lyapunov", "count", kind::count_or_all<1, limits::kExponents>, "1"},
    {"lyapunov", "variables", perturbed_names, kOptional},
    {"lyapunov", "every", kind::count<1, limits::kSteps>, "1"},
    {"clusters", "tolerances", kind::tolerances, kRequired, "[1e-8]"},
    {"clusters", "variable", kind::text, kOptional},
    {"clusters", "largest", kind::count<1, limits::kClusterSizes>, "16"},
    {"checkpoint", "every", kind::interval, "'30min'"},
    {"checkpoint", "keep", kind::flag, "false"},
    {"{range}", "from", kind::number, kRequired, "0"},
    {"{range}", "to", kind::number, kRequired, "1"},
    {"{range}", "count", kind::count<1, limits::kAxisLength>, kRequired, "101"},
    {"{range}", "log", kind::flag, "false"},
    {"{bins}", "from", kind::number, kRequired, "-1"},
    {"{bins}", "to", kind::number, kRequired, "1"},
    {"{bins}", "bins", kind::count<1, limits::kBins>, kRequired, "100"},
    {"{file}", "file", kind::text, kRequired, "\"start.h5\""},
    {"{file}", "dataset", kind::text, kRequired, "\"x\""},
};

// The others ask for something by being there.
bool always_applies(std::string_view table) { return table == "run" || table == "series" || table == "checkpoint"; }

std::vector<std::string> table_names() {
  std::vector<std::string> names;
  for (const Key& key : kKeys) {
    if (!key.table.starts_with('{') && (names.empty() || names.back() != key.table)) names.emplace_back(key.table);
  }
  return names;
}

std::vector<Key> keys_of(std::string_view table) {
  std::vector<Key> keys;
  std::ranges::copy_if(kKeys, std::back_inserter(keys), [&](const Key& key) { return key.table == table; });
  return keys;
}

std::vector<std::string> names_of(std::span<const Key> keys) {
  std::vector<std::string> names;
  for (const Key& key : keys) names.emplace_back(key.name);
  return names;
}

void refuse_unknown_keys(const Value& table, std::string_view schema, const Value& document) {
  const std::vector<std::string> names = names_of(keys_of(schema));
  for (const Value& item : table.items) {
    if (std::ranges::count(names, item.key) != 0) continue;
    // The `steps` of a range is not that of [run], and moving it there would change the study.
    const auto others = schema.starts_with('{') ? tables_with_key(item.key) : std::vector<std::string_view>{};
    reject(item.key_location, fmt::format("unknown key '{}' in [{}]", item.key, table.path),
           others.empty() ? hint_for_name(item.key, names, document)
                          : fmt::format("{}; '{}' is a key of [{}]", list_choices(names), item.key, others.front()));
  }
}

std::string hint_for_missing(const Key& key, const Value& document) {
  for (const Value& table : document.items) {
    if (table.find(key.name) != nullptr)
      return fmt::format("it stands in [{}], and belongs in [{}]", table.key, key.table);
  }
  return fmt::format("add it, such as {} = {}", key.name, key.example);
}

// `document` holds the table, and serves the hints.
void apply_keys(Value& table, std::string_view schema, const Value& document = {}) {
  const std::vector<Key> keys = keys_of(schema);
  if (const Value* model = table.find("model"); model != nullptr && model->is(Type::text))
    reject(model->key_location, fmt::format("'model' stands in [{}]", table.path), "move it above the first table");
  if (keys.front().name == kAnyName) {
    std::ranges::for_each(table.items, keys.front().kind);
    return;
  }
  refuse_unknown_keys(table, schema, document);
  std::vector<Value> items;
  for (const Key& key : keys) {
    const std::string path = fmt::format("{}.{}", table.path, key.name);
    Value* typed = table.find(key.name);
    if (typed == nullptr && key.fallback == kOptional) continue;
    if (typed == nullptr && key.fallback == kRequired)
      reject(table.location, path + " is missing", hint_for_missing(key, document));
    items.push_back(typed != nullptr ? *typed : read_value(key.fallback, path, table.location));
    items.back().key = key.name;
    key.kind(items.back());
  }
  table.items = std::move(items);
}

void formula_or_file(Value& value) {
  if (value.is(Type::table)) return apply_keys(value, "{file}");
  if (value.is(Type::list)) {
    kind::refuse(value, "a number, a formula in quotes or a file",
                 R"(a value for each map is a formula of i, or comes from { file = "start.h5", dataset = "x" })");
  }
  kind::formula(value);
}

void perturbed_names(Value& value) {
  kind::names(value);
  if (value.items.empty()) kind::refuse(value, "at least one name", "leave it out to perturb the whole state");
}

void axis(Value& value) {
  if (value.is(Type::table)) return apply_keys(value, "{range}");
  if (!kind::is_list(value))
    kind::refuse(value, "a list or a range", "write [1.8, 1.9], or { from = 1.4, to = 2.0, count = 61 }");
  kind::numbers(value);
}

void bins(Value& value) {
  if (!value.is(Type::table)) kind::refuse(value, "a table", "write { from = -1, to = 1, bins = 100 }");
  apply_keys(value, "{bins}");
  const double width = value["to"].real - value["from"].real;
  if (width <= 0 || !std::isfinite(width) || !std::isfinite(value["bins"].real / width))
    kind::refuse(value["to"], "a finite distance above 'from'");
}

}  // namespace

std::vector<std::string_view> tables_with_key(std::string_view name) {
  std::vector<std::string_view> tables;
  for (const Key& key : kKeys) {
    if (key.name == name && !key.table.starts_with('{')) tables.push_back(key.table);
  }
  return tables;
}

bool is_key_of_inline_table(std::string_view name) {
  return std::ranges::any_of(kKeys, [&](const Key& key) { return key.name == name && key.table.starts_with('{'); });
}

void check_tables(const Value& document, const Value& below) {
  const std::vector<std::string> names = table_names();
  for (const Value& item : document.items) {
    const bool known = std::ranges::count(names, item.key) != 0;
    if (known && item.is(Type::table)) continue;
    if (known) kind::refuse(item, "a table", fmt::format("write [{}] on a line, and its keys below", item.key));
    if (item.is(Type::table) || (!item.items.empty() && item.items.front().is(Type::table)))
      reject(item.key_location, fmt::format("unknown table [{}]", item.key), suggest(item.key, names));
    const std::string model[] = {"model"};
    if (nearest_name(item.key, model))
      reject(item.key_location, fmt::format("unknown key '{}'", item.key), suggest(item.key, model));
    reject(item.key_location, fmt::format("'{}' stands outside any table", item.key), hint_for_loose_key(item, below));
  }
}

void apply_schema(Value& document) {
  std::vector<Value> tables;
  for (const std::string& name : table_names()) {
    const Value* typed = document.find(name);
    if (typed == nullptr && !always_applies(name)) continue;
    Value table = typed != nullptr ? *typed : Value{.key = name, .path = name, .location = document.location};
    apply_keys(table, name, document);
    if (!table.items.empty()) tables.push_back(std::move(table));
  }
  document.items = std::move(tables);
}

}  // namespace gcmap::study
