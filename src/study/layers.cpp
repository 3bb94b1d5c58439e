#include "study/layers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/built_in.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/reader.hpp"
#include "study/schema.hpp"

namespace gcmap::study {
namespace {

namespace fs = std::filesystem;

struct Layer {
  Value document;
  fs::path folder;  // relative paths in the document are relative to this folder
  bool is_override = false;
};

// Removes a key that stands above the first table, and returns its value.
std::optional<Value> take(Value& document, std::string_view key) {
  const Value* typed = document.find(key);
  if (typed == nullptr) return std::nullopt;
  Value taken = *typed;
  document.erase(key);
  return taken;
}

std::optional<Value> take_model(Value& document) {
  std::optional<Value> model = take(document, "model");
  if (model) kind::text(*model);
  return model;
}

Layer read_model(const Value& name, const fs::path& folder) {
  if (const auto model = find_built_in(name.text)) return {read_toml(model->text, "built-in " + model->name), folder};
  const fs::path file = folder / name.text;
  std::error_code ignored;
  if (!fs::exists(file, ignored)) {
    reject(name.location,
           fmt::format("'{}' is not a built-in model, and there is no file '{}'", name.text, file.string()),
           suggest(name.text, built_in_names()));
  }
  return {read_toml(read_file(file, name.location), file.string()), file.parent_path()};
}

// Returns the layers in the order in which they are merged: the models, the study, and the overrides. There can be
// several models, because a model may itself name a model.
std::vector<Layer> read_layers(std::string_view text, const fs::path& origin, std::span<const std::string> overrides) {
  std::vector<Layer> layers{{read_toml(text, origin.string()), origin.parent_path()}};
  for (const std::string& argument : overrides) layers.push_back({read_override(argument), origin.parent_path(), true});
  std::optional<Value> model;
  for (Layer& layer : layers) {
    if (auto named = take_model(layer.document)) model = std::move(named);
  }
  for (u64 depth = 0; model; ++depth) {
    if (depth == limits::kModelChain)
      reject(model->location, fmt::format("more than {} models build on each other", depth),
             "check whether a model names itself, directly or through another");
    layers.insert(layers.begin(), read_model(*model, layers.front().folder));
    model = take_model(layers.front().document);
  }
  return layers;
}

void make_path_absolute(Value& entry, const fs::path& folder) {
  Value* file = entry.find("file");
  if (file == nullptr || file->text.empty()) return;
  std::error_code error;
  const fs::path absolute = fs::absolute(folder / file->text);
  const fs::path canonical = fs::weakly_canonical(absolute, error);
  file->text = error ? absolute.string() : canonical.string();
}

// An entry replaces one of the same name in another of the kNamingTables, so this removes that one. If it was a field,
// its initial value from an earlier layer is removed too.
void remove_from_other_tables(Value& merged, const std::string& table, const Value& entry) {
  if (std::ranges::count(kNamingTables, table) == 0) return;
  for (const std::string_view other : kNamingTables) {
    const Value* old = merged[other].find(entry.key);
    if (other == table || old == nullptr) continue;
    if (old->layer == entry.layer || table == "observe") {
      reject(entry.key_location,
             fmt::format("'{}' is also in [{}] ({})", entry.key, other, to_string(old->key_location)),
             old->layer == entry.layer ? "rename or remove one of them"
                                       : "an observable replaces only an observable: give it another name");
    }
    merged.find(other)->erase(entry.key);
    const Value* before = merged["initial"].find(entry.key);
    if (other == "fields" && before != nullptr && before->layer < entry.layer) merged.find("initial")->erase(entry.key);
  }
}

// Adds or replaces an entry of `table`. With `by_key`, an existing inline table keeps the keys that the entry does not
// set, as the override sweep.a.count=5 requires.
void set_entry(Value& table, const Value& entry, bool by_key) {
  Value* old = table.find(entry.key);
  if (old == nullptr) return table.items.push_back(entry);
  if (by_key && old->is(Value::Type::table)) {
    for (const Value& item : entry.items) set_entry(*old, item, false);
  } else {
    *old = entry;
  }
}

// A parameter's values are in [sweep] or in [points], and a variable starts in [initial] or in [common]. An entry
// replaces that of an earlier layer in the other table.
void remove_earlier_values(Value& merged, const std::string& table, const Value& entry) {
  for (const auto& [one, other] : {std::pair("sweep", "points"), std::pair("initial", "common")}) {
    Value* earlier = table == one ? merged.find(other) : table == other ? merged.find(one) : nullptr;
    if (earlier != nullptr && (*earlier)[entry.key].layer < entry.layer) earlier->erase(entry.key);
  }
}

void merge_layer(const Schema& schema, Value& merged, Layer& layer, int layer_index) {
  schema.check_tables(layer.document, merged);
  for (Value& table : layer.document.items) {
    if (merged.find(table.key) == nullptr)
      merged.items.push_back({.key = table.key, .path = table.path, .key_location = table.key_location});
    merged.find(table.key)->location = table.location;
    for (Value& entry : table.items) {
      entry.layer = layer_index;
      make_path_absolute(entry, layer.folder);
      remove_from_other_tables(merged, table.key, entry);
      remove_earlier_values(merged, table.key, entry);
      set_entry(*merged.find(table.key), entry, layer.is_override && entry.is(Value::Type::table) && !entry.in_braces);
    }
  }
}

// An override that sets a swept parameter, or N, selects a single value, so its axis is removed from the sweep.
void remove_overridden_axes(Value& merged, const Value& override) {
  for (Value* table : {merged.find("sweep"), merged.find("points")}) {
    if (table == nullptr) continue;
    for (const Value& entry : override["parameters"].items) table->erase(entry.key);
    if (override["run"].find("N") != nullptr) table->erase("N");
  }
}

}  // namespace

MergedLayers merge_layers(const Schema& schema, std::string_view text, const fs::path& origin,
                          std::span<const std::string> overrides) {
  std::vector<Layer> layers = read_layers(text, origin, overrides);
  Value merged{.location = {origin.string()}};
  Value title{.type = Value::Type::text};
  for (size_t k = 0; k < layers.size(); ++k) {
    title = take(layers[k].document, "title").value_or(title);
    merge_layer(schema, merged, layers[k], static_cast<int>(k));
  }
  if (!title.is(Value::Type::text)) kind::refuse(title, "a text in quotes");
  for (const Layer& layer : std::span(layers).last(overrides.size())) remove_overridden_axes(merged, layer.document);
  return {std::move(merged), title.text};
}

}  // namespace gcmap::study
