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
  SeriesStatistics(const Study& study, const study::Value& /*table*/) : study_(study) {}

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    std::vector<io::ResultDataset> all;
    const auto add = [&](const model::Scalar& series, const std::vector<io::Dimension>& own) {
      for (const Statistic& each : kStatistics)
        all.push_back({series.name + each.suffix, own, io::h5::Type::real, each.description, series.origin});
    };
    for (const model::Scalar& series : model.series) {
      if (series.is_in_study) add(series, {});
    }
    for (const model::Scalar& series : model.population_series) add(series, {io::population_dimension(study_)});
    return all;
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    const Model& model = active.model;
    const std::vector<io::ResultDataset> all = datasets(model);
    std::vector<std::vector<double>> values(all.size());
    active.for_each_scalar_state([&](u64 system, engine::ScalarState state) {
      size_t first = 0;
      const auto add = [&](const Statistics& sums) {
        const analysis::Summary summary = analysis::summarise(sums, active.samples(system));
        for (size_t dataset = first; const Statistic& each : kStatistics)
          values[dataset++].push_back(summary.*each.value);
      };
      for (size_t series = 0; series < model.series.size(); ++series) {
        if (!model.series[series].is_in_study) continue;
        add(state.statistics(series));
        first += std::size(kStatistics);
      }
      for (size_t series = 0; series < model.population_series.size(); ++series, first += std::size(kStatistics)) {
        for (u64 p = 0; p < model.populations; ++p) add(state.population_statistics(series, p));
      }
    });
    for (size_t dataset = 0; dataset < all.size(); ++dataset)
      output.write(all[dataset].name, std::move(values[dataset]));
  }

 private:
  const Study& study_;
};

}  // namespace

Module definition() { return {.make = make<SeriesStatistics>}; }

}  // namespace gcmap::diagnostics::statistics
