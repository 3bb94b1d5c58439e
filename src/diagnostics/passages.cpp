// [stop] and [passage]: the first t at which a condition holds. The tables hold formulas, so they are read with the
// model's own tables.
//
// Each condition becomes a series that is t where it holds, and a larger number elsewhere. Its minimum over time, which
// the engines keep for every series, is then the first passage.
#include "base/log.hpp"
#include "diagnostics/diagnostic.hpp"
#include "model/lowering.hpp"
#include "study/limits.hpp"

namespace gcmap::diagnostics::passages {
namespace {

constexpr double kNotYet = 2.0 * study::limits::kSteps;

std::string dataset_of(const study::Entry& condition) { return condition.name + "_at"; }

// Such as "held in 980 of 1,000 systems, first at t = 12 to 4,311".
std::string describe_times(const io::h5::Dataset& dataset) {
  u64 count = 0;
  Range times{kNever, 0};
  io::for_each_piece(dataset.box(), [&](const io::Box& piece) {
    for (const i64 t : dataset.read<i64>(piece)) {
      if (t < 0) continue;
      ++count;
      times = {std::min(times.begin, u64(t)), std::max(times.end, u64(t))};
    }
  });
  if (count == 0) return "never held";
  const u64 systems = io::volume(dataset.box());
  const std::string where =
      systems == 1 ? "" : fmt::format(" in {} of {},", format_count(count), counted(systems, "system"));
  return fmt::format("held{} first at t = {}{}", where, format_count(times.begin),
                     times.empty() ? "" : " to " + format_count(times.end));
}

class FirstPassages final : public Diagnostic {
 public:
  FirstPassages(const Study& study, const study::Value& /*table*/) : study_(study) {}

  void add_formulas(model::Lowering& lowering) override {
    Model& model = lowering.model();
    Graph& graph = model.graph;
    own_.begin = model.series.size();
    for (const model::Table table : {model::Table::stop, model::Table::passage}) {
      for (const model::Formula& formula : lowering.formulas().of(table)) {
        // This is false for NaN, unlike a test for "not 0".
        const NodeId size = graph.apply(Op::abs, {lowering.lower(formula, model::context::kCondition)});
        const NodeId holds = graph.apply(Op::less, {graph.constant(0), size});
        const NodeId t = graph.input({.op = Op::time, .scope = Scope::step});
        model.series.push_back({dataset_of(formula.entry), graph.apply(Op::where, {holds, t, graph.constant(kNotYet)}),
                                formula.entry.origin("condition"), /*is_in_study=*/false});
        ++model.unrecorded_series;
        if (table == model::Table::stop) (model.stop ? *model.stop : model.stop.emplace()).conditions.push_back(holds);
      }
    }
    own_.end = model.series.size();
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    std::vector<io::ResultDataset> all;
    for (const model::Scalar& series : std::span(model.series).subspan(own_.begin, own_.size())) {
      all.push_back({.name = series.name,
                     .type = io::h5::Type::integer,
                     .description = "the first t at which the condition held, else -1",
                     .origin = series.origin,
                     .survives_divergence = true});
    }
    return all;
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    for (u64 series = own_.begin; series < own_.end; ++series) {
      const std::vector<double> minima = active.engine->read_scalar(active.scalar_layout.minimum_of(series));
      std::vector<i64> times(active.systems(), -1);
      for (u64 system = 0; system < times.size(); ++system) {
        const engine::SystemEnd end = active.ends()[system];
        const bool follows_divergence = end.has_diverged() && end.t == 0 && active.chain_index() > 0;
        if (active.samples(system) > 0 && minima[system] <= double(end.t) && !follows_divergence)
          times[system] = i64(minima[system]);
      }
      output.write(active.model.series[series].name, std::move(times));
    }
  }

  [[nodiscard]] std::vector<std::string> summarise(const io::h5::File& result) const override {
    std::vector<std::string> lines;
    for (const auto& [table, conditions] : {std::pair{"stop", &study_.stops}, {"passage", &study_.passages}}) {
      for (const study::Entry& condition : *conditions)
        lines.push_back(
            fmt::format("{}: '{}' {}", table, condition.name, describe_times(result.dataset(dataset_of(condition)))));
    }
    return lines;
  }

 private:
  const Study& study_;
  Range own_;  // its entries of Model::series
};

}  // namespace

Module definition() { return {.make = make<FirstPassages>}; }

}  // namespace gcmap::diagnostics::passages
