#include "study/constant.hpp"

#include <fmt/format.h>

#include <array>
#include <numbers>

#include "formula/syntax.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

double value_of(const formula::Syntax& syntax) {
  using enum formula::Syntax::Kind;
  if (syntax.kind == number) return syntax.number;
  if (syntax.kind == name && syntax.name == "pi") return std::numbers::pi;
  std::array<double, 3> operands{};
  if (syntax.kind == operation) {
    for (size_t k = 0; k < syntax.operands.size(); ++k) operands[k] = value_of(syntax.operands[k]);
    return formula::evaluate(syntax.ops[0], Precision::f64, operands);
  }
  if (syntax.kind == chain) {
    operands[0] = value_of(syntax.operands[0]);
    for (size_t k = 0; k < syntax.ops.size(); ++k) {
      operands[1] = value_of(syntax.operands[k + 1]);
      operands[0] = formula::evaluate(syntax.ops[k], Precision::f64, operands);
    }
    return operands[0];
  }
  throw formula::SyntaxError(syntax.offset, fmt::format("'{}' is not a constant", syntax.name),
                             "only numbers, pi and functions of them may be used here, as in \"2*pi\"");
}

}  // namespace

double evaluate_constant(std::string_view text) { return value_of(formula::parse_formula(text)); }

double constant_value(const Value& value) {
  if (!value.is(Value::Type::text)) return value.real;
  try {
    return evaluate_constant(value.text);
  } catch (const formula::SyntaxError& error) {
    reject(value.location, fmt::format("in {}: {}", value.path, error.what()), error.hint);
  }
}

}  // namespace gcmap::study
