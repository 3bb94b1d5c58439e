#include "model/result_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "study/message.hpp"

namespace gcmap::model {
namespace {

// Taken in every study, so that whatever reads a result can rely on their meaning.
constexpr const char* kOwnNames[] = {"t",           "t_trajectory",  "i",
                                     "map",         "replica",       "system",
                                     "N",           "exponent",      "tolerance",
                                     "cluster",     "lyapunov",      "lyapunov_error",
                                     "clusters",    "cluster_sizes", "distinct_states",
                                     "diverged_at", "committed_t"};

using Suffixes = std::initializer_list<const char*>;

class NameRegistry {
 public:
  void claim(const std::string& name, const study::Location& location, std::string_view what,
             Suffixes suffixes = {""}) {
    const std::string owner = fmt::format("the {} '{}'", what, name);
    for (const char* suffix : suffixes) {
      const std::string dataset = name + suffix;
      if (std::ranges::count(kOwnNames, dataset) != 0)
        study::reject(location, fmt::format("the result file keeps the name '{}' for itself", dataset),
                      "rename " + owner);
      const auto [earlier, is_new] = owners_.try_emplace(dataset, owner);
      if (!is_new) {
        study::reject(location,
                      fmt::format("{} and {} would both write '{}' to the result", earlier->second, owner, dataset),
                      "rename one of them");
      }
    }
  }

 private:
  std::map<std::string, std::string> owners_;
};

}  // namespace

void check_result_names(const Study& study, const Model& model) {
  NameRegistry names;
  const Suffixes series{"", "_mean", "_var", "_min", "_max", "_error"};
  for (const study::Entry& field : study.fields) names.claim(field.name, field.name_location, "field", series);
  for (const study::Entry& entry : study.observe) names.claim(entry.name, entry.name_location, "observable", series);
  for (const study::Entry& entry : study.averages)
    names.claim(entry.name, entry.name_location, "average", {"_average"});
  for (const study::HistogramRequest& histogram : study.histograms)
    names.claim(histogram.name, histogram.location, "histogram", {"_histogram", "_bin"});
  for (const study::Axis& axis : study.sweep) {
    if (axis.name != "N") names.claim(axis.name, axis.location, "swept parameter");
  }
  for (const study::Entry& entry : study.parameters) {
    if (std::ranges::count(model.derived, entry.name, &Scalar::name) != 0)
      names.claim(entry.name, entry.name_location, "parameter");
  }
  if (!study.trajectories) return;
  for (const auto* table : {&study.update, &study.quenched}) {
    for (const study::Entry& entry : *table) {
      if (std::ranges::count(study.trajectories->variables, entry.name) != 0)
        names.claim(entry.name, entry.name_location, "recorded variable");
    }
  }
}

}  // namespace gcmap::model
