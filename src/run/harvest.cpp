#include "run/harvest.hpp"

#include <array>
#include <cstring>

#include "analysis/clusters.hpp"
#include "analysis/statistics.hpp"

namespace gcmap {
namespace {

constexpr std::array<std::pair<const char*, double Summary::*>, 5> kSummaryParts{{{"_mean", &Summary::mean},
                                                                                  {"_error", &Summary::error},
                                                                                  {"_var", &Summary::var},
                                                                                  {"_min", &Summary::min},
                                                                                  {"_max", &Summary::max}}};

void add_statistics(Wave& wave, std::vector<Yield>& yields) {
  const size_t series = wave.model.series.size();
  std::vector<std::vector<double>> columns(series * kSummaryParts.size(), std::vector<double>(wave.systems()));
  wave.read_memories([&](u64 system, const double* memory) {
    auto column = columns.begin();
    for (const u64 offset : wave.memory.statistics) {
      Statistics statistics;
      std::memcpy(&statistics, memory + offset, sizeof statistics);
      const Summary summary = summarise(statistics, wave.study.steps + 1);
      for (const auto& [suffix, part] : kSummaryParts) (*column++)[system] = summary.*part;
    }
  });
  auto column = columns.begin();
  for (const Scalar& each : wave.model.series) {
    for (const auto& [suffix, part] : kSummaryParts) yields.push_back({each.name + suffix, std::move(*column++)});
  }
}

// A state that is not finite at the last t has had no step in which to show in a field.
void note_escapes(Wave& wave) {
  std::vector<u64> escapes = wave.engine->find_escapes();
  if (wave.team.world) wave.team.world->max(escapes);
  for (u64 s = 0; s < wave.systems(); ++s) {
    if (wave.diverged_at[s] < 0 && escapes[s * wave.model.copies] != 0) wave.diverged_at[s] = i64(wave.t);
  }
}

void add_histograms(const Wave& wave, std::vector<Yield>& yields) {
  const std::vector<u64> counts = wave.read_counts();
  for (size_t h = 0; h < wave.model.histograms.size(); ++h) {
    const Histogram& histogram = wave.model.histograms[h];
    std::vector<i64> values;
    for (u64 s = 0; s < wave.systems(); ++s) {
      const u64* first = &counts[s * wave.model.copies * wave.memory.bins + wave.memory.first_bin[h]];
      values.insert(values.end(), first, first + histogram.bins.count);
    }
    yields.push_back({histogram.name + "_histogram", std::move(values)});
  }
}

void add_analyses(Wave& wave, std::vector<Yield>& yields) {
  if (wave.lyapunov) {
    Spectrum spectrum = wave.lyapunov->exponents(*wave.engine, wave.t);
    yields.push_back({"lyapunov", std::move(spectrum.exponents)});
    yields.push_back({"lyapunov_error", std::move(spectrum.errors)});
  }
  if (wave.study.clusters) {
    Clusters clusters = find_clusters(*wave.study.clusters, wave.model, wave.batch, *wave.engine, wave.team);
    yields.push_back({"clusters", std::move(clusters.counts)});
    if (!clusters.sizes.empty()) yields.push_back({"cluster_sizes", std::move(clusters.sizes)});
    yields.push_back({"distinct_states", std::move(clusters.distinct_states)});
  }
}

template <class T>
void blank_diverged(std::vector<T>& values, std::span<const i64> diverged_at) {
  const u64 width = values.size() / diverged_at.size();
  const T blank = std::is_integral_v<T> ? T(-1) : std::numeric_limits<T>::quiet_NaN();
  for (u64 s = 0; s < diverged_at.size(); ++s) {
    if (diverged_at[s] >= 0) std::fill_n(&values[s * width], width, blank);
  }
}

}  // namespace

std::vector<Yield> harvest(Wave& wave) {
  std::vector<Yield> yields;
  add_statistics(wave, yields);
  note_escapes(wave);
  add_histograms(wave, yields);
  if (!wave.all_diverged()) add_analyses(wave, yields);
  for (Yield& yield : yields) std::visit([&](auto& values) { blank_diverged(values, wave.diverged_at); }, yield.values);
  yields.push_back({"diverged_at", wave.diverged_at});
  return yields;
}

void write_yields(const ResultFile& result, Range positions, std::span<Yield> yields) {
  for (Yield& yield : yields) {
    const auto write = [&](auto& values) {
      u64 done = 0;
      for_each_piece(result.layout().variable(yield.name).box(positions), [&](const Box& piece) {
        result.write(yield.name, piece, &values[done]);
        done += volume(piece);
      });
    };
    std::visit(write, yield.values);
  }
}

}  // namespace gcmap
