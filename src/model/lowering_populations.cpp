// The lowering of what belongs to [populations] and [matrices]: their names, and couple().
#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "model/lowering.hpp"
#include "model/stages.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

using Kind = formula::Syntax::Kind;

// `known` has the names of the fields and defined names that differ between the populations.
bool differs_by_population(const formula::Syntax& syntax, const std::set<std::string>& known) {
  if (syntax.kind == Kind::name) return known.contains(syntax.name);
  if (syntax.kind >= Kind::sum && syntax.kind <= Kind::std) return syntax.by_population;
  return std::ranges::any_of(syntax.operands, [&](const auto& each) { return differs_by_population(each, known); });
}

}  // namespace

// A field may use its own past, so its scope must be known before its formula is lowered.
void Lowering::mark_fields_by_population() {
  std::set<std::string> known{"population"};
  for (size_t before = 0; std::exchange(before, known.size()) < known.size();) {
    for (const Table table : {Table::define, Table::fields, Table::initial}) {
      for (const Formula& formula : formulas_.of(table)) {
        if (differs_by_population(formula.syntax, known)) known.insert(formula.entry.name);
      }
    }
  }
  for (const Formula& field : formulas_.of(Table::fields))
    model_.fields[field_index(field)].by_population = known.contains(field.entry.name);
}

NodeId Lowering::lower_for_system(const Formula& formula, const Context& context) {
  const NodeId value = lower(formula, context);
  if (graph_[value].scope != Scope::population) return value;
  study::reject(
      formula.entry.location,
      fmt::format("{} has a value for each population, but must be one number for the system", formula.path()),
      context.allows(Use::observable)
          ? "reduce it: max(A) is the largest value of A, and mean(A, where=population == 0) is the first"
          : "it feels a population through a field of the system, such as mean(x, where=population == 0)");
}

// Returns nothing for any other name than `population`, and in a matrix `row`, `column` and `count`.
std::optional<NodeId> Lowering::population_name(const formula::Syntax& syntax, const Context& context) {
  if (!study_.populations) return std::nullopt;
  if (syntax.name == "population") {
    require(Use::population, syntax, context);
    return graph_.input({.op = Op::population, .scope = Scope::population});
  }
  if (!context.allows(Use::matrix_index)) return std::nullopt;
  const NodeId count = graph_.constant(double(model_.populations));
  if (syntax.name == "count" && formulas_.meaning_of(syntax.name) == nullptr) return count;
  if (syntax.name != "row" && syntax.name != "column") return std::nullopt;
  const NodeId entry = graph_.input({.op = Op::map_index, .scope = Scope::map});
  const NodeId row = graph_.apply(Op::floor, {graph_.apply(Op::divide, {entry, count})});
  return syntax.name == "row" ? row : graph_.apply(Op::subtract, {entry, graph_.apply(Op::multiply, {row, count})});
}

// The product is a field of its own. So it is formed only once in a step, and is stored with the system's state.
NodeId Lowering::couple(const formula::Syntax& call, const Context& context) {
  require_populations(call);
  require(Use::field, call, context);
  const u32 matrix = matrix_index(call.operands[0]);
  const Formula& named = argument_in(Table::fields, call, call.operands[1]);
  const NodeId source = field(named);
  if (graph_[source].scope != Scope::population) {
    refuse(call.operands[1], fmt::format("the field '{}' has one value for the whole system", named.entry.name),
           "couple() needs one for each population, such as mean(x, by=population)");
  }
  const std::string name = fmt::format("{} times {}", model_.matrices[matrix].name, named.entry.name);
  const auto index = u32(std::ranges::find(model_.fields, name, &Field::name) - model_.fields.begin());
  if (index == model_.fields.size()) {
    model_.fields.push_back(
        {.name = name,
         .value = graph_.input({.op = Op::coupled, .scope = Scope::population, .operand = {source}, .index = matrix}),
         .before = graph_.constant(0),
         .is_in_study = false,
         .by_population = true});
    field_order_.push_back(index);
  }
  return field_node(model_, index);
}

u32 Lowering::matrix_index(const formula::Syntax& argument) {
  const std::string& name = argument.name;
  const study::Value& table = study_.document["matrices"];
  if (const Formula* other = formulas_.meaning_of(name); argument.kind == Kind::name && other != nullptr) {
    refuse(argument,
           fmt::format("couple() needs the name of a matrix here, but '{}' is {} ({})", name, other->path(),
                       study::to_string(other->entry.location)),
           "the matrix comes first, and an entry of another table replaces a matrix of the same name");
  }
  if (argument.kind != Kind::name || table.find(name) == nullptr) {
    refuse(argument, "couple() needs the name of a matrix here",
           table.items.empty() ? R"(add the table [matrices], with an entry such as W = "1/count")"
                               : suggest(name, table.keys()));
  }
  const auto index = u32(std::ranges::find(model_.matrices, name, &Matrix::name) - model_.matrices.begin());
  if (index < model_.matrices.size()) return index;
  Matrix matrix{name};
  if (const Formula* formula = formulas_.find(Table::matrices, name))
    matrix.formula = value_of(*formula, context::kMatrix);
  for (const auto& [entry, values] : study_.listed_matrices) {
    if (entry.name == name) matrix.listed = values;
  }
  model_.matrices.push_back(std::move(matrix));
  return index;
}

void Lowering::require_populations(const formula::Syntax& call) const {
  if (study_.populations) return;
  refuse(call, fmt::format("{} needs the table [populations]", call.by_population ? "by=population" : "couple()"),
         "add it, with their number as count = 2");
}

}  // namespace gcmap::model
