#include "study/schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/core_tables.hpp"
#include "study/flow.hpp"
#include "study/kinds.hpp"
#include "study/message.hpp"
#include "study/misplaced.hpp"
#include "study/reader.hpp"

namespace gcmap::study {
namespace {

using Type = Value::Type;

// These tables get their defaults even if the study omits them. Any other table has an effect only if it is present.
bool always_applies(std::string_view table) { return table == "run" || table == "series" || table == "checkpoint"; }

bool has_key(const TableSchema& table, std::string_view name) {
  return std::ranges::count(table.keys, name, &Key::name) != 0;
}

template <class Item>
std::vector<std::string> names_of(std::span<const Item> items) {
  std::vector<std::string> names;
  for (const Item& item : items) names.emplace_back(item.name);
  return names;
}

std::string hint_for_missing(const Key& key, const TableSchema& schema, const Value& document) {
  for (const Value& table : document.items) {
    if (table.find(key.name) != nullptr)
      return fmt::format("it is in [{}], but belongs in [{}]", table.key, schema.name);
  }
  return fmt::format("add it, such as {} = {}", key.name, key.example);
}

// Whether a key gives way to its alternative. Either is null if it was not typed.
bool is_replaced(const Value* typed, const Value* alternative) {
  if (alternative == nullptr || typed == nullptr) return alternative != nullptr;
  if (typed->layer == alternative->layer) {
    reject(typed->key_location, fmt::format("{} and {} are both set", typed->path, alternative->path),
           "each takes the place of the other, so leave one out");
  }
  return typed->layer < alternative->layer;
}

}  // namespace

Schema::Schema(std::span<const TableSchema> of_diagnostics) : tables_(core_tables().begin(), core_tables().end()) {
  tables_.insert(tables_.end() - 1, of_diagnostics.begin(), of_diagnostics.end());
}

std::vector<std::string_view> Schema::tables_with_key(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const TableSchema& table : tables_) {
    if (has_key(table, name)) names.push_back(table.name);
  }
  return names;
}

bool Schema::is_key_of_inline_table(std::string_view name) const {
  const auto takes_it = [&](const Key& key) { return key.inline_table != nullptr && has_key(*key.inline_table, name); };
  return std::ranges::any_of(tables_,
                             [&](const TableSchema& table) { return std::ranges::any_of(table.keys, takes_it); });
}

void Schema::check_tables(const Value& document, const Value& below) const {
  const std::vector<std::string> names = names_of<TableSchema>(tables_);
  for (const Value& item : document.items) {
    const bool known = std::ranges::count(names, item.key) != 0;
    if (known && item.is(Type::table)) continue;
    if (known) kind::refuse(item, "a table", fmt::format("write [{}] on a line, and its keys below", item.key));
    if (item.is(Type::table) || (!item.items.empty() && item.items.front().is(Type::table)))
      reject(item.key_location, fmt::format("unknown table [{}]", item.key), suggest(item.key, names));
    const std::string top_keys[] = {"model", "title"};
    if (nearest_name(item.key, top_keys))
      reject(item.key_location, fmt::format("unknown key '{}'", item.key), suggest(item.key, top_keys));
    reject(item.key_location, fmt::format("'{}' is outside any table", item.key),
           hint_for_key_outside_table(*this, item, below));
  }
}

void Schema::apply(Value& document) const {
  // Without a model no name is known, and the missing model is the first thing to report.
  const bool has_model = !document[dynamics_table(document)].items.empty();
  for (const TableSchema& schema : tables_) {
    if (has_model && schema.check_entry_names != nullptr) schema.check_entry_names(*this, document);
  }
  std::vector<Value> tables;
  for (const TableSchema& schema : tables_) {
    const std::string name(schema.name);
    const Value* typed = document.find(name);
    if (typed == nullptr && !always_applies(name)) continue;
    Value table = typed != nullptr ? *typed : Value{.key = name, .path = name, .location = document.location};
    apply_keys(table, schema, document);
    if (!table.items.empty() || !has_key(schema, kAnyName)) tables.push_back(std::move(table));
  }
  document.items = std::move(tables);
}

// `document` is the one that contains the table. It is used only for hints.
void Schema::apply_keys(Value& table, const TableSchema& schema, const Value& document) const {
  if (const Value* model = table.find("model"); model != nullptr && model->is(Type::text))
    reject(model->key_location, fmt::format("'model' cannot be in [{}]", table.path), "move it above the first table");
  if (has_key(schema, kAnyName)) {
    for (Value& entry : table.items) apply_key(entry, schema.keys.front());
    return;
  }
  refuse_unknown_keys(table, schema, document);
  std::vector<Value> items;
  for (const Key& key : schema.keys) {
    const std::string path = fmt::format("{}.{}", table.path, key.name);
    Value* typed = table.find(key.name);
    if (typed == nullptr && key.default_value == kOptional) continue;
    if (!key.alternative.empty() && is_replaced(typed, table.find(key.alternative))) continue;
    if (typed == nullptr && key.default_value == kRequired)
      reject(table.location, path + " is missing", hint_for_missing(key, schema, document));
    items.push_back(typed != nullptr ? *typed : read_value(key.default_value, path, table.location));
    items.back().key = key.name;
    apply_key(items.back(), key);
  }
  table.items = std::move(items);
}

void Schema::apply_key(Value& value, const Key& key) const {
  if (key.inline_table != nullptr && value.is(Type::table)) apply_keys(value, *key.inline_table, {});
  key.kind(value);
}

void Schema::refuse_unknown_keys(const Value& table, const TableSchema& schema, const Value& document) const {
  const std::vector<std::string> names = names_of(schema.keys);
  for (const Value& item : table.items) {
    if (has_key(schema, item.key)) continue;
    if (item.key == "title")
      reject(item.key_location, fmt::format("'title' cannot be in [{}]", table.path), "move it above the first table");
    // Someone who types `steps` in a range does not mean run.steps, so the hint must not say to move it there.
    const bool is_inline = schema.name.empty();
    const auto others = is_inline ? tables_with_key(item.key) : std::vector<std::string_view>{};
    reject(item.key_location, fmt::format("unknown key '{}' in [{}]", item.key, table.path),
           others.empty() ? hint_for_name(*this, item.key, names, document)
                          : fmt::format("{}; '{}' is a key of [{}]", list_choices(names), item.key, others.front()));
  }
}

}  // namespace gcmap::study
