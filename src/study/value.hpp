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
  std::string key;   // its key in the table that contains it
  std::string path;  // such as "run.N"
  Location key_location;
  Location location;  // for a string, the location of its first character
  int layer = 0;      // the layer that set it, from 0; later layers override earlier ones (see layers.hpp)

  u64 whole = 0;    // an integer in two's complement, or 0 or 1 for a flag
  double real = 0;  // also set for a whole number
  std::string text;
  std::vector<Value> items;
  bool in_braces = false;  // for a table: whether it was typed as { ... }, and not as a header or a dotted key

  [[nodiscard]] bool is(Type wanted) const { return type == wanted; }
  [[nodiscard]] const Value* find(std::string_view item) const;
  Value* find(std::string_view item);
  const Value& operator[](std::string_view item) const;  // returns an empty table if the key is absent
  void erase(std::string_view item);
  [[nodiscard]] std::vector<std::string> keys() const;   // of a table
  [[nodiscard]] std::vector<std::string> texts() const;  // of a list
};

// Formats the value as one line of TOML, which reads back as the same value.
std::string to_toml(const Value& value);

// The value as TOML for a message, or only its type if that would be too long.
std::string excerpt(const Value& value);

}  // namespace gcmap::study
