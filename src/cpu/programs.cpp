#include "cpu/programs.hpp"

#include <algorithm>
#include <utility>

#include "cpu/assembly.hpp"
#include "cpu/fused_step.hpp"
#include "model/passes.hpp"
#include "model/steps_ahead.hpp"

namespace gcmap::cpu {
namespace {

// Those by population are never left out.
TileWork with_first_reductions(TileWork work, size_t count) {
  count -= std::ranges::count(work.sinks, Sink::Kind::fold_by_population, &Sink::kind);
  std::erase_if(work.sinks, [&](const Sink& sink) { return sink.kind == Sink::Kind::fold && sink.index >= count; });
  return work;
}

class Compiler {
 public:
  Compiler(const Model& model, VectorWidth width) : model_(model), width_(width), columns_(model) {
    programs_.width = width;
    programs_.graph = model.graph;
    for (NodeId id = 0; id < model.graph.size(); ++id) {
      const Node& node = model.graph[id];
      if (node.op == Op::array) inputs_[id] = {columns_.arrays + node.index};
      if (node.op == Op::neighbour) inputs_[id] = {columns_.halo_values + node.index, node.offset};
      if (node.op == Op::window) inputs_[id] = {columns_.window_means + node.index};
    }
  }

  Programs compile(u64 carried_bytes) && {
    compile_start();
    compile_stepped_fields();
    compile_update(carried_bytes);
    for (const model::Pass& pass : model_.later_passes()) compile_later(pass);
    if (model_.stop) compile_stop(*model_.stop);
    compile_records();
    return std::move(programs_);
  }

 private:
  TileProgram tile_program(const TileWork& work) {
    Selection selection = select_instructions(programs_.graph, work);
    TileProgram program = assemble(programs_.graph, std::move(selection), width_, known_);
    programs_.registers = std::max(programs_.registers, program.registers);
    return program;
  }

  // For a program that can rely on no scalars that another has computed, nor they on its own.
  TileProgram compile_alone(const TileWork& work) {
    const std::vector<bool> known_before = std::exchange(known_, {});
    TileProgram program = tile_program(work);
    known_ = known_before;
    return program;
  }

  ScalarProgram scalars(const std::vector<NodeId>& roots) { return scalar_program(programs_.graph, roots, known_); }

  FieldProgram field_program(NodeId value) { return {scalars({value}), value}; }

  [[nodiscard]] TileWork sinks_of(const model::Pass& pass) const {
    TileWork work{.inputs = inputs_};
    for (u64 of_system = 0, of_populations = 0; const u32 r : pass.reductions) {
      const model::Reduction& reduction = model_.reductions[r];
      work.sinks.push_back({reduction.by_population ? Sink::Kind::fold_by_population : Sink::Kind::fold, reduction.term,
                            (reduction.by_population ? of_populations : of_system)++, reduction.kind});
    }
    for (u64 k = 0; const u32 v : pass.trajectories)
      work.sinks.push_back({Sink::Kind::trajectory, model_.trajectories[v].value, k++});
    return work;
  }

  void add_pass(TileProgram tiles, const model::Pass& pass, NodeId model::Field::*formula) {
    PassProgram& program = programs_.passes.emplace_back(PassProgram{std::move(tiles)});
    for (const u32 f : pass.fields) program.fields.push_back(field_program(model_.fields[f].*formula));
  }

  // Each initial value gets its own program, because it may read the arrays that were assigned before it.
  std::vector<StartProgram> start_programs(std::span<const model::Assignment> assignments) {
    std::vector<StartProgram> programs;
    for (const auto& [array, value] : assignments)
      programs.push_back(
          {model_.arrays[array].start_round, compile_alone({{Sink::store(value, columns_.arrays + array)}, inputs_})});
    return programs;
  }

  void compile_start() {
    const model::Pass& pass = model_.passes[kStartPass];
    programs_.initial = start_programs(pass.assignments);
    if (model_.carry_over) programs_.carry_over = start_programs(*model_.carry_over);
    add_pass(compile_alone(sinks_of(pass)), pass, &model::Field::before);
    known_.clear();
  }

  StepProgram compile_step(const FusedStep& fused, size_t reductions) {
    return {reductions, compile_alone(with_first_reductions(fused.step, reductions)),
            compile_alone(with_first_reductions(fused.step_without_output, reductions))};
  }

  void compile_stepped_fields() {
    std::vector<NodeId> next_values;
    for (u32 f = 0; f < model_.fields.size(); ++f) {
      if (const std::optional<NodeId> next = model_.fields[f].next) {
        programs_.stepped_fields.push_back(f);
        next_values.push_back(*next);
      }
    }
    programs_.next_fields = scalars(next_values);
    known_.clear();
  }

  // Only one of these programs runs in a step, so none can rely on scalars that another has computed.
  void compile_update(u64 carried_bytes) {
    const model::Pass& pass = model_.passes[kUpdatePass];
    const auto fuse = [&](u32 stage) {
      return fuse_step(model_, programs_.graph, sinks_of(pass), carried_bytes, stage);
    };
    for (u32 stage = 0; stage + 1 < model_.stages; ++stage)
      programs_.inner_stages.push_back(compile_step(fuse(stage), model_.reductions_at_every_step().size()));
    const FusedStep fused = fuse(model_.stages - 1);
    programs_.carried = fused.carried;
    programs_.step = compile_step(fused, pass.reductions.size());
    add_pass(compile_alone(fused.terms), pass, &model::Field::value);
    if (model_.lookahead == 1) return;

    programs_.step_between_sums = compile_step(fused, model_.reductions_at_every_step().size());
    programs_.step_without_sums = compile_step(fused, 0);
    for (u32 steps = 0; steps < model_.lookahead; ++steps) {
      const std::vector<NodeId> values = model::fields_at_steps_ahead(model_, programs_.graph, steps);
      std::vector<FieldProgram>& fields = programs_.fields_at_steps_ahead.emplace_back();
      known_.clear();
      for (const u32 f : pass.fields) fields.push_back(field_program(values[f]));
    }
    known_.clear();
  }

  [[nodiscard]] std::vector<NodeId> results_of_update_pass() const {
    std::vector<NodeId> results;
    for (NodeId id = 0; id < model_.graph.size(); ++id) {
      const Node& node = model_.graph[id];
      if (node.op == Op::reduced && std::ranges::count(model_.reductions_at_every_step(), node.index) > 0)
        results.push_back(id);
    }
    return results;
  }

  void compile_later(const model::Pass& pass) {
    const std::vector<bool> known_before = known_;
    add_pass(tile_program(sinks_of(pass)), pass, &model::Field::value);
    // A deferred pass ends together with the next update pass. It reads the results of its own step's update pass
    // beforehand, so that the series still have them then.
    if (pass.when == When::after_transient)
      std::ranges::copy(scalars(results_of_update_pass()),
                        std::back_inserter(programs_.passes.back().tiles.scalar_program));
    // The series are also computed in steps without this pass, so they cannot rely on its scalars.
    if (pass.when > When::after_transient) known_ = known_before;
  }

  void compile_stop(const model::Stop& stop) {
    programs_.stop = scalars({stop.holds});
    TileWork work{.inputs = inputs_};
    for (const auto& [array, value] : stop.last_update) {
      if (model_.arrays[array].role == model::Array::Role::accumulator)
        work.sinks.push_back(Sink::store(value, columns_.arrays + array));
    }
    programs_.last_update = compile_alone(work);
  }

  void compile_records() {
    std::vector<NodeId> series(model_.series.size());
    std::ranges::transform(model_.series, series.begin(), &model::Scalar::value);
    std::ranges::transform(model_.population_series, std::back_inserter(series), &model::Scalar::value);
    programs_.series = scalars(series);
    const std::vector<bool> known_in_every_step = known_;
    const engine::ScalarLayout layout(model_);
    for (size_t h = 0; const model::Histogram& histogram : model_.histograms) {
      const Sink sink{.kind = Sink::Kind::histogram,
                      .node = histogram.value,
                      .index = layout.first_bin[h++],
                      .bins = histogram.bins};
      programs_.histograms.push_back(model::counts_maps(model_, histogram)
                                         ? tile_program({{sink}, inputs_})
                                         : TileProgram{.scalar_program = scalars({histogram.value})});
      known_ = known_in_every_step;
    }
  }

  const Model& model_;
  VectorWidth width_;
  ColumnLayout columns_;
  std::map<NodeId, Operand> inputs_;
  std::vector<bool> known_;  // the scalars that earlier programs of the same step have computed
  Programs programs_;
};

}  // namespace

Programs compile(const Model& model, VectorWidth width, u64 carried_bytes) {
  return Compiler(model, width).compile(carried_bytes);
}

}  // namespace gcmap::cpu
