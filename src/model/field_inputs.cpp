#include "model/field_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace gcmap::model {
namespace {

std::vector<bool> find_quenched(const Model& model) {
  std::vector<bool> quenched(model.graph.size());
  const auto is_fixed = [&](NodeId id) { return quenched[id] || model.graph[id].scope <= Scope::system; };
  for (NodeId id = 0; id < model.graph.size(); ++id) {
    const Node& node = model.graph[id];
    if (node.scope != Scope::map) continue;
    quenched[id] = node.op == Op::array         ? !model.arrays[node.index].next
                   : formula::is_input(node.op) ? node.op == Op::map_index
                                                : std::ranges::all_of(node.operands(), is_fixed);
  }
  return quenched;
}

// How a message refers to an operation.
std::string_view wording_of(Op op) {
  if (op >= Op::less && op <= Op::either) return "a comparison";
  if (op == Op::chain_multiply || op == Op::chain_divide) return "the derivative of a function";
  return name_of(op);
}

// The obstacle, if any, in the operation of a node that changes with the map and in time.
std::optional<Obstacle> obstacle_in(const Graph& graph, const FieldInputs& inputs, const Node& node) {
  const auto changes = [&](NodeId id) { return graph[id].scope == Scope::map && !inputs.is_quenched(id); };
  const std::string only_polynomials =
      "the fields' sums, and the updates of the variables in them, must be polynomials in a map's own values; remove "
      "run.lookahead";
  switch (node.op) {
    case Op::array:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::negate: return std::nullopt;
    case Op::divide:
      if (!changes(node.operand[1])) return std::nullopt;
      return Obstacle{"a division by a map's changing value", only_polynomials};
    case Op::where:
      if (!changes(node.operand[0])) return std::nullopt;
      return Obstacle{"a condition on a map's changing value",
                      "a condition may depend on i and quenched values, or else be the same for all maps"};
    case Op::power: {
      const Node& exponent = graph[node.operand[1]];
      if (exponent.op == Op::constant && exponent.value >= 0 && exponent.value == std::floor(exponent.value))
        return std::nullopt;
      if (changes(node.operand[1])) return Obstacle{"a map's changing value in an exponent", only_polynomials};
      return Obstacle{"a power of a map's changing value",
                      "the exponent must be a whole number from 0 up that is written out, as in x^3"};
    }
    case Op::uniform:
    case Op::normal:
    case Op::cauchy:
      return Obstacle{"noise on each map",
                      "no moment predicts it; noise that is common to all maps, drawn in [fields], is allowed"};
    default: return Obstacle{fmt::format("{} of a map's changing value", wording_of(node.op)), only_polynomials};
  }
}

}  // namespace

FieldInputs::FieldInputs(const Model& model) : quenched(find_quenched(model)) {
  const Graph& graph = model.graph;
  std::set<u32> summed;
  for (u32 f = 0; f < model.fields.size(); ++f) {
    if (!model.fields[f].is_in_study) continue;
    for (const NodeId id : graph.program({&model.fields[f].value, 1})) {
      if (graph[id].op != Op::reduced) continue;
      summed.insert(graph[id].index);
      if (fields.empty() || fields.back() != f) fields.push_back(f);
    }
  }
  reductions.assign(summed.begin(), summed.end());
  for (const u32 r : reductions) terms.push_back(model.reductions[r].term);

  std::set<u32> arrays;
  for (std::vector<NodeId> roots = terms; !roots.empty();) {
    for (const NodeId id : graph.program(std::exchange(roots, {}))) {
      if (graph[id].op != Op::array || !arrays.insert(graph[id].index).second) continue;
      if (const auto next = model.arrays[graph[id].index].next) roots.push_back(*next);
    }
    std::ranges::copy(roots, std::back_inserter(updates));
  }
}

std::optional<Obstacle> find_obstacle(const Model& model, const FieldInputs& inputs) {
  const Graph& graph = model.graph;
  const auto at = [&](NodeId id, const Obstacle& obstacle) {
    return Obstacle{fmt::format("{} in {}", obstacle.cause, model.origins[id]), obstacle.hint};
  };
  if (model.precision == Precision::f32)
    return Obstacle{"single precision", "a prediction loses a few digits, so it needs run.precision = \"double\""};

  for (NodeId id = 0; id < model.origins.size(); ++id) {
    const Node& node = graph[id];
    if (node.op == Op::neighbour)
      return at(id, {"shift()", "neighbours are exchanged at every step, so no pass could serve several steps"});
    if (node.op == Op::window)
      return at(id, {"window()", "windows are summed at every step, so no pass could serve several steps"});
    if (node.scope == Scope::population)
      return at(id, {"populations", "moments predict only the sums over all maps; remove run.lookahead"});
    if (node.op != Op::reduced || !std::ranges::binary_search(inputs.reductions, node.index)) continue;
    if (const Combine kind = model.reductions[node.index].kind; kind != Combine::sum) {
      return at(id, {kind == Combine::min ? "min() over the maps" : "max() over the maps",
                     "moments predict only sums and means; if no map feels this field, move it to [observe]"});
    }
  }

  std::vector<NodeId> roots = inputs.terms;
  std::ranges::copy(inputs.updates, std::back_inserter(roots));
  for (const NodeId id : graph.program(roots)) {
    if (graph[id].scope != Scope::map || inputs.is_quenched(id)) continue;
    if (const auto obstacle = obstacle_in(graph, inputs, graph[id])) return at(id, *obstacle);
  }
  return std::nullopt;
}

}  // namespace gcmap::model
