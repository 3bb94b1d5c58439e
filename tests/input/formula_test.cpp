// The formula language: what formulas mean, what is refused, and derivatives.
#include <cmath>
#include <numbers>
#include <random>

#include "formula/derivative.hpp"
#include "formula/syntax.hpp"
#include "typed.hpp"

namespace gcmap {
namespace {

// Evaluates the formula as the value of a parameter, with a = 2.
double value_of(const std::string& formula) {
  const Study study = logistic({"sweep.a=[2]", "parameters.eps='''where(a, " + formula + ", 0)'''"});
  const Model model = build(study);
  return model::value_at(model, model.derived.at(0).value, study::point_of(study, 0));
}

std::string message_for_update(const std::string& formula) {
  return message_of(kLogistic + "[update]\nx = \"" + formula + "\"");
}

TEST(Formula, FollowsTheRulesOfPrecedence) {
  const std::pair<const char*, double> cases[] = {
      {"1 + a*3", 7},   {"1/2", 0.5},        {"8/a/2", 2},       {"8 - a - 1", 5},  {"-a^2", -4},
      {"a^3^2", 512},   {"a**-1", 0.5},      {"a*-3", -6},       {"- -a", 2},       {"+a", 2},
      {"(1 + a)*3", 9}, {"1 + 1 == a", 1},   {"a > 1", 1},       {"a > 2", 0},      {"a >= 2", 1},
      {"a <= 1", 0},    {"a < 3", 1},        {"a != 2", 0},      {"not a == 3", 1}, {"not a", 0},
      {"a and -1", 1},  {"1 or a and 0", 1}, {"not 0 and 0", 0}, {"N", 100},        {"pi", std::numbers::pi},
      {"a +\r\n\t1", 3}};
  for (const auto& [formula, expected] : cases) EXPECT_EQ(value_of(formula), expected) << formula;
}

TEST(Formula, ReadsNumbers) {
  const std::pair<const char*, double> cases[] = {{".5", 0.5},           {"5.", 5},   {"1e3", 1e3}, {"1.5E-3", 1.5e-3},
                                                  {"1_000.25", 1000.25}, {"0.1", 0.1}};
  for (const auto& [formula, expected] : cases) EXPECT_EQ(value_of(formula), expected) << formula;
}

TEST(Formula, CallsEachFunctionByItsName) {
  const std::pair<const char*, double> cases[] = {{"abs(-a)", 2},
                                                  {"sign(-a)", -1},
                                                  {"floor(-2.5)", -3},
                                                  {"ceil(-2.5)", -2},
                                                  {"sqrt(a)", std::sqrt(2)},
                                                  {"min(a, 3)", 2},
                                                  {"max(a, 3)", 3},
                                                  {"mod(-0.5, a)", 1.5},
                                                  {"mod(-1e-30, a)", 0},
                                                  {"exp(a)", std::exp(2)},
                                                  {"log(a)", std::log(2)},
                                                  {"sin(a)", std::sin(2)},
                                                  {"cos(a)", std::cos(2)},
                                                  {"tan(a)", std::tan(2)},
                                                  {"atan(a)", std::atan(2)},
                                                  {"atan2(a, -1)", std::atan2(2, -1)},
                                                  {"tanh(a)", std::tanh(2)},
                                                  {"asin(1/a)", std::asin(0.5)},
                                                  {"acos(-1/a)", std::acos(-0.5)},
                                                  {"sinh(a)", std::sinh(2)},
                                                  {"cosh(a)", std::cosh(2)},
                                                  {"asinh(a)", std::asinh(2)},
                                                  {"atanh(1/a)", std::atanh(0.5)},
                                                  {"log1p(a)", std::log(3)},
                                                  {"expm1(a)", std::expm1(2)},
                                                  {"erf(a)", std::erf(2)},
                                                  {"erfinv(erf(1/a))", 0.5},
                                                  {"hypot(a, -1.5)", 2.5},
                                                  {"round(a + 0.7)", 3},
                                                  {"clip(a, -1, 1.5)", 1.5},
                                                  {"where(a - 2, 5, 6)", 6}};
  for (const auto& [formula, expected] : cases) EXPECT_DOUBLE_EQ(value_of(formula), expected) << formula;
}

TEST(Formula, RoundsHalvesToEvenAndKeepsTheSignOfZero) {
  const std::pair<double, double> cases[] = {{0.5, 0},
                                             {1.5, 2},
                                             {2.5, 2},
                                             {-2.5, -2},
                                             {-3.5, -4},
                                             {-0.5, -0.0},
                                             {-0.0, -0.0},
                                             {0.5 - 0x1p-25, 0},
                                             {0x1p23 - 0.5, 0x1p23},
                                             {0x1p23 + 1, 0x1p23 + 1},
                                             {0x1p100, 0x1p100},
                                             {-INFINITY, -INFINITY}};
  for (const Precision precision : {Precision::f64, Precision::f32}) {
    for (const auto& [x, expected] : cases)
      EXPECT_EQ(ieee::to_bits(evaluate(Op::round, precision, {&x, 1})), ieee::to_bits(expected)) << x;
  }
  EXPECT_EQ(value_of("round(0.49999999999999994)"), 0);
  EXPECT_EQ(value_of("round(a^52 + 1)"), 0x1p52 + 1);
}

TEST(Formula, ClipsLikeNumpy) {
  EXPECT_EQ(value_of("clip(a, 3, 4)"), 3);
  EXPECT_EQ(value_of("clip(a, -1/0, 1/0)"), 2);
  EXPECT_EQ(value_of("clip(a, 4, 1)"), 1);
  for (const char* formula : {"clip(0/0, 1, a)", "clip(a, 0/0, 1)", "clip(a, 1, 0/0)", "round(0/0)"})
    EXPECT_TRUE(std::isnan(value_of(formula))) << formula;
}

TEST(Formula, ACommentEndsWithItsLine) {
  EXPECT_EQ(value_of("a # + 100, \u03b8 isn't (\n + 1 #\r\n + 2# 3\n"), 5);
  EXPECT_EQ(formula::parse_formula("# 1 +\n2#3").number, 2);
  expect_part(message_for_update("# x"), "the formula is empty");
  expect_part(message_of(kLogistic + "[update]\nx = '''f # \u03b8\n + epz # no'''"), "study.toml:7:4:");
}

TEST(Formula, ShortLiteralPowersAreProductsFromTheLeft) {
  double product = 1;
  for (int k = 1; k <= 16; ++k) {
    product *= 1.1;
    EXPECT_EQ(value_of("(a*0.55)^" + std::to_string(k)), product) << k;
  }
}

TEST(Formula, ALongSumIsNotDeep) { EXPECT_EQ(value_of("a" + repeated("+1", 3000)), 3002); }

TEST(Formula, ErrorsGetColumnCauseAndHint) {
  const Refusal<std::string> cases[] = {
      {"f + epz*A", "study.toml:6:10: in update.x: unknown name 'epz'\n  did you mean 'eps'?"},
      {"f + Eps", "did you mean 'eps'? Letter case matters"},
      {"Sin(x)", "did you mean 'sin'?"},
      {"ln(x)", "write log(x)"},
      {"sin", "it is a function: write sin(x)"},
      {"2x", ":6:7: in update.x: an operator is missing between '2' and 'x'"},
      {"eps(1 - x)", "for a product write eps*(...)"},
      {"0,5*x", "decimal point"},
      {"0 < x < 1", ":6:12: in update.x: comparisons cannot be chained"},
      {"1 \u2212 x", ":6:8: in update.x: '\u2212' is a typographic minus"},
      {"2\u00d7x", "type * in its place"},
      {"x\u00b2", "type ^2 in its place"},
      {"1 +\u00a0x", "no-break space"},
      {"\u03b8", "spell out a Greek letter"},
      {"x % 1", "mod(a, b)"},
      {"x[i]", "shift(x, 1)"},
      {"W[0, 1]", "couple(W, A)"},
      {"x = 1", "=="},
      {"(x", ":6:6: in update.x: this ( is never closed"},
      {"x)", "no ( is open"},
      {"x *", "ends after '*'"},
      {"* x", "unexpected '*'"},
      {"", "empty"},
      {"1e999*x", "beyond the range"},
      {"atan2(x)", "write atan2(y, x)"},
      {"cauchy(0, 1)", "centre + width*cauchy()"},
      {"sin(x, where=1)", "only a reduction"},
      {"sum(x, if_=1)", "unknown keyword"},
      {repeated("(", 65) + "x" + repeated(")", 65), "nested more than 64 deep"},
      {repeated("-", 5000) + "x", "nested more than 64 deep"},
      {repeated("x+", 5000) + "x", "the limit is 10000"},
  };
  for (const auto& [formula, part] : cases) expect_part(message_for_update(formula), part);
}

TEST(Formula, LocationsAreRightInMultilineFormulas) {
  expect_part(message_of(kLogistic + "[update]\nx = '''\n  f +\n   epz'''"), "study.toml:8:4:");
  expect_part(message_of(kLogistic + "[update]\nx = '''f + epz'''"), "study.toml:6:12:");
  expect_part(message_of(kLogistic, {"update.x=f + epz"}), "command line: in update.x, character 5:");
}

NodeId parameter(Graph& graph, u32 index, Precision precision = Precision::f64) {
  return graph.input({.op = Op::parameter, .precision = precision, .scope = Scope::system, .index = index});
}

double evaluated(const Model& model, NodeId id, const std::vector<double>& inputs) {
  return model::value_at(model, id, {.swept = inputs});
}

// Compares derivatives with finite differences: with respect to each operand in turn, and along a mixed direction.
void expect_slopes_of(Op op) {
  Model model{.parameters = {{"a", 0, {{0}}}, {"b", 0, {{1}}}, {"c", 0, {{2}}}}};
  Graph& graph = model.graph;
  const NodeId a = parameter(graph, 0), b = parameter(graph, 1), c = parameter(graph, 2);
  const int count = formula::operand_count(op);
  const NodeId root = count == 1       ? graph.apply(op, {a})
                      : count == 2     ? graph.apply(op, {a, b})
                      : op == Op::clip ? graph.apply(op, {a, b, c})
                                       : graph.apply(op, {graph.apply(Op::less, {a, graph.constant(0)}), b, c});
  std::mt19937_64 random(static_cast<u64>(op));
  const bool needs_positive = op == Op::sqrt || op == Op::log || op == Op::power;
  const bool needs_below_one =
      op == Op::asin || op == Op::acos || op == Op::atanh || op == Op::erfinv || op == Op::log1p;
  const std::vector<double> directions[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0.3, -0.7, 1.9}};
  for (const std::vector<double>& direction : directions) {
    const auto of_input = [&](NodeId id) {
      const double component = direction[graph[id].index];
      return component == 0 ? formula::Slope() : formula::Slope(graph.constant(component));
    };
    const NodeId slope = formula::Derivative(graph, of_input).or_zero(root);
    for (int trial = 0; trial < 25; ++trial) {
      constexpr double kStep = 1e-6;
      std::vector<double> here(3), ahead(3), behind(3);
      for (int k = 0; k < 3; ++k) {
        const double size = 0.2 + (needs_below_one ? 0.75 : 1.2) * std::ldexp(static_cast<double>(random() >> 11), -53);
        here[k] = random() % 2 == 0 || (k == 0 && needs_positive) ? size : -size;
        ahead[k] = here[k] + kStep * direction[k];
        behind[k] = here[k] - kStep * direction[k];
      }
      const double quotient = (evaluated(model, root, ahead) - evaluated(model, root, behind)) / (2 * kStep);
      EXPECT_NEAR(evaluated(model, slope, here), quotient, 1e-7 * (1 + std::abs(quotient))) << formula::name_of(op);
    }
  }
}

TEST(Derivative, MatchesFiniteDifferencesForEveryOperation) {
#define GCMAP_EXPECT(name, operands) expect_slopes_of(Op::name);
  GCMAP_OPERATIONS(GCMAP_EXPECT)
#undef GCMAP_EXPECT
}

TEST(Derivative, LeavesOutZerosAndOnes) {
  Graph graph;
  const NodeId x = parameter(graph, 0), a = parameter(graph, 1);
  formula::Derivative by_x(graph,
                           [&](NodeId id) { return id == x ? formula::Slope(graph.constant(1)) : formula::Slope(); });
  EXPECT_EQ(by_x.of(graph.apply(Op::add, {graph.apply(Op::multiply, {a, x}), a})), a);
  EXPECT_EQ(by_x.of(graph.apply(Op::sin, {a})), std::nullopt);
}

TEST(Derivative, KeepsThePrecisionOfItsNode) {
  Graph graph;
  const NodeId x = parameter(graph, 0, Precision::f32);
  formula::Derivative by_x(graph, [&](NodeId) { return graph.constant(1); });
  const NodeId square = graph.apply(Op::multiply, {x, x});
  EXPECT_EQ(by_x.of(square), graph.apply(Op::add, {x, x}));
  const NodeId wide = by_x.or_zero(graph.convert(square, Precision::f64));
  EXPECT_EQ(graph[wide].precision, Precision::f64);
}

TEST(Derivative, CopesWithADeepGraph) {
  Graph graph;
  const NodeId x = parameter(graph, 0);
  NodeId sum = x;
  for (int k = 1; k < 100'000; ++k) sum = graph.apply(Op::add, {sum, x});
  const NodeId slope = formula::Derivative(graph, [&](NodeId) { return graph.constant(1); }).or_zero(sum);
  EXPECT_EQ(graph[slope].value, 100'000);
}

}  // namespace
}  // namespace gcmap
