#include "gpu/population_source.hpp"

#include <fmt/format.h>

#include "model/passes.hpp"

namespace gcmap::gpu {
namespace {

class PopulationPrinter {
 public:
  PopulationPrinter(const Model& model, const PopulationLayout& layout,
                    const std::function<FunctionWriter()>& new_writer)
      : model_(model), layout_(layout), new_writer_(new_writer) {}

  [[nodiscard]] std::string print() const {
    std::string text = fields();
    text += uniforms();
    text += start_uniforms();
    text += next_fields();
    return text + series();
  }

 private:
  static std::string function_of(std::string_view name, std::string_view more_arguments, std::string_view body) {
    return function(fmt::format("void {}(const Constants& c, const Scalars& s, const auto& p{})", name, more_arguments),
                    body);
  }

  // The kernel itself forms the products with matrices.
  [[nodiscard]] std::string fields() const {
    std::string branches;
    for (int pass = 0; pass < std::ssize(model_.passes); ++pass) {
      for (int phase = 0; phase < layout_.phases_of(pass); ++phase) {
        FunctionWriter writer = new_writer_();
        for (const u32 f : model_.passes[pass].fields) {
          const model::Field& field = model_.fields[f];
          const NodeId value = pass == kStartPass ? field.before : field.value;
          const bool is_in_phase = pass == kStartPass || layout_.phase_of(f) == phase;
          if (field.by_population && is_in_phase && model_.graph[value].op != Op::coupled)
            writer.assign(fmt::format("p.row({})", layout_.row_of_field(f)), value);
        }
        branches += fmt::format("  if constexpr (P == {} && Phase == {}) {{\n{}  }}\n", pass, phase, writer.text());
      }
    }
    return "template <int P, int Phase>\n" + function_of("population_fields", "", branches);
  }

  // Those that become known with the results of pass P, as for the whole system.
  [[nodiscard]] std::string uniforms() const {
    model::PassOrder order(model_);
    std::string branches;
    for (int pass = 0; pass < std::ssize(model_.passes); ++pass) {
      FunctionWriter writer = new_writer_();
      for (size_t k = 0; k < layout_.uniforms.size(); ++k) {
        if (order.known_after(layout_.uniforms[k]) == pass)
          writer.assign(fmt::format("p.uniform({}, s.substep())", k), layout_.uniforms[k]);
      }
      branches += fmt::format("  if constexpr (P == {}) {{\n{}  }}\n", pass, writer.text());
    }
    return "template <int P>\n" + function_of("population_uniforms", "", branches);
  }

  [[nodiscard]] std::string start_uniforms() const {
    FunctionWriter writer = new_writer_();
    for (size_t k = 0; const NodeId id : layout_.start_uniforms)
      writer.assign(fmt::format("p.uniform({}, 0)", k++), id);
    return function_of("population_start_uniforms", "", writer.text());
  }

  [[nodiscard]] std::string next_fields() const {
    FunctionWriter writer = new_writer_();
    for (const u32 f : layout_.fields) {
      if (const std::optional<NodeId> next = model_.fields[f].next) writer.assign(fmt::format("next[{}]", f), *next);
    }
    return function_of("next_population_fields", ", double* next", writer.text());
  }

  // The series, followed by a place for each histogram, which only those of the populations use.
  [[nodiscard]] std::string series() const {
    FunctionWriter writer = new_writer_();
    int index = 0;
    for (const model::Scalar& series : model_.population_series)
      writer.assign(fmt::format("values[{}]", index++), series.value);
    for (const model::Histogram& histogram : model_.histograms) {
      if (model_.graph[histogram.value].scope == Scope::population)
        writer.assign(fmt::format("values[{}]", index), histogram.value);
      ++index;
    }
    return function_of("population_series", ", double* values", writer.text());
  }

  const Model& model_;
  const PopulationLayout& layout_;
  const std::function<FunctionWriter()>& new_writer_;
};

}  // namespace

std::string population_functions(const Model& model, const PopulationLayout& layout,
                                 const std::function<FunctionWriter()>& new_writer) {
  return PopulationPrinter(model, layout, new_writer).print();
}

}  // namespace gcmap::gpu
