// Parses TOML text into `Value`s. This is the only file that includes toml++.
#include <fmt/format.h>

// This enables TOML 1.1. It affects only the headers, so gcmap does not link the precompiled library.
#define TOML_ENABLE_UNRELEASED_FEATURES 1
// Some bad input, such as [.a], fails an assertion in toml++ just before toml++ would report the error, so assertions
// are disabled. NDEBUG must be undefined too, because with it toml++ tells the compiler to assume that they hold.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>

#include <algorithm>

#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/outline.hpp"
#include "study/reader.hpp"
#include "study/text_errors.hpp"

namespace gcmap::study {
namespace {

// Converts the tree of toml++ nodes to `Value`s.
struct Converter {
  const std::string& file;
  const Outline& outline;

  [[nodiscard]] Location location_of(const toml::source_region& region) const {
    return {file, static_cast<int>(region.begin.line), static_cast<int>(region.begin.column)};
  }

  void add_items(Value& value, const toml::table& table) const {
    if (table.size() > limits::kEntries)
      reject(value.location, fmt::format("a table has {} entries; the limit is {}", table.size(), limits::kEntries));
    std::vector<const toml::key*> keys;
    for (const auto& [key, node] : table) keys.push_back(&key);
    std::ranges::sort(keys, [](auto* a, auto* b) { return a->source().begin < b->source().begin; });
    for (const toml::key* key : keys) {
      const std::string name(key->str());
      Value item = convert(*table.get(name), value.path.empty() ? name : value.path + "." + name);
      item.key = name;
      item.key_location = location_of(key->source());
      value.items.push_back(std::move(item));
    }
  }

  // TOML_ENABLE_UNRELEASED_FEATURES also accepts hexadecimal floats such as 0x1.8p3. They are not part of TOML 1.1, and
  // toml++ reads only 8 of their digits correctly.
  void refuse_hexadecimal(const Value& real) const {
    if (outline.from(real.location).substr(0, 3).find_first_of("xX") != std::string_view::npos)
      reject(real.location, fmt::format("{} is a hexadecimal floating-point number", real.path),
             "write it in decimal digits");
  }

  [[nodiscard]] Value convert(const toml::node& node, const std::string& path) const {
    Value value{.path = path, .location = location_of(node.source())};
    if (const auto* table = node.as_table()) {
      value.in_braces = table->is_inline();
      add_items(value, *table);
    } else if (const auto* list = node.as_array()) {
      value.type = Value::Type::list;
      for (const toml::node& item : *list) value.items.push_back(convert(item, path));
    } else if (const auto* text = node.as_string()) {
      value.type = Value::Type::text;
      value.text = text->get();
      value.location = outline.first_character(value.location);
    } else if (const auto* whole = node.as_integer()) {
      value.type = Value::Type::whole;
      value.whole = static_cast<u64>(whole->get());
      value.real = static_cast<double>(whole->get());
    } else if (const auto* real = node.as_floating_point()) {
      refuse_hexadecimal(value);
      value.type = Value::Type::real;
      value.real = real->get();
    } else if (const auto* flag = node.as_boolean()) {
      value.type = Value::Type::flag;
      value.whole = flag->get() ? 1 : 0;
    } else {
      reject(value.location, fmt::format("{} reads as a date or time", path), "put it in quotes");
    }
    return value;
  }
};

}  // namespace

Value read_toml(std::string_view text, const std::string& file) {
  check_plain_text(text, file);
  const Outline outline(text, file);
  check_outline(text, outline);
  const Converter converter{file, outline};
  try {
    Value document = converter.convert(toml::parse(text), "");
    document.location = {file};
    return document;
  } catch (const toml::parse_error& error) {
    explain_syntax_error(text, outline, converter.location_of(error.source()), error.description());
  }
}

}  // namespace gcmap::study
