// Locates the brackets, keys and quotes in a TOML text, which need not be valid. This is needed for checks and error
// messages, because toml++ does not report where they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/location.hpp"

namespace gcmap::study {

class Outline {
 public:
  Outline(std::string_view text, std::string file);

  // The first non-ASCII character that is outside strings and comments, or that follows a backslash in a triple-quoted
  // string. In those places toml++ tests whether it is white space, and that test has undefined behaviour for Greek and
  // accented letters.
  [[nodiscard]] std::optional<Location> character_beyond_ascii() const;
  // The first location where more than `most` brackets are open, or where a key with more than `most` dots ends.
  [[nodiscard]] std::optional<Location> nesting_beyond(int most) const;
  // The innermost [ or { that is open at `location`.
  [[nodiscard]] std::optional<Location> open_bracket(const Location& location) const;
  // The location of the first character of the string whose quotes open at `location`. It skips the quotes, and the
  // line ends and white space that TOML drops after them.
  [[nodiscard]] Location first_character(const Location& location) const;
  // The text from `location` to the end, with comments replaced by spaces and the contents of strings masked.
  [[nodiscard]] std::string_view from(const Location& location) const;

 private:
  [[nodiscard]] size_t offset_of(const Location& location) const;
  [[nodiscard]] Location location_at(size_t offset) const;

  std::string file_;
  std::string masked_;  // the masked text, with one byte per character because columns count characters
  std::vector<size_t> line_starts_{0};
};

}  // namespace gcmap::study
