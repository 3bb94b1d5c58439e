// Recognises operators, number formats and keywords of other languages, and advises what to write in a formula instead.
#pragma once

#include <optional>
#include <string>

#include "formula/lexer.hpp"

namespace gcmap::formula {

// Throws SyntaxError if an operator of another language starts at `offset` and is longer than `own_length`, the length
// of the gcmap operator that starts there (0 if none does).
void refuse_foreign_operator(std::string_view text, size_t offset, size_t own_length);

// `rest` starts with the token `number`. Throws SyntaxError if it continues as a literal such as 1d-3, 0.5f or 2j.
void refuse_foreign_number(std::string_view rest, const Token& number);

// Advice for a keyword of another language, such as `if` or `xor`.
std::optional<std::string> advice_on_word(std::string_view word);

}  // namespace gcmap::formula
