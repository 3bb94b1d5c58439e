#include "model/reducer.hpp"

#include <algorithm>

namespace gcmap::model {
namespace {

using Kind = formula::Syntax::Kind;

constexpr Stage kPasses[] = {Stage::fields, Stage::observe, Stage::observe_again};

bool is_truth(Op op) { return op >= Op::less && op <= Op::either; }

}  // namespace

bool Reducer::fits(const Call& call) {
  const int own = call.kind == Kind::var || call.kind == Kind::std ? 2 : 1;
  return std::max(passes_before(call.term), passes_before(call.condition.value_or(call.term))) + own <=
         std::ssize(kPasses);
}

NodeId Reducer::reduce(Call call) {
  // As 1 or 0, which rounding to single precision cannot change, and which a sum counts.
  if (call.condition && !is_truth(graph_[*call.condition].op))
    call.condition = graph_.apply(Op::not_equal, {*call.condition, graph_.constant(0)});

  if (call.kind == Kind::sum) return primitive(Combine::sum, call.term, call);
  if (call.kind == Kind::min) return extreme(Combine::min, call);
  if (call.kind == Kind::max) return extreme(Combine::max, call);
  const NodeId centre = mean(call.term, call);
  if (call.kind == Kind::mean) return centre;
  const NodeId gap = graph_.apply(Op::subtract, {call.term, centre});
  const NodeId variance = mean(graph_.apply(Op::multiply, {gap, gap}), call);
  return call.kind == Kind::var ? variance : graph_.apply(Op::sqrt, {variance});
}

NodeId Reducer::primitive(Combine kind, NodeId term, const Call& call) {
  if (call.condition) term = graph_.apply(Op::where, {*call.condition, term, graph_.constant(neutral(kind))});
  term = graph_.convert(term, model_.precision);
  const Stage stage = call.at_start ? Stage::start : kPasses[passes_before(term)];
  const auto [entry, is_new] = known_.try_emplace({kind, stage, term}, static_cast<u32>(model_.reductions.size()));
  if (is_new) model_.reductions.push_back({kind, stage, term});
  return graph_.input({.op = Op::reduced, .scope = Scope::step, .index = entry->second});
}

NodeId Reducer::count(const Call& call) {
  if (!call.condition) return graph_.input({.op = Op::size, .scope = Scope::system});
  return primitive(Combine::sum, *call.condition, {.at_start = call.at_start});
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

int Reducer::passes_before(NodeId id) {
  while (passes_.size() <= id) {
    const Node& node = graph_[static_cast<NodeId>(passes_.size())];
    int passes = node.op == Op::field || node.op == Op::neighbour ? 1 : 0;
    if (node.op == Op::reduced) passes = static_cast<int>(model_.reductions[node.index].stage);  // start is 0
    for (const NodeId operand : node.operands()) passes = std::max(passes, passes_[operand]);
    passes_.push_back(passes);
  }
  return passes_[id];
}

}  // namespace gcmap::model
