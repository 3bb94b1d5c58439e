#include "model/build.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/carry_over.hpp"
#include "model/lowering.hpp"
#include "model/matrix_entries.hpp"
#include "model/prune.hpp"
#include "model/stages.hpp"
#include "model/start_order.hpp"
#include "model/stop.hpp"
#include "model/system_value.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/misplaced.hpp"

namespace gcmap::model {
namespace {

Scalar scalar_of(const Formula& formula, std::string_view kind, NodeId value) {
  return {formula.entry.name, value, formula.entry.origin(kind)};
}

class Builder {
 public:
  explicit Builder(const Study& study)
      : study_(study),
        formulas_(study),
        model_{.precision = study.single_precision ? Precision::f32 : Precision::f64,
               .populations = study.populations ? study.populations->count : 0},
        lowering_(study, formulas_, model_) {}

  Model build(Extension& extension) {
    add_dynamics();
    add_observables();
    select_series();
    extension.add_formulas(lowering_);
    const std::vector<u32> recorded = add_trajectories();
    check_unused();
    check_matrices(model_, study_);
    add_derived();
    start_histories_of_stages();
    return prune(model_, lowering_.field_order(), recorded);
  }

 private:
  void add_series(Scalar series) {
    const bool is_by_population = model_.graph[series.value].scope == Scope::population;
    (is_by_population ? model_.population_series : model_.series).push_back(std::move(series));
  }

  void add_dynamics() {
    for (const Formula& variable : formulas_.of(Table::update)) lowering_.array_of(variable);
    for (const Formula& field : formulas_.of(Table::fields))
      add_series(scalar_of(field, "field", lowering_.value_of(field, context::kField)));
    for (const Formula& field : formulas_.of(Table::fields)) {
      const Formula* before = formulas_.find(Table::initial, field.entry.name);
      const NodeId value =
          before != nullptr ? lowering_.lower(*before, context::kInitialField) : model_.graph.constant(0);
      model_.fields[lowering_.field_index(field)].before = value;
    }
    for (const Formula& start : formulas_.of(Table::common)) {
      const NodeId value = lowering_.lower_for_system(start, context::kInitialCommon);
      Field& field = model_.fields[lowering_.field_index(start)];
      field.before = value;
      add_series(scalar_of(start, "common variable", field.value));
    }
    lowering_.add_next_values();
  }

  // Before t = 0, a field has the same value at every stage.
  void start_histories_of_stages() {
    for (Field& field : model_.fields) {
      if (field.role == Field::Role::stage_history) field.before = model_.fields[field.owner.value()].before;
    }
  }

  void add_observables() {
    for (const Formula& observable : formulas_.of(Table::observe))
      add_series(scalar_of(observable, "observable", lowering_.lower(observable, context::kObservable)));
  }

  void select_series() {
    const auto is_recorded = [&](const Scalar& series) {
      return !study_.series_quantities || std::ranges::count(*study_.series_quantities, series.name) != 0;
    };
    model_.unrecorded_series = std::ranges::stable_partition(model_.series, is_recorded).size();
    model_.unrecorded_population_series = std::ranges::stable_partition(model_.population_series, is_recorded).size();
  }

  // Returns the indices of all recorded arrays, including the quenched ones.
  std::vector<u32> add_trajectories() {
    std::vector<u32> recorded;
    if (!study_.trajectories) return recorded;
    std::vector<Trajectory> formulas;
    for (const std::string& name : study_.trajectories->variables) {
      const Formula& named = *formulas_.meaning_of(name);
      if (named.table == Table::define) {
        formulas.push_back({.name = name, .value = recorded_formula(named)});
        continue;
      }
      recorded.push_back(lowering_.array_of(named));
      if (named.table == Table::update) model_.trajectories.push_back({.name = name, .array = recorded.back()});
    }
    std::ranges::move(formulas, std::back_inserter(model_.trajectories));
    return recorded;
  }

  NodeId recorded_formula(const Formula& named) {
    const NodeId value = lowering_.value_of(named, context::kTrajectory);
    if (model_.graph[value].scope > Scope::step) return model_.graph.convert(value, Precision::f64);
    const std::string& name = named.entry.name;
    const std::vector<study::Value>& listed = study_.document["trajectories"]["variables"].items;
    study::reject(std::ranges::find(listed, name, &study::Value::text)->location,
                  fmt::format("'{}' is the same for all maps, so it has no trajectories", name),
                  "move it from [define] to [fields], which records it as a series");
  }

  void check_unused() {
    std::vector<std::string> used;
    std::vector<const Formula*> unused;
    for (const Table table : {Table::parameters, Table::quenched, Table::define, Table::matrices}) {
      for (const Formula& formula : formulas_.of(table)) {
        if (!lowering_.was_used(formula))
          unused.push_back(&formula);
        else if (table == Table::parameters)
          used.push_back(formula.entry.name);
      }
    }
    // Errors in unused formulas are reported first, because a typo there may be the reason why a parameter is unused.
    for (const Formula* formula : unused) lowering_.check_unused(*formula);
    for (const Formula* formula : unused) {
      if (formula->table == Table::parameters) check_unused_parameter(formula->entry, used);
    }
    std::ranges::for_each(study_.matrices, [&](const study::Entry& matrix) { check_unused_matrix(matrix); });
    for (const study::ListedMatrix& matrix : study_.listed_matrices) check_unused_matrix(matrix.entry);
  }

  // A model may define parameters that the study's formulas do not use. But an unused parameter that the study sets or
  // sweeps is most likely misspelt.
  void check_unused_parameter(const study::Entry& parameter, std::span<const std::string> used) const {
    const std::optional<study::SweptParameter> swept = study::find_swept(study_, parameter.name);
    if (!swept && !parameter.is_above_base_layer) return;
    study::reject(swept ? swept->location : parameter.name_location,
                  fmt::format("the parameter '{}' is {}, but nothing uses it", parameter.name, swept ? "swept" : "set"),
                  used.empty() ? "use it in a formula, or remove it"
                               : study::hint_for_name(*study_.schema, parameter.name, used));
  }

  void check_unused_matrix(const study::Entry& matrix) const {
    std::vector<std::string> used(model_.matrices.size());
    std::ranges::transform(model_.matrices, used.begin(), &Matrix::name);
    if (!matrix.is_above_base_layer || std::ranges::count(used, matrix.name) > 0) return;
    study::reject(
        matrix.name_location, fmt::format("the matrix '{}' is set, but nothing uses it", matrix.name),
        used.empty() ? "use it in couple(), or remove it" : study::hint_for_name(*study_.schema, matrix.name, used));
  }

  void add_derived() {
    for (const Formula& parameter : formulas_.of(Table::parameters)) {
      const NodeId value = lowering_.value_of(parameter, context::kParameter);
      if (!study::find_swept(study_, parameter.entry.name) && !axes_of(model_, study_, {value}).empty())
        model_.derived.push_back(scalar_of(parameter, "parameter", value));
    }
  }

  const Study& study_;
  Formulas formulas_;
  Model model_;
  Lowering lowering_;
};

}  // namespace

Model build_model(const Study& study, Extension& extension) {
  Model model = Builder(study).build(extension);
  if (model.graph.size() > study::limits::kOperations) {
    study::reject({study.update.front().location.file}, fmt::format("the model has {} operations; the limit is {}",
                                                                    model.graph.size(), study::limits::kOperations));
  }
  model.has_listed_times = !study.time_lists.empty();
  if (!model.trajectories.empty())
    model.trajectory_share = double(study.trajectories.value().schedule.rows()) / double(study.last_t() + 1);
  for (Histogram& histogram : model.histograms) {
    if (!histogram.has_series) histogram.times = study.histogram_times;
    histogram.times = histogram.times.between(0, study.last_t() + 1);
    histogram.due_share = double(histogram.times.rows()) / double(study.last_t() + 1);
  }
  extension.transform(model);
  if (study.continuation) add_carry_over(model, study);
  complete_stop(model, study);
  mark_reductions_of_whole_steps(model);
  order_start(model, study);
  model.passes = build_passes(model);
  return model;
}

}  // namespace gcmap::model
