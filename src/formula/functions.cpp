#include "formula/functions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "formula/foreign_functions.hpp"

namespace gcmap::formula {
namespace {

using Kind = Syntax::Kind;

struct Function {
  std::string_view name;
  std::string_view arguments;
  Kind kind = Kind::operation;
  Op op = Op::constant;

  [[nodiscard]] size_t arity() const { return arguments.empty() ? 0 : 1 + std::ranges::count(arguments, ','); }
  [[nodiscard]] bool reduces() const { return kind >= Kind::sum && kind <= Kind::std; }
  [[nodiscard]] bool draws() const { return kind >= Kind::uniform && kind <= Kind::noise; }
};

constexpr Function pointwise(std::string_view name, std::string_view arguments, Op op) {
  return {name, arguments, Kind::operation, op};
}

constexpr Function kFunctions[] = {
    pointwise("abs", "x", Op::abs),
    pointwise("sign", "x", Op::sign),
    pointwise("floor", "x", Op::floor),
    pointwise("ceil", "x", Op::ceil),
    pointwise("round", "x", Op::round),
    pointwise("sqrt", "x", Op::sqrt),
    pointwise("hypot", "a, b", Op::hypot),
    pointwise("min", "a, b", Op::min),
    pointwise("max", "a, b", Op::max),
    pointwise("clip", "x, low, high", Op::clip),
    pointwise("mod", "a, b", Op::mod),
    pointwise("exp", "x", Op::exp),
    pointwise("expm1", "x", Op::expm1),
    pointwise("log", "x", Op::log),
    pointwise("log1p", "x", Op::log1p),
    pointwise("sin", "x", Op::sin),
    pointwise("cos", "x", Op::cos),
    pointwise("tan", "x", Op::tan),
    pointwise("asin", "x", Op::asin),
    pointwise("acos", "x", Op::acos),
    pointwise("atan", "x", Op::atan),
    pointwise("atan2", "y, x", Op::atan2),
    pointwise("sinh", "x", Op::sinh),
    pointwise("cosh", "x", Op::cosh),
    pointwise("tanh", "x", Op::tanh),
    pointwise("asinh", "x", Op::asinh),
    pointwise("atanh", "x", Op::atanh),
    pointwise("erf", "x", Op::erf),
    pointwise("erfinv", "x", Op::erfinv),
    pointwise("where", "condition, a, b", Op::where),
    {"sum", "e", Kind::sum},
    {"mean", "e", Kind::mean},
    {"min", "e", Kind::min},
    {"max", "e", Kind::max},
    {"var", "e", Kind::var},
    {"std", "e", Kind::std},
    {"past", "field, steps", Kind::past},
    {"next", "variable", Kind::next},
    {"shift", "e, maps", Kind::shift},
    {"window", "e, radius", Kind::window},
    {"couple", "matrix, field", Kind::couple},
    {"diff", "e, variable", Kind::diff},
    {"uniform", "low, high", Kind::uniform},
    {"normal", "", Kind::normal},
    {"normal", "mean, deviation", Kind::normal},
    {"cauchy", "", Kind::cauchy},
    {"exponential", "", Kind::exponential},
    {"noise", "", Kind::noise},
};

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const Function& function : kFunctions) {
    if (std::ranges::count(names, function.name) == 0) names.emplace_back(function.name);
  }
  return names;
}

std::string hint_for_unknown(const std::string& name, size_t arguments) {
  if (const auto formula = equivalent_of(name, arguments)) return *formula;
  const std::vector<std::string> names = function_names();
  const bool may_be_typo = !is_foreign_function(name) || !usage_of(lower_case(name)).empty();
  if (may_be_typo && nearest_name(name, names)) return suggest(name, names);
  return "there is no such function; " + list_choices(names);
}

// The hint for a call with the wrong number of arguments. For sum(a, b) it does not say "write sum(e)", because
// dropping an argument would change the model.
std::string hint_for_count(const std::string& name, size_t arguments) {
  if (const auto formula = equivalent_of(name, arguments)) return *formula;
  const bool reduces =
      std::ranges::any_of(kFunctions, [&](const Function& f) { return f.name == name && f.reduces(); });
  return fmt::format("there is only {}{}", usage_of(name),
                     reduces ? fmt::format("; {0}(e, where=condition) reduces over some of the maps, and {0}(e, "
                                           "by=population) over each population",
                                           name)
                             : "");
}

}  // namespace

std::string usage_of(std::string_view function) {
  std::string usage;
  for (const Function& known : kFunctions) {
    if (known.name == function)
      usage += fmt::format("{}{}({})", usage.empty() ? "" : " or ", function, known.arguments);
  }
  return usage;
}

bool is_random(std::string_view function) {
  return std::ranges::any_of(kFunctions, [&](const Function& f) { return f.name == function && f.draws(); });
}

void resolve_call(Syntax& call, bool has_condition) {
  const size_t count = call.operands.size() - (has_condition ? 1 : 0);
  const auto* function = std::ranges::find_if(
      kFunctions, [&](const Function& known) { return known.name == call.name && known.arity() == count; });
  if (function == std::end(kFunctions)) {
    if (usage_of(call.name).empty()) throw UnknownFunction(call, hint_for_unknown(call.name, count));
    throw SyntaxError(call.offset,
                      fmt::format("{} does not take {} argument{}", call.name, count, count == 1 ? "" : "s"),
                      hint_for_count(call.name, count));
  }
  if (has_condition && !function->reduces())
    throw SyntaxError(call.offset, "only a reduction takes where=", "to choose a value, write where(condition, a, b)");
  if (call.by_population && !function->reduces())
    throw SyntaxError(call.offset, "only a reduction takes by=", "write mean(e, by=population)");
  call.kind = function->kind;
  if (call.kind == Kind::operation) call.ops = {function->op};
}

}  // namespace gcmap::formula
