#include "study/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gcmap::study {
namespace {

std::string in_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += (c >= 0 && c < ' ') || c == '\x7f' ? fmt::format("\\u{:04x}", int{c}) : std::string(1, c);
  }
  return result + '"';
}

// The shortest digits that read back as the same double. A whole number gets ".0", because as a TOML integer -0 would
// lose its sign.
std::string real_to_toml(double real) {
  const std::string digits = fmt::format("{}", real);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string items_to_toml(const Value& value) {
  std::string result;
  for (const Value& item : value.items) {
    if (!result.empty()) result += ", ";
    if (value.is(Value::Type::table)) result += item.key + " = ";
    result += to_toml(item);
  }
  return result;
}

}  // namespace

const Value* Value::find(std::string_view item) const {
  const auto found = std::ranges::find(items, item, &Value::key);
  return found == items.end() ? nullptr : &*found;
}

Value* Value::find(std::string_view item) { return const_cast<Value*>(std::as_const(*this).find(item)); }

const Value& Value::operator[](std::string_view item) const {
  static const Value none;
  const Value* found = find(item);
  return found != nullptr ? *found : none;
}

void Value::erase(std::string_view item) {
  std::erase_if(items, [&](const Value& value) { return value.key == item; });
}

std::vector<std::string> Value::keys() const {
  std::vector<std::string> result(items.size());
  std::ranges::transform(items, result.begin(), &Value::key);
  return result;
}

std::vector<std::string> Value::texts() const {
  std::vector<std::string> result(items.size());
  std::ranges::transform(items, result.begin(), &Value::text);
  return result;
}

std::string to_toml(const Value& value) {
  switch (value.type) {
    case Value::Type::table: return "{ " + items_to_toml(value) + " }";
    case Value::Type::list: return "[" + items_to_toml(value) + "]";
    case Value::Type::flag: return value.whole != 0 ? "true" : "false";
    case Value::Type::whole: return std::to_string(static_cast<i64>(value.whole));
    case Value::Type::real: return real_to_toml(value.real);
    case Value::Type::text: break;
  }
  return in_quotes(value.text);
}

std::string excerpt(const Value& value) {
  constexpr size_t kLongest = 60;
  std::string text = to_toml(value);
  if (text.size() <= kLongest) return text;
  return value.is(Value::Type::table) ? "a table" : value.is(Value::Type::list) ? "a list" : "a long string";
}

}  // namespace gcmap::study
