#include "cpu/programs.hpp"

#include <algorithm>

#include "cpu/assembly.hpp"
#include "cpu/fused_step.hpp"

namespace gcmap::cpu {
namespace {

class Compiler {
 public:
  Compiler(const Model& model, VectorWidth width) : model_(model), width_(width), columns_(model) {
    programs_.graph = model.graph;
    for (NodeId id = 0; id < model.graph.size(); ++id) {
      const Node& node = model.graph[id];
      if (node.op == Op::array) inputs_[id] = {columns_.arrays + node.index};
      if (node.op == Op::neighbour) inputs_[id] = {columns_.halo_values + node.index, node.offset};
    }
  }

  Programs compile(u64 carried_bytes) && {
    compile_start();
    compile_steps(carried_bytes);
    compile_evaluation();
    return std::move(programs_);
  }

 private:
  TileProgram tile_program(const TileWork& work) {
    Selection selection = select_instructions(programs_.graph, work);
    TileProgram program = assemble(programs_.graph, std::move(selection), width_, known_);
    programs_.registers = std::max(programs_.registers, program.registers);
    return program;
  }

  ScalarProgram scalars(const std::vector<NodeId>& roots) { return scalar_program(programs_.graph, roots, known_); }

  TileWork terms_of(model::Stage stage, StageProgram& program) const {
    TileWork work{.given = inputs_};
    for (u32 r = 0; r < model_.reductions.size(); ++r) {
      const model::Reduction& reduction = model_.reductions[r];
      if (reduction.stage != stage) continue;
      work.sinks.push_back({Sink::Kind::fold, reduction.term, program.reductions.size(), reduction.kind});
      program.reductions.push_back(r);
    }
    return work;
  }

  void compile_steps(u64 carried_bytes) {
    const FusedStep passes =
        fuse_step(model_, programs_.graph, terms_of(model::Stage::fields, programs_.fields), carried_bytes);
    programs_.carried = passes.carried;
    const auto compile_alone = [&](const TileWork& work) {
      known_.clear();
      return StageProgram{tile_program(work), programs_.fields.reductions};
    };
    programs_.fields = compile_alone(passes.terms);
    programs_.step = compile_alone(passes.step);
    programs_.step_without_output = compile_alone(passes.step_without_output);
  }

  void compile_start() {
    for (u32 a = 0; a < model_.arrays.size(); ++a) {
      const auto& initial = model_.arrays[a].initial;
      if (initial) programs_.initial.push_back(tile_program({{Sink::store(*initial, columns_.arrays + a)}, inputs_}));
    }
    programs_.start.tiles = tile_program(terms_of(model::Stage::start, programs_.start));
    for (const model::Field& field : model_.fields) programs_.before.push_back(scalars({field.before}));
  }

  // These run in this order at one t, so each scalar is worked out by the first that needs it.
  void compile_evaluation() {
    known_.clear();
    for (const model::Field& field : model_.fields) programs_.field_values.push_back(scalars({field.value}));
    programs_.observe.tiles = tile_program(terms_of(model::Stage::observe, programs_.observe));
    programs_.observe_again.tiles = tile_program(terms_of(model::Stage::observe_again, programs_.observe_again));
    std::vector<NodeId> series;
    series.reserve(model_.series.size());
    for (const model::Scalar& scalar : model_.series) series.push_back(scalar.value);
    programs_.series = scalars(series);
    compile_histograms();
  }

  void compile_histograms() {
    const engine::ScalarLayout layout(model_);
    TileWork work{.given = inputs_};
    std::vector<NodeId> of_systems;
    for (size_t h = 0; h < model_.histograms.size(); ++h) {
      const auto& [name, value, bins] = model_.histograms[h];
      if (model_.graph[value].scope == Scope::map) {
        work.sinks.push_back(
            {.kind = Sink::Kind::histogram, .node = value, .index = layout.first_bin[h], .bins = bins});
      } else {
        of_systems.push_back(value);
      }
    }
    programs_.histograms = tile_program(work);
    programs_.scalar_histograms = scalars(of_systems);
  }

  const Model& model_;
  VectorWidth width_;
  ColumnLayout columns_;
  std::map<NodeId, Operand> inputs_;
  std::vector<bool> known_;
  Programs programs_;
};

}  // namespace

Programs compile(const Model& model, VectorWidth width, u64 carried_bytes) {
  return Compiler(model, width).compile(carried_bytes);
}

}  // namespace gcmap::cpu
