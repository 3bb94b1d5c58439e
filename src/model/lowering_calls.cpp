// The lowering of the functions that need more than one map's current values: reductions, past(), next(), shift(),
// window(), diff() and random draws.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"
#include "formula/derivative.hpp"
#include "formula/functions.hpp"
#include "model/formulas_hints.hpp"
#include "model/lowering.hpp"
#include "model/stages.hpp"
#include "model/system_value.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

using Kind = formula::Syntax::Kind;

std::string for_message(double value) { return std::isnan(value) ? "NaN" : fmt::to_string(value); }

// An average or a condition is identified by its full path, because it may have the same name as a state variable.
u64 stream_id(const Formula& formula, const formula::Syntax& call) {
  return hash(formula.table >= Table::average ? formula.path() : formula.entry.name, call.draw);
}

}  // namespace

NodeId Lowering::reduction(const formula::Syntax& call, const Context& context) {
  require(call.kind == Kind::var || call.kind == Kind::std ? Use::variance : Use::reduction, call, context);
  if (call.by_population) require_populations(call);
  Reducer::Call request{.kind = call.kind,
                        .term = expression(call.operands[0], *context.term),
                        .at_start = context.at_start,
                        .by_population = call.by_population};
  if (call.operands.size() == 2) request.condition = expression(call.operands[1], *context.term);
  if (!reducer_.fits(request)) {
    refuse(call, fmt::format("{}() needs too many passes over the maps in one step", call.name),
           "at most 3 are allowed: a reduction comes one pass after the fields and reductions that it contains, and "
           "var and std take two passes");
  }
  return reducer_.reduce(request);
}

NodeId Lowering::past(const formula::Syntax& call, const Context& context) {
  require(Use::past, call, context);
  const Formula& named = argument_in(Table::fields, call, call.operands[0]);
  const NodeId steps = expression(call.operands[1], context::kDelay);
  const Delay delay = delay_of(steps, call.operands[1]);
  if (delay.shortest == 0 && named.table == Table::fields && !context.allows(Use::field))
    refuse(call.operands[1], fmt::format("the delay must be at least 1 in {}", context.name),
           advice_on(Use::field, context));
  if (delay.longest == 0) return field(named);

  const u32 index = field_index(named);
  model_.fields[index].is_delayed_in_study = true;
  const NodeId earlier = delayed_field(model_, index, steps, delay);
  return delay.shortest > 0 ? earlier : graph_.apply(Op::where, {steps, earlier, field(named)});
}

Delay Lowering::delay_of(NodeId steps, const formula::Syntax& syntax) {
  if (const auto known = delays_.find(steps); known != delays_.end()) return known->second;
  const std::vector<size_t> axes = axes_of(model_, study_, {steps});
  if (const u64 points = point_count(study_, axes); points > study::limits::kDelayPoints)
    refuse(syntax, fmt::format("the delay depends on {} points of the sweep; the limit is {}", points,
                               study::limits::kDelayPoints));

  Delay delay{.shortest = study::limits::kDelay};
  for_each_value(model_, study_, steps, axes, [&](double value, const study::Point& point) {
    if (value != std::floor(value) || value < 0 || value > study::limits::kDelay) {
      refuse(syntax, fmt::format("the delay is {}{}", for_message(value), at_point(study_, axes, point)),
             fmt::format("it counts steps, so it is a whole number from 0 to {}; {} makes it one",
                         study::limits::kDelay, study_.flow ? "for a delay time tau, round(tau/dt)" : "round(k)"));
    }
    delay = {std::min(delay.shortest, static_cast<u64>(value)), std::max(delay.longest, static_cast<u64>(value))};
  });
  return delays_[steps] = delay;
}

NodeId Lowering::next(const formula::Syntax& call, const Context& context) {
  require(Use::next, call, context);
  if (study_.flow) {
    refuse(call, "next() cannot be used in a study with [flow]",
           "the next value is known only after all stages; for a rate of change, name its formula in [define]");
  }
  return updated_value(argument_in(Table::update, call, call.operands[0]));
}

NodeId Lowering::shift(const formula::Syntax& call, const Context& context) {
  require(Use::shift, call, context);
  const NodeId moved = expression(call.operands[0], context::kShifted);
  const NodeId maps = expression(call.operands[1], context::kOffset);
  if (!axes_of(model_, study_, {maps}).empty())
    refuse(call.operands[1], "the offset of shift() cannot be swept",
           "choose among fixed offsets: if k is 1 or 2, write where(k == 1, shift(e, 1), shift(e, 2))");
  const double offset = value_at(model_, maps, study::point_of(study_, 0));
  if (offset != std::floor(offset) || std::abs(offset) > study::limits::kShift) {
    refuse(call.operands[1], fmt::format("the offset is {}", for_message(offset)),
           fmt::format("it counts maps, and is a whole number from -{0} to {0}; for the mean over a wider range, write "
                       "window(e, R)",
                       study::limits::kShift));
  }
  if (offset == 0 || graph_[moved].scope <= Scope::step) return moved;

  const auto index = static_cast<u32>(std::ranges::find(model_.halo_values, moved) - model_.halo_values.begin());
  if (index == model_.halo_values.size()) model_.halo_values.push_back(moved);
  return graph_.input({.op = Op::neighbour,
                       .precision = graph_[moved].precision,
                       .scope = Scope::map,
                       .index = index,
                       .offset = static_cast<int>(offset)});
}

NodeId Lowering::window(const formula::Syntax& call, const Context& context) {
  require(Use::shift, call, context);
  const NodeId value = expression(call.operands[0], context::kShifted);
  const NodeId radius = expression(call.operands[1], context::kRadius);
  const NodeId size = graph_.input({.op = Op::size, .scope = Scope::system});
  const std::vector<size_t> axes = axes_of(model_, study_, {radius, size});
  if (const u64 points = point_count(study_, axes); points > study::limits::kRadiusPoints)
    refuse(call.operands[1], fmt::format("the radius and N depend on {} points of the sweep; the limit is {}", points,
                                         study::limits::kRadiusPoints));
  Extremes radii;
  for_each_value(model_, study_, radius, axes, [&](double r, const study::Point& point) {
    if (r != std::floor(r) || r < 0) {
      refuse(call.operands[1], fmt::format("the radius is {}{}", for_message(r), at_point(study_, axes, point)),
             "it counts maps, so it is a whole number from 0 up; for a fraction r of the ring, write round(r*N)");
    }
    if (2 * r + 1 > double(point.maps)) {
      refuse(call.operands[1],
             fmt::format("the radius is {}{}, so the window has {} maps and is wider than the ring of {}", r,
                         at_point(study_, axes, point), 2 * r + 1, point.maps),
             fmt::format("here it may be at most {}; min(R, floor((N - 1)/2)) limits it", (point.maps - 1) / 2));
    }
    radii = {std::min(radii.lowest, r), std::max(radii.highest, r)};
  });
  if (radii.highest == 0 || graph_[value].scope <= Scope::step) return value;

  const NodeId as_double = window_node(model_, graph_.convert(value, Precision::f64), radius);
  const NodeId mean = graph_.convert(as_double, graph_[value].precision);
  // The sum over a single map would be rounded like any other.
  return radii.lowest > 0 ? mean : graph_.apply(Op::where, {radius, mean, value});
}

NodeId Lowering::diff(const formula::Syntax& call, const Context& context) {
  static_cast<void>(argument_in(Table::update, call, call.operands[1]));
  if (context.is_reset) refuse(call, "diff() cannot be used in a reset", "write the derivative out");
  const NodeId variable = name(call.operands[1], context);
  const NodeId value = expression(call.operands[0], context);
  // In a flow, the variable is one of two arrays, depending on the stage.
  const std::vector<NodeId> parts = graph_.program({&variable, 1});
  const auto of_input = [&](NodeId input) {
    const bool is_variable = graph_[input].op != Op::is_stage && std::ranges::count(parts, input) > 0;
    return is_variable ? formula::Slope(graph_.constant(1)) : formula::Slope();
  };
  return formula::Derivative(graph_, of_input, graph_.program({&value, 1})).or_zero(value);
}

NodeId Lowering::draw(const formula::Syntax& call, const Context& context) {
  require(Use::draw, call, context);
  if (call.kind == Kind::noise && (!study_.flow || context.at_start || context.is_reset)) {
    refuse(call, study_.flow ? fmt::format("noise() cannot be used in {}", context.name) : "noise() needs [flow]",
           "it is the white noise of a rate of change, normal()/sqrt(dt); for a random number, write normal()");
  }
  const Formula& formula = *open_formulas_.back();
  const Scope scope = context.is_per_map() ? Scope::map : Scope::step;
  const auto [known, is_new] = draws_.try_emplace({&formula, call.draw, context.at_start});
  if (is_new) {
    const bool is_normal = call.kind == Kind::normal || call.kind == Kind::noise;
    const Op op = is_normal ? Op::normal : call.kind == Kind::cauchy ? Op::cauchy : Op::uniform;
    known->second = graph_.input({.op = op, .scope = scope, .index = static_cast<u32>(model_.streams.size())});
    model_.streams.push_back({stream_id(formula, call), context.at_start});
  }
  const NodeId drawn = known->second;
  if (graph_[drawn].scope != scope) {
    refuse(call, fmt::format("{}() is drawn both for each map and once for the whole system", call.name),
           "for common noise, move it to [fields]; for noise of each map, use it only in updates and reductions");
  }
  // A uniform draw is never 0 or 1, so this is finite and positive.
  if (call.kind == Kind::exponential) return graph_.apply(Op::negate, {graph_.apply(Op::log, {drawn})});
  if (call.kind == Kind::noise) {
    const NodeId noise = graph_.apply(Op::divide, {drawn, graph_.apply(Op::sqrt, {integrator_.value().dt()})});
    noises_.insert(noise);
    return noise;
  }
  if (call.operands.empty()) return drawn;
  const NodeId first = expression(call.operands[0], context);
  const NodeId second = expression(call.operands[1], context);
  const NodeId width = call.kind == Kind::uniform ? graph_.apply(Op::subtract, {second, first}) : second;
  return graph_.apply(Op::add, {first, graph_.apply(Op::multiply, {width, drawn})});
}

const Formula& Lowering::argument_in(Table table, const formula::Syntax& call, const formula::Syntax& argument) const {
  const std::string_view wanted = table == Table::fields ? "a field" : "a state variable";
  if (argument.kind != Kind::name)
    refuse(argument, fmt::format("{}() needs the name of {} here", call.name, wanted),
           fmt::format("write {}{}", formula::usage_of(call.name),
                       table == Table::fields ? ", after naming the formula in [fields]" : ""));
  const Formula* named = formulas_.find(table, argument.name);
  // A common variable is both.
  if (named == nullptr) named = formulas_.find(Table::common_update, argument.name);
  if (named != nullptr) return *named;
  refuse(argument, fmt::format("{}() needs {}, and '{}' is not one", call.name, wanted, argument.name),
         hint_for_argument(formulas_, call, table, argument.name));
}

}  // namespace gcmap::model
