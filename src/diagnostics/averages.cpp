// [average]: the mean over time of a formula, for each map. The table holds formulas, so it is read with the model's
// own tables. The engines keep each sum in an accumulator.
#include "diagnostics/diagnostic.hpp"
#include "model/accumulator.hpp"
#include "model/lowering.hpp"

namespace gcmap::diagnostics::averages {
namespace {

std::string dataset_of(const study::Entry& entry) { return entry.name + "_average"; }

class TimeAverages final : public Diagnostic {
 public:
  TimeAverages(const Study& study, const study::Value& /*table*/) : study_(study) {}

  void add_formulas(model::Lowering& lowering) override {
    for (const model::Formula& formula : lowering.formulas().of(model::Table::average)) {
      const NodeId value = lowering.lower(formula, model::context::kAverage);
      model::add_accumulator(lowering.model(), formula.entry.name, value, Op::add, 0);
    }
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override {
    std::vector<io::ResultDataset> all;
    all.reserve(study_.averages.size());
    for (const study::Entry& entry : study_.averages) {
      all.push_back({dataset_of(entry),
                     {io::map_dimension(study_)},
                     io::h5::Type::real,
                     "each map's mean over time",
                     entry.origin("average")});
    }
    return all;
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    for (const study::Entry& entry : study_.averages) {
      const u32 sums = active.model.array_index(entry.name, model::Array::Role::accumulator);
      output.write_for_each_map(dataset_of(entry), [&](Range systems, Range maps) {
        std::vector<double> values = active.read_array(sums, systems, maps);
        for (u64 s = 0; s < systems.size(); ++s) {
          const auto samples = double(active.samples(systems.begin + s));
          for (double& value : std::span(values).subspan(s * maps.size(), maps.size())) value /= samples;
        }
        return values;
      });
    }
  }

 private:
  const Study& study_;
};

}  // namespace

Module definition() { return {.make = make<TimeAverages>}; }

}  // namespace gcmap::diagnostics::averages
