#include "run/final_diagnostics.hpp"

#include <array>
#include <cstring>

#include "analysis/clusters.hpp"
#include "analysis/statistics.hpp"

namespace gcmap::run {
namespace {

constexpr std::array<std::pair<const char*, double analysis::Summary::*>, 5> kSummaryParts{
    {{"_mean", &analysis::Summary::mean},
     {"_error", &analysis::Summary::error},
     {"_var", &analysis::Summary::var},
     {"_min", &analysis::Summary::min},
     {"_max", &analysis::Summary::max}}};

void add_statistics(ActiveBatch& active, std::vector<OutputArray>& outputs) {
  const size_t series = active.model.series.size();
  std::vector<std::vector<double>> columns(series * kSummaryParts.size(), std::vector<double>(active.systems()));
  active.read_scalar_states([&](u64 system, const double* scalar_state) {
    auto column = columns.begin();
    for (const u64 offset : active.scalar_layout.statistics) {
      Statistics statistics;
      std::memcpy(&statistics, scalar_state + offset, sizeof statistics);
      const analysis::Summary summary = analysis::summarise(statistics, active.study.steps + 1);
      for (const auto& [suffix, part] : kSummaryParts) (*column++)[system] = summary.*part;
    }
  });
  auto column = columns.begin();
  for (const model::Scalar& each : active.model.series) {
    for (const auto& [suffix, part] : kSummaryParts) outputs.push_back({each.name + suffix, std::move(*column++)});
  }
}

// A state that is not finite at the last t has had no step in which to show in a field.
void check_last_state(ActiveBatch& active) {
  std::vector<u64> non_finite = active.engine->find_non_finite();
  if (active.workers.world) active.workers.world->max(non_finite);
  for (u64 s = 0; s < active.systems(); ++s) {
    if (active.diverged_at[s] < 0 && non_finite[s * active.model.copies] != 0) active.diverged_at[s] = i64(active.t);
  }
}

void add_histograms(const ActiveBatch& active, std::vector<OutputArray>& outputs) {
  const std::vector<u64> counts = active.read_counts();
  for (size_t h = 0; h < active.model.histograms.size(); ++h) {
    const model::Histogram& histogram = active.model.histograms[h];
    std::vector<i64> values;
    for (u64 s = 0; s < active.systems(); ++s) {
      const u64* first =
          &counts[s * active.model.copies * active.scalar_layout.bins + active.scalar_layout.first_bin[h]];
      values.insert(values.end(), first, first + histogram.bins.count);
    }
    outputs.push_back({histogram.name + "_histogram", std::move(values)});
  }
}

void add_analyses(ActiveBatch& active, std::vector<OutputArray>& outputs) {
  if (active.lyapunov) {
    analysis::Spectrum spectrum = active.lyapunov->exponents(*active.engine, active.t);
    outputs.push_back({"lyapunov", std::move(spectrum.exponents)});
    outputs.push_back({"lyapunov_error", std::move(spectrum.errors)});
  }
  if (active.study.clusters) {
    analysis::Clusters clusters =
        analysis::find_clusters(*active.study.clusters, active.model, active.batch, *active.engine, active.workers);
    outputs.push_back({"clusters", std::move(clusters.counts)});
    if (!clusters.sizes.empty()) outputs.push_back({"cluster_sizes", std::move(clusters.sizes)});
    outputs.push_back({"distinct_states", std::move(clusters.distinct_states)});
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

std::vector<OutputArray> final_diagnostics(ActiveBatch& active) {
  std::vector<OutputArray> outputs;
  add_statistics(active, outputs);
  check_last_state(active);
  add_histograms(active, outputs);
  if (!active.all_diverged()) add_analyses(active, outputs);
  for (OutputArray& output : outputs)
    std::visit([&](auto& values) { blank_diverged(values, active.diverged_at); }, output.values);
  outputs.push_back({"diverged_at", active.diverged_at});
  return outputs;
}

void write_outputs(const io::ResultFile& result, Range positions, std::span<OutputArray> outputs) {
  for (OutputArray& output : outputs) {
    const auto write = [&](auto& values) {
      u64 done = 0;
      io::for_each_piece(result.layout().variable(output.name).box(positions), [&](const io::Box& piece) {
        result.write(output.name, piece, &values[done]);
        done += io::volume(piece);
      });
    };
    std::visit(write, output.values);
  }
}

}  // namespace gcmap::run
