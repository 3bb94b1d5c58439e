#include "cpu/assembly.hpp"

#include <algorithm>

namespace gcmap::cpu {
namespace {

bool is_conversion(const VirtualInstruction& virtual_instruction) {
  return virtual_instruction.op == Op::narrow || virtual_instruction.op == Op::widen;
}

// Decides how each value that must be stored reaches its column. The instruction that computes the value writes
// straight to the column if it can. A copy is appended instead if a later instruction still reads the old contents, if
// the value already has a column, or if it is a random draw, which needs a scratch register.
void place_stores(Selection& selection) {
  std::vector<size_t> producer(selection.values.size());
  std::map<u32, size_t> last_read;
  for (size_t k = 0; k < selection.instructions.size(); ++k) {
    for (const ValueId value : selection.instructions[k].out) producer[value] = k;
    for (const ValueId value : selection.instructions[k].in) {
      if (const std::optional<Operand>& column = selection.values[value].column) last_read[column->base] = k;
    }
  }
  for (const auto& [column, value] : selection.stores) {
    const bool needs_scratch = formula::is_draw(selection.instructions[producer[value]].op);
    if (!selection.values[value].column && last_read[column] <= producer[value] && !needs_scratch) {
      selection.values[value].column = Operand{column};
    } else {
      selection.instructions.push_back(
          {.kind = VirtualInstruction::Kind::copy, .in = {value}, .out = {ValueId(selection.values.size())}});
      selection.values.push_back({.precision = selection.values[value].precision, .column = Operand{column}});
    }
  }
}

class Assembler {
 public:
  Assembler(const Selection& selection, VectorWidth width)
      : selection_(selection), width_(width), locations_(selection.values.size()), readers_(selection.values.size()) {
    for (const VirtualInstruction& virtual_instruction : selection.instructions) {
      for (const ValueId value : virtual_instruction.in) ++readers_[value];
    }
  }

  TileProgram assemble() && {
    for (ValueId id = 0; id < locations_.size(); ++id) {
      const Value& value = selection_.values[id];
      if (value.column) locations_[id] = use_column(*value.column, value.precision);
      if (value.scalar) locations_[id] = broadcast(*value.scalar, value.precision);
    }
    for (const VirtualInstruction& virtual_instruction : selection_.instructions) add(virtual_instruction);
    program_.rows.resize(program_.broadcasts.size());
    return std::move(program_);
  }

 private:
  Operand use_column(Operand operand, Precision precision) {
    if (std::ranges::count(program_.columns, operand.base, &TileProgram::Column::number) == 0) {
      program_.columns.push_back({operand.base, formula::bytes_of(precision)});
      program_.bytes_per_map += formula::bytes_of(precision);
    }
    return operand;
  }

  Operand broadcast(NodeId scalar, Precision precision) {
    program_.broadcasts.push_back({scalar, precision});
    return {Operand::kBroadcasts,
            int((program_.broadcasts.size() - 1) * sizeof(TileProgram::Row) / formula::bytes_of(precision))};
  }

  [[nodiscard]] bool needs_register(ValueId id) const {
    return !selection_.values[id].column && !selection_.values[id].scalar;
  }
  [[nodiscard]] int register_size(ValueId id) const {
    return int(kRegisterBytes) / formula::bytes_of(selection_.values[id].precision);
  }

  // Reuses the most recently freed register, which is the most likely to be in the cache.
  void allocate(ValueId id) {
    if (!needs_register(id)) return;
    if (free_.empty()) free_.push_back(int(program_.registers++));
    locations_[id] = {Operand::kScratch, free_.back() * register_size(id)};
    free_.pop_back();
  }

  void release_if_dead(ValueId id) {
    if (readers_[id] == 0 && needs_register(id)) free_.push_back(locations_[id].offset / register_size(id));
  }

  // Operands are released first, so that a result can reuse an operand's register. A conversion cannot work in place.
  void place_results(const VirtualInstruction& virtual_instruction) {
    const auto release_operands = [&] {
      for (const ValueId value : virtual_instruction.in) {
        --readers_[value];
        release_if_dead(value);
      }
    };
    if (!is_conversion(virtual_instruction)) release_operands();
    for (const ValueId value : virtual_instruction.out) allocate(value);
    if (is_conversion(virtual_instruction)) release_operands();
    for (const ValueId value : virtual_instruction.out) release_if_dead(value);
  }

  [[nodiscard]] Routine routine_of(const VirtualInstruction& virtual_instruction) const {
    const Precision precision =
        selection_.values[virtual_instruction.out.empty() ? virtual_instruction.in[0] : virtual_instruction.out[0]]
            .precision;
    const Fusion fusion{.prologues = !virtual_instruction.prologues.empty(),
                        .epilogue = std::max(1, int(virtual_instruction.epilogue.size()))};
    if (virtual_instruction.kind == VirtualInstruction::Kind::copy) return copy_routine(width_, precision, fusion);
    if (virtual_instruction.kind == VirtualInstruction::Kind::square) return square_routine(width_, precision, fusion);
    if (virtual_instruction.kind == VirtualInstruction::Kind::random_bits) return random_bits_routine(width_);
    if (virtual_instruction.kind == VirtualInstruction::Kind::gather) return gather_routine(width_, precision);
    if (virtual_instruction.kind == VirtualInstruction::Kind::sink) {
      const Sink& sink = virtual_instruction.sink;
      if (virtual_instruction.in.size() == 2) return sum_of_products_routine(width_, precision);
      if (sink.kind == Sink::Kind::fold) return fold_routine(width_, sink.combine, precision);
      if (sink.kind == Sink::Kind::fold_by_population)
        return fold_by_population_routine(width_, sink.combine, precision);
      return sink.kind == Sink::Kind::histogram ? histogram_routine(width_) : trajectory_routine();
    }
    if (virtual_instruction.op == Op::map_index) return map_index_routine(width_);
    if (formula::is_draw(virtual_instruction.op)) return draw_routine(width_, virtual_instruction.op);
    if (is_conversion(virtual_instruction)) return conversion_routine(width_, precision);
    if (is_elementary(virtual_instruction.op)) return elementary_routine(width_, virtual_instruction.op);
    return arithmetic_routine(width_, virtual_instruction.op, precision, fusion);
  }

  // Records which scalars supply the scale and shift of each affine transform of the instruction that is added next.
  void bind_transforms(const std::vector<VirtualInstruction::Transform>& transforms, int transform) {
    const auto instruction = u32(program_.instructions.size());
    for (const auto& [scale, shift] : transforms) {
      if (scale) program_.affines.push_back({instruction, transform, &Affine::scale, *scale});
      if (shift) program_.affines.push_back({instruction, transform, &Affine::shift, *shift});
      ++transform;
    }
  }

  void add(const VirtualInstruction& virtual_instruction) {
    place_results(virtual_instruction);
    Instruction instruction{.run = routine_of(virtual_instruction),
                            .index = virtual_instruction.sink.index,
                            .bins = virtual_instruction.sink.bins};
    const auto location_of = [&](ValueId value) { return locations_[value]; };
    std::ranges::transform(virtual_instruction.in, instruction.in.begin(), location_of);
    std::ranges::transform(virtual_instruction.out, instruction.out.begin(), location_of);

    bind_transforms(virtual_instruction.prologues, 0);
    bind_transforms(virtual_instruction.epilogue, Fusion::kMaxPrologues);
    if (virtual_instruction.kind == VirtualInstruction::Kind::random_bits)
      program_.draws.push_back({u32(program_.instructions.size()), virtual_instruction.draw});
    if (virtual_instruction.kind == VirtualInstruction::Kind::gather)
      program_.gathers.push_back({u32(program_.instructions.size()), virtual_instruction.gathered});
    program_.instructions.push_back(instruction);
  }

  const Selection& selection_;
  VectorWidth width_;
  TileProgram program_;
  std::vector<Operand> locations_;
  std::vector<int> readers_;  // for each value, the number of reads that have not been assembled yet
  std::vector<int> free_;
};

}  // namespace

TileProgram assemble(const Graph& graph, Selection selection, VectorWidth width, std::vector<bool>& known) {
  place_stores(selection);
  TileProgram program = Assembler(selection, width).assemble();
  std::vector<NodeId> scalars;
  scalars.reserve(program.affines.size());
  for (const auto& affine : program.affines) scalars.push_back(affine.scalar);
  for (const auto& broadcast : program.broadcasts) scalars.push_back(broadcast.scalar);
  for (const auto& gather : program.gathers) scalars.push_back(gather.node);
  program.scalar_program = scalar_program(graph, scalars, known);
  return program;
}

}  // namespace gcmap::cpu
