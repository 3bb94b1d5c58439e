// Names the cause when a file is not TOML in one of the ways that files commonly are not.
#pragma once

#include <string>
#include <string_view>

#include "study/outline.hpp"

namespace gcmap::study {

// Refuses what is too large, not 8-bit text, or has lines that end in CR alone.
void check_plain_text(std::string_view text, const std::string& file);

// Refuses what must not reach the parser. It builds and frees nested tables by recursion. It also takes keys beyond
// ASCII, which TOML 1.1 does not, and its test for blanks is undefined for Greek and accented letters.
void check_outline(std::string_view text, const Outline& outline);

[[noreturn]] void refuse_nesting(const Location& location);

// `description` is the TOML parser's own.
[[noreturn]] void explain_syntax_error(std::string_view text, const Outline& outline, const Location& location,
                                       std::string_view description);

// Refuses a text that holds a typographic character.
void check_plain_characters(std::string_view text, Location start);

std::string_view trimmed(std::string_view text);  // of blanks at both ends

// Whether it has a comma between two digits.
bool has_decimal_comma(std::string_view text);

}  // namespace gcmap::study
