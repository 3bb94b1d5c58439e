// Prints the tables of "Across GPUs" in docs/performance.md: the planner's estimate of the network, added to times that
// were measured on one GPU.
//
//   scaling LOG2_MAPS:PLAIN:LOOKAHEAD...
//
// Each argument has the microseconds of a step of the logistic model with `--exchange nccl` on one rank, without
// lookahead and with a lookahead of 4. The sizes must ascend, from 2^20 to 2^30 maps.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/log.hpp"
#include "plan/exchange_cost.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

struct Measurement {
  double maps;
  double microseconds;
};

// Linear between the measurements, and beyond them proportional to the number of maps.
double on_one_gpu(const std::vector<Measurement>& measured, double maps) {
  const auto above = std::ranges::lower_bound(measured, maps, {}, &Measurement::maps);
  if (above == measured.begin()) return above->microseconds;
  const Measurement& below = above[-1];
  if (above == measured.end()) return below.microseconds * maps / below.maps;
  return std::lerp(below.microseconds, above->microseconds, (maps - below.maps) / (above->maps - below.maps));
}

void print_table(int lookahead, const std::vector<Measurement>& measured) {
  const std::vector overrides{fmt::format("run.lookahead={}", lookahead)};
  const Model model = build(parse("model = 'logistic'\nrun = {N = 1, steps = 1}", "scaling", overrides));
  fmt::print("\nlookahead = {}\n\n", lookahead);
  fmt::print(
      "| GPUs | allreduce, µs | weak: 2³⁰ maps each | strong: 2³⁶ maps | strong: 10¹⁰ maps | strong: 2³⁰ maps |\n");
  fmt::print("|---|---|---|---|---|---|\n");
  for (const int gpus : {8, 16, 64, 256, 1024}) {
    const auto cost_of = [&](u64 maps) {
      return plan::exchange_cost(model, true, {comm::Partition(maps, gpus).maps_of(0).size(), 1, gpus});
    };
    const auto allreduce = [&](u64 maps) { return 1e6 * cost_of(maps).network_seconds / cost_of(maps).exchanges; };
    constexpr u64 kUneven = 10'000'000'000;
    fmt::print("| {} | {:.0f} / {:.0f} |", gpus, allreduce(1UL << 36), allreduce(kUneven));
    for (const u64 maps : {u64(gpus) << 30, 1UL << 36, kUneven, 1UL << 30}) {
      const double share = double(comm::Partition(maps, gpus).maps_of(0).size());
      const double step = on_one_gpu(measured, share) + 1e6 * cost_of(maps).network_seconds;
      fmt::print(" {}, {:.0f}% |", format_duration(1e-6 * step),
                 100 * on_one_gpu(measured, double(maps)) / gpus / step);
    }
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace gcmap

int main(int argc, char** argv) {
  std::vector<gcmap::Measurement> plain;
  std::vector<gcmap::Measurement> with_lookahead;
  for (const char* argument : std::span(argv, argc).subspan(1)) {
    std::istringstream parts(argument);
    int log2_maps = 0;
    double first = 0;
    double second = 0;
    char colon = 0;
    if (!(parts >> log2_maps >> colon >> first >> colon >> second)) break;
    plain.push_back({std::exp2(log2_maps), first});
    with_lookahead.push_back({std::exp2(log2_maps), second});
  }
  if (plain.empty() || std::ssize(plain) != argc - 1 || !std::ranges::is_sorted(plain, {}, &gcmap::Measurement::maps)) {
    fmt::print(stderr, "usage: scaling LOG2_MAPS:PLAIN:LOOKAHEAD..., with ascending sizes and times in µs\n");
    return 2;
  }
  gcmap::print_table(1, plain);
  gcmap::print_table(4, with_lookahead);
}
