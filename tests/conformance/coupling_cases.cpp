// The cases with window() or [populations].
#include <cstdlib>

#include "case_list.hpp"
#include "coupling_studies.hpp"
#include "random_study.hpp"

namespace gcmap::conformance {
namespace {

const std::string kFew = "run.steps=12";
const std::string kByChance = "stop.chance=uniform(0, 1) < 0.1";
const std::vector<std::string> kLong{"run.transient=115", "run.steps=225"};

void add_windows(CaseList& list) {
  list.add("window", kWindow, {4, 200, 1000, 4099, 70'001}, {kFew});
  list.add("window_radii", kWindow, {1537}, {kFew, "sweep.R=[0,1,511,512,768]"});
  list.add("window_single", kWindow, {2048}, {kFew, kSingle, "observe.rough=std(window(x, 1) - shift(x, 1))"});
  list.add("window_chain_stop", kWindow, {1031},
           {kFew, "sweep.R=[3,400]", "continuation={along='R',back=true}", kByChance, "run.replicas=3",
            "average.x=window(x, 7)"});
  list.add("window_exponent", kWindow, {600}, {kFew, "lyapunov.count=1"});
  list.add("qr_window", kWindow, {9, 1031}, {kFew, "lyapunov.count=5", "lyapunov.every=2"});
  list.add("window_diverging", kWindow, {1100}, {"run.steps=20", "sweep.a=[1.5,4]"});
  list.add("graphs_window", kWindow, {4613}, kLong);
  list.run_last_in_graphs();
  list.add("window", kWindow, {1'100'009, 9'000'001}, {kFew});
}

void add_populations(CaseList& list) {
  list.add("populations", kThreePopulations, {3, 200, 4099, 70'001}, {kFew});
  list.add("populations_small", kThreePopulations, {1100}, {kFew, "populations.count=130", kSingle});
  list.add("populations_network", kThreePopulations, {37}, {kFew, "populations.count=37", "sweep.range=[1,2,3]"});
  // A GPU stores some matrices transposed, which a symmetric one would not show.
  const std::string directed = "matrices.W=uniform(0, 2)/count";
  list.add("populations_directed", kThreePopulations, {200, 1100}, {kFew, "populations.count=13", directed});
  list.add("populations_directed_network", kThreePopulations, {603}, {kFew, "populations.count=603", directed});
  list.add("populations_directed_chain", kThreePopulations, {45},
           {kFew, "populations.count=13", "matrices.W=(row < column)/count/range", "sweep.range=[1,2]",
            "continuation={along='range',back=true}", "run.replicas=2"});
  list.add("populations_whole_tiles", kThreePopulations, {4096}, {kFew, "populations.count=4"});
  list.add("populations_diverging", kThreePopulations, {45},
           {"run.steps=20", "sweep.a=[1.5,4]", "fields.B=mean(past(A, 2))"});
  list.add("populations_everything", kPopulationsWithEverything, {44, 1543}, {kFew, "run.replicas=2"});
  list.add("populations_chain_stop", kPopulationsWithEverything, {600},
           {kFew, "sweep.a=[1.5,1.7]", "continuation={along='a',nudge=1e-3}", kByChance, "run.replicas=3"});
  list.add("populations_exponent", kPopulationsWithEverything, {200}, {kFew, "lyapunov.count=1"});
  list.add("qr_populations", kPopulationsWithEverything, {44, 4099},
           {kFew, "lyapunov.count=7", "lyapunov.every=2", "sweep.lag=[1,3]"});
  list.add("graphs_populations", kThreePopulations, {4613},
           {kLong[0], kLong[1], "observe.spread=std(x, by=population)"});
  list.run_last_in_graphs();
  list.add("populations", kThreePopulations, {1'100'009, 9'000'001}, {kFew});
  list.add("populations_many", kThreePopulations, {130'003}, {kFew, "populations.count=4096"});
}

void add_flows(CaseList& list) {
  list.add("flow_populations", kCoupledOscillators, {256, 1543}, {kFew});
  list.add("qr_flow_populations", kCoupledOscillators, {21}, {kFew, "lyapunov.count=4", "run.method=heun"});
}

void add_random_studies(CaseList& list) {
  for (unsigned seed = 0; seed < (std::getenv("GCMAP_LONG_TESTS") != nullptr ? 200 : 6); ++seed) {
    const Coupling coupling{.has_windows = seed % 3 != 0, .has_populations = seed % 3 != 1};
    const bool is_flow = seed % 11 % 2 == 1;
    std::vector<std::string> overrides{kFew, fmt::format("run.seed={}", seed)};
    if (is_flow)
      overrides.insert(overrides.end(), {"run.dt=0.125", seed % 4 < 2 ? "run.method=heun" : "run.method=rk4"});
    if (seed % 13 % 3 == 2) overrides.push_back(kSingle);
    if (seed % 7 == 1 || seed % 7 == 4) overrides.push_back(fmt::format("lyapunov.count={}", 1 + seed / 7 % 3));
    add_chains_and_stops(seed, overrides);
    // These seeds have 64 populations, so with as many maps they are networks.
    const bool is_network = coupling.has_populations && seed % 10 == 9;
    const u64 maps = is_network ? 64 : seed % 8 < 3 ? 77 : 1100;
    list.add(fmt::format("random_coupled{}", seed),
             is_flow ? random_flow(seed, coupling) : random_study(seed, coupling), {maps}, overrides);
  }
}

}  // namespace

void add_window_and_population_cases(CaseList& list) {
  add_windows(list);
  add_populations(list);
  add_flows(list);
  add_random_studies(list);
}

}  // namespace gcmap::conformance
