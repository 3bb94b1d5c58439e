#include "cases.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <set>

#include "by_hand.hpp"
#include "case_list.hpp"
#include "gpu/cost_model.hpp"
#include "job.hpp"
#include "random_study.hpp"
#include "studies.hpp"

namespace gcmap::conformance {
namespace {

void add_small_cases(CaseList& list) {
  list.add("logistic", kLogistic, {1, 2, 31, 32, 200, 272, 300, 511, 513, 1024, 4099, 20011}, {},
           logistic_by_hand<double>);
  list.add("logistic_single", kLogistic, {97, 4099}, {kSingle}, logistic_by_hand<float>);
  list.add("logistic_70_members", kLogistic, {7, 200}, {"sweep.a={from=1.4,to=2,count=35}", "sweep.eps=[0.1,0.3]"});
  list.add("logistic_long", kLogistic, {61}, {"run.steps=1100"}, logistic_by_hand<double>);
  list.add("ones", kOnes, {1537}, {}, ones_by_hand);
  list.add("operations", kOperations, {3, 513, 4099});
  list.add("operations_single", kOperations, {200, 1031}, {kSingle});
  list.add("noise", kNoiseAndDelays, {2, 1031}, {});
  list.add("noise", kNoiseAndDelays, {20011}, {some_maps_of(20011)});
  list.add("noise_swept_delay", kNoiseAndDelays, {200, 2053}, {"sweep.lag=[0,1,5]", some_maps_of(200)});
  list.add("noise_70_members", kNoiseAndDelays, {13}, {"sweep.eps=[0.1,0.2]", "run.replicas=35"});
  list.add("noise_single", kNoiseAndDelays, {67, 1543}, {kSingle});
  list.add("ring", kRing, {1, 2, 31, 32, 33, 200, 513, 1024, 4099, 20011}, {}, ring_by_hand);
  list.add("ring_3_members", kRing, {7, 1030}, {"sweep.a=[1.5,1.7,1.9]"});
  list.add("ring_single", kRing, {1030}, {kSingle});
  list.add("tangent", kTangent, {16, 1031});
  list.add("tangent_single", kTangent, {200}, {kSingle});
  list.add("flat", kSingularSlopes, {300, 1031});
  list.add("flat_single", kSingularSlopes, {200}, {kSingle});
  list.add("diverging", kDiverging, {31, 1031});
  list.add("diverging_with_vectors", kDiverging, {31}, {"lyapunov.count=2", "lyapunov.interval=2"});
  list.add("five_passes", kFivePasses, {200, 1031, 4099});
  list.add("uncoupled", kUncoupled, {200, 4099});

  constexpr u64 kLate = (1UL << 32) - 3;
  list.add("noise_past_2_32", kNoiseAndDelays, {1031}, {fmt::format("run.transient={}", kLate + 1), "run.steps=20"});
  list.cases.back().restart = {3, kLate};
  list.cases.back().change_at = kLate + 9;
}

// The sizes are chosen for the kernels of the QR decomposition. Up to 16 vectors are one panel, and up to 32 one square
// of the Gram matrix. A system that does not fit in shared memory, or is split, is decomposed in global memory.
void add_qr_cases(CaseList& list) {
  const auto add = [&](std::string_view name, std::string_view study, u64 maps, int count,
                       std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(),
                     {"run.steps=12", "lyapunov.count=" + (count > 0 ? std::to_string(count) : "all")});
    list.add(fmt::format("qr_{}", name), study, {maps}, overrides);
    list.cases.back().restart = {1, 1};
    list.cases.back().change_at = 2;
  };
  add("10_vectors", kTangent, 100, 10, {"sweep.a=[1.7,1.9,2]", "lyapunov.interval=3"});
  add("16_vectors", kTangent, 2053, 16, {"run.steps=3"});
  add("21_vectors_single", kTangent, 1301, 21, {kSingle, "run.steps=2", "run.replicas=2"});
  add("70_vectors", kTangent, 530, 70, {"run.transient=1", "run.steps=1"});
  add("many_tiles", kTangent, 20011, 3, {"run.steps=2"});
  add("long_delay", kTangent, 5, 6, {"update.x=0.8*f + 0.1*past(A, 1500) + 0.05*past(top, 37)"});
  add("4_maps", kLogistic, 4, 3, {"lyapunov.every=2", "run.steps=200"});
  // Without neighbours and histograms, the streaming kernel can be fused with the decomposition.
  add("fused", kTangent, 4613, 7,
      {"update.x=0.85*f + 0.05*A + 0.05*past(A, 3) + 0.01*sin(top)", "run.replicas=2", "trajectories.maps=40"});
  add("fused_every_third", kTangent, 2560, 16, {"update.x=0.9*f + 0.1*A", "lyapunov.every=3", "run.steps=9"});
  add("fused_rank_two", kTangent, 9001, 3, {"update.x=A + 0.1*(i < 100)*top", "run.steps=4"});
  // These need several iterations, and have fewer dimensions than vectors in one system.
  add("all", kLogistic, 37, 0, {"lyapunov.every=12", "run.steps=24"});
  add("swept_delay", kNoiseAndDelays, 3, 0, {"sweep.lag=[0,1,5]", "lyapunov.every=2", "lyapunov.interval=4"});
  // Vectors vanish, or stop being finite, and are replaced.
  add("rank_one", kTangent, 600, 3, {"update.x=A"});
  add("zero", kTangent, 40, 35, {"update.x=where(t == 5, 0.3, f)", "run.steps=4"});
  add("infinite", kTangent, 70, 2, {"update.x=where(t == 6, sin(1e200*x), f)"});
}

// Large runs use CUDA graphs and replay. These cases test both at a size that the plain loop can check.
void add_graph_cases(CaseList& list) {
  const auto add = [&](std::string_view name, std::string_view study, std::vector<std::string> overrides) {
    overrides.insert(overrides.end(), {"run.transient=115", "run.steps=225"});
    list.add(name, study, {4613}, overrides);
    list.run_last_in_graphs();
  };
  add("graphs_logistic", kLogistic, {"sweep.a=[1.7,1.9]"});
  add("graphs_noise", kNoiseAndDelays, {some_maps_of(4613), "series.last=all", "trajectories.last=all"});
  add("graphs_tangent", kTangent, {"update.x=0.85*f + 0.05*A + 0.05*past(A, 3) + 0.01*sin(top)", "lyapunov.count=1"});
  add("graphs_five_passes", kFivePasses, {});
  add("graphs_tangent_single", kSingularSlopes, {kSingle});
}

// More sums than a streaming kernel combines in one round through shared memory. The long tests use 400, which would
// not fit there all at once, but take minutes to compile.
void add_case_of_many_sums(CaseList& list) {
  const int count = std::getenv("GCMAP_LONG_TESTS") != nullptr ? 400 : 130;
  std::string sums = "0";
  for (int k = 1; k <= count; ++k) sums += fmt::format(" + sum(x*{})", k);
  list.add("many_sums", kLogistic, {4613}, {"fields.A=mean(f) + 1e-11*(" + sums + ")"});
  list.cases.back().is_for_streaming = true;
}

void add_random_cases(CaseList& list) {
  const unsigned seeds = std::getenv("GCMAP_LONG_TESTS") != nullptr ? 400 : 6;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    std::vector<std::string> overrides{"run.steps=12", fmt::format("run.seed={}", seed)};
    if (seed % 3 == 2) overrides.push_back(kSingle);
    if (seed % 5 == 2 || seed % 5 == 4) {
      overrides.insert(overrides.end(), {fmt::format("lyapunov.count={}", 1 + seed % 4 + seed / 4 % 3),
                                         fmt::format("lyapunov.every={}", 1 + seed % 3), "lyapunov.interval=6"});
    }
    add_chains_and_stops(seed, overrides);
    list.add(fmt::format("random{}", seed), random_study(seed), {seed % 2 == 0 ? 77UL : 1100UL}, overrides);
  }
}

// The lists have neighbouring times, gaps longer than a chunk, and times after the end.
void add_cases_of_listed_times(CaseList& list) {
  list.add("listed_times", kNoiseAndDelays, {200, 2053},
           {"series.at=[3,4,5,10,11,23,69,73,74]", "trajectories.at={from=4,to=100,count=12,log=true}",
            "series.quantities=[spread,B]", "sweep.eps=[0.1,0.2]"});
  list.add("graphs_listed_times", kLogistic, {4613},
           {"run.transient=115", "run.steps=225", "series.at={from=115,to=400,count=30,log=true}",
            "trajectories.at=[116,117,150,221,222,339]", "histogram.x={from=-1,to=1,bins=9}"});
  list.run_last_in_graphs();
}

void add_cases_of_records(CaseList& list) {
  list.add("records", kRecords, {45, 1031});
  list.add("records", kRecords, {4099}, {some_maps_of(4099), "define.change=shift(f, 2) - A"});
  list.add("records_single", kRecords, {700}, {kSingle, "trajectories.maps=600"});
  const std::string fewer_bins = "histogram.kicked.bins=3";
  list.add("records_37_members", kRecords, {6}, {"sweep.a={from=1.4,to=1.8,count=37}", fewer_bins});
  list.add("records_tangent", kRecords, {9, 1031}, {"lyapunov.count=3", "sweep.a=[1.5,1.8]", fewer_bins});
  list.add("records", kRecords, {130'003}, {some_maps_of(130'003)});
  // A streaming block then counts several nodes.
  list.add("records_of_x", kLogistic, {9'000'011},
           {"histogram.x={from=-1,to=1,bins=256,every=2}", "trajectories.maps=2"});
  list.cases.back().is_for_streaming = true;
  list.add("graphs_records", kRecords, {4613},
           {"run.transient=115", "run.steps=225", "histogram.x.every=7", some_maps_of(4613), fewer_bins});
  list.run_last_in_graphs();
}

// The chunks, restarts and changes of parameters fall on all values of steps_ahead.
void add_lookahead_cases(CaseList& list) {
  const auto add = [&](std::string_view name, std::string_view study, int lookahead, std::initializer_list<u64> sizes,
                       std::vector<std::string> overrides = {}) {
    overrides.push_back(fmt::format("run.lookahead={}", lookahead));
    list.add(fmt::format("lookahead_{}", name), study, sizes, overrides);
    // It has too many moments for the registers of a kernel that keeps the maps there too.
    for (Case& added : std::span(list.cases).last(sizes.size())) added.is_for_streaming = study == kPopulations;
  };
  const std::string spread = "observe.spread=std(x)";
  add("logistic", kLogistic, 4, {1, 31, 200, 1024, 4099, 20011});
  add("logistic_70_members", kLogistic, 3, {7, 200}, {"sweep.a={from=1.4,to=2,count=35}", "sweep.eps=[0.1,0.3]"});
  add("observed", kLogistic, 4, {300, 4099}, {spread, "observe.true_A=mean(f)", "run.transient=9"});
  add("populations", kPopulations, 2, {45, 1031});
  add("populations_3", kPopulations, 3, {200, 2053}, {"sweep.lag=[0,1,5]"});
  add("driven", kLogistic, 2, {45, 2053},
      {"quenched.q=uniform(-0.01, 0.01)", "fields.kick=0.01*normal()", "parameters.a=1.6",
       "update.x=0.9*f + where(i < N/3, 0.1*past(A, 3), q) + kick*cos(t)"});
  add("linear", kLinear, 16, {100, 4099}, {"run.steps=50"});
  add("records", kLogistic, 4, {45, 4099},
      {"histogram.x={from=-1,to=1,bins=16,every=3}", "histogram.A={from=-1,to=1,bins=8}", "average.x=x*A",
       "trajectories.variables=[x,f]", "trajectories.every=5", "series.every=2"});
  add("exponent", kLogistic, 4, {200, 4099}, {"lyapunov.count=1"});
  add("exponents", kLogistic, 4, {100}, {"lyapunov.count=3", "lyapunov.every=3", "run.steps=12"});
  add("exponents_populations", kPopulations, 2, {100}, {"lyapunov.count=3", "run.steps=12"});
  add("exponents_fused", kLogistic, 3, {4613}, {"lyapunov.count=5", "run.steps=12"});
  add("diverging", kLogistic, 4, {31, 1031}, {"sweep.a=[1.7,2.6]"});

  for (const auto& [name, study, lookahead, extra] : {std::tuple{"logistic", kLogistic, 4, "sweep.a=[1.7,1.9]"},
                                                      {"observed", kLogistic, 3, spread.c_str()},
                                                      {"populations", kPopulations, 2, "trajectories.maps=5"}}) {
    add(fmt::format("graphs_{}", name), study, lookahead, {4613}, {extra, "run.transient=115", "run.steps=225"});
    list.run_last_in_graphs();
  }

  for (unsigned seed = 0; seed < (std::getenv("GCMAP_LONG_TESTS") != nullptr ? 200 : 6); ++seed) {
    std::vector<std::string> overrides{"run.steps=14", fmt::format("run.seed={}", seed)};
    if (seed % 5 == 4) overrides.push_back(fmt::format("lyapunov.count={}", 1 + seed % 3));
    add_chains_and_stops(seed, overrides);
    add(fmt::format("random{}", seed), random_polynomial_study(seed), int(2 + seed % 3),
        {seed % 2 == 0 ? 77UL : 1100UL}, overrides);
  }

  add("logistic", kLogistic, 4, {130'003, 1'100'009}, {some_maps_of(130'003)});
  add("observed", kLogistic, 3, {130'003}, {some_maps_of(130'003), spread});
  add("logistic", kLogistic, 4, {9'000'011}, {some_maps_of(130'003)});
  list.cases.back().is_for_streaming = true;
}

// The streaming kernel runs the later passes of these within the update passes of the next one or two steps.
void add_cases_of_observables(CaseList& list) {
  const std::string two_passes = "observe.spread=std(x)";
  const std::string three_passes = "observe.spread=var(abs(x - mean(x))) + max(x - A) - min(x*t)";
  list.add("observed_twice", kLogistic, {4613}, {two_passes, "run.transient=0", "sweep.a=[1.7,1.9]"});
  list.add("observed_thrice", kLogistic, {1031}, {three_passes, "run.transient=0"});
  list.add("observed_thrice_single", kLogistic, {4613}, {three_passes, kSingle});
  list.add("observed_ring", kRing, {4613}, {"observe.rough=var(shift(x, -3) - x)"});
  list.add("observed_in_graphs", kLogistic, {9001},
           {three_passes, "run.transient=115", "run.steps=225", "define.offset=x - A",
            "histogram.offset={from=-1,to=1,bins=9,every=13}", "histogram.spread={from=0,to=300,bins=9}",
            "trajectories.variables=[x,offset]", "trajectories.at=[116,117,150,221,222,339]"});
  list.run_last_in_graphs();
}

// A ring's last segment, and its last block, may have fewer maps than the halo is wide.
void add_ring_cases(CaseList& list) {
  const std::vector<std::string> narrow{"update.y=0.25*(shift(y, 3) - shift(x, -2))", "define.step=shift(x, 1) - x",
                                        "trajectories.variables=[x,step]", "trajectories.maps=[0,2]"};
  list.add("ring_narrow", kRing, {3, 50, 1025, 8194}, narrow);
  list.add("ring_narrow_70_members", kRing, {21}, {narrow[0], "run.replicas=70"});
  const auto add_long = [&](std::string_view name, u64 maps, std::vector<std::string> overrides) {
    overrides.insert(overrides.end(), {"run.transient=115", "run.steps=225"});
    list.add(name, kRing, {maps}, overrides);
    list.run_last_in_graphs();
  };
  add_long("graphs_ring_narrow", 4610, narrow);
  add_long("graphs_ring_wide", 4613, {"update.y=0.25*(shift(f, 32) - shift(x, -32))", kSingle});
}

void add_cases_of_functions(CaseList& list) {
  list.add("functions", kFunctions, {200, 1031});
  list.add("functions_single", kFunctions, {200}, {kSingle});
  list.add("functions_at_extremes", kFunctionsAtExtremes, {300});
  list.add("functions_at_extremes_single", kFunctionsAtExtremes, {100}, {kSingle});
}

// The conditions are on common noise or on t, so that the systems stop at many different times, and some never.
void add_stop_cases(CaseList& list) {
  const std::string by_chance = "stop.chance=uniform(0, 1) < 0.06";
  const std::string by_parameter = "stop.late=t >= 3 + 100*(a - 1.4)";
  const std::string some = "sweep.a=[1.4,1.41,1.47,1.5,1.53,1.605,1.9]";
  list.add("stop_logistic", kLogistic, {1, 7, 200},
           {by_chance, "run.replicas=70", "passage.high=max(x) > 0.9 and A > 0.2", "run.steps=40"});
  list.add("stop_long", kLogistic, {13},
           {"stop.chance=uniform(0, 1) < 0.01", "run.replicas=70", "run.steps=300", "series.every=50"});
  list.add("stop_logistic", kLogistic, {1031, 20011}, {by_parameter, some, "average.x=x*A", "run.steps=24"});
  list.add("stop_noise", kNoiseAndDelays, {13, 1543}, {by_chance, "stop.wide=spread > 0.36", "run.replicas=9"});
  list.add("stop_noise_single", kNoiseAndDelays, {67}, {by_chance, "run.replicas=9", kSingle});
  list.add("stop_records", kRecords, {6, 1031}, {by_parameter, some, "histogram.kicked.bins=3"});
  list.add("ring_stop", kRing, {21, 4099}, {by_chance, "run.replicas=11", "average.rough=abs(shift(x, 3) - x)"});
  list.add("stop_diverging", kDiverging, {31}, {"stop.never=t < 0"});
  list.add("stop_exponent", kTangent, {16, 1031}, {by_parameter, some, "lyapunov.count=1"});
  list.add("qr_stop", kTangent, {16, 2053},
           {by_parameter, some, "lyapunov.count=3", "lyapunov.every=2", "average.x=x", "run.steps=24"});
  list.add("qr_stop_4_maps", kLogistic, {4}, {by_chance, "run.replicas=9", "lyapunov.count=3", "lyapunov.every=5"});
  list.add("lookahead_stop", kLogistic, {7, 4099}, {by_parameter, some, "run.lookahead=4", "stop.low=std(x) < 0.1"});
  list.add("stop_logistic", kLogistic, {1'100'009}, {by_parameter, "sweep.a=[1.47,1.9]", some_maps_of(1000)});
  list.add("graphs_stop", kLogistic, {4613},
           {"stop.late=t >= 1000*(a - 1.4)", "sweep.a=[1.4,1.6,1.621,1.7,1.9]", "average.x=x", "run.transient=115",
            "run.steps=225"});
  list.run_last_in_graphs();
}

// The lengths of the systems are no multiples of a history or of the lookahead.
void add_chain_cases(CaseList& list) {
  const auto add = [&](std::string_view name, std::string_view study, std::initializer_list<u64> sizes,
                       std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(),
                     {"run.steps=12", "sweep.eps=[0.1,0.15,0.2]", "continuation={along='eps',nudge=1e-3}"});
    list.add(name, study, sizes, overrides);
  };
  const std::string by_chance = "stop.chance=uniform(0, 1) < 0.1";
  add("chain_logistic", kLogistic, {7, 4099},
      {"sweep.a=[1.5,1.7,1.9]", "continuation.back=true", "continuation.nudge=0"});
  add("chain_noise", kNoiseAndDelays, {13, 1543}, {"quenched.omega=eps*(0.01*a - mean(0.01*a))", "run.replicas=3"});
  add("chain_delay", kNoiseAndDelays, {67},
      {"points={lag=[5,0,3],eps=[0.1,0.2,0.1]}", "continuation.along=point", kSingle});
  add("chain_stop", kNoiseAndDelays, {13, 1543}, {by_chance, "run.replicas=9"});
  add("chain_diverging", kLogistic, {31}, {"sweep.a=[1.7,2.6,1.5]", "continuation.along=a"});
  add("lookahead_chain", kLogistic, {200, 4099},
      {"run.lookahead=4", "update.x=(1 - eps)*f + eps*past(A, 2) + 0.01*cos(t)"});
  const std::string delayed = "update.x=(1 - eps)*f + eps*past(A, 3)";
  add("chain_exponent", kLogistic, {200}, {delayed, "lyapunov.count=1"});
  add("qr_chain", kLogistic, {9, 4613}, {delayed, "lyapunov.count=4", "lyapunov.every=2"});
  add("qr_chain_stop", kLogistic, {9, 2053}, {delayed, "lyapunov.count=4", by_chance, "run.replicas=3"});
  list.add("ring_chain", kRing, {1030}, {"sweep.a=[1.5,1.9]", "continuation.along=a", "run.steps=12"});
  add("chain_logistic", kLogistic, {1'100'009}, {some_maps_of(1000)});
  add("graphs_chain", kNoiseAndDelays, {4613},
      {some_maps_of(4613), "run.transient=115", "run.steps=225", "sweep.eps=[0.1,0.2]"});
  list.run_last_in_graphs();

  const std::vector<std::string> centred{"quenched.w=normal()", "quenched.a=1.6 + 0.01*(w - mean(w))/std(w)",
                                         "initial.y=uniform(0, 0.1)*max(abs(x - mean(x, where=a > 1.6)))",
                                         "initial.A=mean(y)"};
  list.add("centred", kNoiseAndDelays, {13, 4099}, centred);
  list.add("centred_single", kNoiseAndDelays, {130'003}, {centred[0], centred[1], kSingle, some_maps_of(1000)});
}

void add_large_cases(CaseList& list) {
  list.add("logistic_brief", kLogistic, {1'100'009}, {"run.transient=0", "run.steps=3", "trajectories.maps=2"});
  list.cases.back().is_brief = true;
  list.cases.back().restart.reset();
  list.cases.back().change_at.reset();
  list.add("logistic", kLogistic, {130'003, 1'100'009, 1UL << 22, 5'000'011}, {some_maps_of(130'003)});
  list.add("logistic_3_members", kLogistic, {130'003}, {"sweep.a=[1.5,1.7,1.9]", "trajectories.maps=600"});
  list.add("ones_single", kOnes, {20'000'003}, {kSingle}, ones_by_hand);
  list.add("noise", kNoiseAndDelays, {130'003, 1'100'009}, {some_maps_of(130'003)});
  list.add("ring", kRing, {130'003, 1'000'003});
  list.add("tangent", kTangent, {130'003}, {"lyapunov.count=40", "run.steps=11"});
  list.add("tangent", kTangent, {1'100'009}, {"lyapunov.count=5", "lyapunov.every=3", "run.steps=11"});
}

}  // namespace

void add_chains_and_stops(unsigned seed, std::vector<std::string>& overrides) {
  if (seed % 4 == 1 || seed % 6 == 2) {
    overrides.insert(overrides.end(), {"points.a=[0.9,0.7]", fmt::format("continuation={{along='a',back={},nudge={}}}",
                                                                         seed % 8 == 5, seed % 3 * 1e-4)});
  }
  if (seed % 7 == 2 || seed % 7 == 3 || seed % 7 == 4) {
    overrides.insert(overrides.end(), {"run.replicas=3", "stop.rare=uniform(0, 1) < 0.1 + 0.05*tanh(max(z) - A)",
                                       "passage.above=mean(x) > B"});
  }
  if (seed % 5 == 0) overrides.emplace_back("initial.y=a*(q - mean(q)) + 0.1*min(x)");
}

bool Case::suits(engine::Kernel kernel) const {
  // Apart from the large cases, these have too many maps or too much code for one block.
  static const std::set<std::string> not_batched{"operations_N4099",     "noise_N20011",         "ring_N20011",
                                                 "qr_many_tiles_N20011", "stop_logistic_N20011", "centred_N4099"};
  // These do not fit on the chip.
  static const std::set<std::string> not_resident{"noise_N1100009", "tangent_N1100009"};
  if (kernel == engine::Kernel::streaming) return true;
  if (is_for_streaming) return false;
  const auto has_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
  if (std::ranges::any_of(std::array{"random", "flow", "window", "populations"}, has_in_name))
    return Job(*this, {}).has_shape_on(gpu::h100(), kernel);
  if (kernel == engine::Kernel::batched) return maps <= 100'000 && !not_batched.contains(name);
  return kernel != engine::Kernel::resident || !not_resident.contains(name);
}

std::vector<Case> all_cases() {
  CaseList list;
  add_small_cases(list);
  add_large_cases(list);
  add_graph_cases(list);
  add_case_of_many_sums(list);
  add_random_cases(list);
  add_qr_cases(list);
  add_cases_of_listed_times(list);
  add_cases_of_records(list);
  add_lookahead_cases(list);
  add_cases_of_observables(list);
  add_ring_cases(list);
  add_cases_of_functions(list);
  add_stop_cases(list);
  add_chain_cases(list);
  add_flow_cases(list);
  add_window_and_population_cases(list);
  return list.cases;
}

}  // namespace gcmap::conformance
