// Cuts a formula into numbers, names and signs.
#pragma once

#include <string_view>
#include <vector>

namespace gcmap::formula {

struct Token {
  enum class Kind { number, name, sign, end };

  Kind kind = Kind::end;
  size_t offset = 0;
  std::string_view text;
  double number = 0;
};

// The last is an `end`. `and`, `or` and `not` are signs. Throws SyntaxError.
std::vector<Token> tokenize(std::string_view text);

}  // namespace gcmap::formula
