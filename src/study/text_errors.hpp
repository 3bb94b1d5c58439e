// Explains the common reasons why a file is not valid TOML. The checks throw InputError.
#pragma once

#include <string>
#include <string_view>

#include "study/outline.hpp"

namespace gcmap::study {

// Refuses a file that is too large, is binary or UTF-16, or has lines that end in CR alone.
void check_plain_text(std::string_view text, const std::string& file);

// Refuses input that toml++ cannot handle safely. It builds and frees nested tables recursively, so deep nesting would
// overflow the stack. It also accepts non-ASCII bare keys, which TOML 1.1 does not allow, and its test for white space
// has undefined behaviour for Greek and accented letters.
void check_outline(std::string_view text, const Outline& outline);

[[noreturn]] void refuse_nesting(const Location& location);

// Reports a syntax error with a hint. `description` is the message from toml++.
[[noreturn]] void explain_syntax_error(std::string_view text, const Outline& outline, const Location& location,
                                       std::string_view description);

// Refuses a text that contains a typographic character, such as a curly quote. `start` is the location of the text.
void check_plain_characters(std::string_view text, Location start);

std::string_view trimmed(std::string_view text);  // removes spaces and tabs from both ends

// Whether it has a comma between two digits.
bool has_decimal_comma(std::string_view text);

}  // namespace gcmap::study
