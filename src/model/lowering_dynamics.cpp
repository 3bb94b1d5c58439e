// The lowering of the variables, and of the formulas that take them from t to t + 1.
#include <fmt/format.h>

#include "model/dependence.hpp"
#include "model/lowering.hpp"
#include "model/stages.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

// Whether a reset is only `mod`, perhaps with a shifted range, as in mod(x + pi, 2*pi) - pi.
bool only_wraps(const Graph& graph, NodeId reset, NodeId variable) {
  while (reset != variable) {
    const Node& node = graph[reset];
    if (node.op != Op::mod && node.op != Op::add && node.op != Op::subtract) return false;
    const auto is_fixed = [&](int k) { return graph[node.operand[k]].scope <= Scope::system; };
    if (!is_fixed(1) && !(node.op == Op::add && is_fixed(0))) return false;
    reset = node.operand[is_fixed(1) ? 0 : 1];
  }
  return true;
}

}  // namespace

NodeId Lowering::stored_value(const Formula& named) {
  return named.table == Table::update ? array_node(model_, array_of(named)) : field(named);
}

NodeId Lowering::variable(const Formula& named, const Context& context) {
  if (context.is_reset) return integrated_.at(&named);
  const NodeId stored = stored_value(named);
  return integrator_ && !context.at_start ? integrator_->present_value(stored) : stored;
}

// The value at t + 1, in a study with [update].
NodeId Lowering::updated_value(const Formula& named) {
  if (named.table == Table::common_update) return lower_for_system(named, context::kCommonUpdate);
  return graph_.convert(lower(named, context::kUpdate), model_.precision);
}

void Lowering::add_next_values() {
  std::vector<const Formula*> variables;
  for (const Table table : {Table::update, Table::common_update}) {
    for (const Formula& named : formulas_.of(table)) variables.push_back(&named);
  }
  if (integrator_) return add_flow(variables);
  for (const Formula* named : variables) {
    const NodeId next = updated_value(*named);
    (named->table == Table::update ? model_.arrays[array_of(*named)].next : model_.fields[field_index(*named)].next) =
        next;
  }
}

void Lowering::add_flow(const std::vector<const Formula*>& variables) {
  Integrator& integrator = integrator_.value();
  for (const Formula& named : formulas_.of(Table::fields)) refuse_own_past(named);
  std::map<const Formula*, NodeId> rates;
  for (const Formula* named : variables)
    rates[named] = named->table == Table::update ? lower(*named, context::kRate)
                                                 : lower_for_system(*named, context::kCommonUpdate);
  for (const Formula* named : variables) integrated_[named] = integrator.integrate(stored_value(*named), rates[named]);
  for (const Formula* named : variables) {
    NodeId value = integrated_.at(named);
    if (const Formula* reset = formulas_.find(Table::reset, named->entry.name)) {
      value = lower(*reset, named->table == Table::update ? context::kReset : context::kCommonReset);
      if (!only_wraps(graph_, value, integrated_.at(named))) model_.jumps.push_back(reset->path());
    }
    integrator.assign(stored_value(*named), value);
  }
}

// Such a field would be a map within the flow, whose meaning changes with dt.
void Lowering::refuse_own_past(const Formula& named) const {
  const u32 index = field_index(named);
  for (const NodeId id : dependencies_of(model_, {model_.fields[index].value}, true)) {
    if (graph_[id].op != Op::past || graph_[id].index != index) continue;
    study::reject(named.entry.location, fmt::format("in a flow, {} cannot depend on its own past", named.path()),
                  "for a quantity with a memory, start it in [common] and give its rate of change in [flow]");
  }
}

}  // namespace gcmap::model
