// [clusters]: the groups of maps with nearly equal values, in the last state and once in `every` steps after the
// transient. analysis/clusters.hpp finds them.
#include "analysis/clusters.hpp"

#include <cmath>

#include "analysis/host_sort.hpp"
#include "diagnostics/diagnostic.hpp"
#include "study/constant.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/names.hpp"

namespace gcmap::diagnostics::clusters {
namespace {

constexpr study::Key kKeys[] = {
    {"tolerances", study::kind::tolerances, study::kRequired, "[1e-8]"},
    {"variable", study::kind::text, study::kOptional},
    {"largest", study::kind::count<1, study::limits::kClusterSizes>, "16"},
    {"period", study::kind::formula, study::kOptional},
    {"every", study::kind::count<1, study::limits::kSteps>, study::kOptional},
};

constexpr const char* kCounts = "clusters";
constexpr const char* kSizes = "cluster_sizes";
constexpr const char* kDistinctStates = "distinct_states";
constexpr const char* kCountSeries = "clusters_series";
constexpr const char* kSizeSeries = "cluster_sizes_series";
constexpr const char* kToleranceAxis = "tolerance";
constexpr const char* kClusterAxis = "cluster";
constexpr const char* kTimeAxis = "t_clusters";

double period_from(const study::Value& value) {
  const double period = study::constant_value(value);
  if (!(period > 0 && std::isfinite(period)))
    study::kind::refuse(value, "finite and greater than 0", "leave it out if the variable is not a phase");
  return period;
}

class Clusters final : public Diagnostic {
 public:
  Clusters(const Study& study, const study::Value& table)
      : study_(study), variable_(study.update.front().name), largest_(table["largest"].whole) {
    for (const study::Value& tolerance : table["tolerances"].items) tolerances_.push_back(tolerance.real);
    if (const study::Value* variable = table.find("variable")) {
      study::require_state_variable(study, *variable);
      variable_ = variable->text;
    }
    if (const study::Value* period = table.find("period")) period_ = period_from(*period);
    if (const study::Value* every = table.find("every")) times_ = Schedule(study.transient, every->whole);
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override {
    using io::h5::Type;
    const io::Dimension tolerance = io::listed_dimension(kToleranceAxis, tolerances_, Type::real);
    const io::Dimension cluster{kClusterAxis, largest_};
    std::vector<io::ResultDataset> all{{kCounts, {tolerance}, Type::integer, "clusters in the last state"},
                                       {kSizes, {tolerance, cluster}, Type::integer, "maps in the largest clusters"},
                                       {kDistinctStates, {}, Type::integer, "last states that differ in any bit"}};
    if (times_) {
      const io::Dimension time = io::time_dimension(study_, kTimeAxis, *times_);
      all.push_back({kCountSeries, {time, tolerance}, Type::integer, "clusters"});
      all.push_back({kSizeSeries, {time, tolerance, cluster}, Type::integer, "maps in the largest clusters"});
    }
    return all;
  }

  [[nodiscard]] u64 host_bytes(const Model& model, u64 own_maps) const override {
    return analysis::host_sort_bytes(state_arrays(model).size(), own_maps);
  }

  [[nodiscard]] double seconds(const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load) const override {
    const u64 systems = load.members / model.copies;
    const auto sort = [&](u64 arrays) {
      return analysis::cluster_seconds(hardware, load, systems, arrays, tolerances_.size());
    };
    const auto samples = double(times_ ? times_->rows_before(study_.last_t() + 1) : 0);
    const double recording = sample_seconds(hardware, double(systems * tolerances_.size() * (1 + largest_)));
    return sort(state_arrays(model).size()) + (period_ == 0 ? 0 : sort(1)) + samples * (sort(1) + recording);
  }

  [[nodiscard]] u64 next_due(u64 t) const override { return times_ ? times_->first_from(t) : kNever; }

  void sample(const engine::ActiveBatch& active, std::span<double> /*state*/, RecordOutput& records) override {
    if (active.all_diverged()) return;  // The datasets keep their fill values, and the sort is saved.
    analysis::Clusters found =
        analysis::find_clusters(request_for({state_arrays(active.model).front()}), active, active.t);
    const u64 row = times_->rows_before(active.t);
    records.write(kCountSeries, row, std::move(found.counts));
    records.write(kSizeSeries, row, std::move(found.sizes));
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    if (active.all_diverged()) return;
    // States are distinct even if they differ only by a period. With one, counting them takes a sort of its own.
    const std::vector<u32> arrays = state_arrays(active.model);
    analysis::Clusters found =
        analysis::find_clusters(request_for(period_ == 0 ? arrays : std::vector{arrays.front()}), active);
    if (period_ != 0) found.distinct_rows = analysis::find_clusters({.arrays = arrays}, active).distinct_rows;
    output.write(kCounts, std::move(found.counts));
    output.write(kSizes, std::move(found.sizes));
    output.write(kDistinctStates, std::move(found.distinct_rows));
  }

 private:
  // The arrays of the state variables. The one whose values define the clusters comes first.
  [[nodiscard]] std::vector<u32> state_arrays(const Model& model) const {
    std::vector<u32> arrays;
    for (u32 a = 0; a < model.arrays.size(); ++a) {
      if (model.arrays[a].role != model::Array::Role::state) continue;
      arrays.insert(model.arrays[a].name == variable_ ? arrays.begin() : arrays.end(), a);
    }
    return arrays;
  }

  [[nodiscard]] engine::ClusterRequest request_for(std::vector<u32> arrays) const {
    return {std::move(arrays), period_, tolerances_, largest_};
  }

  const Study& study_;
  std::string variable_;
  std::vector<double> tolerances_;
  u64 largest_;
  double period_ = 0;
  std::optional<Schedule> times_;
};

}  // namespace

Module definition() {
  return {.table = {"clusters", kKeys},
          .make = make<Clusters>,
          .reserved_names = {kCounts, kSizes, kDistinctStates, kToleranceAxis, kClusterAxis}};
}

}  // namespace gcmap::diagnostics::clusters
