#include "model/formulas_hints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "formula/foreign_functions.hpp"
#include "formula/functions.hpp"
#include "model/context.hpp"
#include "study/schema.hpp"

namespace gcmap::model {
namespace {

// Hints for names that have a customary meaning in papers or in other languages. The user may also have meant a name of
// the study, so the message lists those too.
constexpr std::pair<std::string_view, std::string_view> kCustomaryNames[] = {
    {"e E", "for Euler's number to the power x, write exp(x), and for the number itself exp(1)"},
    {"M_PI", "write pi"},
    {"inf Inf Infinity INFINITY", "for infinity, write (1/0)"},
    {"nan NaN NAN", "for NaN, write (0/0)"},
    {"true True false False", "true is 1, and false is 0"},
    {"I j im", "there are no complex numbers, and the index of a map is i"},
    {"n T time step dt", "the number of maps is N, and t counts the steps, each of length 1"},
};

bool has_entry(const std::vector<study::Entry>& entries, const std::string& name) {
  return std::ranges::count(entries, name, &study::Entry::name) != 0;
}

// Whether the argument looks like an index, such as 1, i, i + 1 or t - tau.
bool looks_like_index(const formula::Syntax& argument) {
  const formula::Syntax& first = argument.kind == formula::Syntax::Kind::chain ? argument.operands.front() : argument;
  return argument.kind == formula::Syntax::Kind::number || is_listed("i j n t", first.name);
}

}  // namespace

std::string hint_for_unknown_name(const Formulas& formulas, const std::string& name) {
  if (const std::string usage = formula::usage_of(name); !usage.empty()) return "it is a function: write " + usage;
  if (name == "population") return "add the table [populations], with their number as count = 2";
  if (formulas.study().document["matrices"].find(name) != nullptr)
    return fmt::format("it is a matrix, which only couple() takes: write couple({}, A) for a field A", name);
  const std::vector<std::string> names = formulas.names();
  const auto with_choices = [&](std::string_view hint) {
    return fmt::format("{}\n  otherwise {}", hint, list_choices(names));
  };
  for (const auto& [spellings, hint] : kCustomaryNames) {
    if (formulas.study().flow && is_listed("n T step", name))
      return with_choices("the number of maps is N, t counts the steps, and time is t*dt");
    if (is_listed(spellings, name)) return with_choices(hint);
  }
  if (const auto formula = formula::equivalent_of(name, 0))
    return with_choices(*formula);  // Matlab's rand has no brackets
  if (formulas.find(Table::average, name) != nullptr) return "no formula can use an average; " + list_choices(names);
  if (const auto tables = formulas.study().schema->tables_with_key(name); !tables.empty())
    return fmt::format("no formula can use the keys of [{}]; {}", tables.front(), list_choices(names));
  return suggest(name, names);
}

std::string hint_for_unknown_name_in_matrix(const Formulas& formulas, const std::string& name) {
  std::vector<std::string> names = formulas.names_in(Table::parameters);
  names.insert(names.end(), {"row", "column", "count", "N"});
  return fmt::format("{}\n  {}", advice_on(Use::state, context::kMatrix), suggest(name, names));
}

std::string hint_for_argument(const Formulas& formulas, const formula::Syntax& call, Table table,
                              const std::string& name) {
  const Formula* other = formulas.meaning_of(name);
  const std::vector<std::string> names = formulas.names_in(table);
  if (other == nullptr) return suggest(name, names);
  if (other->table == Table::update && call.kind == formula::Syntax::Kind::couple)
    return fmt::format(
        "couple a field such as A = \"mean({}, by=population)\", even if each population has only one map", name);
  if (other->table == Table::update && formulas.study().flow)
    return "only fields and common variables have a history; for a single map, delay the field mean(" + name + ")";
  if (other->table == Table::update)
    return fmt::format(
        "to use a map's value of the previous step, add a state variable that holds it: previous = \"{}\"", name);
  return fmt::format("it is {}; {}", other->path(), list_choices(names));
}

std::optional<std::string> hint_for_call_of_name(const Study& study, const formula::Syntax& call) {
  const std::string& name = call.name;
  if (has_entry(study.define, name))
    return "an entry of [define] takes no arguments: its name alone stands for its formula, and a product needs its *";
  const bool is_value = is_listed("N i t pi", name) || has_entry(study.parameters, name) ||
                        has_entry(study.quenched, name) || has_entry(study.update, name) ||
                        has_entry(study.common, name) || has_entry(study.fields, name) ||
                        has_entry(study.observe, name);
  if (!is_value || call.operands.size() != 1) return std::nullopt;
  if (!looks_like_index(call.operands.front())) return fmt::format("for a product write {}*(...)", name);
  return "a name takes no index, and a product needs its *; the value at map i + 1 is shift(x, 1), at t + 1 it is "
         "next(x), and a field's at t - 1 is past(A, 1)";
}

}  // namespace gcmap::model
