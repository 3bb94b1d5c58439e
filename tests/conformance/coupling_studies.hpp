// The studies of the cases with windows or populations.
#pragma once

namespace gcmap::conformance {

inline constexpr const char* kWindow = R"toml(
parameters = { a = 1.8, R = "floor(0.3*N)" }
initial.x = "uniform(-1, 1)"
define.f = "1 - a*x^2"
fields.A = "mean(f)"
update.x = "0.8*f + 0.15*window(f, R) + 0.05*A"
trajectories.maps = 3
)toml";

inline constexpr const char* kThreePopulations = R"toml(
parameters = { a = 1.8, range = 1.5 }
populations.sizes = [3, 5, 8]
matrices.W = "exp(-abs(row - column)/range)/count"
initial.x = "uniform(-1, 1)"
define.f = "1 - a*x^2"
fields.A = "mean(f, by=population)"
update.x = "0.8*f + 0.2*couple(W, A)"
trajectories.maps = 3
)toml";

// Every way in which a value of the populations can be formed, used or measured, beside windows and neighbours.
inline constexpr const char* kPopulationsWithEverything = R"toml(
parameters = { a = 1.7, lag = 3 }
populations.sizes = [1, 30, 2, 2, 9]
matrices.W = "uniform(0, 2)/count"
matrices.V = [[0, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0.5, 0, 0, 0, 0.5], [0, 0, 0, 0, 1]]
quenched.label = "i - min(i, by=population)"
common.s = 0.1
[initial]
x = "uniform(-1, 1)"
y = "0.01*population + x - mean(x, by=population)"
A = "mean(x, by=population)"
[define]
f = "1 - (a - 0.01*population)*x^2"
felt = "couple(V, H) + window(y + past(A, 1), 2)"
[fields]
A = "mean(f + 0.1*past(A, lag), by=population)"
M = "mean(f, where=population > 0)"
top = "max(y, where=label < 40, by=population)"
H = "0.5*couple(W, A) + 0.1*M*cos(t) + 0.01*normal()"
[update]
x = "0.7*f + 0.1*felt + 0.05*sin(top + s) + 0.01*shift(population, 1)"
y = "0.5*sin(y + past(H, 2))"
s = "0.5*s + 0.1*M"
[observe]
spread = "std(x, by=population)"
between = "var(A)"
[average]
own = "x*A"
[histogram]
A = { from = -1, to = 1, bins = 7, every = 2 }
felt = { from = -1, to = 1, bins = 5 }
[trajectories]
maps = 4
variables = ["x", "felt"]
)toml";

inline constexpr const char* kCoupledOscillators = R"toml(
parameters = { K = 1.5, lag = 2 }
populations.count = 2
matrices.W = [[0.6, 0.4], [0.4, 0.6]]
initial.theta = "uniform(0, 6)"
fields = { C = "mean(cos(theta), by=population)", S = "mean(sin(theta), by=population)", top = "max(theta)" }
flow.theta = "K*(couple(W, S)*cos(theta) - past(C, lag)*sin(theta)) + window(sin(theta), floor(N/4))*cos(theta)"
observe.R = "hypot(C, S)"
run.dt = 0.125
)toml";

}  // namespace gcmap::conformance
