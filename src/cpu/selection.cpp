#include "cpu/selection.hpp"

#include <algorithm>

namespace gcmap::cpu {
namespace {

bool is_square(const Node& node) { return node.op == Op::multiply && node.operand[0] == node.operand[1]; }
std::span<const NodeId> operands_of(const Node& node) {
  return is_square(node) ? node.operands().first(1) : node.operands();
}

size_t max_epilogue(const VirtualInstruction& virtual_instruction) {
  if (virtual_instruction.kind == VirtualInstruction::Kind::copy || supports_all_fusions(virtual_instruction.op))
    return Fusion::kMaxEpilogue;
  return virtual_instruction.op >= Op::add && !is_elementary(virtual_instruction.op) ? 1 : 0;
}

class Selector {
 public:
  Selector(Graph& graph, const TileWork& work) : graph_(graph), work_(work) {}

  Selection select() && {
    const auto [computed, read] = program_of(graph_, work_);
    std::vector<NodeId> nodes;
    std::ranges::merge(computed, read, std::back_inserter(nodes));
    for (const Sink& sink : work_.sinks) {
      ++readers_[sink.node];
      sinks_.emplace(sink.node, sink);
    }
    for (const NodeId id : computed) {
      for (const NodeId operand : operands_of(graph_[id])) ++readers_[operand];
    }
    for (const NodeId id : nodes) {
      values_[id] = lower(id);
      for (auto [entry, end] = sinks_.equal_range(id); entry != end; ++entry) emit_sink(entry->second);
    }
    for (const Sink& sink : work_.sinks) {
      if (graph_[sink.node].scope != Scope::map) emit_sink(sink);
    }
    std::erase_if(result_.instructions, [](const VirtualInstruction& virtual_instruction) {
      return virtual_instruction.kind == VirtualInstruction::Kind::copy && virtual_instruction.out.empty();
    });
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_scalar(NodeId id) const { return graph_[id].scope <= Scope::step; }

  ValueId add_value(const Value& value) {
    result_.values.push_back(value);
    return ValueId(result_.values.size() - 1);
  }

  ValueId value_of(NodeId id) {
    if (values_.contains(id)) return values_[id];
    const Precision precision = graph_[id].precision;
    return values_[id] = is_scalar(id) ? add_value({.precision = precision, .scalar = id})
                                       : emit({.kind = VirtualInstruction::Kind::gather, .gathered = id}, precision);
  }

  ValueId emit(VirtualInstruction virtual_instruction, Precision precision) {
    const ValueId value = add_value({precision});
    virtual_instruction.out = {value};
    producers_[value] = result_.instructions.size();
    result_.instructions.push_back(std::move(virtual_instruction));
    return value;
  }

  ValueId copy(ValueId value) {
    return emit({.kind = VirtualInstruction::Kind::copy, .in = {value}}, precision_of(value));
  }
  [[nodiscard]] Precision precision_of(ValueId value) const { return result_.values[value].precision; }

  // Copies a scalar into a register, for the routines that cannot read a broadcast. Other values are returned as they
  // are.
  ValueId expand_scalar(ValueId value) { return result_.values[value].scalar ? copy(value) : value; }

  ValueId convert(ValueId value, Precision precision) {
    if (precision_of(value) == precision) return value;
    return emit({.op = precision == Precision::f32 ? Op::narrow : Op::widen, .in = {value}}, precision);
  }

  ValueId lower(NodeId id) {
    const Node node = graph_[id];
    if (const auto input = work_.inputs.find(id); input != work_.inputs.end()) {
      return add_value({.precision = node.precision, .column = input->second});
    }
    if (formula::is_input(node.op)) return convert(lower_input(node), node.precision);
    if (is_elementary(node.op)) return convert(lower_elementary(node), node.precision);
    if (const std::optional<ValueId> value = lower_affine(node)) return *value;
    VirtualInstruction virtual_instruction{
        .kind = is_square(node) ? VirtualInstruction::Kind::square : VirtualInstruction::Kind::node, .op = node.op};
    for (const NodeId operand : operands_of(node)) add_operand(virtual_instruction, operand);
    return emit(std::move(virtual_instruction), node.precision);
  }

  // If the operand is a copy of another value with one affine transform, that transform becomes a prologue of this
  // instruction. The copy loses its output, and `select` removes it.
  void add_operand(VirtualInstruction& virtual_instruction, NodeId operand) {
    virtual_instruction.in.push_back(value_of(operand));
    VirtualInstruction* producer = single_use_producer_of(operand);
    if (!supports_all_fusions(virtual_instruction.op) || producer == nullptr ||
        producer->kind != VirtualInstruction::Kind::copy || producer->epilogue.size() != 1)
      return;
    virtual_instruction.prologues.resize(virtual_instruction.in.size());
    virtual_instruction.prologues.back() = producer->epilogue[0];
    virtual_instruction.in.back() = producer->in[0];
    producer->out.clear();
  }

  // The instruction that computes `id`, if `id` has a single reader, and otherwise null. That reader may modify the
  // instruction, since nothing else uses its result.
  VirtualInstruction* single_use_producer_of(NodeId id) {
    const auto producer = producers_.find(value_of(id));
    return readers_[id] == 1 && producer != producers_.end() ? &result_.instructions[producer->second] : nullptr;
  }

  // The map's index or a draw, in double precision.
  ValueId lower_input(const Node& node) {
    VirtualInstruction virtual_instruction{.op = node.op};
    if (formula::is_draw(node.op))
      virtual_instruction.in = {emit({.kind = VirtualInstruction::Kind::random_bits, .draw = node}, Precision::f64)};
    return emit(std::move(virtual_instruction), Precision::f64);
  }

  // Always in double precision. The sine and the cosine of one angle come from one instruction.
  ValueId lower_elementary(const Node& node) {
    const bool is_pair = node.op == Op::sin || node.op == Op::cos;
    if (!is_pair || !sin_cos_producers_.contains(node.operand[0])) {
      VirtualInstruction virtual_instruction{.op = node.op};
      for (const NodeId operand : node.operands()) {
        virtual_instruction.in.push_back(expand_scalar(convert(value_of(operand), Precision::f64)));
      }
      const ValueId value = emit(std::move(virtual_instruction), Precision::f64);
      if (!is_pair) return value;
      const ValueId cosine = add_value({Precision::f64});
      producers_[cosine] = producers_[value];
      result_.instructions.back().out.push_back(cosine);
      sin_cos_producers_[node.operand[0]] = producers_[value];
    }
    return result_.instructions[sin_cos_producers_[node.operand[0]]].out[node.op == Op::sin ? 0 : 1];
  }

  // Fuses a negation, or a sum, difference or product with a scalar, into the epilogue of the instruction that computes
  // its operand. Returns nothing for any other node. The rewrites change no bit: a - b is a + (-b), and -(a * b) is a *
  // (-b).
  std::optional<ValueId> lower_affine(const Node& node) {
    const auto negated = [&](NodeId id) { return graph_.apply(Op::negate, {id}); };
    const auto [a, b, unused] = node.operand;
    const bool scalar_first = node.op != Op::negate && is_scalar(a);
    const NodeId varying = scalar_first ? b : a;
    const NodeId scalar = scalar_first ? a : b;
    const bool is_binary = node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply;
    if (is_scalar(varying) || !(node.op == Op::negate || (is_binary && is_scalar(scalar)))) return std::nullopt;

    const bool flips = node.op == Op::negate || (node.op == Op::subtract && scalar_first);
    const ValueId value = open_transform(varying, node.op == Op::multiply);
    VirtualInstruction::Transform& transform = result_.instructions[producers_[value]].epilogue.back();
    if (flips) transform.scale = transform.scale ? negated(*transform.scale) : graph_.constant(-1);
    if (node.op == Op::multiply) transform.scale = scalar;
    if (node.op == Op::add || node.op == Op::subtract) {
      transform.shift = node.op == Op::subtract && !scalar_first ? negated(scalar) : scalar;
    }
    return value;
  }

  // Returns the value of `id`, from an instruction whose epilogue ends with a transform that the caller may fill in. It
  // has no shift yet, and with `needs_scale` no scale either. A transform, or a copy with one, is added if necessary.
  ValueId open_transform(NodeId id, bool needs_scale) {
    ValueId value = value_of(id);
    const VirtualInstruction* producer = single_use_producer_of(id);
    if (producer != nullptr && !producer->epilogue.empty()) {
      const VirtualInstruction::Transform& last = producer->epilogue.back();
      if (!last.shift && !(needs_scale && last.scale)) return value;
    }
    if (producer == nullptr || producer->epilogue.size() == max_epilogue(*producer)) value = copy(value);
    result_.instructions[producers_[value]].epilogue.emplace_back();
    return value;
  }

  // The multiplication whose results only this sink reads, if the sink is a sum and no transform is fused into it.
  VirtualInstruction* summed_product(const Sink& sink) {
    if (sink.kind != Sink::Kind::fold || sink.combine != Combine::sum) return nullptr;
    VirtualInstruction* producer = single_use_producer_of(sink.node);
    const bool is_plain_product = producer != nullptr && producer->op == Op::multiply && producer->prologues.empty() &&
                                  producer->epilogue.empty();
    return is_plain_product ? producer : nullptr;
  }

  void emit_sink(const Sink& sink) {
    const ValueId value = value_of(sink.node);
    if (sink.kind == Sink::Kind::store) {
      result_.stores.emplace_back(u32(sink.index), producers_.contains(value) ? value : copy(value));
    } else if (VirtualInstruction* product = summed_product(sink)) {
      *product = {
          .kind = VirtualInstruction::Kind::sink, .in = {product->in.front(), product->in.back()}, .sink = sink};
    } else {
      const ValueId whole = expand_scalar(value);
      result_.instructions.push_back({.kind = VirtualInstruction::Kind::sink, .in = {whole}, .sink = sink});
    }
  }

  Graph& graph_;
  const TileWork& work_;
  Selection result_;
  std::multimap<NodeId, Sink> sinks_;
  std::map<NodeId, int> readers_;
  std::map<NodeId, ValueId> values_;
  std::map<ValueId, size_t> producers_;         // the index of the instruction that writes a value
  std::map<NodeId, size_t> sin_cos_producers_;  // likewise for the sine and cosine of a node
};

}  // namespace

engine::MapProgram program_of(const Graph& graph, const TileWork& work) {
  std::vector<NodeId> roots(work.sinks.size());
  std::ranges::transform(work.sinks, roots.begin(), &Sink::node);
  std::set<NodeId> available;
  for (const auto& [id, operand] : work.inputs) available.insert(id);
  return engine::map_program(graph, roots, available);
}

Selection select_instructions(Graph& graph, const TileWork& work) { return Selector(graph, work).select(); }

}  // namespace gcmap::cpu
