#include "engine/step_profile.hpp"

#include <algorithm>
#include <set>

namespace gcmap::engine {
namespace {

using Nodes = std::vector<NodeId>;

// In double additions. A sine and a cosine of one angle cost as much as either, and are listed at half.
double work_of(const Node& node) {
  const double plain = node.precision == Precision::f64 ? 1 : 0.5;
  switch (node.op) {
    case Op::map_index: return 1;
    case Op::neighbour: return 4;
    case Op::uniform: return 28;
    case Op::normal:
    case Op::cauchy: return 66;
    case Op::negate:
    case Op::abs: return 0;
    case Op::narrow:
    case Op::widen:
    case Op::floor:
    case Op::ceil: return 3;
    case Op::divide:
    case Op::sqrt: return 10 * plain;
    case Op::chain_multiply: return 4 * plain;
    case Op::chain_divide:
    case Op::mod: return 14 * plain;
    case Op::sin:
    case Op::cos: return 16;
    case Op::exp: return 20;
    case Op::log:
    case Op::tanh: return 35;
    case Op::tan:
    case Op::atan:
    case Op::atan2: return 45;
    case Op::power: return 100;
    default: return is_input(node.op) ? 0 : plain;
  }
}

bool is_trigonometric(const Node& node) { return node.op == Op::sin || node.op == Op::cos; }

// The nodes of Scope::map that `roots` need, beyond those that are `known`; in ascending order.
Nodes map_program(const Graph& graph, Nodes roots, const std::set<NodeId>& known, std::set<NodeId>* used = nullptr) {
  std::set<NodeId> found;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    if (graph[id].scope != Scope::map) continue;
    if (known.contains(id)) {
      if (used != nullptr) used->insert(id);
    } else if (found.insert(id).second) {
      roots.insert(roots.end(), graph[id].operands().begin(), graph[id].operands().end());
    }
  }
  return {found.begin(), found.end()};
}

// What is worth carrying if it is needed again: the arrays, and whatever the first half works out from them or from
// draws. A sine brings its cosine along.
std::set<NodeId> known_after(const Graph& graph, const Nodes& prepare) {
  std::set<NodeId> known;
  std::set<NodeId> angles;
  for (const NodeId id : prepare) {
    const Node& node = graph[id];
    const bool is_expensive =
        std::ranges::any_of(node.operands(), [&](NodeId operand) { return known.contains(operand); });
    if (is_expensive || node.op == Op::array || formula::is_draw(node.op)) known.insert(id);
    if (is_expensive && is_trigonometric(node)) angles.insert(node.operand[0]);
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].op == Op::array || (is_trigonometric(graph[id]) && angles.contains(graph[id].operand[0])))
      known.insert(id);
  }
  return known;
}

int most_live_bytes(const Graph& graph, const Nodes& program, const Nodes& results) {
  std::set<NodeId> live;
  int bytes = 0;
  const auto need = [&](NodeId id) {
    if (graph[id].scope == Scope::map && live.insert(id).second) bytes += formula::bytes_of(graph[id].precision);
  };
  std::ranges::for_each(results, need);
  int most = bytes;
  for (auto id = program.rbegin(); id != program.rend(); ++id) {
    if (graph[*id].op != Op::array && live.erase(*id) > 0) bytes -= formula::bytes_of(graph[*id].precision);
    std::ranges::for_each(graph[*id].operands(), need);
    most = std::max(most, bytes);
  }
  return most;
}

Nodes joined(Nodes first, const Nodes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::vector<NodeId> terms_of(const Model& model, model::Stage stage) {
  Nodes terms;
  for (const model::Reduction& reduction : model.reductions) {
    if (reduction.stage == stage) terms.push_back(reduction.term);
  }
  return terms;
}

bool counts_maps(const Model& model, const model::Histogram& histogram) {
  return model.graph[histogram.value].scope == Scope::map;
}

StepProfile::StepProfile(const Model& model) {
  const Graph& graph = model.graph;
  for (const model::Reduction& reduction : model.reductions) ++reductions[static_cast<int>(reduction.stage)];

  Nodes nexts;
  for (const model::Array& array : model.arrays) {
    array_bytes += formula::bytes_of(array.precision);
    if (!array.next) continue;
    changing_bytes += formula::bytes_of(array.precision);
    nexts.push_back(*array.next);
  }
  Nodes histogram_values;
  for (const model::Histogram& histogram : model.histograms) {
    if (counts_maps(model, histogram)) histogram_values.push_back(histogram.value);
  }
  has_histograms = !histogram_values.empty();
  further_passes = int(reductions[2] > 0) + int(reductions[3] > 0) + int(has_histograms);
  const Nodes observed = joined(
      joined(terms_of(model, model::Stage::observe), terms_of(model, model::Stage::observe_again)), histogram_values);

  const Nodes early = joined(terms_of(model, model::Stage::fields), model.halo_values);
  const std::set<NodeId> known = known_after(graph, map_program(graph, early, {}));
  std::set<NodeId> used;
  const Nodes update = map_program(graph, nexts, known, &used);
  const Nodes observe = map_program(graph, observed, known, &used);
  // An array that never changes is carried as itself, needed or not.
  std::erase_if(used, [&](NodeId id) { return graph[id].op == Op::array && !model.arrays[graph[id].index].next; });
  carried.assign(used.begin(), used.end());
  const Nodes prepare = map_program(graph, joined(early, carried), {});

  carry_bytes = array_bytes - changing_bytes;
  for (const NodeId id : carried) carry_bytes += formula::bytes_of(graph[id].precision);
  live_bytes = std::max({array_bytes, carry_bytes, most_live_bytes(graph, prepare, joined(early, carried)),
                         most_live_bytes(graph, update, nexts), most_live_bytes(graph, observe, observed)});

  std::set<NodeId> uniforms;
  const auto total_work = [&](const Nodes& program) {
    double work = 0;
    for (const NodeId id : program) {
      work += work_of(graph[id]);
      branches |= work_of(graph[id]) >= 5;
      for (const NodeId operand : graph[id].operands()) {
        if (graph[operand].scope == Scope::system || graph[operand].scope == Scope::step) uniforms.insert(operand);
      }
    }
    return work;
  };
  prepare_work = total_work(prepare) + 8.0 * static_cast<double>(model.halo_values.size());
  update_work = total_work(update);
  observe_work = total_work(observe) + 20.0 * static_cast<double>(histogram_values.size());
  uniform_bytes = static_cast<int>(8 * (uniforms.size() + model.streams.size() + model.fields.size()));
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].scope == Scope::step) scalar_work += work_of(graph[id]);
  }
}

}  // namespace gcmap::engine
