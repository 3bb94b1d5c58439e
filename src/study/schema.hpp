// Which tables and keys a study may have, what values they take, and their defaults.
#pragma once

#include <span>

#include "study/value.hpp"

namespace gcmap::study {

class Schema;
struct TableSchema;

// A table whose only key has this name accepts any names that the user chooses, as [parameters] does.
inline constexpr std::string_view kAnyName = "*";
// The values of Key::default_value for a key that has no default.
inline constexpr std::string_view kRequired = "required";
inline constexpr std::string_view kOptional;

struct Key {
  std::string_view name;
  void (*kind)(Value&);            // checks the value and normalises it; see kinds.hpp
  std::string_view default_value;  // as TOML, or kRequired or kOptional
  std::string_view example;        // as TOML, for the message that a required key is missing
  // The keys that the value has if it is written as { ... }. They are checked before `kind` is called.
  const TableSchema* inline_table = nullptr;
  // Another key of the table, which says the same thing in another way. Of the two, the one from the later layer holds.
  std::string_view alternative;
};

struct TableSchema {
  std::string_view name;
  std::span<const Key> keys;
  // For a table with kAnyName: checks what the names refer to. This runs before any value is checked, because a message
  // about the value of an entry would mislead if the entry does not belong in the table at all.
  void (*check_entry_names)(const Schema& schema, const Value& document) = nullptr;
};

// All functions that check something throw InputError.
class Schema {
 public:
  // The schema consists of the core tables (core_tables.hpp) and those of the diagnostics.
  explicit Schema(std::span<const TableSchema> of_diagnostics = {});

  // The tables that have a key of this name: for `every`, "series", "lyapunov" and others.
  [[nodiscard]] std::vector<std::string_view> tables_with_key(std::string_view name) const;
  // Whether any inline table has a key of this name, such as `from` or `dataset`.
  [[nodiscard]] bool is_key_of_inline_table(std::string_view name) const;

  // Refuses any top-level entry of a document that is not a known table. `below` holds the layers that have been merged
  // before this document, and is used only for hints.
  void check_tables(const Value& document, const Value& below) const;

  // Checks every key and fills in the defaults. Tables and keys are put in the schema's order, so that equal studies
  // have equal texts. Names that the user chooses stay in the order written.
  void apply(Value& document) const;

 private:
  void apply_keys(Value& table, const TableSchema& schema, const Value& document) const;
  void apply_key(Value& value, const Key& key) const;
  void refuse_unknown_keys(const Value& table, const TableSchema& schema, const Value& document) const;

  std::vector<TableSchema> tables_;
};

}  // namespace gcmap::study
