#include "study/kinds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

#include "formula/syntax.hpp"
#include "study/constant.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/numbers.hpp"
#include "study/text_errors.hpp"

namespace gcmap::study::kind {
namespace {

using Type = Value::Type;

std::optional<double> plain_number_in(const Value& value) {
  if (value.is(Type::text)) return parse_number(value.text);
  return value.is(Type::whole) || value.is(Type::real) ? std::optional(value.real) : std::nullopt;
}

// Says what is wrong with a text that seems meant as a formula of constants. Otherwise it returns "".
std::string hint_for_constant(const Value& value) {
  const bool is_formula = value.text.find_first_of("*/(") != std::string::npos || value.text.ends_with("pi");
  if (!is_formula || has_decimal_comma(value.text)) return "";
  try {
    return fmt::format("its value is {}", evaluate_constant(value.text));
  } catch (const formula::SyntaxError& error) {
    return fmt::format("{}{}{}", error.what(), error.hint.empty() ? "" : "; ", error.hint);
  }
}

void convert_to_real(Value& value, double real) {
  value.type = Type::real;
  value.real = real;
  value.text.clear();
}

void convert_to_whole(Value& value, u64 whole) {
  convert_to_real(value, static_cast<double>(whole));
  value.type = Type::whole;
  value.whole = whole;
}

bool holds(const Value& list, Type type) {
  return list.is(Type::list) && std::ranges::count(list.items, type, &Value::type) != 0;
}

void check_flat(const Value& list) {
  if (holds(list, Type::list) || holds(list, Type::table))
    refuse(list, "a flat list", "write all its values between one pair of brackets, as in [1, 2, 3, 4]");
}

// Turns a single value into a list of one. A string such as [x, y] is split at its commas, because that is what remains
// of the override ["x", "y"] after the shell has removed the quotes.
void convert_to_list(Value& value) {
  if (value.is(Type::list)) return check_flat(value);
  Value item = value;
  if (is_list(value)) {
    std::istringstream parts(value.text.substr(1, value.text.size() - 2));
    for (std::string part; std::getline(parts, part, ',');) {
      item.text = trimmed(part);
      value.items.push_back(item);
    }
  } else {
    value.items = {item};
  }
  value.type = Type::list;
  value.text.clear();
}

// Whether the value is a string that looks like an inline table. Either the user put a table in quotes, or an override
// was not valid TOML and was therefore taken as a string.
bool is_in_braces(const Value& value) { return value.text.starts_with('{') && value.text.ends_with('}'); }

// Overwrites each comment of a formula with spaces, which keeps the positions in error messages right. The resolved
// text then has no comments, so it can put a formula on one line, and changing a comment does not change the study.
void blank_comments(std::string& formula) {
  bool in_comment = false;
  for (char& c : formula) {
    in_comment = c == '#' || (in_comment && c != '\n');
    if (in_comment) c = ' ';
  }
}

void check_distinct(const Value& list) {
  std::set<std::string> seen;
  for (const Value& item : list.items) {
    if (!seen.insert(to_toml(item)).second)
      reject(item.location, fmt::format("{} holds {} twice", list.path, excerpt(item)), "leave one of them out");
  }
}

// [0,1, 0,2] is valid TOML, but its spaces show that two numbers were meant.
void check_decimal_commas(const Value& list) {
  if (list.items.size() < 4 || list.items.size() % 2 != 0) return;
  for (size_t k = 1; k < list.items.size(); ++k) {
    const Value &before = list.items[k - 1], &item = list.items[k];
    const bool joined = item.location.line == before.location.line &&
                        item.location.column == before.location.column + static_cast<int>(to_toml(before).size()) + 1;
    if (!before.is(Type::whole) || !item.is(Type::whole) || joined != (k % 2 == 1)) return;
  }
  reject(list.location, fmt::format("{} seems to be written with decimal commas", list.path),
         "write a decimal point, as in [0.1, 0.2], or a space after every comma");
}

}  // namespace

bool is_list(const Value& value) {
  return value.is(Type::list) || (value.text.starts_with('[') && value.text.ends_with(']'));
}

std::optional<double> number_in(const Value& value) {
  if (const auto plain = plain_number_in(value); plain || !value.is(Type::text)) return plain;
  try {
    return evaluate_constant(value.text);
  } catch (const formula::SyntaxError&) {
    return std::nullopt;
  }
}

void refuse(const Value& value, std::string_view wanted, std::string_view hint) {
  check_plain_characters(value.text, value.location);
  if (holds(value, Type::table)) {
    reject(value.location, fmt::format("{0} is a list of tables, as written by [[{0}]] or [{{ ... }}]", value.path),
           fmt::format("a study has no such lists: write [{}] once with single brackets, or one {{ ... }} without [ ]",
                       value.path));
  }
  if (hint.empty() && has_decimal_comma(value.text))
    hint = "a number takes a decimal point and no comma: write 1.5, or 1_000_000; a list is written [1, 5]";
  const std::optional<std::string> fortran = advice_on_fortran_number(value.text);
  if (hint.empty() && fortran) hint = *fortran;
  if (is_in_braces(value))
    hint =
        R"(put no quotes around a table, but quote the names and powers in it: { count = "2^10" }, { file = "a.h5" })";
  else if (value.location.line == 0 && value.text.find('=') != std::string::npos)
    hint = "the shell expands braces: quote the override, as in 'sweep.a={from=1.4, to=2.0, count=61}'";
  const std::string typed = holds(value, Type::list) ? "a list of lists" : excerpt(value);
  reject(value.location, fmt::format("{} must be {}, not {}", value.path, wanted, typed), hint);
}

void number(Value& value) {
  const auto real = number_in(value);
  if (!real || !std::isfinite(*real)) refuse(value, "a finite number", hint_for_constant(value));
  convert_to_real(value, *real);
}

void formula(Value& value) {
  blank_comments(value.text);
  if (is_in_braces(value)) refuse(value, "a number, a formula or a valid table");
  // A power such as "2^10" stays a formula, so that it is evaluated by the same code as powers in any other formula.
  if (value.is(Type::text) && value.text.find_first_of("^*") != std::string::npos) return;
  const auto real = plain_number_in(value);
  if (real && !std::isnan(*real)) return convert_to_real(value, *real);
  if (value.is(Type::text)) return;
  const bool meant_to_sweep = value.is(Type::list) || value.find("from") != nullptr;
  refuse(value, "a number or a formula in quotes", meant_to_sweep ? "lists and ranges belong in [sweep]" : "");
}

void flag(Value& value) {
  if (value.text == "true" || value.text == "false") {
    value.whole = value.text == "true" ? 1 : 0;
    value.type = Type::flag;
  }
  if (!value.is(Type::flag)) refuse(value, "true or false");
}

void text(Value& value) {
  if (!value.is(Type::text) || value.text.empty()) refuse(value, "a name in quotes");
}

void names(Value& value) {
  convert_to_list(value);
  for (Value& item : value.items) text(item);
  check_distinct(value);
}

void seed(Value& value) {
  if (value.is(Type::whole)) return;
  u64 whole = 0;
  const char* end = value.text.data() + value.text.size();
  if (const auto parsed = std::from_chars(value.text.data(), end, whole); parsed.ec == std::errc() && parsed.ptr == end)
    return convert_to_whole(value, whole);
  const auto real = number_in(value);
  if (!real || *real != std::floor(*real) || std::abs(*real) >= 0x1p53)
    refuse(value, "a whole number of at most 64 bits", "write a large one in plain digits, and in quotes");
  convert_to_whole(value, static_cast<u64>(static_cast<i64>(*real)));
}

void precision(Value& value) {
  const std::string choices[] = {"double", "single"};
  if (value.text != choices[0] && value.text != choices[1])
    refuse(value, R"("double" or "single")", suggest(value.text, choices));
}

void interval(Value& value) {
  if (number_in(value)) return whole_between(value, 1, limits::kSteps);
  if (parse_duration(value.text).value_or(0) <= 0)
    refuse(value, "a number of steps or a duration", R"(write 100000, "90s", "30min", "2h" or "01:30:00")");
}

void numbers(Value& value) {
  convert_to_list(value);
  if (value.items.empty()) refuse(value, "a list of at least one number");
  check_decimal_commas(value);
  for (Value& item : value.items) number(item);
}

void tolerances(Value& value) {
  numbers(value);
  for (const Value& item : value.items) {
    if (item.real < 0) refuse(item, "0 or more");
  }
  check_distinct(value);
}

void maps(Value& value) {
  if (value.text == "all") return;
  if (!value.is(Type::list)) {
    if (!number_in(value)) refuse(value, R"(a count, a list of indices or "all")");
    return whole_between(value, 0, limits::kMaps);
  }
  check_flat(value);
  for (Value& item : value.items) whole_between(item, 0, limits::kMaps - 1);
  check_distinct(value);
}

void whole_between(Value& value, u64 least, u64 most) {
  const auto real = number_in(value);
  if (!real || *real != std::floor(*real)) refuse(value, "a whole number", hint_for_constant(value));
  if (*real < static_cast<double>(least)) refuse(value, fmt::format("at least {}", least));
  if (*real > static_cast<double>(most) || (value.is(Type::whole) && value.whole > most))
    refuse(value, fmt::format("at most {}", most));
  convert_to_whole(value, static_cast<u64>(*real));
}

}  // namespace gcmap::study::kind
