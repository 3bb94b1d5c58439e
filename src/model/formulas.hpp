// A study's entries, parsed, and found by the names that formulas use.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formula/syntax.hpp"
#include "study/study.hpp"

namespace gcmap::model {

enum class Table { parameters, quenched, initial, define, fields, update, observe, average };

struct Formula {
  Table table;
  const study::Entry& entry;
  formula::Syntax syntax;  // a number is a formula too; a file is none

  [[nodiscard]] std::string path() const;  // such as "update.x"
  [[nodiscard]] study::Location location_at(size_t offset) const;
};

class Formulas {
 public:
  explicit Formulas(const Study& study);  // which outlives this; throws InputError

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] const std::vector<Formula>& of(Table table) const { return tables_.at(table); }
  [[nodiscard]] const Formula* find(Table table, const std::string& name) const;
  // What a name in a formula stands for; for a state variable, its update.
  [[nodiscard]] const Formula* meaning_of(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names_in(Table table) const;
  [[nodiscard]] std::vector<std::string> names() const;  // all that have a meaning

 private:
  const Study& study_;
  std::map<Table, std::vector<Formula>> tables_;
};

// "in update.x", or "in update.x, character 7" where the text has no line of a file.
std::string describe_position(const Formula& formula, size_t offset);

}  // namespace gcmap::model
