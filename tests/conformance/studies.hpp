// The conformance suite's studies of maps. Each combines many features, because each costs a compilation on a GPU.
#pragma once

#include <string_view>

namespace gcmap::conformance {

constexpr std::string_view kLogistic = R"toml(
model = "logistic"
[initial]
x = "mod(i*0.618034, 1.8) - 0.9"
[trajectories]
every = 9
)toml";

constexpr std::string_view kOnes = R"toml(
[initial]
x = "1"
[fields]
total = "sum(x)"
highest = "max(x*i)"
[update]
x = "x"
)toml";

// Covers the operations of the formula language, with operands that include 0, huge angles and ties. Some variables are
// assigned from others, which checks that all assignments read the old values.
constexpr std::string_view kOperations = R"toml(
[parameters]
a = 1.7
b = "a/3 + 1/N"
[initial]
x = "uniform(-1, 1)"
y = "cos(i) + 0*i"
z = "0"
v = "-0.5"
w = "i/N"
[define]
s = "sin(3*x)"
c = "cos(3*x)"
k = "floor(4*x)"
logic = "(x < y) + 2*(k <= 0) + 4*(k == ceil(y)) + 8*(k != 1) + 16*(x > 0 and y >= b) + 32*(k or not y > 0)"
steep = "tan(y) + tan(x*1e13) + sin(y*10^mod(i, 20)) + atan(5*x) + atan2(y, k) + atan2(b, x)"
smooth = "exp(-x^2) + log(2 + y) + tanh(z - 1) + abs(x)^b + 2^y + sqrt(abs(y)) + x^5 + 1/(2 - x) + y/a"
[fields]
S = "mean(s)"
C = "mean(c)"
R = "sqrt(S^2 + C^2) + 0.01*sin(t)"
low = "min(x*y)"
high = "max(-abs(k))"
[update]
x = "mod(a*x + S*c - C*s + 0.01*logic + 0.1*atan(steep) + 0.1*smooth, 2) - 1"
y = "where(x < low, -y, max(min(1 - 2*((b - x*y)*a + R)^2, 1), -1))*(1 + 0*high)"
z = "v*sign(k) - (-(w - 0.25)*a*b + 1)/4"
v = "w"
w = "x"
[observe]
zeros = "min(k*0)"
with_nan = "max(sqrt(x + 0.999))"
[series]
every = 3
[trajectories]
maps = 3
)toml";

// The functions and draws that kOperations and kNoiseAndDelays lack, with their derivatives, for maps and for fields.
constexpr std::string_view kFunctions = R"toml(
[quenched]
q = "exponential()"
[initial]
x = "clip(normal(0.1, 0.5), -0.99, 0.99)"
[define]
u = "0.999*x"
inverse = "asin(u) + acos(u^2) + atanh(u) + erfinv(u) + asinh(9*x) + log1p(u)"
direct = """
  sinh(3*x) - cosh(2*x) + expm1(x) + erf(4*x)  # smooth
  + hypot(x, q) + round(5*x)/2 + clip(x, -q, u^2)"""
[fields]
A = "mean(inverse)"
B = "erf(A) + asinh(A) + hypot(A, 1) + round(9*A)/9 + normal(0, 0.1) + 0.1*exponential()"
[update]
x = "sin(inverse + direct + 0.1*B + normal(x, 0.01*q) + 0.01*exponential())"
[lyapunov]
count = 1
)toml";

// The same functions at operands of every size, close to 1, at halves, infinite and NaN. Each value is recorded.
constexpr std::string_view kFunctionsAtExtremes = R"toml(
[initial]
x = "0"
y = "1"
[define]
kind = "mod(i + t, 8)"
size = """
  where(kind < 2, 2^uniform(-1100, 1100), where(kind < 4, 1 - 2^uniform(-56, 0),
  where(kind == 4, uniform(0, 720), where(kind == 5, uniform(0, 7),
  where(kind == 6, floor(uniform(0, 6))/2, sqrt(uniform(-0.1, 1)))))))"""
a = "where(y > 0, size, -size)"
b = "a*cauchy()"
of_asin = "asin(a)"
of_acos = "acos(a)"
of_sinh = "sinh(a)"
of_cosh = "cosh(a)"
of_asinh = "asinh(a)"
of_atanh = "atanh(a)"
of_log1p = "log1p(a)"
of_expm1 = "expm1(a)"
of_erf = "erf(a)"
of_erfinv = "erfinv(a)"
of_hypot = "hypot(a, b)"
of_round = "round(a)"
of_clip = "clip(a, b, x)"
[update]
x = "uniform(0, 2)"
y = "normal()"
[trajectories]
variables = ["of_asin", "of_acos", "of_sinh", "of_cosh", "of_asinh", "of_atanh", "of_log1p", "of_expm1", "of_erf",
             "of_erfinv", "of_hypot", "of_round", "of_clip"]
)toml";

constexpr std::string_view kNoiseAndDelays = R"toml(
[parameters]
eps = 0.1
lag = 3
[quenched]
a = "uniform(1.6, 1.8)"
omega = "0.01*atan(cauchy())"
given = "i"
[initial]
x = "uniform(-0.5, 0.5) + 0.01*normal() + omega"
y = "given - 0.1*a"
A = "mean(x) + 0.01*normal()"
slow = "0.25"
[define]
f = "1 - a*x^2"
kick = "0.01*normal()"
[fields]
A = "mean(f + kick)"
B = "mean(y, where=i < N/2) + 0.001*sum(uniform(0, 1), where=x > 0)/N"
common = "0.01*normal() + 0.01*uniform(-1, 1) + 0.001*tanh(cauchy())"
slow = "0.9*past(slow, 1) + 0.1*A"
echo = "mean(x*past(A, 2)) + past(B, lag) + mod(t, 5)/100"
[update]
x = "max(min((1 - eps)*f + eps*past(A, lag) + kick + common + omega, 1), -1)"
y = "0.5*y + 0.1*next(x) + 0.1*slow + 0.01*given*echo + 0.01*tanh(cauchy()) + 1e-3*mod(t, 3)"
[observe]
spread = "var(x)"
upper = "std(y, where=x > A)"
split = "mean(log(abs(diff(f, x))))"
ahead = "max(next(x) - mean(x), where=i > 1)"
[average]
activity = "x^2"
[histogram]
x = { from = -0.9, to = 1, bins = 19 }
f = { from = -1, to = 1, bins = 300 }
A = { from = 0, to = 0.5, bins = 7 }
[series]
every = 2
last = 30
[trajectories]
every = 5
last = 11
variables = ["y", "x"]
)toml";

constexpr std::string_view kRing = R"toml(
[parameters]
a = 1.8
[initial]
x = "mod(i*0.618034, 1.8) - 0.9"
y = "0"
[define]
f = "1 - a*x^2"
[fields]
A = "mean(f)"
[update]
x = "0.7*f + 0.1*(shift(f, 1) + shift(f, -1)) + 0.1*past(A, 2)"
y = "0.25*(shift(y, 32) - shift(x, -32)) + shift(mod(i + t, 7), 5)/8"
[observe]
roughness = "mean((shift(x, 1) - x)^2)"
[trajectories]
maps = 1
)toml";

constexpr std::string_view kTangent = R"toml(
[parameters]
a = 1.9
[initial]
x = "uniform(-1, 1)"
[define]
f = "1 - a*x^2"
[fields]
A = "mean(f)"
top = "max(x)"
[update]
x = "0.8*f + 0.05*shift(f, 1) + 0.05*A + 0.05*past(A, 3) + 0.01*sin(top)"
[lyapunov]
count = 2
)toml";

// Derivatives that the naive chain rule would compute as 0 * inf, 0 / 0 or inf / inf, and values on the edges of bins.
constexpr std::string_view kSingularSlopes = R"toml(
[initial]
x = "uniform(-1, 1)"
[define]
steep = "1/(1 + exp(x/0.001)) + atan(exp(900*x)) + sqrt(max(x, 0)) + max(x, 0)^0.3"
level = "mod(i + t, 99)"
[fields]
A = "mean(x)"
[update]
x = "0.9 - 1.6*x^2 + 0.01*(steep + A)"
[histogram]
level = { from = 0, to = 98, bins = 2 }
[lyapunov]
)toml";

// At a = 2.5 the field soon overflows. `runaway` overflows only in the last map, and no field depends on it.
constexpr std::string_view kDiverging = R"toml(
model = "logistic"
[parameters]
growth = 1
[initial]
runaway = "i == N - 1"
[update]
runaway = "runaway*growth"
[sweep]
a = [1.9, 2.5]
growth = [1, 1e30]
[histogram]
x = { from = -1, to = 1, bins = 4 }
)toml";

// The test makes the field `second` equal to `spread`. So the dynamics need two passes, `deep` needs two more, and the
// histogram a fifth: more than any study can ask for.
constexpr std::string_view kFivePasses = R"toml(
[initial]
x = "uniform(-1, 1)"
[define]
f = "1 - 1.8*x^2"
[fields]
A = "mean(f)"
second = "0"
[update]
x = "0.8*f + 0.1*A + 0.05*second + 0.02*past(second, 2)"
[observe]
spread = "var(x)"
deep = "std(f*second)"
[histogram]
x = { from = -1, to = 1, bins = 9 }
[series]
every = 2
)toml";

// Histograms and recorded formulas of every kind: known before the step's reductions and only after them, with and
// without a series, of a scalar, and too large for a GPU's shared memory. `x` has values outside its bins.
constexpr std::string_view kRecords = R"toml(
[parameters]
a = 1.8
[quenched]
q = "uniform(0, 0.01)"
[initial]
x = "uniform(-1, 1)"
[define]
f = "1 - a*x^2"
kicked = "f + 0.001*normal()"
offset = "x - A"
change = "next(x) - x + past(A, 2)*cos(t)"
twice = "2*q"
[fields]
A = "mean(f)"
[update]
x = "0.89*kicked + 0.1*A + q"
[histogram]
x = { from = -0.5, to = 0.9, bins = 50, every = 1 }
f = { from = -1, to = 1, bins = 11 }
kicked = { from = -1, to = 1, bins = 10300, every = 9 }
offset = { from = -1, to = 1, bins = 33, every = 4 }
change = { from = -2, to = 2, bins = 5 }
A = { from = 0, to = 0.5, bins = 7, every = 3 }
[series]
every = 5
[trajectories]
every = 4
variables = ["change", "x", "kicked", "twice"]
)toml";

constexpr std::string_view kUncoupled = R"toml(
[initial]
x = "uniform(0, 1)"
[update]
x = "3.9*x*(1 - x)"
[trajectories]
every = 20
)toml";

// Polynomial, with all that lookahead covers: two variables, two populations, a quenched value, a delay, common noise
// and forcing. No field depends on z, so its update need not be a polynomial.
constexpr std::string_view kPopulations = R"toml(
[parameters]
a = 1.3
lag = 2
[quenched]
q = "uniform(-0.02, 0.02)"
[initial]
x = "uniform(-0.3, 0.3)"
y = "0"
z = "i/N"
A = "mean(x)"
[define]
first = "i < N/3"
f = "1 - a*x^2 + y"
[fields]
A = "mean(f, where=first)"
B = "tanh(mean(x, where=not first) + 0.1*past(B, 1))"
kick = "0.01*normal()"
[update]
x = "0.8*f + where(first, 0.1*B + q, 0.1*past(A, lag)) + kick"
y = "x/(5 + cos(t))"
z = "sin(3*z + x) + 0.1*normal()"
[observe]
centre = "mean(z)"
[trajectories]
every = 7
)toml";

// Linear in the state, so that a few moments serve any lookahead.
constexpr std::string_view kLinear = R"toml(
[parameters]
c = 0.8
[initial]
x = "uniform(-1, 1)"
y = "i/N"
[fields]
X = "mean(x)"
E = "mean(x^2 + y^2)"
[update]
x = "c*x - 0.5*y + sin(7*X)"
y = "0.5*x + where(E > 1, 0.6, c)*y"
)toml";

}  // namespace gcmap::conformance
