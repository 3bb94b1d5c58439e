#include "study/matrices.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/log.hpp"
#include "study/kinds.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

constexpr std::string_view kHintOnRows = "put each row in brackets of its own, as in [[1, 0.2], [0.2, 1]]";

void check_cell(Value& cell, size_t row, size_t column) {
  const std::optional<double> number = kind::number_in(cell);
  if (number && std::isfinite(*number)) return kind::number(cell);
  cell.path = fmt::format("row {}, column {} of {}", row, column, cell.path);
  kind::refuse(cell, "a finite number",
               number || !cell.is(Value::Type::text)
                   ? "rows and columns count from 0"
                   : "a list holds only constants; to use a parameter, write the whole matrix as a formula of row and "
                     "column, such as \"where(row == column, 1, eps)\"");
}

void check_rows(Value& rows) {
  if (rows.items.empty()) kind::refuse(rows, "a list of rows", kHintOnRows);
  const size_t columns = rows.items.front().items.size();
  for (size_t row = 0; row < rows.items.size(); ++row) {
    Value& cells = rows.items[row];
    if (!cells.is(Value::Type::list)) {
      reject(cells.location, fmt::format("{} must be a list of rows, but holds {}", rows.path, excerpt(cells)),
             kHintOnRows);
    }
    if (cells.items.size() != columns) {
      reject(cells.location,
             fmt::format("row {} of {} has {}, and row 0 has {}", row, rows.path, counted(cells.items.size(), "number"),
                         columns),
             "every row needs a number for each population");
    }
    for (size_t column = 0; column < columns; ++column) check_cell(cells.items[column], row, column);
  }
}

}  // namespace

void matrix(Value& value) {
  if (value.is(Value::Type::table)) return;
  if (value.is(Value::Type::list)) return check_rows(value);
  // An override that is not valid TOML arrives as a string. So does one whose inner quotes the shell has removed.
  if (kind::is_list(value)) {
    kind::refuse(value, "a valid list of rows",
                 R"(put no quotes around the list, but quote each formula in it: [[1, "1/3"], ["1/3", 1]])");
  }
  kind::formula(value);
  if (value.is(Value::Type::real)) kind::number(value);
}

std::vector<double> values_of_rows(const Value& rows, u64 populations) {
  const size_t columns = rows.items.front().items.size();
  if (rows.items.size() != populations || columns != populations) {
    reject(rows.location,
           fmt::format("{0} has the shape ({1}, {2}), and must have ({3}, {3})", rows.path, rows.items.size(), columns,
                       populations),
           "give it a row and a column for each population, or change [populations]");
  }
  std::vector<double> values;
  for (const Value& row : rows.items) {
    for (const Value& cell : row.items) values.push_back(cell.real);
  }
  return values;
}

}  // namespace gcmap::study
