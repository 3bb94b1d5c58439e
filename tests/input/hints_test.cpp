// A hint corrects a typo, gives an equivalent formula, or lists the valid choices. It must never suggest something that
// would change the meaning of the model.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>

#include "base/spelling.hpp"
#include "typed.hpp"

namespace gcmap {
namespace {

std::string hint_in(const std::string& message) { return message.substr(message.find('\n') + 3); }
std::string hint_on(const std::string& formula) { return hint_in(message_of(kLogistic, {"update.x=" + formula})); }

void expect_hints(const std::vector<Refusal<std::string>>& cases) {
  for (const auto& [formula, part] : cases) expect_part(hint_on(formula), part);
}

// What follows "write " in each line of the hint.
std::vector<std::string> formulas_offered(const std::string& call) {
  std::istringstream lines(hint_on(call));
  std::vector<std::string> formulas;
  for (std::string line; std::getline(lines, line);) {
    const size_t at = line.find("write ");
    if (at != std::string::npos) formulas.push_back(line.substr(at + 6, line.find(", which") - at - 6));
  }
  return formulas;
}

using Reference = double (*)(double, double);

// The formula's x, or its a, is the first argument of `reference`. Its b, or its y, is the second.
void expect_equal(const std::string& formula, Reference reference) {
  const Study study = study_of(
      "initial.s = 0\nupdate.s = 'r + x + y + a + b + c + low + high'\nrun = { N = 1, steps = 1 }\n"
      "[parameters]\nx = 0\ny = 0\na = 'x'\nb = 'y'\nc = 1\nlow = -1\nhigh = 2\n"
      "[sweep]\nx = [-3.5, -2.5, -1, -0.5000000000000001, -0.3, 0, 0.49999999999999994, 0.5, 1, 1.5, 2.5, 7]\n"
      "y = [-2, 0.75, 3]",
      {"parameters.r=" + formula});
  const Model model = build(study);
  int compared = 0;
  for (u64 system = 0; system < study::system_count(study); ++system) {
    const study::Point point = study::point_of(study, system);
    const double expected = reference(point.swept[0], point.swept[1]);
    if (!std::isfinite(expected)) continue;
    ++compared;
    EXPECT_NEAR(model::value_at(model, model.derived.back().value, point), expected, 1e-14 * (1 + std::abs(expected)))
        << formula << " at " << point.swept[0] << ", " << point.swept[1];
  }
  EXPECT_GE(compared, 9) << formula;
}

constexpr double kPi = std::numbers::pi;
#define GCMAP_OF(value) (+[]([[maybe_unused]] double x, [[maybe_unused]] double y) -> double { return value; })

TEST(Hint, AFormulaThatIsOfferedIsTheSameFunction) {
  const std::pair<const char*, std::vector<Reference>> cases[] = {
      {"pow(x,y) power(x,y) Power(x,y)", {GCMAP_OF(std::pow(x, y))}},
      {"square(x) abs2(x)", {GCMAP_OF(x * x)}},
      {"sqr(x)", {GCMAP_OF(x * x), GCMAP_OF(std::sqrt(x))}},
      {"rsqrt(x)", {GCMAP_OF(1 / std::sqrt(x))}},
      {"cbrt(x)", {GCMAP_OF(std::cbrt(x))}},
      {"hypotf(x,y)", {GCMAP_OF(std::hypot(x, y))}},
      {"DEXP(x)", {GCMAP_OF(std::exp(x))}},
      {"exp2(x)", {GCMAP_OF(std::exp2(x))}},
      {"exp10(x)", {GCMAP_OF(std::pow(10, x))}},
      {"expm1f(x)", {GCMAP_OF(std::expm1(x))}},
      {"ln(x) alog(x)", {GCMAP_OF(std::log(x))}},
      {"log2(x)", {GCMAP_OF(std::log2(x))}},
      {"log10(x) Log10(x)", {GCMAP_OF(std::log10(x))}},
      {"log(2,x) Log(2,x)", {GCMAP_OF(std::log2(x) / std::log2(y))}},
      {"log1pf(x)", {GCMAP_OF(std::log1p(x))}},
      {"sine(x)", {GCMAP_OF(std::sin(x))}},
      {"cosf(x)", {GCMAP_OF(std::cos(x))}},
      {"tg(x)", {GCMAP_OF(std::tan(x))}},
      {"cot(x)", {GCMAP_OF(std::cos(x) / std::sin(x))}},
      {"sec(x)", {GCMAP_OF(1 / std::cos(x))}},
      {"csc(x)", {GCMAP_OF(1 / std::sin(x))}},
      {"arcsin(x) ArcSin(x)", {GCMAP_OF(std::asin(x))}},
      {"arccos(x)", {GCMAP_OF(std::acos(x))}},
      {"arctan(x)", {GCMAP_OF(std::atan(x))}},
      {"atan(y,x) arctan2(y,x) ArcTan(x,y)", {GCMAP_OF(std::atan2(y, x))}},
      {"sind(x)", {GCMAP_OF(std::sin(x / 180 * kPi))}},
      {"cosd(x)", {GCMAP_OF(std::cos(x / 180 * kPi))}},
      {"tand(x)", {GCMAP_OF(std::tan(x / 180 * kPi))}},
      {"sinpi(x)", {GCMAP_OF(std::sin(kPi * x))}},
      {"cospi(x)", {GCMAP_OF(std::cos(kPi * x))}},
      {"deg2rad(x)", {GCMAP_OF(x / 180 * kPi)}},
      {"rad2deg(x)", {GCMAP_OF(x / kPi * 180)}},
      {"mod2pi(x)", {GCMAP_OF(std::fmod(x + 2 * kPi, 2 * kPi))}},
      {"sinc(x)", {GCMAP_OF(x == 0 ? 1 : std::sin(kPi * x) / (kPi * x)), GCMAP_OF(x == 0 ? 1 : std::sin(x) / x)}},
      {"dsinh(x)", {GCMAP_OF(std::sinh(x))}},
      {"coshf(x)", {GCMAP_OF(std::cosh(x))}},
      {"tanhf(x)", {GCMAP_OF(std::tanh(x))}},
      {"coth(x)", {GCMAP_OF(std::cosh(x) / std::sinh(x))}},
      {"sech(x)", {GCMAP_OF(1 / std::cosh(x))}},
      {"arcsinh(x)", {GCMAP_OF(std::asinh(x))}},
      {"acosh(x)", {GCMAP_OF(std::acosh(x))}},
      {"arctanh(x)", {GCMAP_OF(std::atanh(x))}},
      {"sigmoid(x) expit(x)", {GCMAP_OF((1 + std::tanh(x / 2)) / 2)}},
      {"csch(x)", {GCMAP_OF(1 / std::sinh(x))}},
      {"derf(x)", {GCMAP_OF(std::erf(x))}},
      {"erfc(x)", {GCMAP_OF(std::erfc(x))}},
      {"hypot(x,y,1)", {GCMAP_OF(std::hypot(x, y, 1))}},
      {"fabs(x)", {GCMAP_OF(std::fabs(x))}},
      {"sgn(x)", {GCMAP_OF((x > 0) - (x < 0))}},
      {"sign(x,y) copysign(x,y)", {GCMAP_OF(std::copysign(x, y))}},
      {"heaviside(x) step(x)", {GCMAP_OF(x == 0 ? 0.5 : x > 0), GCMAP_OF(x >= 0)}},
      {"UnitStep(x)", {GCMAP_OF(x >= 0)}},
      {"heaviside(x,y)", {GCMAP_OF(x == 0 ? y : x > 0)}},
      {"relu(x)", {GCMAP_OF(std::fdim(x, 0))}},
      {"clamp(x,-1,2)", {GCMAP_OF(std::clamp(x, -1.0, 2.0))}},
      {"Ceiling(x)", {GCMAP_OF(std::ceil(x))}},
      {"trunc(x) fix(x) int(x)", {GCMAP_OF(std::trunc(x))}},
      {"rint(x) around(x)", {GCMAP_OF(std::nearbyint(x))}},
      {"ROUND(x)", {GCMAP_OF(std::nearbyint(x)), GCMAP_OF(std::round(x))}},
      {"nint(x)", {GCMAP_OF(std::round(x))}},
      {"fmod(x,y) rem(x,y)", {GCMAP_OF(std::fmod(x, y))}},
      {"MOD(x,y) x%y", {GCMAP_OF(std::fmod(std::fmod(x, y) + y, y)), GCMAP_OF(std::fmod(x, y))}},
      {"frac(x)", {GCMAP_OF(x - std::floor(x)), GCMAP_OF(x - std::trunc(x))}},
      {"minimum(x,y) fmin(x,y)", {GCMAP_OF(std::fmin(x, y))}},
      {"maximum(x,y) fmax(x,y)", {GCMAP_OF(std::fmax(x, y))}},
      {"min(x,y,1)", {GCMAP_OF(std::min({x, y, 1.0}))}},
      {"max(x,y,1)", {GCMAP_OF(std::max({x, y, 1.0}))}},
  };
  for (const auto& [calls, references] : cases) {
    std::istringstream words(calls);
    for (std::string call; words >> call;) {
      const std::vector<std::string> formulas = formulas_offered(call);
      EXPECT_EQ(formulas.size(), references.size()) << call << ": " << hint_on(call);
      for (size_t k = 0; k < std::min(formulas.size(), references.size()); ++k)
        expect_equal(formulas[k], references[k]);
    }
  }
}

#undef GCMAP_OF

TEST(Hint, ReductionsNeighboursAndDrawsGetFormulasThatAreValid) {
  const std::pair<const char*, const char*> cases[] = {
      {"average(x)", "mean(e)"},
      {"nanmean(x)", "mean(e, where=e == e)"},
      {"Total(x)", "sum(e)"},
      {"maximum(x)", "max(e)"},
      {"Variance(x)", "var(e)*N/(N - 1)"},
      {"StandardDeviation(x)", "std(e)*sqrt(N/(N - 1))"},
      {"count_nonzero(x)", "sum(e != 0)"},
      {"roll(x, 1)", "shift(e, -k)"},
      {"diff(x)", "shift(e, 1) - e"},
      {"rand()", "uniform(0, 1)"},
      {"rand", "uniform(0, 1)"},
      {"randn(N)", "normal()"},
      {"gauss(0, 1)", "normal(mean, deviation)"},
      {"randexp()", "exponential()"},
      {"exponential(2)", "scale*exponential()"},
  };
  for (const auto& [call, formula] : cases) {
    EXPECT_EQ(std::ranges::count(formulas_offered(call), formula), 1) << call << ": " << hint_on(call);
    const std::string observed = fmt::format("observe.s=mean({})", formula);
    EXPECT_EQ(message_of(kLogistic, {"define={e='x', k=1, mean=0, deviation=1, scale=1}", observed}), "accepted");
  }
}

TEST(Hint, AFunctionWithoutAnEquivalentIsNotMistakenForAnother) {
  for (const std::string name :
       {"median",  "mode",    "prod",    "erfi",    "erfcinv", "flip",     "asind", "gamma", "cumsum",
        "argmax",  "cummax",  "nanstd",  "norm",    "cov",     "sqrtm",    "isqrt", "expm",  "logm",
        "modf",    "mod1",    "sort",    "sincos",  "cis",     "acot",     "atand", "last",  "lognormal",
        "normcdf", "randint", "poisson", "movmean", "besselj", "fftshift", "sigma", "Nest",  "tan2"})
    EXPECT_TRUE(hint_on(name + "(x)").starts_with("there is no such function; choose from abs, ")) << name;
  for (const std::string call : {"rint(x, 2)", "cot(x, 2)", "average(x, f)", "rand(1, N)"})
    EXPECT_TRUE(hint_on(call).starts_with("there is no such function")) << call;
}

TEST(Hint, AnArgumentIsNeverDropped) {
  for (const std::string call :
       {"sum(x, f)", "mean(x, 1)", "std(x, 1)", "sqrt(x, 3)", "floor(x, 0.1)", "round(x, 2)", "clip(x, 0)", "normal(2)",
        "mod(x, 1, 2)", "uniform(0, 1, N)", "max(x, 1, 2, 3)", "where(x)"})
    EXPECT_TRUE(hint_on(call).starts_with("there is only ")) << call;
}

TEST(Hint, TyposAreStillCorrected) {
  const std::pair<const char*, const char*> cases[] = {
      {"sqtr(x)", "sqrt"}, {"tnah(x)", "tanh"},          {"meen(x)", "mean"}, {"flor(x)", "floor"},
      {"expp(x)", "exp"},  {"unifrom(0, 1)", "uniform"}, {"EXP(x)", "exp"},   {"Log(x)", "log"},
      {"epss", "eps"},     {"epsilon", "eps"},           {"Pi", "pi"}};
  for (const auto& [formula, name] : cases) expect_part(hint_on(formula), fmt::format("did you mean '{}'?", name));
  expect_refused({{{"params.a=1"}, "did you mean 'parameters'?"},
                  {{"trajectory.maps=1"}, "did you mean 'trajectories'?"},
                  {{"trajectories.map=1"}, "did you mean 'maps'?"},
                  {{"clusters.tol=1"}, "did you mean 'tolerances'?"},
                  {{"lyapunov.variable=x"}, "did you mean 'variables'?"},
                  {{"sweep.n=[1, 2]"}, "did you mean 'N'?"}});
}

TEST(Hint, ANameIsNotTakenForAnother) {
  const std::pair<const char*, std::vector<std::string>> cases[] = {{"phi", {"pi"}},
                                                                    {"dt", {"t"}},
                                                                    {"xi", {"x", "i"}},
                                                                    {"eta", {"beta"}},
                                                                    {"omega0", {"omega"}},
                                                                    {"eps2", {"eps1"}},
                                                                    {"tau_e", {"tau_i"}},
                                                                    {"epsx", {"eps"}},
                                                                    {"delta", {"delta_t"}},
                                                                    {"tpu", {"cpu", "gpu"}},
                                                                    {"rccl", {"nccl"}},
                                                                    {"--override", {"--overwrite"}},
                                                                    {"henon3", {"henon"}},
                                                                    {"adaptive", {"additive"}},
                                                                    {"kuramoto_sakaguchi", {"kuramoto"}}};
  for (const auto& [typed, known] : cases) EXPECT_TRUE(suggest(typed, known).starts_with("choose from ")) << typed;
  expect_hints({{"e^x", "write exp(x)"},
                {"E^x", "write exp(x)"},
                {"I*x", "no complex numbers"},
                {"n", "the number of maps is N, and t counts the steps"},
                {"T", "t counts the steps"},
                {"t/steps", "no formula can use the keys of [run]"},
                {"past(a, 1)", "it is parameters.a; choose from A"}});
}

TEST(Hint, OnlyAValueBeforeABracketIsAProduct) {
  expect_hints({{"x(1 - x)", "for a product write x*(...)"},
                {"pi(x + 1)", "for a product write pi*(...)"},
                {"x(i + 1)", "a name takes no index"},
                {"A(t - 1)", "past(A, 1)"},
                {"sin^2(x)", "is sin(x)^2"},
                {"tan^-1(x)", "never means the inverse"},
                {"f(x)", "takes no arguments"},
                {"g(x)", "there is no such function"},
                {"N(0, 1)", "there is no such function"}});
}

TEST(Hint, OperatorsAndNumbersOfOtherLanguagesAreTranslated) {
  expect_hints({{"x.^2", "write ^ without the dot"},
                {"a.*x", "write * without the dot"},
                {"a./x", "write / without the dot"},
                {"sin.(x)", "leave out the dot"},
                {"np.log1p(x)", "leave out 'np.'"},
                {"np.clip(x, 0, 1)", "leave out 'np.'"},
                {"x.mean()", "a function comes before its argument"},
                {"network.h5", "{ file = "},
                {"std::sin(x)", "no prefix"},
                {"Sin[x]", "round brackets"},
                {"x ~= 1", "write !="},
                {"x /= 1", "write !="},
                {"x.GT.a", "write >"},
                {"x > 0 AND a", "write and"},
                {"x//2", "floor(a/b)"},
                {"x mod 1", "write mod(a, b)"},
                {"sin x", "needs its brackets"},
                {"if x then 1 else 0", "where(condition, a, b)"},
                {"x$x", "no such operator"},
                {"x@x", "couple(W, A)"},
                {"1:N", "no ranges"},
                {"1d-3*x", "write 1e-3"},
                {"1.5D0*x", "write 1.5e0"},
                {"1*^-3", "write 1e-3"},
                {"0.5_dp*x", "no suffix"},
                {"exp(2i*x)", "no complex numbers"},
                {"1 000", "no spaces"}});
  expect_part(message_of(kLogistic + "[parameters]\na = 1.5d-3"), "write 1.5e-3");
  expect_part(message_of(kLogistic + "[sweep]\na = [0.1, -2d0]"), "write -2e0");
  expect_part(message_of(kLogistic + "[parameters]\na = 1.5;"), "needs no ;");
  expect_refused({{{"run.N=1d6"}, "write 1e6"}});
  for (const std::string valid : {"x**2", "2.^x", "2.*x", "x*-1", "x<-1", "x--1", "1and x", "x!=1", "x>=.5"})
    EXPECT_EQ(message_of(kLogistic, {"update.x=" + valid}), "accepted") << valid;
}

TEST(Hint, AMisplacedKeyGetsTheNameOfItsTable) {
  expect_refused({
      {{"sweep.steps=[10, 20]"}, "it belongs in [run]; here, choose from a, eps, N"},
      {{"sweep.steps=10"}, "it belongs in [run]"},
      {{"sweep.seed=[1, 2]"}, "set run.replicas"},
      {{"run.seeds=4"}, "set run.replicas"},
      {{"sweep.parameters.a=[1, 2]"}, "the name alone"},
      {{"sweep.count=5"}, "between the braces"},
      {{"sweep.A=[1, 2]"}, "it belongs to [fields]"},
      {{"sweep.a={from=0, to=1, steps=5}"}, "\n  choose from from, to, count, log"},
      {{"histogram.bins=5"}, "between the braces"},
      {{"histogram.every=5"}, "between the braces"},
      {{"histogram.a={from=0, to=1, bins=2}"}, "it belongs to [parameters]"},
      {{"initial.seed=1"}, "it belongs in [run]"},
      {{"run.eps=0.1"}, "it belongs to [parameters]"},
      // In two parts, because a new diagnostic that has the key `every` is listed between them.
      {{"run.every=2"}, "[series] or [trajectories] or [lyapunov] or "},
      {{"run.every=2"}, " or [checkpoint]"},
      {{"x=0.5"}, "did you mean initial.x or update.x?"},
      {{"A=sum(x)"}, "did you mean fields.A?"},
  });
  expect_part(message_of("model = 'logistic'\nrun.N = 1\nparameters.steps = 5"),
              "it is in [parameters], but belongs in [run]");
}

}  // namespace
}  // namespace gcmap
