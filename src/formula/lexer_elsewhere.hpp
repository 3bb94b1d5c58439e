// The signs, numbers and keywords of other languages, and what a formula has in their place.
#pragma once

#include <optional>
#include <string>

#include "formula/lexer.hpp"

namespace gcmap::formula {

// Throws SyntaxError if such a sign stands at `offset`, and is longer than our own that starts there.
void refuse_foreign_sign(std::string_view text, size_t offset, size_t own_length);

// Throws SyntaxError if `number`, with which `rest` starts, is the beginning of one such as 1d-3, 0.5f or 2j.
void refuse_foreign_number(std::string_view rest, const Token& number);

// For a keyword such as `if` or `xor`.
std::optional<std::string> advice_on_word(std::string_view word);

}  // namespace gcmap::formula
