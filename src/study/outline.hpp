// The brackets, keys and quotes of a TOML text, which need not be valid. The parser does not tell where they are.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/study.hpp"

namespace gcmap::study {

class Outline {
 public:
  Outline(std::string_view text, std::string file);

  // The first that stands outside strings and comments, or next after a backslash between triple quotes. There toml++
  // would test it for white space, and that test has undefined behaviour for Greek and accented letters.
  [[nodiscard]] std::optional<Location> character_beyond_ascii() const;
  // Where more than `most` brackets are open, or a key ends that has more than `most` dots.
  [[nodiscard]] std::optional<Location> nesting_beyond(int most) const;
  // The innermost [ or { that is open at `location`.
  [[nodiscard]] std::optional<Location> open_bracket(const Location& location) const;
  // Of the string whose quotes open at `location`: behind them, and behind the line ends and blanks that TOML drops.
  [[nodiscard]] Location first_character(const Location& location) const;
  // All from `location` on, with comments blanked and with no punctuation inside strings.
  [[nodiscard]] std::string_view from(const Location& location) const;

 private:
  [[nodiscard]] size_t offset_of(const Location& location) const;
  [[nodiscard]] Location location_at(size_t offset) const;

  std::string file_;
  std::string marks_;  // one byte for each character, since a column is a character
  std::vector<size_t> line_starts_{0};
};

}  // namespace gcmap::study
