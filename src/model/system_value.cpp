#include "model/system_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace gcmap::model {
namespace {

class Evaluator {
 public:
  Evaluator(const Model& model, NodeId id) : model_(model), program_(model.graph.program({&id, 1})), values_(id + 1) {}

  double at(const study::Point& point, u64 t = 0) {
    t_ = t;
    return with(point.maps, [&](u32 parameter) { return model_.parameters[parameter].at(point); });
  }

  double with(u64 maps, const auto& parameter_at) {
    for (const NodeId id : program_) values_[id] = value_of(model_.graph[id], maps, parameter_at);
    return values_.back();
  }

 private:
  [[nodiscard]] double value_of(const Node& node, u64 maps, const auto& parameter_at) const {
    if (node.op == Op::constant) return node.value;
    if (node.op == Op::size) return static_cast<double>(maps);
    if (node.op == Op::parameter) return parameter_at(node.index);
    if (node.op == Op::time) return static_cast<double>(t_);
    if (node.op == Op::is_stage) return node.index == 0 ? 1 : 0;
    const std::array operands{values_[node.operand[0]], values_[node.operand[1]], values_[node.operand[2]]};
    return formula::evaluate(node.op, node.precision, operands);
  }

  const Model& model_;
  std::vector<NodeId> program_;
  std::vector<double> values_;
  u64 t_ = 0;
};

// Sets `point` to each combination of values on `axes` in turn, and calls `visit` for each. The first axis varies
// fastest.
template <class Visit>
void for_each_point(const Study& study, std::span<const size_t> axes, study::Point& point, const Visit& visit) {
  if (axes.empty()) return visit();
  const study::Axis& axis = study.sweep[axes.back()];
  const bool is_size = axis.name == "N";
  for (const double value : axis.values) {
    point.swept[axes.back()] = value;
    if (is_size) point.maps = static_cast<u64>(value);
    for_each_point(study, axes.first(axes.size() - 1), point, visit);
  }
}

}  // namespace

double value_at(const Model& model, NodeId id, const study::Point& point) { return Evaluator(model, id).at(point); }

u64 first_time_at(const Model& model, NodeId condition, const study::Point& point, Range times) {
  Evaluator evaluator(model, condition);
  return first_where(times, [&](u64 t) { return evaluator.at(point, t) != 0; });
}

std::vector<size_t> axes_of(const Model& model, const Study& study, const std::vector<NodeId>& ids) {
  const std::vector<NodeId> program = model.graph.program(ids);
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < study.sweep.size(); ++axis) {
    const auto is_swept = [&](NodeId input) {
      const Node& node = model.graph[input];
      if (node.op != Op::parameter) return node.op == Op::size && study.sweep[axis].name == "N";
      const std::optional<study::SweptParameter>& swept = model.parameters[node.index].swept;
      return swept && swept->axis == axis;
    };
    if (std::ranges::any_of(program, is_swept)) axes.push_back(axis);
  }
  return axes;
}

u64 point_count(const Study& study, std::span<const size_t> axes) {
  u64 points = 1;
  for (const size_t axis : axes) points *= study.sweep[axis].values.size();
  return points;
}

std::string at_point(const Study& study, std::span<const size_t> axes, const study::Point& point) {
  std::string text;
  for (const size_t axis : axes)
    text += fmt::format("{} {} = {}", text.empty() ? " at" : ",", study.sweep[axis].name, point.swept[axis]);
  return text;
}

void for_each_point(const Study& study, std::span<const size_t> axes,
                    const std::function<void(const study::Point&)>& visit) {
  study::Point point = study::point_of(study, 0);
  for_each_point(study, axes, point, [&] { visit(point); });
}

void for_each_value(const Model& model, const Study& study, NodeId id, std::span<const size_t> axes,
                    const std::function<void(double, const study::Point&)>& visit) {
  Evaluator evaluator(model, id);
  for_each_point(study, axes, [&](const study::Point& point) { visit(evaluator.at(point), point); });
}

double value_with(const Model& model, NodeId id, u64 maps, std::span<const double> parameters) {
  return Evaluator(model, id).with(maps, [&](u32 parameter) { return parameters[parameter]; });
}

// The sweep may have billions of points, too many to evaluate. But `function` is monotonic, so each term can be
// minimised and maximised separately over the axes on which no other term depends. Only the axes that several terms
// share need a loop over all their combinations.
Extremes extremes_over_sweep(const Model& model, const Study& study, const std::vector<NodeId>& terms,
                             const std::function<double(std::span<const double>)>& function) {
  std::vector<int> users(study.sweep.size());
  for (const NodeId id : std::set(terms.begin(), terms.end())) {
    for (const size_t axis : axes_of(model, study, {id})) ++users[axis];
  }
  std::vector<size_t> shared;
  for (size_t axis = 0; axis < users.size(); ++axis) {
    if (users[axis] > 1) shared.push_back(axis);
  }

  struct Term {
    Evaluator evaluator;
    std::vector<size_t> own_axes;
    bool needs_evaluation = true;
    bool has_shared_axes = false;
  };
  std::vector<Term> prepared;
  for (const NodeId id : terms) {
    Term& term = prepared.emplace_back(Term{Evaluator(model, id), axes_of(model, study, {id})});
    term.has_shared_axes = std::erase_if(term.own_axes, [&](size_t axis) { return users[axis] > 1; }) > 0;
  }

  Extremes extremes;
  std::vector<double> lows(terms.size());
  std::vector<double> highs(terms.size());
  study::Point point = study::point_of(study, 0);
  for_each_point(study, shared, point, [&] {
    for (size_t k = 0; k < terms.size(); ++k) {
      Term& term = prepared[k];
      if (!std::exchange(term.needs_evaluation, term.has_shared_axes)) continue;
      lows[k] = ieee::infinity();
      highs[k] = -ieee::infinity();
      for_each_point(study, term.own_axes, point, [&] {
        const double value = term.evaluator.at(point);
        lows[k] = std::min(lows[k], value);
        highs[k] = std::max(highs[k], value);
      });
    }
    extremes = {std::min(extremes.lowest, function(lows)), std::max(extremes.highest, function(highs))};
  });
  return extremes;
}

}  // namespace gcmap::model
