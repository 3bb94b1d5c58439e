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

// The first times of one condition, over all systems in which it held.
struct Times {
  u64 count = 0;
  u64 count_at_once = 0;  // at the end of the transient
  u64 earliest = kNever;
  u64 latest = 0;
};

Times read_times(const io::h5::Dataset& dataset, u64 transient) {
  Times times;
  io::for_each_piece(dataset.box(), [&](const io::Box& piece) {
    for (const i64 t : dataset.read<i64>(piece)) {
      if (t < 0) continue;
      ++times.count;
      times.count_at_once += u64(t) == transient ? 1 : 0;
      times.earliest = std::min(times.earliest, u64(t));
      times.latest = std::max(times.latest, u64(t));
    }
  });
  return times;
}

// Such as "held in 980 of 1,000 systems, first at t = 12 to 4,311".
std::string describe(const Times& times, u64 systems) {
  if (times.count == 0) return "never held";
  const std::string where =
      systems == 1 ? "" : fmt::format(" in {} of {},", format_count(times.count), counted(systems, "system"));
  return fmt::format("held{} first at t = {}{}", where, format_count(times.earliest),
                     times.latest == times.earliest ? "" : " to " + format_count(times.latest));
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
        const NodeId size = graph.apply(Op::abs, {lowering.lower_for_system(formula, model::context::kCondition)});
        const NodeId holds = graph.apply(Op::less, {graph.constant(0), size});
        const NodeId t = graph.input({.op = Op::time, .scope = Scope::step});
        model.series.push_back({io::names::first_time_of(formula.entry),
                                graph.apply(Op::where, {holds, t, graph.constant(kNotYet)}),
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
                     .survives_lengthening = true,
                     .survives_divergence = true});
    }
    return all;
  }

  void write_so_far(const engine::ActiveBatch& active, Output& output) override {
    if (active.t < study_.transient) return;
    for (u64 series = own_.begin; series < own_.end; ++series)
      output.add_times(active.model.series[series].name, first_times(active, series));
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    for (u64 series = own_.begin; series < own_.end; ++series)
      output.write(active.model.series[series].name, first_times(active, series));
  }

  [[nodiscard]] std::vector<std::string> review(const io::h5::File& result, const Model& /*model*/) const override {
    std::vector<std::string> warnings;
    if (study_.transient == 0) return warnings;
    for_each_condition(result, [&](const std::string& name, const Times& times, u64 /*systems*/) {
      if (times.count_at_once == 0) return;
      warnings.push_back(
          fmt::format("{} held already at the end of the transient in {}, and may have held earlier. If it "
                      "measures a lifetime, set run.transient = 0",
                      name, counted(times.count_at_once, "system")));
    });
    return warnings;
  }

  [[nodiscard]] std::vector<std::string> summarise(const io::h5::File& result) const override {
    std::vector<std::string> lines;
    for_each_condition(result, [&](const std::string& name, const Times& times, u64 systems) {
      lines.push_back(name + " " + describe(times, systems));
    });
    return lines;
  }

 private:
  static std::vector<i64> first_times(const engine::ActiveBatch& active, u64 series) {
    const std::vector<double> minima = active.engine->read_scalar(active.scalar_layout.minimum_of(series));
    std::vector<i64> times(active.systems(), -1);
    for (u64 system = 0; system < times.size(); ++system) {
      const engine::SystemEnd end = active.ends()[system];
      const bool follows_divergence = end.has_diverged() && end.t == 0 && active.chain_index() > 0;
      if (active.samples(system) > 0 && minima[system] <= double(end.t) && !follows_divergence)
        times[system] = i64(minima[system]);
    }
    return times;
  }

  // Calls visit(a name such as "stop: 'done'", its times, the number of systems).
  void for_each_condition(const io::h5::File& result, const auto& visit) const {
    for (const auto& [table, conditions] : {std::pair{"stop", &study_.stops}, {"passage", &study_.passages}}) {
      for (const study::Entry& condition : *conditions) {
        const io::h5::Dataset dataset = result.dataset(io::names::first_time_of(condition));
        visit(fmt::format("{}: '{}'", table, condition.name), read_times(dataset, study_.transient),
              io::volume(dataset.box()));
      }
    }
  }

  const Study& study_;
  Range own_;  // its entries of Model::series
};

}  // namespace

Module definition() { return {.make = make<FirstPassages>}; }

}  // namespace gcmap::diagnostics::passages
