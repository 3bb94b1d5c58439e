// A TOML value that remembers where, and in which order, it was typed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/shared/portable.hpp"
#include "study/location.hpp"

namespace gcmap::study {

struct Value {
  enum class Type { table, list, flag, whole, real, text };

  Type type = Type::table;
  std::string key;   // in its table
  std::string path;  // such as "run.N"
  Location key_location;
  Location location;  // of a text: its first character
  int layer = 0;      // 0 for the model, and more for what is laid on top of it

  u64 whole = 0;    // two's complement; of a flag, 0 or 1
  double real = 0;  // of a whole number too
  std::string text;
  std::vector<Value> items;
  bool in_braces = false;  // of a table: typed as { ... }, and not by a header or a dotted key

  [[nodiscard]] bool is(Type wanted) const { return type == wanted; }
  [[nodiscard]] const Value* find(std::string_view item) const;
  Value* find(std::string_view item);
  const Value& operator[](std::string_view item) const;  // an empty table where there is none
  void erase(std::string_view item);
  [[nodiscard]] std::vector<std::string> keys() const;   // of a table
  [[nodiscard]] std::vector<std::string> texts() const;  // of a list
};

// On one line, and such that reading it gives the same value.
std::string to_toml(const Value& value);

// What a message shows of the value.
std::string excerpt(const Value& value);

}  // namespace gcmap::study
