// The studies of the conformance suite that are flows.
#pragma once

#include <string_view>

namespace gcmap::conformance {

constexpr std::string_view kOscillators = R"toml(
[parameters]
K = 1.5
[quenched]
omega = "3*(i/N) - 1"
[initial]
theta = "mod(i*0.618034, 1.8) - 0.9"
[fields]
C = "mean(cos(theta))"
S = "mean(sin(theta))"
[flow]
theta = "omega + K*(S*cos(theta) - C*sin(theta))"
[reset]
theta = "mod(theta, 8)"
[run]
dt = 0.05
[trajectories]
maps = 2
every = 9
)toml";

// Both kinds of noise, forcing, delays, common variables, resets, and records of each kind. No rate reads `spikes`.
constexpr std::string_view kFlowWithEverything = R"toml(
[parameters]
lag = 4
[quenched]
drive = "uniform(1, 3)"
[initial]
v = "uniform(0, 1)"
w = "0"
spikes = "0"
V = "mean(v)"
[common]
s = "0.1*mean(v)"
phase = "uniform(0, 1)"
[define]
fires = "v > 1"
leak = "v - V"
[fields]
V = "mean(v)"
E = "mean(w*v*s + past(V, 1)*time)"
unfelt = "min(w)"
kick = "0.1*noise()"
[flow]
v = "drive - v + s*cos(phase) - w + 0.2*past(V, lag) + 0.1*v*noise() + kick"
s = "E - s + 0.1*past(s, 3) + 0.05*noise()"
w = "0.3*diff(v^2, v) - w + sin(3*time)"
spikes = "0"
phase = "2 + V"
[reset]
v = "where(fires, 0.1*uniform(0, 1)*s, v)"
spikes = "spikes + fires*time"
phase = "mod(phase, 1)"
[observe]
spread = "std(v) + mean(spikes)"
[average]
power = "v*s + past(E, 2)"
[histogram]
v = { from = -1, to = 2, bins = 12 }
leak = { from = -1, to = 1, bins = 5, every = 3 }
s = { from = -1, to = 1, bins = 4 }
[trajectories]
variables = ["v", "leak", "spikes"]
maps = 5
every = 4
[run]
dt = 0.07
)toml";

}  // namespace gcmap::conformance
