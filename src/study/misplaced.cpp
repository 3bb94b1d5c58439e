#include "study/misplaced.hpp"

#include <fmt/format.h>

#include "study/flow.hpp"
#include "study/layers.hpp"
#include "study/message.hpp"
#include "study/schema.hpp"

namespace gcmap::study {
namespace {

std::vector<std::string_view> tables_that_declare(std::string_view name, const Value& document) {
  const std::string_view dynamics = dynamics_table(document);
  if (document[dynamics].find(name) != nullptr)
    return {document["common"].find(name) != nullptr ? "common" : "initial", dynamics};
  for (const std::string_view table : kNamingTables) {
    if (document[table].find(name) != nullptr) return {table};
  }
  return {};
}

// Such as "[series] or [lyapunov]".
std::string alternatives(std::span<const std::string_view> tables, std::string_view before, std::string_view after) {
  std::string text;
  for (const std::string_view table : tables)
    text += fmt::format("{}{}{}{}", text.empty() ? "" : " or ", before, table, after);
  return text;
}

}  // namespace

std::string hint_for_name(const Schema& schema, std::string_view name, std::span<const std::string> known,
                          const Value& document) {
  if (const auto tables = tables_that_declare(name, document); !tables.empty())
    return fmt::format("it belongs to {}; here, {}", alternatives(tables, "[", "]"), list_choices(known));
  if (name == "seeds") return "for several random starts, set run.replicas; here, " + list_choices(known);
  if (name == "populations" && !nearest_name(name, known))
    return "for several populations, set populations.count; here, " + list_choices(known);
  const std::vector<std::string_view> tables = schema.tables_with_key(name);
  // Prefer a similar key of this table to an exact match in another: `variable` in [lyapunov] is a typo for
  // `variables`, and not a misplaced clusters.variable.
  const auto nearest = nearest_name(name, known);
  if (tables.empty() || (nearest && !schema.tables_with_key(*nearest).empty())) return suggest(name, known);
  return fmt::format("it belongs in {}; here, {}", alternatives(tables, "[", "]"), list_choices(known));
}

std::string hint_for_key_outside_table(const Schema& schema, const Value& entry, const Value& document) {
  std::vector<std::string_view> tables = tables_that_declare(entry.key, document);
  if (tables.empty()) tables = schema.tables_with_key(entry.key);
  if (tables.empty()) tables = {"parameters"};
  return entry.key_location.line == 0 ? fmt::format("did you mean {}?", alternatives(tables, "", "." + entry.key))
                                      : fmt::format("does it belong below {}?", alternatives(tables, "[", "]"));
}

}  // namespace gcmap::study
