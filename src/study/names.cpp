#include "study/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "study/flow.hpp"
#include "study/layers.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/misplaced.hpp"
#include "study/schema.hpp"

namespace gcmap::study {
namespace {

using Tables = std::initializer_list<std::string_view>;

constexpr std::pair<std::string_view, std::string_view> kReserved[] = {
    {"N", "the number of maps, which belongs in [run] or [sweep]"},
    {"i", "the index of a map"},
    {"t", "the time"},
    {"pi", "the number pi"},
    {"and", "an operator"},
    {"or", "an operator"},
    {"not", "an operator"},
};

void check_valid_name(const Value& entry) {
  const std::string& name = entry.key;
  const auto is_allowed = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_'); };
  if (name.empty() || (name[0] >= '0' && name[0] <= '9') || !std::ranges::all_of(name, is_allowed))
    reject(entry.key_location, fmt::format("'{}' is not a valid name", name),
           "use the letters a to z and A to Z, digits and _, and do not start with a digit");
  if (name.size() > limits::kNameLength)
    reject(entry.key_location,
           fmt::format("a name has {} characters; the limit is {}", name.size(), limits::kNameLength));
  for (const auto& [reserved, meaning] : kReserved) {
    if (name == reserved) reject(entry.key_location, fmt::format("'{}' is {}", name, meaning), "choose another name");
  }
}

std::vector<std::string> names_in(const Value& document, Tables tables) {
  std::vector<std::string> names;
  for (const std::string_view table : tables) std::ranges::copy(document[table].keys(), std::back_inserter(names));
  return names;
}

// Throws InputError unless `name`, which was typed at `location`, is a key of one of `tables`.
void require(const Schema& schema, const Value& document, const std::string& name, const Location& location,
             Tables tables, std::string_view complaint) {
  const std::vector<std::string> known = names_in(document, tables);
  if (std::ranges::count(known, name) == 0)
    reject(location, fmt::format("'{}' {}", name, complaint), hint_for_name(schema, name, known, document));
}

// The hint for an unknown key in [sweep] or [histogram]. A common mistake is to write `from` or `bins` directly in
// those tables, and not in the inline table of an entry.
std::string hint_for_entry_name(const Schema& schema, const Value& document, const Value& entry,
                                std::span<const std::string> known, std::string_view example) {
  if (!schema.is_key_of_inline_table(entry.key)) return hint_for_name(schema, entry.key, known, document);
  return fmt::format("it belongs between the braces, as in {}; here, {}", example, list_choices(known));
}

void check_axis(const Schema& schema, const Value& document, const Value& axis) {
  std::vector<std::string> known = document["parameters"].keys();
  known.emplace_back("N");
  if (std::ranges::count(known, axis.key) != 0) return;
  if (axis.key == "dt" && dynamics_table(document) == "flow") {
    reject(axis.key_location, "dt cannot be swept, because all systems of a result share their time axes",
           "run the study once for each value, as with run.dt=0.005 run.steps=2000");
  }
  // `count` is also a key of a range. It is taken as that if `from` or `to` have lost their braces with it.
  const bool has_loose_range = document["sweep"].find("from") != nullptr || document["sweep"].find("to") != nullptr;
  if (document.find("populations") != nullptr && is_listed("populations count sizes", axis.key) && !has_loose_range) {
    reject(axis.key_location, "the populations cannot be swept, because all systems of a result share them",
           "run the study once for each value, as with populations.count=8");
  }
  if ((axis.key == "parameters" || axis.key == "run") && axis.is(Value::Type::table) && !axis.items.empty()) {
    reject(axis.key_location, fmt::format("'{}' is swept, but is a table", axis.key),
           "a key of [sweep] is the name alone, without its table; " + list_choices(known));
  }
  const std::string hint =
      hint_for_entry_name(schema, document, axis, known, "a = { from = 1.4, to = 2.0, count = 61 }");
  reject(axis.key_location, fmt::format("'{}' is swept, but is not a parameter", axis.key),
         axis.key == "seed" ? hint + "\n  for several random starts, set run.replicas" : hint);
}

void check_starts(const Schema& schema, const Value& document) {
  const std::string_view dynamics = dynamics_table(document);
  for (const Value& entry : document["initial"].items) {
    require(schema, document, entry.key, entry.key_location, {dynamics, "fields"},
            dynamics == "flow" ? "in [initial] is not a field, and has no rate of the same name in [flow], not even 0"
                               : "in [initial] is not a state variable or field");
    if (entry.is(Value::Type::table) && document["fields"].find(entry.key) != nullptr)
      reject(entry.location, fmt::format("the field '{}' cannot start from a file", entry.key), "give it a formula");
  }
  for (const Value& entry : document["common"].items) {
    if (document[dynamics].find(entry.key) == nullptr) {
      reject(entry.key_location, fmt::format("the common variable '{}' has no formula in [{}]", entry.key, dynamics),
             "add one; a number that never changes belongs in [parameters]");
    }
    if (document["initial"].find(entry.key) != nullptr) {
      reject(entry.key_location, fmt::format("'{}' starts both in [common] and in [initial]", entry.key),
             "keep it in [common] if it is one number for the system, and in [initial] if each map has its own");
    }
  }
}

void check_state(const Schema& schema, const Value& document) {
  const std::string_view dynamics = dynamics_table(document);
  if (document[dynamics].items.empty()) {
    reject(document.location, "there is no [update] table, nor [flow], so the maps have no state",
           "start the file with a line such as model = \"logistic\"; 'gcmap models' lists them");
  }
  check_starts(schema, document);
  for (const Value& variable : document[dynamics].items) {
    for (const std::string_view table : kNamingTables) {
      const Value* other = document[table].find(variable.key);
      if (other == nullptr) continue;
      reject((other->layer > variable.layer ? *other : variable).key_location,
             fmt::format("'{}' is a state variable, and is also in [{}]", variable.key, table), "rename one of them");
    }
    if (document["initial"].find(variable.key) == nullptr && document["common"].find(variable.key) == nullptr) {
      reject(variable.key_location, fmt::format("the state variable '{}' has no initial value", variable.key),
             fmt::format("add one to [initial], such as {} = \"uniform(-1, 1)\"", variable.key));
    }
  }
  if (variables_of_maps(document).empty()) {
    reject(document["common"].key_location, "all variables are in [common], so the maps have no state",
           "start at least one in [initial]; with N = 1 it is a single number too");
  }
  for (const Value& entry : document["reset"].items)
    require(schema, document, entry.key, entry.key_location, {dynamics}, "in [reset] is not a state variable");
}

void refuse_common_variable(const Value& document, const Value& name) {
  if (document["common"].find(name.text) == nullptr) return;
  reject(name.location, fmt::format("'{}' is a common variable, and has no value for each map", name.text),
         "it is recorded as a series, like a field");
}

}  // namespace

std::vector<std::string> variables_of_maps(const Value& document) {
  std::vector<std::string> names = document[dynamics_table(document)].keys();
  std::erase_if(names, [&](const std::string& name) { return document["common"].find(name) != nullptr; });
  return names;
}

void check_names(const Schema& schema, const Value& document) {
  for (const std::string_view table : kNamingTables) std::ranges::for_each(document[table].items, check_valid_name);
  for (const char* table : {"update", "flow", "average", "stop", "passage"})
    std::ranges::for_each(document[table].items, check_valid_name);
  check_state(schema, document);
  for (const Value& name : document["series"]["quantities"].items) {
    require(schema, document, name.text, name.location, {"fields", "common", "observe"},
            "is not a field or observable");
  }
  for (const Value& name : document["trajectories"]["variables"].items) {
    refuse_common_variable(document, name);
    require(schema, document, name.text, name.location, {dynamics_table(document), "quenched", "define"},
            "is not a state variable, quenched value or defined name");
  }
}

void check_swept_names(const Schema& schema, const Value& document) {
  for (const Value& axis : document["sweep"].items) check_axis(schema, document, axis);
}

void check_point_names(const Schema& schema, const Value& document) {
  for (const Value& entry : document["points"].items) {
    if (entry.key == "N")
      reject(entry.key_location, "N cannot be in [points]", "put it into [sweep], which runs every point at each N");
    require(schema, document, entry.key, entry.key_location, {"parameters"}, "in [points] is not a parameter");
    if (const Value* axis = document["sweep"].find(entry.key)) {
      reject(entry.key_location, fmt::format("'{}' is also in [sweep] ({})", entry.key, to_string(axis->key_location)),
             "remove one of them");
    }
  }
}

void check_keys_are_quantities(const Schema& schema, const Value& document, std::string_view table,
                               std::string_view example) {
  const std::vector<std::string> known =
      names_in(document, {dynamics_table(document), "quenched", "define", "fields", "observe"});
  for (const Value& entry : document[table].items) {
    if (std::ranges::count(known, entry.key) != 0) continue;
    reject(entry.key_location,
           fmt::format("'{}' in [{}] is not a variable, defined name, field or observable", entry.key, table),
           hint_for_entry_name(schema, document, entry, known, example));
  }
}

void require_any_variable(const Study& study, const Value& name) {
  require(*study.schema, study.document, name.text, name.location, {dynamics_table(study.document)},
          "is not a state variable");
}

void require_state_variable(const Study& study, const Value& name) {
  refuse_common_variable(study.document, name);
  require_any_variable(study, name);
}

}  // namespace gcmap::study
