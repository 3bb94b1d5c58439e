// A formula as it was written: a tree in which names are still names.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "formula/operation.hpp"

namespace gcmap::formula {

constexpr size_t kLongestFormula = 10'000;
constexpr int kDeepestNesting = 64;

struct Syntax {
  // clang-format off
  enum class Kind {
    number, name,
    operation,  // ops[0] of the operands
    chain,      // operands[0] ops[0] operands[1] ops[1] ..., from the left
    sum, mean, min, max, var, std,  // of a term, and perhaps a condition
    past, next, shift, diff, uniform, normal, cauchy,
  };
  // clang-format on

  Kind kind = Kind::number;
  size_t offset = 0;  // in the text, in bytes
  std::string name;   // of a name or a function
  double number = 0;
  unsigned draw = 0;  // how many calls for random numbers open before this one
  std::vector<Op> ops;
  std::vector<Syntax> operands;
};

struct SyntaxError : std::runtime_error {
  SyntaxError(size_t at, const std::string& cause, std::string advice = {})
      : std::runtime_error(cause), offset(at), hint(std::move(advice)) {}

  size_t offset;
  std::string hint;
};

// The parser does not know the study's names. Its caller does, and can tell a*(1 - x) that lacks its * from a function.
struct UnknownFunction : SyntaxError {
  UnknownFunction(Syntax typed, std::string advice)
      : SyntaxError(typed.offset, "unknown function '" + typed.name + "'", std::move(advice)), call(std::move(typed)) {}

  Syntax call;
};

// Throws SyntaxError.
Syntax parse_formula(std::string_view text);

}  // namespace gcmap::formula
