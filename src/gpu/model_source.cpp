#include "gpu/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/function_writer.hpp"
#include "gpu/model_tables.hpp"
#include "gpu/population_source.hpp"
#include "model/passes.hpp"

namespace gcmap::gpu {
namespace {

constexpr std::string_view kMapArguments = "const Constants& c, const Uniforms& u, const MapIndices& indices";
constexpr std::string_view kTermsByRow =
    "void terms_by_row(const Constants& c, const Uniforms& u, const MapIndices& indices, const Maps& maps, Use use)";

using Of = FunctionWriter::Of;
using Assignments = std::span<const model::Assignment>;

std::string include(std::string_view name) { return fmt::format("#include \"kernels/{}.cuh\"\n", name); }

// Prints model.cuh. Each value is computed no more often than its scope requires: `Constants` once per system,
// `Scalars` and `Uniforms` once per step, and the rest for each map. `Uniforms` holds those values of a step that the
// maps' formulas read.
//
// The order in `print` matters. Printing a function notes which values it reads from those structs, so it must be
// printed before the function that computes them. Each struct then holds only the values that are used.
class ModelPrinter {
 public:
  explicit ModelPrinter(const Model& model) : model_(model), graph_(model.graph), profile_(model) {}

  std::string print() {
    std::string functions = start("initial", model_.passes[kStartPass].assignments);
    functions += start("carry_over", model_.carry_over);
    functions += prepare();
    functions += terms_by_row();
    functions += update("update", model_.passes[kUpdatePass].assignments);
    functions += update("last_update", model_.stop ? std::span(model_.stop->last_update) : Assignments());
    functions += later_passes();
    functions += counted_values();
    functions += recorded_values();
    functions += population_functions(model_, profile_.populations, [this] { return scalar_writer(); });
    functions += compute_uniforms();
    functions += compute_fields();
    functions += next_fields();
    functions += series();
    functions += stop_holds();
    functions += load_past();
    functions += constants();
    return "#pragma once\n" + include("neighbours") + include("population_values") + include("window_values") +
           "namespace gcmap::kernels::model {\n" + model_tables(model_, profile_) + structs() + functions + "}\n";
  }

  // An upper bound on the size of StepState (kernels/step_state.cuh), which counts every value as a double. It must be
  // called after `print`.
  [[nodiscard]] u64 step_state_bytes(const KernelShape& shape) const {
    const u64 reduced = model_.passes.size() * max_kernel_reductions(model_);
    const u64 fields = (model_.stages > 1 ? 2 : 1) * model_.fields.size();
    const u64 system = constants_.size() + model_.streams.size() + pasts_.size() + fields + reduced + 9;
    const u64 open_steps = (1UL + shape.deferred_passes) * shape.steps_per_pass;
    return sizeof(double) * ((1 + open_steps) * system + (shape.phases() + 1) * (uniforms_.size() + 3));
  }

 private:
  static std::string member(std::string_view owner, std::set<NodeId>& members, NodeId id) {
    members.insert(id);
    return fmt::format("{}.v{}", owner, id);
  }

  std::optional<std::string> from_constants(NodeId id) {
    if (graph_[id].scope != Scope::system) return std::nullopt;
    return member("c", constants_, id);
  }

  [[nodiscard]] FunctionWriter writer_of(Of kind, std::string time, FunctionWriter::Lookup lookup) const {
    return {model_, profile_.populations, kind, std::move(time), std::move(lookup)};
  }

  FunctionWriter scalar_writer() {
    return writer_of(Of::scalars, "s", [this](NodeId id) {
      const bool is_loaded = graph_[id].op == Op::past && graph_[id].scope == Scope::step;
      return is_loaded ? member("s", pasts_, id) : from_constants(id);
    });
  }

  FunctionWriter map_writer(bool has_carry) {
    return writer_of(Of::maps, "u", [this, has_carry](NodeId id) -> std::optional<std::string> {
      const Node& node = graph_[id];
      // The compiler can remove the branches of other stages only if it sees the comparison.
      if (graph_[node.op == Op::narrow ? node.operand[0] : id].op == Op::is_stage) return std::nullopt;
      if (node.scope == Scope::step) return member("u", uniforms_, id);
      if (has_carry && std::ranges::count(profile_.carried, id) > 0) return fmt::format("carry.v{}", id);
      if (has_carry && node.op == Op::array) return fmt::format("carry.a{}", node.index);
      return from_constants(id);
    });
  }

  static void write_assignments(FunctionWriter& writer, Assignments assignments) {
    for (const auto& [array, value] : assignments) writer.assign_per_map(fmt::format("maps.a{}", array), value);
  }

  void write_outputs(FunctionWriter& writer, const model::Pass& pass) const {
    for (int k = 0; const u32 r : pass.reductions)
      writer.assign_per_map(fmt::format("terms[{}]", k++), model_.reductions[r].term);
    if (pass.reductions.empty()) writer.line("GCMAP_FOR(j, kRowsPerGroup) terms[0][j] = 0;");
    for (const u32 h : pass.halo_values)
      writer.assign_per_map(fmt::format("halo_values[{}]", h), model_.halo_values[h]);
    for (const u32 w : pass.windows) writer.assign_per_map(fmt::format("window_terms[{}]", w), model_.windows[w].term);
  }

  // A function template with one branch for each pass from `first` on, whose statements come from body(pass).
  std::string function_of_pass(std::string_view signature, int first, const auto& body) const {
    std::string branches;
    for (int pass = first; pass < std::ssize(model_.passes); ++pass)
      branches += fmt::format("  if constexpr (P == {}) {{\n{}  }}\n", pass, body(pass));
    return "template <int P>\n" + function(signature, branches);
  }

  // The arrays that never change are part of `Carry`, because the on-chip kernels keep nothing else between passes.
  void copy_fixed_arrays(FunctionWriter& writer, std::string_view to, std::string_view from) const {
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (!model_.arrays[a].next)
        writer.line(fmt::format("GCMAP_FOR(j, kRowsPerGroup) {0}.a{2}[j] = {1}.a{2}[j];", to, from, a));
    }
  }

  // Without assignments the function is empty, since the kernels never call it.
  std::string start(std::string_view name, const std::optional<std::vector<model::Assignment>>& assignments) {
    FunctionWriter writer = writer_of(Of::maps, "", [this](NodeId id) { return from_constants(id); });
    if (assignments) {
      write_assignments(writer, *assignments);
      write_outputs(writer, model_.passes[kStartPass]);
    }
    return function(fmt::format("void {}(const Constants& c, const Scalars& s, const MapIndices& indices, Maps& maps, "
                                "Terms<kStartPass>& terms)",
                                name),
                    writer.text());
  }

  std::string prepare() {
    FunctionWriter writer = map_writer(false);
    write_outputs(writer, model_.passes[kUpdatePass]);
    for (const NodeId id : profile_.carried) writer.assign_per_map(fmt::format("carry.v{}", id), id);
    copy_fixed_arrays(writer, "carry", "maps");
    return function(
        fmt::format(
            "void prepare({}, const Maps& maps, Carry& carry, Terms<kUpdatePass>& terms, PerMap<double>* halo_values, "
            "PerMap<double>* window_terms)",
            kMapArguments),
        writer.text());
  }

  // The terms of the update pass again, but their last multiplications are in a function of a single row, which the
  // result passes to `use`. The kernel can then add up the moments of a few rows before it computes those of the next.
  // It would need far more registers to hold each power for all rows.
  std::string terms_by_row() {
    if (model_.lookahead == 1) return "template <class Use>\n" + function(kTermsByRow, "");
    std::vector<NodeId> terms;
    for (const u32 r : model_.passes[kUpdatePass].reductions) terms.push_back(model_.reductions[r].term);
    std::set<NodeId> others;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op != Op::multiply && graph_[id].op != Op::where) others.insert(id);
    }
    const std::vector<NodeId> products = engine::map_program(graph_, terms, others).computed;

    FunctionWriter writer = map_writer(false);
    const auto in_row = [&](NodeId id) {
      if (std::ranges::binary_search(products, id)) return fmt::format("p{}", id);
      return writer.value(id) + (graph_[id].scope == Scope::map ? "[j]" : "");
    };
    std::string row;
    for (const NodeId id : products) {
      std::vector<std::string> operands;
      std::ranges::transform(graph_[id].operands(), std::back_inserter(operands), in_row);
      row += fmt::format("    const auto p{} = op::{}({});\n", id, formula::name_of(graph_[id].op),
                         fmt::join(operands, ", "));
    }
    for (size_t k = 0; k < terms.size(); ++k) row += fmt::format("    terms[{}] = {};\n", k, in_row(terms[k]));
    writer.line(fmt::format("use([&](int j, Real* terms) {{\n{}  }});", row));
    return "template <class Use>\n" + function(kTermsByRow, writer.text());
  }

  std::string update(std::string_view name, Assignments assignments) {
    FunctionWriter writer = map_writer(true);
    write_assignments(writer, assignments);
    copy_fixed_arrays(writer, "maps", "carry");
    return function(fmt::format("void {}({}, const Carry& carry, Maps& maps)", name, kMapArguments), writer.text());
  }

  std::string later_passes() {
    const std::string signature =
        fmt::format("void later_pass({}, const Carry& carry, Terms<P>& terms)", kMapArguments);
    return function_of_pass(signature, kUpdatePass + 1, [&](int pass) {
      FunctionWriter writer = map_writer(true);
      write_outputs(writer, model_.passes[pass]);
      return writer.text();
    });
  }

  // Two overloads: one for the histograms of the update pass, and one for those of a later pass.
  std::string counted_values() {
    FunctionWriter from_maps = map_writer(false);
    FunctionWriter from_carry = map_writer(true);
    for (size_t pass = kUpdatePass; pass < model_.passes.size(); ++pass) {
      FunctionWriter& writer = pass == kUpdatePass ? from_maps : from_carry;
      for (const u32 h : model_.passes[pass].histograms)
        writer.assign_per_map(fmt::format("values[{}]", h), model_.histograms[h].value);
    }
    const auto overload = [](std::string_view source, const FunctionWriter& writer) {
      return function(fmt::format("void counted_values({}, {}, PerMap<double>* values)", kMapArguments, source),
                      writer.text());
    };
    return overload("const Maps& maps", from_maps) + overload("const Carry& carry", from_carry);
  }

  std::string recorded_values() {
    FunctionWriter writer = map_writer(false);
    for (int k = 0; const u32 v : model_.passes.back().trajectories)
      writer.assign_per_map(fmt::format("values[{}]", k++), model_.trajectories[v].value);
    return function(fmt::format("void recorded_values({}, const Maps& maps, PerMap<double>* values)", kMapArguments),
                    writer.text());
  }

  // The uniforms that become known with the results of pass P. Those of kStartPass are known when a step begins.
  std::string compute_uniforms() {
    model::PassOrder order(model_);
    return function_of_pass("void compute_uniforms(const Constants& c, const Scalars& s, Uniforms& u)", 0,
                            [&](int pass) {
                              FunctionWriter writer = scalar_writer();
                              writer.line("u.t = s.t;");
                              writer.line("u.set_stage(s.stage());");
                              writer.line("u.set_phase(phase_of(s.substep()));");
                              for (const NodeId id : uniforms_) {
                                if (order.known_after(id) == pass) writer.assign(fmt::format("u.v{}", id), id);
                              }
                              return writer.text();
                            });
  }

  std::string compute_fields() {
    return function_of_pass("void compute_fields(const Constants& c, Scalars& s, int steps_ahead)", 0, [&](int pass) {
      FunctionWriter writer = scalar_writer();
      for (const u32 f : model_.passes[pass].fields) {
        const model::Field& field = model_.fields[f];
        if (field.by_population) continue;
        writer.assign(fmt::format("s.field[{}]", f), pass == kStartPass ? field.before : field.value);
      }
      return writer.text();
    });
  }

  std::string next_fields() {
    FunctionWriter writer = scalar_writer();
    for (size_t f = 0; f < model_.fields.size(); ++f) {
      const std::optional<NodeId> next = model_.fields[f].next;
      if (next && !model_.fields[f].by_population) writer.assign(fmt::format("next[{}]", f), *next);
    }
    return function("void next_fields(const Constants& c, const Scalars& s, double* next)", writer.text());
  }

  // Computes the series, followed by a place for each histogram, which only those of scalars use.
  std::string series() {
    FunctionWriter writer = scalar_writer();
    int index = 0;
    for (const model::Scalar& scalar : model_.series) writer.assign(fmt::format("values[{}]", index++), scalar.value);
    for (const model::Histogram& histogram : model_.histograms) {
      if (graph_[histogram.value].scope <= Scope::step)
        writer.assign(fmt::format("values[{}]", index), histogram.value);
      ++index;
    }
    return function("void compute_series(const Constants& c, const Scalars& s, double* values)", writer.text());
  }

  std::string stop_holds() {
    FunctionWriter writer = scalar_writer();
    writer.line(fmt::format("return {} != 0;", model_.stop ? writer.value(model_.stop->holds) : "0"));
    return function("bool stop_holds(const Constants& c, const Scalars& s)", writer.text());
  }

  std::string load_past() {
    FunctionWriter writer = writer_of(Of::scalars, "s", [this](NodeId id) { return from_constants(id); });
    for (const NodeId id : pasts_) writer.assign(fmt::format("s.v{}", id), id);
    return "template <class Past>\n" +
           function("void load_past(const Constants& c, Scalars& s, Past past)", writer.text());
  }

  std::string constants() {
    FunctionWriter writer = writer_of(Of::scalars, "", [](NodeId) { return std::nullopt; });
    writer.line("Constants c{batch.inverse_size};");
    if (model_.carry_over) writer.line("c.origin = batch.origin;");
    writer.line("GCMAP_FOR(k, kStreams) c.key[k] = key[k];");
    for (const NodeId id : constants_) writer.assign(fmt::format("c.v{}", id), id);
    writer.line("return c;");
    return function("Constants constants(const BatchView& batch, const double* parameter, const u64* key)",
                    writer.text());
  }

  [[nodiscard]] std::string members(const std::set<NodeId>& ids) const {
    std::string text;
    for (const NodeId id : ids) text += fmt::format("  {} v{};\n", type_of(graph_[id].precision), id);
    return text;
  }

  [[nodiscard]] std::string structs() const {
    std::string declarations;
    std::string visits;
    const auto carry = [&](char kind, size_t number, Precision precision) {
      declarations += fmt::format("  PerMap<{}> {}{};\n", type_of(precision), kind, number);
      visits += fmt::format("    visit({}{});\n", kind, number);
    };
    for (const NodeId id : profile_.carried) carry('v', id, graph_[id].precision);
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (!model_.arrays[a].next) carry('a', a, model_.arrays[a].precision);
    }
    return fmt::format(
               "struct Carry {{\n{}  template <class Visit>\n  GCMAP_INLINE void each(Visit visit) {{\n{}  }}\n}};\n",
               declarations, visits) +
           fmt::format("struct Constants {{\n  double inverse_size;\n{}  u64 key[at_least_one(kStreams)];\n}};\n",
                       members(constants_) + (model_.carry_over ? "  u64 origin;\n" : "")) +
           fmt::format("struct Uniforms : StageTime<kStages>, TablePhase<(kWindows + kPopulations > 0)> {{\n{}}};\n",
                       members(uniforms_)) +
           fmt::format(
               "struct Scalars : StageTime<kStages> {{\n{}  double field[at_least_one(kFields)];\n"
               "  double earlier_field[at_least_one(kStages > 1 ? kFields : 0)];\n"
               "  double reduced[kPasses][kMaxReductions];\n}};\n",
               members(pasts_));
  }

  const Model& model_;
  const Graph& graph_;
  KernelProfile profile_;
  std::set<NodeId> constants_, uniforms_, pasts_;
};

std::string population_kernels(const Model& model) {
  const PopulationLayout layout(model);
  std::string text = include("streaming_populations");
  for (size_t pass = 0; pass < model.passes.size(); ++pass) {
    if (!model.reductions_by_population(model.passes[pass]).empty())
      text += fmt::format("GCMAP_POPULATION_KERNEL_OF_PASS({})\n", pass);
    for (int phase = 0; phase < layout.phases_of(pass); ++phase)
      text += fmt::format("GCMAP_POPULATION_KERNEL_OF_PHASE({}, {})\n", pass, phase);
  }
  return text;
}

std::string step_kernels(const Model& model, const KernelShape& shape) {
  if (shape.kernel != engine::Kernel::streaming) return include("on_chip");
  std::string text = include("streaming");
  for (size_t pass = 0; pass < model.passes.size(); ++pass) {
    if (shape.defers(pass)) continue;
    text += fmt::format("GCMAP_KERNELS_OF_PASS({})\n", pass);
    if (!model.passes[pass].histograms.empty()) text += fmt::format("GCMAP_COUNTING_KERNEL_OF_PASS({})\n", pass);
  }
  if (!model.windows.empty()) text += include("streaming_windows");
  if (model.populations > 0) text += population_kernels(model);
  return text;
}

std::string tangent_kernels(const Model& model, const KernelShape& shape) {
  std::string text = model.tangent ? include("qr/localisation") : "";
  if (shape.qr.method == QrShape::Method::in_block)
    text += include(shape.qr.is_fused ? "qr/fused_in_block" : "qr/in_block");
  if (shape.qr.method == QrShape::Method::in_memory) {
    const bool are_few = qr::Shape{int(model.copies)}.is_one_square();
    text += include(shape.qr.is_fused ? "qr/fused_pass" : are_few ? "qr/few_vectors" : "qr/many_vectors");
  }
  return text;
}

}  // namespace

KernelSource kernel_source(const Model& model, const KernelShape& shape) {
  ModelPrinter printer(model);
  KernelSource source;
  source.main = step_kernels(model, shape) + tangent_kernels(model, shape);
  if (model.carry_over) source.main += include("carry_over");
  source.model = printer.print();
  source.step_state_bytes = printer.step_state_bytes(shape);
  source.shape = shape_header(model, shape, source.step_state_bytes);
  return source;
}

}  // namespace gcmap::gpu
