#include "gpu/model_source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gpu/function_writer.hpp"
#include "gpu/model_tables.hpp"

namespace gcmap::gpu {
namespace {

constexpr std::string_view kMapArguments = "const Constants& c, const Uniforms& u, const MapIndices& indices";

// Each value is worked out where its scope says: `Constants` once for a system, `Uniforms` once a step, and the rest
// for each map. The functions are printed from the maps outwards, so that each struct holds just what was asked of it.
class ModelPrinter {
 public:
  explicit ModelPrinter(const Model& model) : model_(model), graph_(model.graph), profile_(model) {}

  std::string print() {
    std::string functions = initial();
    functions += prepare();
    functions += update();
    functions += observe();
    functions += histogram_values();
    functions += form_uniforms();
    functions += fields("form_befores", &model::Field::before);
    functions += fields("form_fields", &model::Field::value);
    functions += series();
    functions += load_past();
    functions += constants();
    return "#pragma once\n#include \"kernels/per_map.cuh\"\nnamespace gcmap::kernels::model {\n" +
           model_tables(model_, profile_) + structs() + functions + "}\n";
  }

  // After `print`. No member of the structs takes more than a double.
  [[nodiscard]] u64 step_state_bytes(int replay) const {
    const u64 reduced = 4UL * std::ranges::max(exchanged_reductions(profile_));
    const u64 system = constants_.size() + model_.streams.size() + pasts_.size() + model_.fields.size() + reduced + 5;
    return sizeof(double) * (system + (2 * replay + 1) * (uniforms_.size() + 1));
  }

 private:
  static std::string function(std::string_view signature, std::string_view body) {
    return fmt::format("GCMAP_INLINE {} {{\n{}}}\n", signature, body);
  }
  static std::string member(std::string_view owner, std::set<NodeId>& members, NodeId id) {
    members.insert(id);
    return fmt::format("{}.v{}", owner, id);
  }

  std::optional<std::string> from_constants(NodeId id) {
    if (graph_[id].scope != Scope::system) return std::nullopt;
    return member("c", constants_, id);
  }

  FunctionWriter scalar_writer() {
    return {model_, "s.t",
            [this](NodeId id) { return graph_[id].op == Op::past ? member("s", pasts_, id) : from_constants(id); }};
  }

  FunctionWriter map_writer(bool has_carry) {
    return {model_, "u.t", [this, has_carry](NodeId id) -> std::optional<std::string> {
              const Node& node = graph_[id];
              if (node.scope == Scope::step) return member("u", uniforms_, id);
              if (has_carry && std::ranges::count(profile_.carried, id) > 0) return fmt::format("carry.v{}", id);
              if (has_carry && node.op == Op::array) return fmt::format("carry.a{}", node.index);
              return from_constants(id);
            }};
  }

  void write_terms(FunctionWriter& writer, model::Stage stage) const {
    const std::vector<NodeId> terms = engine::terms_of(model_, stage);
    for (size_t k = 0; k < terms.size(); ++k) writer.assign_per_map(fmt::format("terms[{}]", k), terms[k]);
    if (terms.empty()) writer.line("GCMAP_FOR(j, kGroup) terms[0][j] = 0;");
  }

  // For the arrays that never change, which are carried as themselves.
  void copy_fixed_arrays(FunctionWriter& writer, std::string_view to, std::string_view from) const {
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (!model_.arrays[a].next)
        writer.line(fmt::format("GCMAP_FOR(j, kGroup) {0}.a{2}[j] = {1}.a{2}[j];", to, from, a));
    }
  }

  std::string initial() {
    FunctionWriter writer(model_, "0UL", [this](NodeId id) { return from_constants(id); });
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (const auto value = model_.arrays[a].initial) writer.assign_per_map(fmt::format("maps.a{}", a), *value);
    }
    write_terms(writer, model::Stage::start);
    return function("void initial(const Constants& c, const MapIndices& indices, Maps& maps, Terms<kStart>& terms)",
                    writer.text());
  }

  std::string prepare() {
    FunctionWriter writer = map_writer(false);
    write_terms(writer, model::Stage::fields);
    for (size_t e = 0; e < model_.halo_values.size(); ++e)
      writer.assign_per_map(fmt::format("halo_values[{}]", e), model_.halo_values[e]);
    for (const NodeId id : profile_.carried) writer.assign_per_map(fmt::format("carry.v{}", id), id);
    copy_fixed_arrays(writer, "carry", "maps");
    return function(
        fmt::format(
            "void prepare({}, const Maps& maps, Carry& carry, Terms<kFieldStage>& terms, PerMap<double>* halo_values)",
            kMapArguments),
        writer.text());
  }

  std::string update() {
    FunctionWriter writer = map_writer(true);
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (const auto next = model_.arrays[a].next) writer.assign_per_map(fmt::format("maps.a{}", a), *next);
    }
    copy_fixed_arrays(writer, "maps", "carry");
    return function(fmt::format("void update({}, const Carry& carry, Maps& maps)", kMapArguments), writer.text());
  }

  static std::string in_stage(int stage, const FunctionWriter& writer) {
    return fmt::format("  if constexpr (S == {}) {{\n{}  }}\n", stage, writer.text());
  }

  std::string observe() {
    std::string body;
    for (const model::Stage stage : {model::Stage::observe, model::Stage::observe_again}) {
      FunctionWriter writer = map_writer(true);
      write_terms(writer, stage);
      body += in_stage(static_cast<int>(stage), writer);
    }
    return "template <int S>\n" +
           function(fmt::format("void observe({}, const Carry& carry, Terms<S>& terms)", kMapArguments), body);
  }

  std::string histogram_values() {
    FunctionWriter writer = map_writer(true);
    int place = 0;
    for (const model::Histogram& histogram : model_.histograms) {
      if (engine::counts_maps(model_, histogram))
        writer.assign_per_map(fmt::format("values[{}]", place++), histogram.value);
    }
    return function(fmt::format("void histogram_values({}, const Carry& carry, PerMap<double>* values)", kMapArguments),
                    writer.text());
  }

  // The stage after which each node is known; that of the start stands for the beginning of a step.
  [[nodiscard]] std::vector<model::Stage> known_after() const {
    std::vector<model::Stage> stages(graph_.size(), model::Stage::start);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.op == Op::field) stages[id] = model::Stage::fields;
      if (node.op == Op::reduced && node.index < model_.reductions.size())
        stages[id] = model_.reductions[node.index].stage;
      for (const NodeId operand : node.operands()) stages[id] = std::max(stages[id], stages[operand]);
    }
    return stages;
  }

  std::string form_uniforms() {
    const std::vector<model::Stage> stages = known_after();
    std::string body = "  u.t = s.t;\n";
    for (const model::Stage stage :
         {model::Stage::start, model::Stage::fields, model::Stage::observe, model::Stage::observe_again}) {
      FunctionWriter writer = scalar_writer();
      for (const NodeId id : uniforms_) {
        if (stages[id] == stage) writer.assign(fmt::format("u.v{}", id), id);
      }
      body += in_stage(static_cast<int>(stage), writer);
    }
    return "template <int S>\n" +
           function("void form_uniforms(const Constants& c, const Scalars& s, Uniforms& u)", body);
  }

  std::string fields(std::string_view name, NodeId model::Field::*formula) {
    FunctionWriter writer = scalar_writer();
    for (size_t f = 0; f < model_.fields.size(); ++f)
      writer.assign(fmt::format("s.field[{}]", f), model_.fields[f].*formula);
    return function(fmt::format("void {}(const Constants& c, Scalars& s)", name), writer.text());
  }

  // The series, then the values of the histograms that count no maps.
  std::string series() {
    FunctionWriter writer = scalar_writer();
    int place = 0;
    for (const model::Scalar& scalar : model_.series) writer.assign(fmt::format("values[{}]", place++), scalar.value);
    for (const model::Histogram& histogram : model_.histograms) {
      if (!engine::counts_maps(model_, histogram)) writer.assign(fmt::format("values[{}]", place++), histogram.value);
    }
    return function("void form_series(const Constants& c, const Scalars& s, double* values)", writer.text());
  }

  std::string load_past() {
    FunctionWriter writer(model_, "s.t", [this](NodeId id) { return from_constants(id); });
    for (const NodeId id : pasts_) writer.assign(fmt::format("s.v{}", id), id);
    return "template <class Past>\n" +
           function("void load_past(const Constants& c, Scalars& s, Past past)", writer.text());
  }

  std::string constants() {
    FunctionWriter writer(model_, "0UL", [](NodeId) { return std::nullopt; });
    writer.line("Constants c{inverse_size};");
    writer.line("GCMAP_FOR(k, kStreams) c.key[k] = key[k];");
    for (const NodeId id : constants_) writer.assign(fmt::format("c.v{}", id), id);
    writer.line("return c;");
    return function("Constants constants(const double* parameter, const u64* key, double size, double inverse_size)",
                    writer.text());
  }

  [[nodiscard]] std::string members(const std::set<NodeId>& ids) const {
    std::string text;
    for (const NodeId id : ids) text += fmt::format("  {} v{};\n", type_of(graph_[id].precision), id);
    return text;
  }

  [[nodiscard]] std::string structs() const {
    std::string columns;
    std::string visits;
    const auto carry = [&](char kind, size_t number, Precision precision) {
      columns += fmt::format("  PerMap<{}> {}{};\n", type_of(precision), kind, number);
      visits += fmt::format("    visit({}{});\n", kind, number);
    };
    for (const NodeId id : profile_.carried) carry('v', id, graph_[id].precision);
    for (size_t a = 0; a < model_.arrays.size(); ++a) {
      if (!model_.arrays[a].next) carry('a', a, model_.arrays[a].precision);
    }
    return fmt::format(
               "struct Carry {{\n{}  template <class Visit>\n  GCMAP_INLINE void each(Visit visit) {{\n{}  }}\n}};\n",
               columns, visits) +
           fmt::format("struct Constants {{\n  double inverse_size;\n{}  u64 key[at_least_one(kStreams)];\n}};\n",
                       members(constants_)) +
           fmt::format("struct Uniforms {{\n{}  u64 t;\n}};\n", members(uniforms_)) +
           fmt::format(
               "struct Scalars {{\n{}  u64 t;\n  double field[at_least_one(kFields)];\n  double "
               "reduced[4][kMostReductions];\n}};\n",
               members(pasts_));
  }

  const Model& model_;
  const Graph& graph_;
  engine::StepProfile profile_;
  std::set<NodeId> constants_, uniforms_, pasts_;
};

}  // namespace

KernelSource kernel_source(const Model& model, const KernelShape& shape) {
  ModelPrinter printer(model);
  KernelSource source;
  source.main =
      fmt::format("#include \"kernels/{}.cuh\"\n", shape.kernel == engine::Kernel::streaming ? "streaming" : "on_chip");
  source.model = printer.print();
  source.step_state_bytes = printer.step_state_bytes(shape.replay);
  source.shape = shape_header(model, shape, source.step_state_bytes);
  return source;
}

}  // namespace gcmap::gpu
