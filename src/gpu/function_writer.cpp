#include "gpu/function_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace gcmap::gpu {

std::string function(std::string_view signature, std::string_view body) {
  return fmt::format("GCMAP_INLINE {} {{\n{}}}\n", signature, body);
}

std::string_view type_of(Precision precision) { return precision == Precision::f64 ? "double" : "float"; }

std::string literal(double value, Precision precision) {
  const std::string exact =
      std::isfinite(value) ? fmt::format("{:a}", value) : fmt::format("ieee::from_bits({:#x}UL)", ieee::to_bits(value));
  return precision == Precision::f64 ? exact : fmt::format("float({})", exact);
}

FunctionWriter::FunctionWriter(const Model& model, const PopulationLayout& populations, Of kind, std::string time,
                               Lookup lookup)
    : model_(model), populations_(populations), kind_(kind), time_(std::move(time)), lookup_(std::move(lookup)) {}

std::string FunctionWriter::value(NodeId id) {
  require(id);
  return names_.at(id);
}

void FunctionWriter::assign(std::string_view target, NodeId id) { line(fmt::format("{} = {};", target, value(id))); }

void FunctionWriter::assign_per_map(std::string_view target, NodeId id) {
  require(id);
  line(fmt::format("GCMAP_FOR(j, kRowsPerGroup) {}[j] = {};", target, element(id)));
}

void FunctionWriter::line(std::string_view statement) { text_ += fmt::format("  {}\n", statement); }

// Prints the statements that compute `root` and have not been printed yet. In ascending order of their ids, operands
// come before the nodes that use them, and so does the halo value of a neighbour.
void FunctionWriter::require(NodeId root) {
  std::set<NodeId> missing;
  for (std::vector<NodeId> stack{root}; !stack.empty();) {
    const NodeId id = stack.back();
    stack.pop_back();
    const Node& node = model_.graph[id];
    if (names_.contains(id) || missing.contains(id)) continue;
    if (node.op == Op::constant) {
      names_[id] = literal(node.value, node.precision);
    } else if (auto external = lookup_(id)) {
      names_[id] = std::move(*external);
    } else {
      missing.insert(id);
      if (is_per_map(id) && node.scope == Scope::population) continue;
      stack.insert(stack.end(), node.operands().begin(), node.operands().end());
      if (node.op == Op::neighbour) stack.push_back(model_.halo_values[node.index]);
    }
  }
  for (const NodeId id : missing) {
    const Node& node = model_.graph[id];
    names_[id] = fmt::format("v{}", id);
    if (is_per_map(id)) {
      define_per_map(id);
    } else {
      line(fmt::format("const {} v{} = {};", type_of(node.precision), id, scalar_expression(node)));
    }
  }
}

std::string FunctionWriter::element(NodeId id) const { return names_.at(id) + (is_per_map(id) ? "[j]" : ""); }

std::string FunctionWriter::call(const Node& node) const {
  std::string operands;
  for (const NodeId operand : node.operands()) operands += (operands.empty() ? "" : ", ") + element(operand);
  if (node.op == Op::narrow || node.op == Op::widen) return fmt::format("{}({})", type_of(node.precision), operands);
  return fmt::format("op::{}({})", formula::name_of(node.op), operands);
}

std::string FunctionWriter::draw_time(const Node& node) const {
  if (model_.streams[node.index].at_start) return "random::kBeforeStart";
  return model_.carry_over ? "c.origin + " + step() : step();
}

// Whether to use the division of kernels/per_map.cuh. The compiler does better by itself if the divisor is a constant
// power of two.
bool FunctionWriter::has_fast_division(const Node& node) const {
  const bool divides = node.op == Op::divide || node.op == Op::mod || node.op == Op::chain_divide;
  if (!divides || node.precision != Precision::f64) return false;
  const Node& divisor = model_.graph[node.operand[1]];
  int exponent = 0;
  return divisor.op != Op::constant || std::abs(std::frexp(divisor.value, &exponent)) != 0.5;
}

std::string FunctionWriter::reduction_result(u32 reduction) const {
  for (size_t pass = 0;; ++pass) {
    const std::vector<u32>& reductions = model_.passes.at(pass).reductions;
    const auto found = std::ranges::find(reductions, reduction);
    if (found != reductions.end()) return fmt::format("s.reduced[{}][{}]", pass, found - reductions.begin());
  }
}

std::string FunctionWriter::population_input(const Node& node) const {
  switch (node.op) {
    case Op::population: return "double(p.index)";
    case Op::population_size: return "p.size()";
    case Op::field: return fmt::format("p.row({})", populations_.row_of_field(node.index));
    case Op::past: return fmt::format("p.history({}, s.t - u64({}))", node.index, element(node.operand[0]));
    case Op::reduced: return fmt::format("p.row({})", populations_.row_of_reduction(node.index));
    default: throw std::logic_error(fmt::format("a population has no input {}", formula::name_of(node.op)));
  }
}

std::string FunctionWriter::scalar_expression(const Node& node) const {
  if (node.scope == Scope::population && formula::is_input(node.op)) return population_input(node);
  if (formula::is_draw(node.op)) {
    return fmt::format("random::{}(c.key[{}], random::kCommonPair, {}).first", formula::name_of(node.op), node.index,
                       draw_time(node));
  }
  switch (node.op) {
    case Op::parameter: return fmt::format("parameter[{}]", node.index);
    case Op::size: return "batch.size";
    case Op::transient: return "double(batch.transient)";
    case Op::origin: return "double(batch.origin)";
    case Op::time: return fmt::format("double({})", step());
    case Op::is_stage: return fmt::format("double({}.stage() == {})", time_, node.index);
    case Op::steps_ahead: return "double(steps_ahead)";  // only fields use it
    case Op::field: return fmt::format("s.field[{}]", node.index);
    case Op::past: return fmt::format("past({}, {})", node.index, element(node.operand[0]));
    case Op::reduced: return reduction_result(node.index);
    default: break;
  }
  if (node.op != Op::divide || node.scope != Scope::step || model_.graph[node.operand[1]].op != Op::size)
    return call(node);
  return fmt::format("per_map::quotient({}, {}, c.inverse_size)", element(node.operand[0]), element(node.operand[1]));
}

void FunctionWriter::define_per_map(NodeId id) {
  const Node& node = model_.graph[id];
  const auto each = [&](std::string_view expression) {
    line(fmt::format("GCMAP_FOR(j, kRowsPerGroup) v{}[j] = {};", id, expression));
  };
  line(fmt::format("PerMap<{}> v{};", type_of(node.precision), id));
  if (node.scope == Scope::population) {
    const std::vector<NodeId>& uniforms = time_.empty() ? populations_.start_uniforms : populations_.uniforms;
    const auto found = std::ranges::find(uniforms, id);
    if (found == uniforms.end()) throw std::logic_error("a map reads a value that its population does not keep");
    line(fmt::format("population_uniform(v{}, indices, {}, {});", id, found - uniforms.begin(), phase()));
  } else if (node.op == Op::window) {
    line(fmt::format("window_means(v{}, {}, {}, indices, {}, {});", id, element(node.operand[0]),
                     element(node.operand[1]), node.index, phase()));
  } else if (node.op == Op::array) {
    each(fmt::format("maps.a{}[j]", node.index));
  } else if (node.op == Op::map_index) {
    line(fmt::format("per_map::map_index(v{}, indices);", id));
  } else if (node.op == Op::neighbour) {
    line(fmt::format("neighbour<{}>(v{}, {}, indices, {}, {}.substep());", node.offset, id,
                     names_.at(model_.halo_values[node.index]), node.index, time_));
  } else if (formula::is_draw(node.op)) {
    line(fmt::format("per_map::draw(v{}, indices, c.key[{}], {}, [](auto... at) {{ return random::{}(at...); }});", id,
                     node.index, draw_time(node), formula::name_of(node.op)));
  } else if (has_fast_division(node)) {
    line(fmt::format("per_map::{}(v{}, {}, {});", formula::name_of(node.op), id, names_.at(node.operand[0]),
                     names_.at(node.operand[1])));
  } else if (node.op == Op::sin || node.op == Op::cos) {
    const NodeId angle = node.operand[0];
    if (angles_.insert(angle).second) {
      line(fmt::format("PerMap<math::SinCos> w{};", angle));
      line(fmt::format("per_map::sin_cos(w{}, {});", angle, names_.at(angle)));
    }
    each(fmt::format("{}(w{}[j].{})", type_of(node.precision), angle, formula::name_of(node.op)));
  } else {
    each(call(node));
  }
}

}  // namespace gcmap::gpu
