// The parsed formulas of a study, and their lookup by name.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formula/syntax.hpp"
#include "study/study.hpp"

namespace gcmap::model {

// `update` and `common_update` are the two parts of [update] or [flow]; see Study::update.
// clang-format off
enum class Table {
  parameters, quenched, initial, common, define, fields, update, common_update, observe, average, stop, passage, reset,
  matrices
};
// clang-format on

struct Formula {
  Table table;
  std::string_view table_name;
  const study::Entry& entry;
  formula::Syntax syntax;  // a number is stored as a formula too; unused for values from a file

  [[nodiscard]] std::string path() const;  // such as "update.x"
  [[nodiscard]] study::Location location_at(size_t offset) const;
};

class Formulas {
 public:
  explicit Formulas(const Study& study);  // the study must outlive this object; throws InputError

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] const std::vector<Formula>& of(Table table) const { return tables_.at(table); }
  [[nodiscard]] const Formula* find(Table table, const std::string& name) const;
  // The entry that a name in a formula refers to, or null. For a state variable it is that in [update] or [flow].
  [[nodiscard]] const Formula* meaning_of(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names_in(Table table) const;
  [[nodiscard]] std::vector<std::string> names() const;  // all names that a formula may refer to

 private:
  const Study& study_;
  std::map<Table, std::vector<Formula>> tables_;
};

// Returns "in update.x". For a formula from the command line, whose location has no column, it returns "in update.x,
// character 7".
std::string describe_position(const Formula& formula, size_t offset);

}  // namespace gcmap::model
