// [clusters]: the groups of maps with nearly equal values in the last state. analysis/clusters.hpp finds them.
#include "analysis/clusters.hpp"

#include "diagnostics/diagnostic.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/names.hpp"

namespace gcmap::diagnostics::clusters {
namespace {

constexpr study::Key kKeys[] = {
    {"tolerances", study::kind::tolerances, study::kRequired, "[1e-8]"},
    {"variable", study::kind::text, study::kOptional},
    {"largest", study::kind::count<1, study::limits::kClusterSizes>, "16"},
};

constexpr const char* kCounts = "clusters";
constexpr const char* kSizes = "cluster_sizes";
constexpr const char* kDistinctStates = "distinct_states";
constexpr const char* kToleranceAxis = "tolerance";
constexpr const char* kClusterAxis = "cluster";

class Clusters final : public Diagnostic {
 public:
  Clusters(const Study& study, const study::Value& table)
      : request_{.variable = study.update.front().name, .largest = table["largest"].whole} {
    for (const study::Value& tolerance : table["tolerances"].items) request_.tolerances.push_back(tolerance.real);
    if (const study::Value* variable = table.find("variable")) {
      study::require_state_variable(study, *variable);
      request_.variable = variable->text;
    }
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override {
    using io::h5::Type;
    const io::Dimension tolerance = io::listed_dimension(kToleranceAxis, request_.tolerances, Type::real);
    return {{kCounts, {tolerance}, Type::integer, "clusters in the last state"},
            {kSizes, {tolerance, {kClusterAxis, request_.largest}}, Type::integer, "maps in the largest clusters"},
            {kDistinctStates, {}, Type::integer, "last states that differ in any bit"}};
  }

  [[nodiscard]] u64 host_bytes(const Model& model, u64 own_maps) const override {
    return analysis::cluster_host_bytes(model, own_maps);
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    if (active.all_diverged()) return;  // The datasets keep their fill values, and the sort is saved.
    analysis::Clusters found = analysis::find_clusters(request_, active);
    output.write(kCounts, std::move(found.counts));
    output.write(kSizes, std::move(found.sizes));
    output.write(kDistinctStates, std::move(found.distinct_states));
  }

 private:
  analysis::ClusterRequest request_;
};

}  // namespace

Module definition() {
  return {.table = {"clusters", kKeys},
          .make = make<Clusters>,
          .reserved_names = {kCounts, kSizes, kDistinctStates, kToleranceAxis, kClusterAxis}};
}

}  // namespace gcmap::diagnostics::clusters
