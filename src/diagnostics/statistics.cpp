// The mean, its standard error, the variance and the extremes over time of every field and observable.
// The engines gather the sums at every step (see kernels/shared/statistics.hpp).
#include "analysis/statistics.hpp"

#include "diagnostics/diagnostic.hpp"

namespace gcmap::diagnostics::statistics {
namespace {

struct Statistic {
  const char* suffix;
  double analysis::Summary::*value;
  const char* description;
};

constexpr Statistic kStatistics[] = {
    {"_mean", &analysis::Summary::mean, "mean over time"},
    {"_error", &analysis::Summary::error, "standard error of the mean, by batch means"},
    {"_var", &analysis::Summary::var, "variance over time"},
    {"_min", &analysis::Summary::min, "minimum over time"},
    {"_max", &analysis::Summary::max, "maximum over time"},
};

class SeriesStatistics final : public Diagnostic {
 public:
  SeriesStatistics(const Study& /*study*/, const study::Value& /*table*/) {}

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    std::vector<io::ResultDataset> all;
    for (const model::Scalar& series : model.series) {
      if (!series.is_in_study) continue;
      for (const Statistic& each : kStatistics)
        all.push_back({series.name + each.suffix, {}, io::h5::Type::real, each.description, series.origin});
    }
    return all;
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    const std::vector<io::ResultDataset> all = datasets(active.model);
    std::vector values(all.size(), std::vector<double>(active.systems()));
    active.for_each_scalar_state([&](u64 system, engine::ScalarState state) {
      for (size_t series = 0, dataset = 0; series < active.model.series.size(); ++series) {
        if (!active.model.series[series].is_in_study) continue;
        const analysis::Summary summary = analysis::summarise(state.statistics(series), active.samples(system));
        for (const Statistic& each : kStatistics) values[dataset++][system] = summary.*each.value;
      }
    });
    for (size_t dataset = 0; dataset < all.size(); ++dataset)
      output.write(all[dataset].name, std::move(values[dataset]));
  }
};

}  // namespace

Module definition() { return {.make = make<SeriesStatistics>}; }

}  // namespace gcmap::diagnostics::statistics
