// The cases with [flow] or [common].
#include <cstdlib>

#include "by_hand.hpp"
#include "case_list.hpp"
#include "flow_studies.hpp"
#include "random_study.hpp"
#include "studies.hpp"

namespace gcmap::conformance {
namespace {

const std::string kHeun = "run.method=heun";
const std::string kFewSteps = "run.steps=12";

void add_plain_flows(CaseList& list) {
  list.add("flow_oscillators", kOscillators, {2, 200, 4099}, {}, oscillators_by_hand);
  list.add("flow_70_members", kOscillators, {13}, {"sweep.K={from=0,to=3,count=70}", kFewSteps});
  list.add("flow_uncoupled", kOscillators, {1031},
           {"flow.theta=omega - K*sin(theta)", "observe.spread=std(theta)", "run.steps=20"});
  list.add("flow_everything", kFlowWithEverything, {45, 1031}, {"run.steps=20"});
  list.add("flow_everything_heun", kFlowWithEverything, {200}, {kHeun, kSingle, "sweep.lag=[0,1,2,5]", kFewSteps});
  list.add("flow_everything_euler", kFlowWithEverything, {33}, {"run.method=euler", kFewSteps});
  list.add("flow_short_delays", kFlowWithEverything, {7}, {"sweep.lag=[0,1,2,3]", kFewSteps});
  list.add("flow_diverging", kOscillators, {31},
           {"flow.theta=K*theta^2 + omega", "sweep.K=[0,40]", "reset.theta=theta"});
  const std::string ring = "flow.theta=omega + K*shift(sin(theta), 2)*cos(theta) - sin(shift(theta, -1) - theta)";
  list.add("ring_flow", kOscillators, {21, 4099}, {ring, kFewSteps});
  list.add("ring_flow_heun", kOscillators, {1025}, {ring + " + S", kHeun, kFewSteps});

  list.add("graphs_flow", kOscillators, {4613},
           {"run.transient=115", "run.steps=225", "observe.spread=std(theta)", "average.theta=sin(theta)",
            "histogram.theta={from=0,to=7,bins=9,every=7}"});
  list.run_last_in_graphs();
  list.add("flow_oscillators", kOscillators, {130'003, 1'100'009}, {kFewSteps});
}

void add_flows_with_features(CaseList& list) {
  const std::string by_chance = "stop.chance=uniform(0, 1) < 0.1";
  const std::string delayed = "flow.theta=omega + s*(S*cos(theta) - past(C, 3)*sin(theta)) + 0.1*top";
  const std::vector<std::string> with_load{delayed, "common.s=1", "flow.s=K*C - past(s, 2)",
                                           "fields.top=max(cos(theta))", kFewSteps};
  const auto add = [&](std::string_view name, std::initializer_list<u64> sizes, std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(), with_load.begin(), with_load.end());
    list.add(name, kOscillators, sizes, overrides);
  };
  add("flow_stop", {13, 1543}, {by_chance, "run.replicas=5", "average.theta=theta*s"});
  add("flow_chain", {200}, {"sweep.K=[1,2]", "continuation={along='K',back=true,nudge=1e-3}"});
  add("flow_exponent", {1031}, {"lyapunov.count=1"});
  add("qr_flow", {3, 1031}, {"lyapunov.count=5", "lyapunov.every=2", "lyapunov.interval=4"});
  add("qr_flow_chain_stop", {9},
      {"lyapunov.count=3", kHeun, by_chance, "run.replicas=3", "sweep.K=[1,2]", "continuation.along=K"});
  list.add("flow_exponent_built_in", "model = 'kuramoto_flow'", {200}, {"lyapunov.count=1", "run.replicas=2"});
  // The vector shrinks so fast that it is rescaled.
  list.add("flow_rescaled", kOscillators, {7},
           {"flow.theta=omega - K*15*theta + s", "common.s=1", "flow.s=-20*s + 0.01*C", "lyapunov.count=1", kSingle});
}

void add_maps_with_common_variables(CaseList& list) {
  const auto add = [&](std::string_view name, std::initializer_list<u64> sizes, std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(),
                     {"common={u='0.1*mean(x)',v='uniform(0, 1)'}", "update.u=0.9*u + 0.1*A + 0.01*normal()",
                      "update.v=0.5*past(u, 2) - 0.3*v", "fields.A=mean(f*(1 - 0.1*v^2))",
                      "update.x=(1 - eps)*f + eps*A*cos(u) + 0.001*next(v)", "parameters.a=1.7", "run.steps=20"});
    list.add(name, kLogistic, sizes, overrides);
  };
  add("observed_common", {45, 4099}, {"observe.spread=std(x + u)"});
  add("lookahead_common", {200, 4099}, {"run.lookahead=3", "sweep.eps=[0.1,0.2]", "continuation.along=eps"});
  add("qr_common", {2, 4613}, {"lyapunov.count=5", kFewSteps});
}

void add_random_flows(CaseList& list) {
  const char* methods[] = {"rk4", "heun", "rk4", "euler", "heun"};
  for (unsigned seed = 0; seed < (std::getenv("GCMAP_LONG_TESTS") != nullptr ? 200 : 6); ++seed) {
    std::vector<std::string> overrides{kFewSteps, fmt::format("run.seed={}", seed), "run.dt=0.125",
                                       fmt::format("run.method={}", methods[seed % 5])};
    if (seed % 3 == 2) overrides.push_back(kSingle);
    if (seed % 7 == 1 || seed % 7 == 4) {
      overrides.insert(overrides.end(), {fmt::format("lyapunov.count={}", 1 + seed % 3),
                                         fmt::format("lyapunov.every={}", 1 + seed % 2)});
    }
    add_chains_and_stops(seed, overrides);
    list.add(fmt::format("random_flow{}", seed), random_flow(seed), {seed % 2 == 0 ? 77UL : 600UL}, overrides);
  }
}

}  // namespace

void add_flow_cases(CaseList& list) {
  add_plain_flows(list);
  add_flows_with_features(list);
  add_maps_with_common_variables(list);
  add_random_flows(list);
}

}  // namespace gcmap::conformance
