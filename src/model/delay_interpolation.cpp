// With the delay k, the step from t needs the field between the steps t - k and t - k + 1. It takes the cubic through
// four steps, of which those two are the newest.
//
// A cubic is accurate only where the field is smooth. But the field is constant before step 0, so it has a jump or a
// kink there, and the delay repeats a jump as a kink at step k (Bellen and Zennaro, 2003). Just after each of those,
// the cubic takes later steps instead.
#include "model/delay_interpolation.hpp"

#include <algorithm>

#include "model/stages.hpp"

namespace gcmap::model {
namespace {

// Steps are counted from t - k here. The usual cubic has those from -2 to 1.
constexpr int kPoints = 4;
constexpr int kOldest = -2;
constexpr int kNewest = 3;

bool is_between_steps(double offset) { return offset > 0 && offset < 1; }

// The weight of a step in Lagrange's polynomial through `count` steps from `first` on, evaluated at `offset`.
double weight_of(int step, int first, int count, double offset) {
  if (step < first || step >= first + count) return 0;
  double numerator = 1;
  double denominator = 1;
  for (int other = first; other < first + count; ++other) {
    if (other == step) continue;
    numerator *= offset - other;
    denominator *= step - other;
  }
  return numerator / denominator;
}

class Interpolation {
 public:
  Interpolation(Model& model, u32 field, NodeId t, NodeId delay, u64 shortest)
      : model_(model),
        graph_(model.graph),
        field_(field),
        delay_(delay),
        shortest_(shortest),
        earlier_t_(apply(Op::subtract, t, delay)) {}

  NodeId at(double offset) {
    if (offset == 0) return value_at(0);
    const NodeId is_before_start = apply(Op::less, earlier_t_, number(0));
    const NodeId constant = value_at(0);
    return graph_.apply(Op::where, {is_before_start, constant, offset == 1 ? value_at(1) : between_steps(offset)});
  }

 private:
  NodeId apply(Op op, NodeId a, NodeId b) { return graph_.apply(op, {a, b}); }
  NodeId number(double value) { return graph_.constant(value); }

  // A step that is not yet known gets the value at t, and has no weight.
  NodeId value_at(int step) {
    const NodeId lag = apply(Op::max, apply(Op::subtract, delay_, number(step)), number(0));
    const NodeId used_lag = apply(Op::multiply, lag, apply(Op::less, number(0), delay_));
    const auto stored = [&] {
      return graph_.input({.op = Op::past, .scope = Scope::step, .operand = {used_lag}, .index = field_});
    };
    if (step <= 0 || u64(step) < shortest_) return stored();
    const NodeId at_t = kept_from_first_stage(model_, field_);
    return graph_[used_lag].op == Op::constant ? at_t : graph_.apply(Op::where, {used_lag, stored(), at_t});
  }

  // Whether t - k is this many steps after step 0 or step k.
  NodeId follows_kink(int steps) {
    const NodeId since = apply(Op::subtract, earlier_t_, number(steps));
    const NodeId follows_start = apply(Op::equal, since, number(0));
    return apply(Op::either, follows_start, apply(Op::equal, since, delay_));
  }

  NodeId between_steps(double offset) {
    // A delay of one or two steps has too few of them between its kinks, so there it takes a straight line.
    const NodeId has_cubic = apply(Op::less_equal, number(kNewest), delay_);
    std::optional<NodeId> sum;
    for (int step = kOldest; step <= kNewest; ++step) {
      NodeId weight = number(weight_of(step, kOldest, kPoints, offset));
      for (const int since_kink : {1, 0}) {
        const NodeId cubic = number(weight_of(step, -since_kink, kPoints, offset));
        const NodeId line = number(weight_of(step, 0, 2, offset));
        const NodeId shifted = graph_.apply(Op::where, {has_cubic, cubic, line});
        weight = graph_.apply(Op::where, {follows_kink(since_kink), shifted, weight});
      }
      const NodeId term = apply(Op::multiply, weight, value_at(step));
      sum = sum ? apply(Op::add, *sum, term) : term;
    }
    return sum.value();
  }

  Model& model_;
  Graph& graph_;
  u32 field_;
  NodeId delay_;
  u64 shortest_;
  NodeId earlier_t_;
};

}  // namespace

u64 steps_beyond_delay(const study::Method& method) {
  return std::ranges::any_of(method.offsets, is_between_steps) ? -kOldest : 0;
}

NodeId interpolated_past(Model& model, const study::Method& method, u32 field, NodeId t, NodeId delay, u64 shortest) {
  Interpolation interpolation(model, field, t, delay, shortest);
  return by_stage(model, method.stages, [&](u32 stage) { return interpolation.at(method.offsets.at(stage)); });
}

}  // namespace gcmap::model
