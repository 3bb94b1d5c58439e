#include "formula/foreign_functions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"

namespace gcmap::formula {
namespace {

// A function of other languages, and the gcmap formula for it. Add an entry only if the formula equals the function on
// its whole domain. Where languages differ, in meaning or in the order of the arguments, `meaning` says which version
// the formula gives.
struct Equivalent {
  std::string_view names;
  size_t arguments;
  std::string_view formula;
  std::string_view meaning;
  std::string_view caveat;  // how the formula differs in floating-point arithmetic
};

constexpr std::string_view kAngle = "the angle of the point (x, y)";

constexpr Equivalent kEquivalents[] = {
    // Powers and logarithms.
    {"pow power powf", 2, "a^b"},
    {"square abs2 sqr", 1, "x^2", "the square"},
    {"sqr dsqrt sqrtf", 1, "sqrt(x)", "the square root"},
    {"rsqrt", 1, "1/sqrt(x)"},
    {"cbrt cuberoot", 1, "sign(x)*abs(x)^(1/3)"},
    {"hypotf", 2, "hypot(a, b)"},
    {"hypot", 3, "hypot(a, hypot(b, c))"},
    {"dexp expf", 1, "exp(x)"},
    {"exp2 pow2", 1, "2^x"},
    {"exp10", 1, "10^x"},
    {"expm1f", 1, "expm1(x)"},
    {"ln loge alog dlog logf", 1, "log(x)"},
    {"log2", 1, "log(x)/log(2)"},
    {"log10 alog10 dlog10", 1, "log(x)/log(10)"},
    {"log", 2, "log(x)/log(b)", "the logarithm of x to the base b"},
    {"log1pf", 1, "log1p(x)"},
    // Angles.
    {"sine dsin sinf", 1, "sin(x)"},
    {"cosine dcos cosf", 1, "cos(x)"},
    {"tangent tg dtan tanf", 1, "tan(x)"},
    {"cot cotan ctg", 1, "1/tan(x)"},
    {"sec", 1, "1/cos(x)"},
    {"csc cosec", 1, "1/sin(x)"},
    {"arcsin dasin asinf", 1, "asin(x)"},
    {"arccos dacos acosf", 1, "acos(x)"},
    {"arctan arctg datan atanf", 1, "atan(x)"},
    {"atan arctan arctan2 datan2 atan2f", 2, "atan2(y, x)", kAngle},
    {"atan2", 1, "atan2(y, x)", kAngle},
    {"sind", 1, "sin(x*pi/180)"},
    {"cosd", 1, "cos(x*pi/180)"},
    {"tand", 1, "tan(x*pi/180)"},
    {"sinpi", 1, "sin(pi*x)"},
    {"cospi", 1, "cos(pi*x)"},
    {"deg2rad radians", 1, "x*pi/180"},
    {"rad2deg degrees", 1, "x*180/pi"},
    {"mod2pi", 1, "mod(x, 2*pi)"},
    {"sinc", 1, "where(x == 0, 1, sin(pi*x)/(pi*x))", "the sinc of numpy, Matlab and Julia"},
    {"sinc", 1, "where(x == 0, 1, sin(x)/x)", "the sinc of Mathematica"},
    // Hyperbolic functions.
    {"dsinh sinhf", 1, "sinh(x)"},
    {"dcosh coshf", 1, "cosh(x)"},
    {"dtanh tanhf", 1, "tanh(x)"},
    {"coth", 1, "1/tanh(x)"},
    {"sech", 1, "1/cosh(x)"},
    {"csch", 1, "1/sinh(x)"},
    {"arcsinh arsinh asinhf", 1, "asinh(x)"},
    {"acosh arccosh arcosh", 1, "log(x + sqrt(x^2 - 1))"},
    {"arctanh artanh atanhf", 1, "atanh(x)"},
    {"sigmoid expit logisticsigmoid", 1, "1/(1 + exp(-x))"},
    {"logit", 1, "log(x/(1 - x))"},
    // The error function.
    {"derf erff", 1, "erf(x)"},
    {"erfc", 1, "1 - erf(x)", "", "which loses digits for a large x"},
    {"inverseerf erf_inv", 1, "erfinv(x)"},
    // Steps, rounding and remainders.
    {"fabs fabsf dabs absolute", 1, "abs(x)"},
    {"sgn signum", 1, "sign(x)"},
    {"sign copysign", 2, "where(b < 0, -abs(a), abs(a))", "a with the sign of b", "which treats -0 as positive"},
    {"heaviside heavisidetheta step", 1, "(1 + sign(x))/2", "a step that is 1/2 at 0"},
    {"heaviside heavisidetheta step unitstep", 1, "(x >= 0)", "a step that is 1 at 0"},
    {"heaviside", 2, "where(x == 0, b, x > 0)", "a step in x that is b at 0"},
    {"relu ramp", 1, "max(x, 0)"},
    {"clamp", 3, "clip(x, low, high)"},
    {"ceiling", 1, "ceil(x)"},
    {"trunc fix int aint integerpart", 1, "sign(x)*floor(abs(x))", "rounding towards 0"},
    // gcmap has round, but it is listed here for spellings such as ROUND, whose languages differ at halves.
    {"round rint around nearbyint", 1, "round(x)", "rounding halves to even, as in numpy and Julia"},
    {"round nint anint", 1, "sign(x)*(floor(abs(x)) + (mod(abs(x), 1) >= 0.5))",
     "rounding halves away from 0, as in C, Fortran and Matlab"},
    // gcmap has mod, but it is listed here for Fortran's MOD and Mathematica's Mod, which differ in sign.
    {"mod modulo remainder", 2, "mod(a, b)", "the remainder with the sign of b"},
    {"mod fmod rem", 2, "sign(a)*mod(abs(a), abs(b))", "the remainder with the sign of a"},
    {"frac fract", 1, "mod(x, 1)", "the distance from floor(x)"},
    {"frac fractionalpart", 1, "sign(x)*mod(abs(x), 1)", "the fraction with the sign of x"},
    // Choices.
    {"if ifelse iif merge", 3, "where(condition, a, b)", "a if the condition holds, and else b"},
    {"isnan", 1, "(x != x)"},
    {"minimum", 2, "min(a, b)"},
    {"maximum", 2, "max(a, b)"},
    {"fmin", 2, "where(a != a, b, where(b != b, a, min(a, b)))"},
    {"fmax", 2, "where(a != a, b, where(b != b, a, max(a, b)))"},
    {"min", 3, "min(a, min(b, c))", "the least of three numbers"},
    {"max", 3, "max(a, max(b, c))", "the greatest of three numbers"},
    // Reductions.
    {"avg average", 1, "mean(e)", "the mean over the maps"},
    {"total", 1, "sum(e)"},
    {"minimum amin minval", 1, "min(e)"},
    {"maximum amax maxval", 1, "max(e)"},
    {"nansum", 1, "sum(e, where=e == e)"},
    {"nanmean", 1, "mean(e, where=e == e)"},
    {"nanmin", 1, "min(e, where=e == e)"},
    {"nanmax", 1, "max(e, where=e == e)"},
    {"variance", 1, "var(e)", "the one that divides by N"},
    {"variance", 1, "var(e)*N/(N - 1)", "the one that divides by N - 1"},
    {"stdev stddev standarddeviation", 1, "std(e)", "the one that divides by N"},
    {"stdev stddev standarddeviation", 1, "std(e)*sqrt(N/(N - 1))", "the one that divides by N - 1"},
    {"rms rootmeansquare", 1, "sqrt(mean(e^2))"},
    {"ptp", 1, "max(e) - min(e)"},
    {"count count_nonzero nnz", 1, "sum(e != 0)", "the number of maps where e is not 0"},
    {"any", 1, "max(e != 0)"},
    {"all", 1, "min(e != 0)"},
    {"len length size numel", 1, "N", "the number of maps"},
    // Neighbours and derivatives.
    {"roll circshift rotateright", 2, "shift(e, -k)", "e moved up the ring by k"},
    {"cshift rotateleft", 2, "shift(e, k)", "e moved down the ring by k"},
    {"dot matmul matvec", 2, "couple(W, A)", "a matrix W times a field A of the populations"},
    {"dot", 2, "sum(a*b)", "the scalar product over the maps"},
    {"diff", 1, "shift(e, 1) - e", "the difference to the next map on the ring"},
    {"diff", 1, "diff(e, x)", "the derivative with respect to x"},
    {"derivative", 2, "diff(e, x)", "the derivative with respect to x"},
    // Random numbers.
    {"rand random randomreal uniform", 0, "uniform(0, 1)", "a number between 0 and 1"},
    {"rand random", 1, "uniform(0, 1)", "a number between 0 and 1 for each map"},
    {"unifrnd", 2, "uniform(low, high)"},
    {"randn standard_normal", 0, "normal()"},
    {"randn standard_normal", 1, "normal()", "a number of variance 1 for each map"},
    {"normrnd gauss normalvariate", 2, "normal(mean, deviation)"},
    {"cauchy", 2, "centre + width*cauchy()", "a draw whose half-width is width"},
    {"randexp standard_exponential", 0, "exponential()"},
    {"exponential exprnd", 1, "scale*exponential()", "a draw whose mean is scale"},
    {"exponential expovariate", 1, "exponential()/rate", "a draw whose mean is 1/rate"},
    {"exponential", 1, "exp(x)", "the exponential function"},
};

}  // namespace

std::optional<std::string> equivalent_of(std::string_view function, size_t arguments) {
  std::optional<std::string> hint;
  for (const Equivalent& known : kEquivalents) {
    if (known.arguments != arguments || !is_listed(known.names, lower_case(function))) continue;
    hint = fmt::format("{}{}write {}{}{}", hint ? *hint + "\n  " : "",
                       known.meaning.empty() ? "" : fmt::format("for {}, ", known.meaning), known.formula,
                       known.caveat.empty() ? "" : ", ", known.caveat);
  }
  return hint;
}

bool is_foreign_function(std::string_view function) {
  return std::ranges::any_of(kEquivalents,
                             [&](const Equivalent& known) { return is_listed(known.names, lower_case(function)); });
}

}  // namespace gcmap::formula
