#include "model/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/formulas_hints.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

struct TableOfStudy {
  std::string_view name;
  std::vector<study::Entry> Study::*entries;
};

// In the order of `Table`. Those without a name are in [update] or [flow].
constexpr TableOfStudy kTables[] = {
    {"parameters", &Study::parameters},
    {"quenched", &Study::quenched},
    {"initial", &Study::initial},
    {"common", &Study::common},
    {"define", &Study::define},
    {"fields", &Study::fields},
    {"", &Study::update},
    {"", &Study::common_update},
    {"observe", &Study::observe},
    {"average", &Study::averages},
    {"stop", &Study::stops},
    {"passage", &Study::passages},
    {"reset", &Study::resets},
    {"matrices", &Study::matrices},
};

constexpr Table kLookupOrder[] = {Table::update,   Table::common_update, Table::parameters, Table::fields,
                                  Table::quenched, Table::define,        Table::observe};

Formula parse(const Study& study, Table table, const study::Entry& entry) {
  const std::string_view name = kTables[static_cast<int>(table)].name;
  Formula formula{table, name.empty() ? study::dynamics_table(study.document) : name, entry};
  const auto refuse = [&](const formula::SyntaxError& error, const std::string& hint) {
    study::reject(formula.location_at(error.offset),
                  fmt::format("{}: {}", describe_position(formula, error.offset), error.what()), hint);
  };
  if (const auto* number = std::get_if<double>(&entry.value)) formula.syntax.number = *number;
  try {
    if (const auto* text = std::get_if<std::string>(&entry.value)) formula.syntax = formula::parse_formula(*text);
  } catch (const formula::UnknownFunction& error) {
    refuse(error, hint_for_call_of_name(study, error.call).value_or(error.hint));
  } catch (const formula::SyntaxError& error) {
    refuse(error, error.hint);
  }
  return formula;
}

}  // namespace

std::string Formula::path() const { return fmt::format("{}.{}", table_name, entry.name); }

study::Location Formula::location_at(size_t offset) const {
  study::Location location = entry.location;
  const auto* text = std::get_if<std::string>(&entry.value);
  if (text == nullptr || location.line == 0) return location;
  for (const char c : std::string_view(*text).substr(0, offset)) {
    location.line += c == '\n' ? 1 : 0;
    location.column = c == '\n' ? 1 : location.column + 1;
  }
  return location;
}

Formulas::Formulas(const Study& study) : study_(study) {
  for (size_t k = 0; k < std::size(kTables); ++k) {
    std::vector<Formula>& formulas = tables_[static_cast<Table>(k)];
    for (const study::Entry& entry : study.*kTables[k].entries)
      formulas.push_back(parse(study, static_cast<Table>(k), entry));
  }
}

const Formula* Formulas::find(Table table, const std::string& name) const {
  const auto found =
      std::ranges::find_if(of(table), [&](const Formula& formula) { return formula.entry.name == name; });
  return found == of(table).end() ? nullptr : &*found;
}

const Formula* Formulas::meaning_of(const std::string& name) const {
  for (const Table table : kLookupOrder) {
    if (const Formula* formula = find(table, name)) return formula;
  }
  return nullptr;
}

std::vector<std::string> Formulas::names_in(Table table) const {
  std::vector<std::string> names;
  for (const Formula& formula : of(table)) names.push_back(formula.entry.name);
  return names;
}

std::vector<std::string> Formulas::names() const {
  std::vector<std::string> names;
  for (const Table table : kLookupOrder) std::ranges::copy(names_in(table), std::back_inserter(names));
  names.insert(names.end(), {"N", "i", "t", "pi"});
  if (study_.flow) names.insert(names.end(), {"time", "dt"});
  if (study_.populations) names.emplace_back("population");
  return names;
}

std::string describe_position(const Formula& formula, size_t offset) {
  if (formula.entry.location.line != 0) return "in " + formula.path();
  return fmt::format("in {}, character {}", formula.path(), offset + 1);
}

}  // namespace gcmap::model
