// Derivatives at points where an intermediate value is 0 or infinite, so that the plain chain rule would give NaN.
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numbers>

#include "typed.hpp"

namespace gcmap {
namespace {

// The value of an update that uses nothing but x.
double update_at(const std::string& formula, double x, const char* precision) {
  const Model model = build(study_of("initial.x = 0\nrun = { N = 1, steps = 1 }",
                                     {"update.x=" + formula, std::string("run.precision=") + precision}));
  const NodeId root = model.arrays.at(0).next.value();
  std::map<NodeId, double> values;
  for (const NodeId id : model.graph.program({&root, 1})) {
    const Node& node = model.graph[id];
    const std::array operands{values[node.operand[0]], values[node.operand[1]], values[node.operand[2]]};
    values[id] = node.op == Op::array      ? x
                 : node.op == Op::constant ? node.value
                                           : evaluate(node.op, node.precision, operands);
  }
  return values[root];
}

struct KnownSlope {
  const char* formula;
  double x;
  double expected;
};

TEST(FlatSlopes, EqualTheExactDerivatives) {
  const KnownSlope cases[] = {{"1/(1 + exp(-x/0.002))", -2, 0},
                              {"(1 + exp(-x/0.002))^-1", -2, 0},
                              {"x/(1 + exp(-x/0.002))", -2, 0},
                              {"diff(1/(1 + exp(-x/0.002)), x)", -2, 0},
                              {"tanh(exp(1000*x))", 2, 0},
                              {"atan(exp(1000*x))", 2, 0},
                              {"atan2(exp(1000*x), 2 + x)", 2, 0},
                              {"exp(-exp(1000*x))", 2, 0},
                              {"2^(-exp(1000*x))", 2, 0},
                              {"min(exp(1000*x), 1) + x", 2, 1},
                              {"exp(-1/x^2)", 0, 0},
                              {"exp(2*log(max(x, 0)))", -1, 0},
                              {"1/(1 + (1/max(x, 0))^4)", -1, 0},
                              {"sqrt(max(x, 0)) + 3*x", -1, 3},
                              {"sqrt(x^4)", 0, 0},
                              {"max(x, 0)^0.5", -1, 0},
                              {"max(x, 0)^(2 + x)", -1, 0},
                              {"x^0", 0, 0},
                              {"x^where(x > 0, 2 + x, 3)", -2, 12},
                              {"x*sqrt(abs(x))", 0, 0},
                              {"x/(1 + sqrt(abs(x)))", 0, 1},
                              {"(x > 1)*sqrt(x)", 0, 0},
                              {"erf(exp(1000*x))", 2, 0},
                              {"expm1(-exp(1000*x))", 2, 0},
                              {"1/cosh(1000*x)", 2, 0},
                              {"atan(sinh(1000*x))", 2, 0},
                              {"1/asinh(exp(1000*x))", 2, 0},
                              {"1/hypot(exp(1000*x), x)", 2, 0},
                              {"hypot(x, 2*x)", 0, 0},
                              {"asin(clip(x, -1, 1))", 2, 0},
                              {"acos(clip(x, -1, 1))", -2, 0},
                              {"(x > 1)*asin(x)", 1, 0},
                              {"tanh(atanh(clip(x, -1, 1)))", 2, 0},
                              {"erf(erfinv(clip(x, -1, 1)))", 2, 0},
                              {"clip(x, 0, 1)", 0, 1},
                              {"clip(x, 0, 1)", 1, 1},
                              {"atan2(max(x, 0), max(2*x, 0))", -1, 0}};
  for (const char* precision : {"double", "single"}) {
    for (const auto& [formula, x, expected] : cases) {
      EXPECT_NEAR(update_at(fmt::format("diff({}, x)", formula), x, precision), expected, 1e-5) << formula;
    }
  }
}

TEST(FlatSlopes, OfASigmoidAreRightAtEveryArgument) {
  for (const auto& [precision, tolerance] : {std::pair{"double", 1e-10}, {"single", 1e-3}}) {
    for (int u = -760; u <= 760; u += 2) {
      const double expected = 512 / std::pow(2 * std::cosh(u / 2.0), 2);
      EXPECT_NEAR(update_at("diff(1/(1 + exp(-512*x)), x)", u / 512.0, precision), expected, tolerance) << u;
    }
  }
}

// A simpler formula for each of these derivatives would overflow, underflow or lose its digits here.
TEST(FlatSlopes, KeepTheirDigitsAtExtremeArguments) {
  constexpr double kNearOne = 1 - 0x1p-30;
  constexpr double kOneMinusSquare = 0x1p-29 - 0x1p-60;
  const KnownSlope cases[] = {{"asin(x)", kNearOne, 1 / std::sqrt(kOneMinusSquare)},
                              {"atanh(x)", -kNearOne, 1 / kOneMinusSquare},
                              {"asinh(x)", -1e200, 1e-200},
                              {"expm1(x)", -100, std::exp(-100)},
                              {"hypot(3*x, 4*x)", 1e200, 5},
                              {"hypot(3*x, 4*x)", -1e-200, -5},
                              {"erf(x)", 20, 2 * std::numbers::inv_sqrtpi * std::exp(-400)}};
  for (const auto& [formula, x, expected] : cases)
    EXPECT_NEAR(update_at(fmt::format("diff({}, x)", formula), x, "double") / expected, 1, 1e-14) << formula;
}

// These slopes really are infinite. They must stay so, because the run warns the user about them.
TEST(FlatSlopes, LeaveAnInfiniteSlopeInfinite) {
  for (const char* formula :
       {"sqrt(x)", "x^0.3", "2*sqrt(x) + x", "sin(sqrt(x))", "asin(1 - x)", "acos(x - 1)", "erfinv(1 - x)"}) {
    EXPECT_TRUE(std::isinf(update_at(fmt::format("diff({}, x)", formula), 0, "double"))) << formula;
  }
}

}  // namespace
}  // namespace gcmap
