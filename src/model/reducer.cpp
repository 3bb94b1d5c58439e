#include "model/reducer.hpp"

#include <algorithm>

#include "model/stages.hpp"

namespace gcmap::model {
namespace {

using Kind = formula::Syntax::Kind;

constexpr int kMaxReducingPasses = 3;

bool is_boolean(Op op) { return op >= Op::less && op <= Op::either; }

}  // namespace

bool Reducer::fits(const Call& call) {
  const int own = call.kind == Kind::var || call.kind == Kind::std ? 2 : 1;
  const int before = std::max(order_.known_after(call.term), order_.known_after(call.condition.value_or(call.term)));
  return before + own <= kMaxReducingPasses;
}

NodeId Reducer::reduce(Call call) {
  // The condition is converted to 1 or 0, so that rounding to single precision cannot change it and its sum counts the
  // selected maps.
  if (call.condition && !is_boolean(graph_[*call.condition].op))
    call.condition = graph_.apply(Op::not_equal, {*call.condition, graph_.constant(0)});

  if (call.kind == Kind::sum) return primitive(Combine::sum, call.term, call);
  if (call.kind == Kind::min) return extreme(Combine::min, call);
  if (call.kind == Kind::max) return extreme(Combine::max, call);
  const NodeId centre = mean(call.term, call);
  if (call.kind == Kind::mean) return centre;
  const NodeId deviation = graph_.apply(Op::subtract, {call.term, centre});
  const NodeId variance = mean(graph_.apply(Op::multiply, {deviation, deviation}), call);
  return call.kind == Kind::var ? variance : graph_.apply(Op::sqrt, {variance});
}

NodeId Reducer::primitive(Combine kind, NodeId term, const Call& call) {
  if (call.condition) term = graph_.apply(Op::where, {*call.condition, term, graph_.constant(neutral(kind))});
  term = graph_.convert(term, model_.precision);
  const auto [entry, is_new] =
      known_.try_emplace({kind, term, call.at_start, call.by_population}, static_cast<u32>(model_.reductions.size()));
  if (is_new) model_.reductions.push_back({kind, term, call.at_start, call.by_population});
  return reduced_node(model_, entry->second);
}

NodeId Reducer::count(const Call& call) {
  if (call.condition)
    return primitive(Combine::sum, *call.condition, {.at_start = call.at_start, .by_population = call.by_population});
  if (call.by_population) return graph_.input({.op = Op::population_size, .scope = Scope::population});
  return graph_.input({.op = Op::size, .scope = Scope::system});
}

NodeId Reducer::mean(NodeId term, const Call& call) {
  const NodeId sum = primitive(Combine::sum, term, call);
  return graph_.apply(Op::divide, {sum, count(call)});
}

NodeId Reducer::extreme(Combine kind, const Call& call) {
  const NodeId found = primitive(kind, call.term, call);
  if (!call.condition) return found;
  const NodeId maps = count(call);
  return graph_.apply(Op::where, {maps, found, graph_.constant(ieee::nan())});
}

}  // namespace gcmap::model
