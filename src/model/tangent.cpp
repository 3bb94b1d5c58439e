#include "model/tangent.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/hash.hpp"
#include "formula/derivative.hpp"
#include "model/dependence.hpp"
#include "model/stages.hpp"
#include "model/tangent_space.hpp"

namespace gcmap::model {
namespace {

// Constants that depend on the precision. Each is the exponent of a power of two.
struct Limits {
  // The vector is rescaled by 2^shift when its length leaves the range from 2^-shift to 2^shift. The large shift is
  // used if both apply.
  int small_shift;
  int large_shift;
  // The largest factor by which a delayed value is scaled up to the current units. The limit prevents overflow, and is
  // reached only where the value is then multiplied by 0.
  int largest_history_shift;
};
constexpr Limits kDoubleLimits{32, 128, 512};
constexpr Limits kSingleLimits{8, 32, 64};

bool is_chosen(const std::string& name, const std::vector<std::string>& variables) {
  return variables.empty() || std::ranges::count(variables, name) > 0;
}

bool is_perturbed(const Array& array, const std::vector<std::string>& variables) {
  if (array.role == Array::Role::temporary) return is_chosen(array.owner, variables);
  return array.role == Array::Role::state && is_chosen(array.name, variables);
}

bool is_common_variable(const Field& field) { return field.role == Field::Role::common_variable; }

// The nodes that the updates of the perturbed variables depend on, ascending.
std::vector<NodeId> dependencies_of_updates(const Model& model, const std::vector<std::string>& variables) {
  std::vector<NodeId> updates;
  for (const Array& array : model.arrays) {
    if (is_perturbed(array, variables)) updates.push_back(array.next.value());
  }
  for (const Field& field : model.fields) {
    if (is_common_variable(field) && is_chosen(field.name, variables))
      updates.insert(updates.end(), {field.value, field.next.value()});
  }
  const std::set<NodeId> dependencies = dependencies_of(model, updates, true);
  return {dependencies.begin(), dependencies.end()};
}

class Lineariser {
 public:
  Lineariser(Model& model, const std::vector<std::string>& variables)
      : model_(model),
        variables_(variables),
        dependencies_(dependencies_of_updates(model, variables)),
        graph_(model.graph),
        limits_(model.precision == Precision::f64 ? kDoubleLimits : kSingleLimits),
        derivative_(
            graph_, [this](NodeId id) { return slope_of_input(graph_[id]); }, dependencies_) {}

  Tangent run() {
    declare_arrays();
    declare_fields();
    for (const auto& [original, added] : fields_) {
      const NodeId value = derivative_.or_zero(model_.fields[original].value);
      model_.fields[added].value = value;
      if (const std::optional<NodeId> next = model_.fields[original].next) {
        const NodeId slope = derivative_.or_zero(*next);
        const NodeId scaled = model_.fields[original].role == Field::Role::temporary ? slope : rescaled(slope);
        model_.fields[added].next = scaled;
      }
    }
    for (const auto& [original, added] : arrays_) {
      const NodeId slope = derivative_.or_zero(model_.arrays[original].next.value());
      model_.arrays[added].next =
          graph_.convert(model_.arrays[added].is_temporary() ? slope : rescaled(slope), model_.precision);
    }
    define_rescaling();
    list_operations_for_warnings();
    return tangent_;
  }

 private:
  NodeId apply(Op op, NodeId a, NodeId b) { return graph_.apply(op, {a, b}); }
  NodeId number(double value) { return graph_.constant(value); }
  NodeId power_of_two(int exponent) { return number(std::ldexp(1.0, exponent)); }
  NodeId maps() { return graph_.input({.op = Op::size, .scope = Scope::system}); }
  NodeId field(u32 index) { return field_node(model_, index); }
  NodeId past(u32 index, NodeId delay) { return past_node(model_, index, delay); }
  NodeId previous(u32 index) {
    model_.fields[index].history = std::max<u64>(model_.fields[index].history, 2);
    return past(index, number(1));
  }
  NodeId array(u32 index) { return array_node(model_, index); }
  NodeId plus_square(formula::Slope squares, NodeId value) {
    const NodeId square = apply(Op::multiply, value, value);
    return squares ? apply(Op::add, *squares, square) : square;
  }
  NodeId sum(NodeId term, bool by_population = false) {
    model_.reductions.push_back({.term = graph_.convert(term, model_.precision), .by_population = by_population});
    return reduced_node(model_, u32(model_.reductions.size() - 1));
  }
  u32 add_field(const std::string& name, NodeId before, u64 history = 1) {
    model_.fields.push_back({.name = "tangent " + name, .before = before, .history = history, .is_in_study = false});
    return u32(model_.fields.size() - 1);
  }

  // All stages of a step use the scaling of its t, so the scale is applied at the last.
  NodeId rescaled(NodeId slope) {
    const NodeId scale = model_.stages > 1 ? kept_from_first_stage(model_, tangent_.scale) : field(tangent_.scale);
    return at_last_stage(model_, apply(Op::multiply, slope, scale), slope);
  }

  NodeId random_start(const std::string& name, Scope scope) {
    const NodeId draw = graph_.input({.op = Op::uniform, .scope = scope, .index = u32(model_.streams.size())});
    model_.streams.push_back({.id = hash(name), .at_start = true, .per_copy = true});
    return apply(Op::subtract, draw, number(0.5));
  }

  void declare_arrays() {
    const auto count = u32(model_.arrays.size());
    for (u32 a = 0; a < count; ++a) {
      if (!is_perturbed(model_.arrays[a], variables_) || model_.arrays[a].is_temporary()) continue;
      const std::string name = "tangent " + model_.arrays[a].name;
      tangent_.variables.push_back(model_.arrays[a].name);
      tangent_.arrays.push_back(arrays_[a] = model_.arrays.size());
      model_.arrays.push_back({.name = name,
                               .role = Array::Role::tangent,
                               .precision = model_.precision,
                               .initial = graph_.convert(random_start(name, Scope::map), model_.precision)});
    }
    for (u32 a = 0; a < count; ++a) {
      if (!is_perturbed(model_.arrays[a], variables_) || !model_.arrays[a].is_temporary()) continue;
      arrays_[a] = add_temporary_array(model_, std::string(model_.arrays[a].name), "tangent");
      model_.arrays.back().role = Array::Role::tangent_temporary;
    }
  }

  // Whether it is a common variable that is not perturbed, or serves one.
  [[nodiscard]] bool is_unperturbed(u32 index) const {
    const Field& field = model_.fields[model_.fields[index].owner.value_or(index)];
    return is_common_variable(field) && !is_chosen(field.name, variables_);
  }

  [[nodiscard]] bool can_vary(u32 index) const {
    return std::ranges::any_of(dependencies_of(model_, {model_.fields[index].value}, false), [&](NodeId id) {
      const Node& node = graph_[id];
      if (node.op == Op::field) return model_.fields[node.index].next && !is_unperturbed(node.index);
      return node.op == Op::past || (node.op == Op::array && arrays_.contains(node.index));
    });
  }

  // Only the fields on which the perturbed variables depend get a tangent, so that adding other fields to a study does
  // not change its exponents.
  void declare_fields() {
    std::map<u32, std::vector<NodeId>> delays;
    for (const NodeId id : dependencies_) {
      const Node& node = graph_[id];
      if (node.op == Op::past && !is_unperturbed(node.index)) delays[node.index].push_back(node.operand[0]);
      if (node.op == Op::field && can_vary(node.index)) delays.try_emplace(node.index);
    }
    u64 longest_history = 1;
    for (const u32 index : std::views::keys(delays)) {
      const Field original = model_.fields[index];
      if (original.role == Field::Role::temporary) {
        fields_[index] = add_stepped_field(model_, Field::Role::temporary, index, "tangent");
        continue;
      }
      const std::vector<NodeId>& its_delays = delays.at(original.owner.value_or(index));
      const u64 history = its_delays.empty() ? 1 : original.history;
      const NodeId before = original.next ? random_start("tangent " + original.name, Scope::step) : number(0);
      fields_[index] = add_field(original.name, before, history);
      model_.fields.back().role = original.role;
      model_.fields.back().by_population = original.by_population;
      tangent_.fields.push_back(
          {fields_[index], its_delays, original.next.has_value(), is_common_variable(original) ? original.name : ""});
      longest_history = std::max(longest_history, history);
    }
    tangent_.squares = add_field("squares", maps());
    tangent_.scale = add_field("scale", number(1));
    tangent_.exponent = add_field("exponent", number(0), 2 * longest_history);
  }

  formula::Slope slope_of_input(Node node) {
    switch (node.op) {
      case Op::array:
        return arrays_.contains(node.index) ? formula::Slope(array(arrays_[node.index])) : formula::Slope();
      case Op::field:
        return fields_.contains(node.index) ? formula::Slope(field(fields_[node.index])) : formula::Slope();
      case Op::past:
        return is_unperturbed(node.index) ? formula::Slope() : slope_of_past(fields_.at(node.index), node.operand[0]);
      case Op::reduced: return slope_of_reduction(node);
      case Op::neighbour: return slope_of_neighbour(node);
      case Op::window: return slope_of_window(node);
      case Op::coupled: return slope_of_coupled(node);
      default: return {};
    }
  }

  // A value in the history was stored with the scaling of its own step, so it must be converted to the current scaling.
  NodeId slope_of_past(u32 index, NodeId delay) {
    const NodeId then = past(tangent_.exponent, apply(Op::add, delay, number(1)));
    const NodeId shift =
        apply(Op::min, apply(Op::subtract, then, previous(tangent_.exponent)), number(limits_.largest_history_shift));
    return apply(Op::multiply, past(index, delay), graph_.apply(Op::power_of_two, {shift}));
  }

  formula::Slope slope_of_neighbour(Node node) {
    const formula::Slope slope = derivative_.of(model_.halo_values[node.index]);
    if (!slope) return {};
    node.index = std::ranges::find(model_.halo_values, *slope) - model_.halo_values.begin();
    if (node.index == model_.halo_values.size()) model_.halo_values.push_back(*slope);
    return graph_.input(node);
  }

  formula::Slope slope_of_window(Node node) {
    const formula::Slope slope = derivative_.of(model_.windows[node.index].term);
    return slope ? window_node(model_, *slope, node.operand[0]) : slope;
  }

  formula::Slope slope_of_coupled(Node node) {
    const formula::Slope slope = derivative_.of(node.operand[0]);
    if (!slope) return {};
    node.operand[0] = *slope;
    return graph_.input(node);
  }

  // The derivative of a sum is the sum of the derivatives. That of a min or max is the derivative of the extreme term,
  // or the mean over the terms that tie for it. Which those are is known only after the reduction, so it takes a later
  // pass.
  formula::Slope slope_of_reduction(Node node) {
    const Reduction reduction = model_.reductions[node.index];
    const formula::Slope slope = derivative_.of(reduction.term);
    if (!slope) return {};
    if (reduction.kind == Combine::sum) return sum(*slope, reduction.by_population);

    const NodeId is_extreme = apply(Op::equal, reduction.term, graph_.input(node));
    const NodeId of_extremes = sum(graph_.apply(Op::where, {is_extreme, *slope, number(0)}), reduction.by_population);
    return apply(Op::divide, of_extremes, sum(is_extreme, reduction.by_population));
  }

  // Defines the fields `squares`, `scale` and `exponent`. The scale is chosen by a few comparisons, which is cheaper
  // than a logarithm and still works if the sum of squares overflows.
  void define_rescaling() {
    formula::Slope squares;
    for (const u32 index : tangent_.arrays) squares = plus_square(squares, array(index));
    model_.fields[tangent_.squares].value = sum(squares.value());

    NodeId length = field(tangent_.squares);
    formula::Slope of_populations;
    for (const Tangent::Part& part : tangent_.fields) {
      if (part.delays.empty() && !part.is_stepped) continue;
      if (!model_.fields[part.field].by_population) {
        length = plus_square(length, field(part.field));
      } else {
        // Summing this step's value over the populations would take another pass, so this uses that of the step before.
        const NodeId value = part.is_stepped ? field(part.field) : slope_of_past(part.field, number(1));
        of_populations = plus_square(of_populations, value);
      }
    }
    if (of_populations) length = apply(Op::add, length, sum(*of_populations));
    NodeId shift = number(0);
    NodeId scale = number(1);
    for (const int by : {limits_.small_shift, -limits_.small_shift, limits_.large_shift, -limits_.large_shift}) {
      const NodeId bound = power_of_two(2 * by);
      const NodeId passed = by > 0 ? apply(Op::less, bound, length) : apply(Op::less, length, bound);
      shift = graph_.apply(Op::where, {passed, number(by), shift});
      scale = graph_.apply(Op::where, {passed, power_of_two(-by), scale});
    }
    model_.fields[tangent_.scale].value = scale;
    model_.fields[tangent_.exponent].value = apply(Op::add, previous(tangent_.exponent), shift);
  }

  // The name of the node's operation for a message, if its slope can be infinite on a finite orbit, and otherwise "".
  [[nodiscard]] std::string_view singularity_of(const Node& node) const {
    switch (node.op) {
      case Op::sqrt:
      case Op::exp:
      case Op::log:
      case Op::asin:
      case Op::acos:
      case Op::sinh:
      case Op::cosh:
      case Op::atanh:
      case Op::log1p:
      case Op::expm1:
      case Op::erfinv:
      case Op::atan2: return name_of(node.op);
      case Op::power: return "a power";
      case Op::divide:
      case Op::chain_divide: return derivative_.varies(node.operand[1]) ? "a division" : "";
      default: return "";
    }
  }

  void list_operations_for_warnings() {
    for (const NodeId id : dependencies_) {
      if (!derivative_.varies(id)) continue;
      const auto add_to = [&](std::vector<std::string>& list, std::string_view operation) {
        const std::string text = fmt::format("{} in {}", operation, model_.origins[id]);
        if (std::ranges::count(list, text) == 0) list.push_back(text);
      };
      const Node& node = graph_[id];
      if (const std::string_view name = singularity_of(node); !name.empty()) add_to(tangent_.singularities, name);
      if (node.op == Op::tanh || node.op == Op::exp || node.op == Op::expm1 || node.op == Op::erf)
        add_to(tangent_.saturations, name_of(node.op));
    }
  }

  Model& model_;
  const std::vector<std::string>& variables_;
  std::vector<NodeId> dependencies_;
  Graph& graph_;
  Limits limits_;
  formula::Derivative derivative_;
  std::map<u32, u32> arrays_, fields_;  // from the original to its tangent
  Tangent tangent_;
};

}  // namespace

void add_tangent(Model& model, const Study& study, const TangentRequest& request) {
  model.tangent = Lineariser(model, request.variables).run();
  model.tangent->every = request.every;
  model.tangent->interval = request.interval;
  model.copies = count_vectors(model, study, request.count, request.location);
}

}  // namespace gcmap::model
