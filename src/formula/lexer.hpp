// Splits a formula into tokens: numbers, names, and operators or punctuation (Kind::symbol).
#pragma once

#include <string_view>
#include <vector>

namespace gcmap::formula {

struct Token {
  enum class Kind { number, name, symbol, end };

  Kind kind = Kind::end;
  size_t offset = 0;
  std::string_view text;
  double number = 0;
};

// The last token is of Kind::end. The words `and`, `or` and `not` count as operators. A comment, from # to the
// end of its line, gives no token. Throws SyntaxError.
std::vector<Token> tokenize(std::string_view text);

}  // namespace gcmap::formula
