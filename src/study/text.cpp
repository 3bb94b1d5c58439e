#include "study/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "study/numbers.hpp"
#include "study/reader.hpp"

namespace gcmap::study {
namespace {

std::string on_one_line(const std::string& formula) {
  std::istringstream words(formula);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

// A matrix may fill most of a study file, and the resolved text has the same limit on its size. So the rows are written
// without spaces, and whole numbers without ".0", except for -0, which would lose its sign.
std::string compact_list(const Value& list) {
  std::string text = "[";
  for (const Value& item : list.items) {
    if (text.size() > 1) text += ',';
    if (item.is(Value::Type::list))
      text += compact_list(item);
    else
      text += item.real == 0 && std::signbit(item.real) ? to_toml(item) : fmt::format("{}", item.real);
  }
  return text + ']';
}

// The order of the entries in all other tables determines the order of the result's axes or the layout of a checkpoint.
bool order_matters(std::string_view table) {
  return table != "parameters" && table != "initial" && table != "define" && table != "reset";
}

// The text by which two values are compared. It ignores the spaces in a formula, and the path of a file.
std::string comparable_text(const Value& value) {
  if (value.find("file") != nullptr) return "values from a file";
  // A number stays in quotes if it shares them with a line break, as it may after a comment.
  const auto number = value.text.find_first_of("^*") == std::string::npos ? parse_number(value.text) : std::nullopt;
  std::string text = to_toml(number ? Value{.type = Value::Type::real, .real = *number} : value);
  if (value.is(Value::Type::text)) std::erase(text, ' ');
  return text;
}

std::vector<std::string> keys_of_either(const Value& a, const Value& b) {
  std::vector<std::string> keys = a.keys();
  for (const Value& item : b.items) {
    if (a.find(item.key) == nullptr) keys.push_back(item.key);
  }
  return keys;
}

}  // namespace

std::string resolved_text(Value document) {
  std::string text;
  for (Value& table : document.items) {
    text += (text.empty() ? "[" : "\n[") + table.key + "]\n";
    for (Value& entry : table.items) {
      entry.text = on_one_line(entry.text);
      const bool is_listed_matrix = table.key == "matrices" && entry.is(Value::Type::list);
      text += entry.key + " = " + (is_listed_matrix ? compact_list(entry) : to_toml(entry)) + "\n";
    }
  }
  return text;
}

std::vector<std::string> differing_keys(std::string_view text, std::string_view other_text) {
  const Value one = read_toml(text, "the study");
  const Value other = read_toml(other_text, "the other study");
  std::vector<std::string> differing;
  for (const std::string& table : keys_of_either(one, other)) {
    if (table == "title") continue;
    const Value &a = one[table], &b = other[table];
    for (const std::string& key : keys_of_either(a, b)) {
      if (comparable_text(a[key]) != comparable_text(b[key]))
        differing.push_back((a.find(key) != nullptr ? a : b)[key].path);
    }
    if (a.items.empty() && b.items.empty() && a.key != b.key) differing.push_back("[" + table + "]");
    if (order_matters(table) && a.keys() != b.keys() && std::ranges::is_permutation(a.keys(), b.keys()))
      differing.push_back("the order in [" + table + "]");
  }
  return differing;
}

std::optional<u64> seed_in(std::string_view text) {
  try {
    return read_toml(text, "the study")["run"]["seed"].whole;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool is_toml_file(const std::filesystem::path& file) {
  try {
    return file.extension() == ".toml" || !read_toml(read_file(file, {}), file).items.empty();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace gcmap::study
