// The lowering of names and arithmetic. Reductions and other special functions are in lowering_calls.cpp, the
// variables and their next values in lowering_dynamics.cpp, and populations in lowering_populations.cpp.
#include "model/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "model/formulas_hints.hpp"
#include "model/stages.hpp"
#include "model/system_value.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

using Kind = formula::Syntax::Kind;

constexpr int kLargestExpandedPower = 16;
// This is above the limit for a model, because the graph still holds nodes that will be pruned, such as unused
// intermediate results of derivatives.
constexpr u64 kMaxNodes = 16 * study::limits::kOperations;

std::optional<Use> use_of(Table table) {
  switch (table) {
    case Table::quenched: return Use::quenched;
    case Table::update: return Use::state;
    case Table::common_update: return Use::common;
    case Table::fields: return Use::field;
    case Table::observe: return Use::observable;
    default: return std::nullopt;
  }
}

std::string describe(Use use, const formula::Syntax& syntax) {
  if (syntax.kind != Kind::name) return syntax.name + "()";
  const std::string_view what = use == Use::quenched     ? "the quenched value "
                                : use == Use::state      ? "the state variable "
                                : use == Use::common     ? "the common variable "
                                : use == Use::field      ? "the field "
                                : use == Use::observable ? "the observable "
                                                         : "";
  return fmt::format("{}'{}'", what, syntax.name);
}

bool is_small_integer(const formula::Syntax& exponent) {
  return exponent.kind == Kind::number && exponent.number >= 1 && exponent.number <= kLargestExpandedPower &&
         exponent.number == std::floor(exponent.number);
}

}  // namespace

Lowering::Lowering(const Study& study, const Formulas& formulas, Model& model)
    : study_(study), formulas_(formulas), model_(model), graph_(model.graph), reducer_(model) {
  for (const Formula& formula : formulas.of(Table::parameters)) {
    Parameter parameter{formula.entry.name, formula.syntax.number, study::find_swept(study, formula.entry.name)};
    if (!parameter.swept && formula.syntax.kind != Kind::number) continue;
    const auto index = static_cast<u32>(model.parameters.size());
    input_parameters_[&formula] = graph_.input({.op = Op::parameter, .scope = Scope::system, .index = index});
    model.parameters.push_back(std::move(parameter));
  }
  for (const Formula& formula : formulas.of(Table::fields)) model.fields.push_back({.name = formula.entry.name});
  // The pass order must know from the beginning that these are stepped.
  for (const Formula& formula : formulas.of(Table::common)) {
    Field& added = model.fields.emplace_back(Field{.name = formula.entry.name, .role = Field::Role::common_variable});
    added.next = added.value = field_node(model, u32(model.fields.size() - 1));
  }
  if (study.populations) mark_fields_by_population();
  if (study.flow) integrator_.emplace(model, *study.flow);
}

NodeId Lowering::lower(const Formula& formula, const Context& context) {
  if (const auto known = lowered_.find({&formula, &context}); known != lowered_.end()) return known->second;
  refuse_cycle(formula);
  const auto note_origin_of_new_nodes = [&] {
    if (open_formulas_.empty()) return;
    const Formula& open = *open_formulas_.back();
    model_.origins.resize(graph_.size(), fmt::format("{} ({})", open.path(), study::to_string(open.entry.location)));
  };
  note_origin_of_new_nodes();
  open_formulas_.push_back(&formula);
  const NodeId id = expression(formula.syntax, context);
  note_origin_of_new_nodes();
  open_formulas_.pop_back();
  return lowered_[{&formula, &context}] = id;
}

NodeId Lowering::value_of(const std::string& name) {
  const Formula* named = formulas_.meaning_of(name);
  if (named == nullptr) throw std::logic_error("a diagnostic asked for '" + name + "', which the study does not have");
  return value_of(*named, context::kAnywhere);
}

NodeId Lowering::value_of(const Formula& named, const Context& context) {
  used_.insert(&named);
  switch (named.table) {
    case Table::parameters:
      return input_parameters_.contains(&named) ? input_parameters_.at(&named) : lower(named, context::kParameter);
    case Table::quenched: return array_node(model_, array_of(named));
    case Table::update:
    case Table::common_update: return variable(named, context);
    case Table::fields: return field(named);
    case Table::observe: return lower(named, context::kObservable);
    default: return lower(named, context);
  }
}

u32 Lowering::array_of(const Formula& named) {
  if (const auto known = arrays_.find(&named); known != arrays_.end()) return known->second;
  const bool is_state = named.table == Table::update;
  const Formula& start = is_state ? *formulas_.find(Table::initial, named.entry.name) : named;
  Array array{named.entry.name, is_state ? Array::Role::state : Array::Role::quenched, model_.precision};
  if (const auto* source = std::get_if<study::FileInput>(&start.entry.value)) {
    array.source = *source;
  } else {
    array.initial = graph_.convert(lower(start, is_state ? context::kInitial : context::kQuenched), model_.precision);
  }
  model_.arrays.push_back(std::move(array));  // it comes after the arrays that its initial value uses
  return arrays_[&named] = static_cast<u32>(model_.arrays.size() - 1);
}

void Lowering::check_unused(const Formula& named) {
  // An unused formula is never evaluated, so its random draws cannot conflict with other uses of the same draws.
  draws_.clear();
  value_of(named, named.table == Table::matrices ? context::kMatrix : context::kAnywhere);
}

NodeId Lowering::expression(const formula::Syntax& syntax, const Context& context) {
  if (++depth_ > study::limits::kFormulaDepth)
    refuse(syntax, fmt::format("with the named formulas that it uses, the formula is nested more than {} deep",
                               study::limits::kFormulaDepth));
  const NodeId id = dispatch(syntax, context);
  if (graph_.size() > kMaxNodes)
    refuse(syntax, fmt::format("the model grows past the limit of {} operations", study::limits::kOperations));
  --depth_;
  return id;
}

NodeId Lowering::dispatch(const formula::Syntax& syntax, const Context& context) {
  switch (syntax.kind) {
    case Kind::number: return graph_.constant(syntax.number);
    case Kind::name: return name(syntax, context);
    case Kind::operation: return operation(syntax, context);
    case Kind::chain: return chain(syntax, context);
    case Kind::past: return past(syntax, context);
    case Kind::next: return next(syntax, context);
    case Kind::shift: return shift(syntax, context);
    case Kind::window: return window(syntax, context);
    case Kind::couple: return couple(syntax, context);
    case Kind::diff: return diff(syntax, context);
    case Kind::uniform:
    case Kind::normal:
    case Kind::cauchy:
    case Kind::exponential:
    case Kind::noise: return draw(syntax, context);
    default: return reduction(syntax, context);
  }
}

NodeId Lowering::name(const formula::Syntax& syntax, const Context& context) {
  if (syntax.name == "pi") return graph_.constant(std::numbers::pi);
  if (syntax.name == "N") return graph_.input({.op = Op::size, .scope = Scope::system});
  if (syntax.name == "t") {
    require(Use::time, syntax, context);
    return steps(context);
  }
  if (integrator_ && syntax.name == "dt") return integrator_->dt();
  if (integrator_ && syntax.name == "time") {
    require(Use::time, syntax, context);
    const NodeId t = steps(context);
    const NodeId with_offset = context.is_reset ? t : graph_.apply(Op::add, {t, integrator_->offset()});
    return graph_.apply(Op::multiply, {with_offset, integrator_->dt()});
  }
  if (syntax.name == "i") {
    require(Use::map_index, syntax, context);
    return graph_.input({.op = Op::map_index, .scope = Scope::map});
  }
  if (const std::optional<NodeId> value = population_name(syntax, context)) return *value;
  const Formula* named = formulas_.meaning_of(syntax.name);
  if (named == nullptr) {
    refuse(syntax, fmt::format("unknown name '{}'", syntax.name),
           context.allows(Use::matrix_index) ? hint_for_unknown_name_in_matrix(formulas_, syntax.name)
                                             : hint_for_unknown_name(formulas_, syntax.name));
  }
  if (const auto use = use_of(named->table)) require(*use, syntax, context);
  return value_of(*named, context);
}

// The value of `t`.
NodeId Lowering::steps(const Context& context) {
  NodeId t = graph_.input({.op = Op::time, .scope = Scope::step});
  if (study_.continuation) t = graph_.apply(Op::add, {graph_.input({.op = Op::origin, .scope = Scope::system}), t});
  return context.is_reset ? graph_.apply(Op::add, {t, graph_.constant(1)}) : t;
}

NodeId Lowering::operation(const formula::Syntax& syntax, const Context& context) {
  const Op op = syntax.ops.front();
  const NodeId a = expression(syntax.operands[0], context);
  if (syntax.operands.size() == 1) return graph_.apply(op, {a});
  if (op == Op::power && is_small_integer(syntax.operands[1])) {
    NodeId product = a;
    for (int k = 1; k < syntax.operands[1].number; ++k) product = graph_.apply(Op::multiply, {product, a});
    return product;
  }
  const NodeId b = expression(syntax.operands[1], context);
  if (syntax.operands.size() == 2) return graph_.apply(op, {a, b});
  return graph_.apply(op, {a, b, expression(syntax.operands[2], context)});
}

NodeId Lowering::chain(const formula::Syntax& syntax, const Context& context) {
  NodeId result = expression(syntax.operands.front(), context);
  for (size_t k = 0; k < syntax.ops.size(); ++k) {
    const NodeId operand = expression(syntax.operands[k + 1], context);
    result = syntax.ops[k] == Op::multiply ? product(result, operand) : graph_.apply(syntax.ops[k], {result, operand});
  }
  return result;
}

// Drawing takes longer than most rates, so a model with a noise term must not pay for it where it is switched off. The
// noise of each map is replaced by i, so that the product is still a value of each map.
NodeId Lowering::product(NodeId a, NodeId b) {
  for (const auto& [noise, factor] : {std::pair(a, b), std::pair(b, a)}) {
    if (!noises_.contains(noise) || !is_always_zero(factor)) continue;
    if (graph_[noise].scope != Scope::map) return factor;
    return graph_.apply(Op::multiply, {factor, graph_.input({.op = Op::map_index, .scope = Scope::map})});
  }
  return graph_.apply(Op::multiply, {a, b});
}

bool Lowering::is_always_zero(NodeId id) const {
  return graph_[id].scope <= Scope::system && axes_of(model_, study_, {id}).empty() &&
         value_at(model_, id, study::point_of(study_, 0)) == 0;
}

NodeId Lowering::field(const Formula& named) {
  const u32 index = field_index(named);
  if (named.table == Table::fields && !lowered_.contains({&named, &context::kField})) {
    model_.fields[index].value = lower(named, context::kField);
    field_order_.push_back(index);
  }
  return field_node(model_, index);
}

u32 Lowering::field_index(const Formula& named) const {
  const u64 first = named.table == Table::fields ? 0 : formulas_.of(Table::fields).size();
  return static_cast<u32>(first + (&named - formulas_.of(named.table).data()));
}

// Stepped fields are known before any other is computed, so they may stand anywhere. They stay at the end, where the
// common variables follow the study's other fields, and the temporaries come last.
std::vector<u32> Lowering::field_order() const {
  std::vector<u32> order = field_order_;
  for (u32 f = 0; f < model_.fields.size(); ++f) {
    if (std::ranges::count(field_order_, f) == 0) order.push_back(f);
  }
  return order;
}

void Lowering::refuse_cycle(const Formula& formula) const {
  const auto first = std::ranges::find(open_formulas_, &formula);
  if (first == open_formulas_.end()) return;
  std::string cycle;
  for (const Formula* step : std::span(first, open_formulas_.end())) cycle += step->entry.name + " -> ";
  const std::string& name = formula.entry.name;
  std::string hint = "compute it from a value with another name; only [update] and [fields] can use their own past";
  if (formula.table == Table::fields) {
    hint = study_.flow ? "for a quantity with a memory of its own, use a variable in [common]"
                       : fmt::format("for its value at the previous step, write past({}, 1)", name);
  }
  if (formula.table == Table::update) hint = fmt::format("its value at t is {0}, not next({0})", name);
  study::reject(formula.entry.location, fmt::format("{} depends on itself: {}{}", formula.path(), cycle, name), hint);
}

void Lowering::require(Use use, const formula::Syntax& syntax, const Context& context) const {
  if (!context.allows(use))
    refuse(syntax, fmt::format("{} cannot be used in {}", describe(use, syntax), context.name),
           advice_on(use, context));
}

void Lowering::refuse(const formula::Syntax& syntax, std::string_view cause, std::string_view hint) const {
  const Formula& formula = *open_formulas_.back();
  const auto user = std::find_if(open_formulas_.rbegin(), open_formulas_.rend(),
                                 [](auto* step) { return step->table != Table::define; });
  const std::string via = user == open_formulas_.rend() || *user == &formula ? "" : ", used by " + (*user)->path();
  study::reject(formula.location_at(syntax.offset),
                fmt::format("{}{}: {}", describe_position(formula, syntax.offset), via, cause), hint);
}

}  // namespace gcmap::model
