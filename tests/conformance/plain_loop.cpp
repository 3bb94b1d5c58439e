#include "plain_loop.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <numeric>
#include <set>
#include <utility>

#include "kernels/shared/random.hpp"
#include "kernels/shared/statistics.hpp"
#include "plain_qr.hpp"
#include "plain_sums.hpp"
#include "tree_sum.hpp"

namespace gcmap::conformance {
namespace {

using MapValues = std::vector<double>;  // a value for each map

double extreme(Combine kind, const MapValues& terms) {
  const auto below = [](double a, double b) { return a < b || (a == b && std::signbit(a) && !std::signbit(b)); };
  if (std::ranges::any_of(terms, [](double term) { return std::isnan(term); })) return std::nan("");
  return kind == Combine::min ? std::ranges::min(terms, below) : std::ranges::max(terms, below);
}

bool is_due(const Schedule& schedule, u64 t) {
  for (u64 row = 0; row < schedule.rows(); ++row) {
    if (schedule.time(row) == t) return true;
  }
  return false;
}

class PlainSystem {
 public:
  PlainSystem(const Job& job, u64 member, Outputs& outputs)
      : job_(job),
        model_(job.model),
        member_(member),
        system_(member / model_.copies),
        maps_(job.batch.maps()),
        layout_(model_),
        outputs_(outputs) {
    std::iota(all_maps_.begin(), all_maps_.end(), 0);
  }

  void begin(u64 chain_index) {
    chain_index_ = chain_index;
    parameters_ = job_.parameters_at(chain_index);
    reduced_.clear();
    chain_index == 0 ? start() : carry_over();
    evaluate_time();
  }

  // Returns false, without a step, at the end of the run or after a stop.
  bool advance() {
    if (t_ == job_.study.last_t()) return false;
    if (job_.restart && t_ == job_.restart->from) t_ = job_.restart->to;
    if (job_.change_at == t_) parameters_ = job_.changed_parameters(chain_index_);
    // The time, the parameters or the tangent vector may have changed since they were computed.
    share_between_maps();
    if (model_.stop && scalar_state_[layout_.stopped_at] >= 0) {
      accumulate();
      return false;
    }
    do {
      step();
      evaluate_time();
    } while (stage_ > 0);
    return true;
  }

  [[nodiscard]] u64 time() const { return t_; }
  PlainCopy state() { return {arrays_, scalar_state_}; }
  void end() { report(); }

 private:
  [[nodiscard]] u64 origin() const { return chain_index_ * job_.study.last_t(); }

  [[nodiscard]] double draw(const Node& node, u64 map) const {
    const u64 key = job_.batch.keys[member_ * model_.streams.size() + node.index];
    const u64 t = model_.streams[node.index].at_start ? random::kBeforeStart : origin() + t_;
    const bool common = node.scope != Scope::map;
    const u64 pair = common ? random::kCommonPair : random::pair_of(map);
    const random::Pair both = node.op == Op::uniform  ? random::uniform(key, pair, t)
                              : node.op == Op::normal ? random::normal(key, pair, t)
                                                      : random::cauchy(key, pair, t);
    return !common && random::is_second(map) ? both.second : both.first;
  }

  [[nodiscard]] u64 population_of(u64 map) const {
    const std::vector<u64>& bounds = job_.batch.population_bounds;
    return std::ranges::upper_bound(bounds, map) - bounds.begin() - 1;
  }
  [[nodiscard]] Range maps_of(u64 population) const {
    return {job_.batch.population_bounds[population], job_.batch.population_bounds[population + 1]};
  }
  [[nodiscard]] u64 width_of(u32 field) const { return model_.width_of(model_.fields[field]); }

  [[nodiscard]] u64 place_of(u32 field, u64 t, u64 population) const {
    const u64 size = model_.fields[field].history;
    return layout_.history[field].begin + population * size + t % size;
  }
  double& history(u32 field, u64 t, u64 population) { return scalar_state_[place_of(field, t, population)]; }

  double& present(u32 field, u64 population) {
    return stage_ == 0 ? history(field, t_, population) : stage_fields_[{field, population}];
  }

  double coupled(const Node& node, u64 row) {
    const u64 count = model_.populations;
    const model::Matrix& matrix = model_.matrices[node.index];
    std::vector<u64> entries(count);
    std::iota(entries.begin(), entries.end(), row * count);
    MapValues products = matrix.formula
                             ? evaluate_at({*matrix.formula}, entries)[0]
                             : MapValues(&(*matrix.listed)[row * count], &(*matrix.listed)[row * count] + count);
    for (u64 column = 0; column < count; ++column)
      products[column] *= present(model_.graph[node.operand[0]].index, column);
    return plain_row_sum(products);
  }

  double node_at(const Node& node, u64 map, const std::vector<double>& known) {
    const double operands[] = {known[node.operand[0]], known[node.operand[1]], known[node.operand[2]]};
    const u64 population = node.scope == Scope::population ? population_of(map) : 0;
    switch (node.op) {
      case Op::constant: return node.value;
      case Op::parameter: return parameters_[system_ * model_.parameters.size() + node.index];
      case Op::size: return double(maps_);
      case Op::transient: return double(job_.study.transient);
      case Op::origin: return double(origin());
      case Op::time: return double(t_);
      case Op::steps_ahead: return double(t_ % model_.lookahead);
      case Op::is_stage: return stage_ == node.index ? 1 : 0;
      case Op::map_index: return double(map);
      case Op::array: return arrays_[node.index][map];
      case Op::field: return present(node.index, population);
      case Op::past: return history(node.index, t_ - u64(operands[0]), population);
      case Op::reduced: return reduced_.at(node.index)[population];
      case Op::window: return windows_[node.index][map];
      case Op::population: return double(population);
      case Op::population_size: return double(maps_of(population).size());
      case Op::coupled: return coupled(node, population);
      case Op::neighbour: return halo_values_[node.index][(map + 32 * maps_ + node.offset) % maps_];
      default: return is_draw(node.op) ? draw(node, map) : formula::evaluate(node.op, node.precision, operands);
    }
  }

  std::vector<MapValues> evaluate_at(const std::vector<NodeId>& roots, const std::vector<u64>& maps) {
    const std::vector<NodeId> program = model_.graph.program(roots);
    compute_inputs_of(program);
    std::vector<double> known(model_.graph.size());
    std::vector<MapValues> result(roots.size(), MapValues(maps.size()));
    for (u64 m = 0; m < maps.size(); ++m) {
      for (const NodeId id : program) {
        const Node& node = model_.graph[id];
        if (m > 0 && node.scope <= Scope::step) continue;
        const double value = node_at(node, maps[m], known);
        known[id] = node.precision == Precision::f32 ? float(value) : value;
      }
      for (size_t k = 0; k < roots.size(); ++k) result[k][m] = known[roots[k]];
    }
    return result;
  }
  std::vector<MapValues> evaluate_per_map(const std::vector<NodeId>& roots) { return evaluate_at(roots, all_maps_); }
  double scalar(NodeId id) { return evaluate_at({id}, {0})[0][0]; }
  // The node's value for the system if `count` is 1, and otherwise for each population.
  std::vector<double> values_of(NodeId id, u64 count) {
    std::vector<u64> first_maps{0};
    while (first_maps.size() < count) first_maps.push_back(maps_of(first_maps.size()).begin);
    return evaluate_at({id}, first_maps)[0];
  }

  void share_between_maps() {
    halo_values_ = evaluate_per_map(model_.halo_values);
    windows_.clear();
    for (const model::Window& window : model_.windows)
      windows_.push_back(plain_window_means(evaluate_per_map({window.term})[0], u64(scalar(window.radius))));
  }

  // The plain loop knows nothing of Model::passes. It computes each field and reduction when a formula first needs it.
  void compute_inputs_of(const std::vector<NodeId>& program) {
    for (const NodeId id : program) {
      const Node& node = model_.graph[id];
      if (node.op == Op::field) compute_field(node.index);
      if (node.op == Op::reduced) reduce(node.index);
    }
  }

  void compute_field(u32 field) {
    if (!pending_fields_.erase(field)) return;
    double& diverged_at = scalar_state_[engine::ScalarLayout::kDivergedAt];
    for (u64 p = 0; const double value : values_of(model_.fields[field].value, width_of(field))) {
      present(field, p++) = value;
      if (stage_ == 0 && model_.fields[field].is_in_study && !std::isfinite(value) && diverged_at == -1)
        diverged_at = double(t_);
    }
  }

  void reduce(u32 index) {
    if (reduced_.contains(index)) return;
    const model::Reduction& reduction = model_.reductions[index];
    const MapValues all = evaluate_per_map({reduction.term})[0];
    for (u64 p = 0; p < (reduction.by_population ? model_.populations : 1); ++p) {
      const Range maps = reduction.by_population ? maps_of(p) : Range{0, maps_};
      MapValues terms(maps.end, neutral(reduction.kind));
      std::copy_n(&all[maps.begin], maps.size(), &terms[maps.begin]);
      reduced_[index].push_back(reduction.kind != Combine::sum ? extreme(reduction.kind, terms)
                                : model_.precision == Precision::f64
                                    ? tree_sum(terms)
                                    : tree_sum(std::vector<float>(terms.begin(), terms.end())));
    }
  }

  void start() {
    scalar_state_[engine::ScalarLayout::kDivergedAt] = -1;
    if (model_.stop) scalar_state_[layout_.stopped_at] = -1;
    for (const model::Array& array : model_.arrays) {
      MapValues values = array.initial ? evaluate_per_map({*array.initial})[0] : MapValues(maps_);
      for (u64 map = 0; !array.initial && map < maps_; ++map) values[map] = Job::file_value(system_, map);
      arrays_.push_back(std::move(values));
    }
    for (u32 f = 0; f < model_.fields.size(); ++f) {
      for (u64 p = 0; const double before : values_of(model_.fields[f].before, width_of(f)))
        std::fill_n(&history(f, 0, p++), model_.fields[f].history, before);
    }
  }

  void carry_over() {
    const u64 end = std::exchange(t_, 0);
    for (const model::Assignment& assignment : model_.carry_over.value())
      arrays_[assignment.array] = evaluate_per_map({assignment.value})[0];
    const std::vector<double> old = std::exchange(scalar_state_, std::vector<double>(layout_.size));
    scalar_state_[engine::ScalarLayout::kDivergedAt] = old[engine::ScalarLayout::kDivergedAt] >= 0 ? 0 : -1;
    if (model_.stop) scalar_state_[layout_.stopped_at] = -1;
    for (u32 f = 0; f < model_.fields.size(); ++f) {
      const model::Field& field = model_.fields[f];
      for (u64 p = 0; p < width_of(f); ++p) {
        for (u64 lag = 0; lag < field.history; ++lag)
          history(f, -lag, p) = field.is_carried_over ? old[place_of(f, end - lag, p)] : scalar(field.before);
      }
    }
    std::ranges::fill(counts_, 0);
  }

  void accumulate() {
    for (size_t a = 0; a < arrays_.size(); ++a) {
      if (model_.arrays[a].role == model::Array::Role::accumulator)
        arrays_[a] = evaluate_per_map({model_.arrays[a].next.value()})[0];
    }
  }

  void step() {
    std::vector<NodeId> roots;
    for (const model::Array& array : model_.arrays) {
      if (array.next) roots.push_back(*array.next);
    }
    std::vector<MapValues> next = evaluate_per_map(roots);
    std::map<u32, std::vector<double>> next_fields;
    for (u32 f = 0; f < model_.fields.size(); ++f) {
      if (const std::optional<NodeId> value = model_.fields[f].next) next_fields[f] = values_of(*value, width_of(f));
    }
    for (size_t a = 0, k = 0; a < arrays_.size(); ++a) {
      if (model_.arrays[a].next) arrays_[a] = std::move(next[k++]);
    }
    stage_ = (stage_ + 1) % model_.stages;
    if (stage_ == 0) ++t_;
    for (const auto& [f, values] : next_fields) {
      for (u64 p = 0; p < values.size(); ++p) present(f, p) = values[p];
    }
  }

  void evaluate_time() {
    share_between_maps();
    reduced_.clear();
    for (u32 f = 0; f < model_.fields.size(); ++f) pending_fields_.insert(f);
    for (u32 f = 0; f < model_.fields.size(); ++f) compute_field(f);
    if (t_ < job_.study.transient || stage_ > 0) return;
    if (model_.stop && scalar(model_.stop->holds) != 0) scalar_state_[layout_.stopped_at] = double(t_);
    if (member_ % model_.copies != 0) return;
    for (size_t s = 0; s < model_.series.size(); ++s)
      sample(model_.series[s], 1, layout_.statistics[s], s < model_.recorded_series().size());
    for (size_t s = 0; s < model_.population_series.size(); ++s) {
      sample(model_.population_series[s], model_.populations, layout_.population_statistics[s],
             s < model_.recorded_population_series().size());
    }
    if (is_due(job_.batch.record_times.trajectories, t_)) record_trajectories();
    count_histograms();
  }

  void sample(const model::Scalar& series, u64 count, u64 place, bool is_recorded) {
    const std::vector<double> values = values_of(series.value, count);
    for (const double value : values) {
      Statistics statistics;
      std::memcpy(&statistics, &scalar_state_[place], sizeof(statistics));
      add_sample(statistics.open, statistics.closed, value, t_ - job_.study.transient);
      std::memcpy(&scalar_state_[place], &statistics, sizeof(statistics));
      place += sizeof(statistics) / sizeof(double);
    }
    if (is_recorded && is_due(job_.batch.record_times.series, t_)) add_output("series " + series.name) = values;
  }

  void record_trajectories() {
    const engine::MapSelection& selection = job_.batch.selection;
    for (const model::Trajectory& trajectory : model_.trajectories) {
      const MapValues all = trajectory.array ? arrays_[*trajectory.array] : evaluate_per_map({trajectory.value})[0];
      MapValues& values = add_output("trajectory " + trajectory.name);
      for (u64 k = 0; k < selection.count; ++k)
        values.push_back(all[job_.batch.own_maps().begin + (selection.listed.empty() ? k : selection.listed[k])]);
    }
  }

  void count_histograms() {
    for (size_t h = 0; h < model_.histograms.size(); ++h) {
      const model::Histogram& histogram = model_.histograms[h];
      if (!is_due(histogram.times, t_)) continue;
      const Scope scope = model_.graph[histogram.value].scope;
      const MapValues values = scope == Scope::map
                                   ? evaluate_per_map({histogram.value})[0]
                                   : values_of(histogram.value, scope == Scope::population ? model_.populations : 1);
      const auto [from, to, count] = histogram.bins;
      std::vector<double> lower_edges(count);
      for (int bin = 0; bin < count; ++bin) lower_edges[bin] = from + bin * ((to - from) / count);
      MapValues row(count);
      for (const double value : values) {
        if (!(value >= from && value <= to)) continue;
        ++row[std::ranges::upper_bound(lower_edges, value) - lower_edges.begin() - 1];
      }
      for (int bin = 0; bin < count; ++bin) counts_[layout_.first_bin[h] + bin] += row[bin];
      if (histogram.has_series) add_output("histogram " + histogram.name) = row;
    }
  }

  void report() {
    const u64 last = job_.key_time(chain_index_, job_.study.last_t());
    const auto add_final = [&](const char* name, const MapValues& values) { outputs_[{last, system_, name}] = values; };
    const Range own = job_.batch.own_maps();
    bool is_non_finite = false;
    bool are_unequal = false;
    for (const u32 a : model_.lasting_arrays()) {
      const MapValues values(arrays_[a].data() + own.begin, arrays_[a].data() + own.end);
      outputs_[{last, model_.copies_of(a) > 1 ? member_ : system_, "array " + model_.arrays[a].name}] = values;
      is_non_finite |= model_.arrays[a].role == model::Array::Role::state &&
                       std::ranges::any_of(values, [](double value) { return !std::isfinite(value); });
      are_unequal |= model_.arrays[a].role == model::Array::Role::state &&
                     std::ranges::any_of(values, [&](double value) { return value != values[0]; });
    }
    outputs_[{last, member_, "scalar state"}] = scalar_state_;
    if (model_.tangent && t_ == job_.study.last_t())
      outputs_[{last, member_, "localisation"}] = {plain_localisation(model_, state())};
    if (member_ % model_.copies != 0) return;
    add_final("counts", counts_);
    add_final("diverged at", {scalar_state_[engine::ScalarLayout::kDivergedAt]});
    add_final("non-finite", {is_non_finite ? 1.0 : 0.0});
    if (model_.carry_over) add_final("unequal", {are_unequal ? 1.0 : 0.0});
  }

  MapValues& add_output(const std::string& name) { return outputs_[{job_.key_time(chain_index_, t_), system_, name}]; }

  const Job& job_;
  const Model& model_;
  u64 member_, system_, maps_;
  engine::ScalarLayout layout_;
  Outputs& outputs_;

  u64 chain_index_ = 0;
  u64 t_ = 0;
  u32 stage_ = 0;
  std::vector<u64> all_maps_ = std::vector<u64>(maps_);
  std::map<std::pair<u32, u64>, double> stage_fields_;  // after stage 0, by field and population
  std::vector<double> parameters_;
  std::vector<MapValues> arrays_, halo_values_, windows_;
  std::map<u32, std::vector<double>> reduced_;  // at t_
  std::set<u32> pending_fields_;                // not yet computed at t_
  std::vector<double> scalar_state_ = std::vector<double>(layout_.size);
  std::vector<double> counts_ = std::vector<double>(layout_.bins);
};

}  // namespace

Outputs run_plain_loop(const Job& job) {
  Outputs outputs;
  for (u64 system = 0; system < job.batch.systems; ++system) {
    std::deque<PlainSystem> copies;
    std::vector<PlainCopy> states;
    for (u64 copy = 0; copy < job.model.copies; ++copy)
      states.push_back(copies.emplace_back(job, system * job.model.copies + copy, outputs).state());
    for (u64 chain_index = 0; chain_index < job.study.chain_length(); ++chain_index) {
      for (PlainSystem& copy : copies) copy.begin(chain_index);
      do {
        plain_qr(job, system, copies.front().time(), chain_index > 0, states);
      } while (std::ranges::count_if(copies, &PlainSystem::advance) > 0);
      for (PlainSystem& copy : copies) copy.end();
    }
  }
  return outputs;
}

}  // namespace gcmap::conformance
