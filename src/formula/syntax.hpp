// The syntax tree of a formula, before its names are resolved.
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
    operation,  // ops[0] applied to the operands
    chain,  // operands[0] ops[0] operands[1] ops[1] ..., evaluated from left to right
    sum, mean, min, max, var, std,  // reductions; the operands are the term and, optionally, the where= condition
    past, next, shift, window, couple, diff,
    uniform, normal, cauchy, exponential, noise,  // random draws
  };
  // clang-format on

  Kind kind = Kind::number;
  size_t offset = 0;  // in the text, in bytes
  std::string name;   // for Kind::name and for function calls
  double number = 0;
  unsigned draw = 0;           // for a random draw, the number of draws that start earlier in the text
  bool by_population = false;  // for a reduction
  std::vector<Op> ops;
  std::vector<Syntax> operands;
};

struct SyntaxError : std::runtime_error {
  SyntaxError(size_t at, const std::string& cause, std::string advice = {})
      : std::runtime_error(cause), offset(at), hint(std::move(advice)) {}

  size_t offset;
  std::string hint;
};

// In a*(1 - x) typed without its *, `a` looks like an unknown function. The parser does not know the study's names, so
// it throws this, and its caller can then give the better hint.
struct UnknownFunction : SyntaxError {
  UnknownFunction(Syntax typed, std::string advice)
      : SyntaxError(typed.offset, "unknown function '" + typed.name + "'", std::move(advice)), call(std::move(typed)) {}

  Syntax call;
};

// Throws SyntaxError.
Syntax parse_formula(std::string_view text);

}  // namespace gcmap::formula
