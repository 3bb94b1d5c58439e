#include "cpu/scalars.hpp"

#include "cpu/matrix_product.hpp"
#include "kernels/shared/random.hpp"

namespace gcmap::cpu {
namespace {

GCMAP_COLD double common_draw(Op op, u64 key, u64 t) {
  const random::Block block = random::philox(key, random::kCommonPair, t);
  if (op == Op::uniform) return random::uniform_from(block).first;
  return op == Op::normal ? random::normal_from(block).first : random::cauchy_from(block).first;
}

}  // namespace

ScalarProgram scalar_program(const Graph& graph, std::span<const NodeId> roots, std::vector<bool>& known) {
  known.resize(graph.size());
  ScalarProgram program;
  for (const NodeId id : graph.program(roots)) {
    if (graph[id].scope < Scope::step || graph[id].scope == Scope::map || known[id]) continue;
    known[id] = true;
    program.push_back(id);
  }
  return program;
}

Scalars::Scalars(const Model& model, const Graph& graph, const engine::Batch& batch, const engine::Matrices& matrices,
                 int threads)
    : model_(model),
      graph_(graph),
      batch_(batch),
      matrices_(matrices),
      threads_(threads),
      width_(std::max<u64>(1, model.populations)),
      values_(graph.size()),
      reduced_(model.reductions.size() * width_),
      stage_fields_(model.fields.size() * width_) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].scope <= Scope::system) fixed_.push_back(id);
    first_value_.push_back(population_values_.size());
    if (graph[id].scope == Scope::population) population_values_.resize(population_values_.size() + width_);
  }
}

void Scalars::select_member(u64 member, engine::ScalarState state) {
  keys_ = batch_.keys.data() + member * model_.streams.size();
  state_ = state;
  system_ = member / model_.copies;
}

void Scalars::set_parameters(const double* parameters, u64 origin) {
  origin_ = origin;
  parameters_ = parameters;
  run(fixed_);
}

u64 Scalars::time_of(const Node& input) const {
  if (!formula::is_draw(input.op)) return t_ + input.offset;
  return model_.streams[input.index].at_start ? random::kBeforeStart : origin_ + t_ + input.offset;
}

GCMAP_INLINE double Scalars::value_of(const Node& node) {
  const auto [a, b, c] = node.operand;
  switch (node.op) {
    case Op::constant: return node.value;
    case Op::parameter: return parameters_[node.index];
    case Op::size: return double(batch_.maps());
    case Op::transient: return double(batch_.transient);
    case Op::origin: return double(origin_);
    case Op::time: return double(time_of(node));
    case Op::steps_ahead: return double(time_of(node) % model_.lookahead);
    case Op::is_stage: return stage_ == node.index ? 1 : 0;
    case Op::field: return field(node.index);
    case Op::past: return state_.field(node.index, time_of(node) - u64(values_[a]));
    case Op::reduced: return reduced(node.index);
    case Op::uniform:
    case Op::normal:
    case Op::cauchy: return common_draw(node.op, key_of(node), time_of(node));
    // The most common operations are done here, to save a call. For these five, computing in double and then rounding
    // to float gives the same result as computing in float.
    case Op::add: return values_[a] + values_[b];
    case Op::subtract: return values_[a] - values_[b];
    case Op::multiply: return values_[a] * values_[b];
    case Op::divide: return values_[a] / values_[b];
    case Op::abs: return ieee::abs(values_[a]);
    default: return evaluate(node.op, node.precision, std::array{values_[a], values_[b], values_[c]});
  }
}

GCMAP_INLINE double Scalars::value_of(const Node& node, u64 population) {
  const auto operand = [&](int k) { return at(node.operand[k], population); };
  switch (node.op) {
    case Op::population: return double(population);
    case Op::population_size:
      return double(batch_.population_bounds[population + 1] - batch_.population_bounds[population]);
    case Op::field: return field(node.index, population);
    case Op::past: return state_.field(node.index, time_of(node) - u64(operand(0)), population);
    case Op::reduced: return reduced(node.index, population);
    default: return evaluate(node.op, node.precision, std::array{operand(0), operand(1), operand(2)});
  }
}

void Scalars::compute_for_each_population(NodeId id) {
  const Node& node = graph_[id];
  const std::span values(&population_values_[first_value_[id]], width_);
  if (node.op == Op::coupled) {
    const double* matrix = &matrices_.entries()[matrices_.first_entry(node.index, system_)];
    return multiply(matrix, of_populations(node.operand[0]), values, threads_);
  }
  for (u64 p = 0; p < width_; ++p) values[p] = value_of(node, p);
}

bool Scalars::assign_each(u32 index, NodeId value) {
  bool are_finite = true;
  for (u64 p = 0; p < width_; ++p) are_finite &= ieee::is_finite(field(index, p) = at(value, p));
  return are_finite;
}

void Scalars::run(const ScalarProgram& program) {
  for (const NodeId id : program) {
    const Node& node = graph_[id];
    if (node.scope == Scope::population) [[unlikely]] {
      compute_for_each_population(id);
      continue;
    }
    const double value = value_of(node);
    values_[id] = node.precision == Precision::f64 ? value : float(value);
  }
}

}  // namespace gcmap::cpu
