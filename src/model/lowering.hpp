// Lowering translates parsed formulas into nodes of a model's graph, and checks that each formula uses only what its
// context allows. A named formula is lowered when it is first needed, once for each context in which it is used.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "model/context.hpp"
#include "model/formulas.hpp"
#include "model/integrator.hpp"
#include "model/reducer.hpp"
#include "model/stage_history.hpp"

namespace gcmap::model {

// The member functions throw InputError for an invalid formula.
class Lowering {
 public:
  // Adds the parameters, the fields and the common variables to `model`, in the order written. Arrays, reductions,
  // random streams and halo values are added later, when a formula first uses them.
  Lowering(const Study& study, const Formulas& formulas, Model& model);

  [[nodiscard]] Model& model() const { return model_; }
  [[nodiscard]] const Formulas& formulas() const { return formulas_; }

  // The value at t of a variable, quenched value, defined name, field or observable. The study must have that name.
  NodeId value_of(const std::string& name);

  NodeId lower(const Formula& formula, const Context& context);
  // The same for a formula that must give one number for the whole system.
  NodeId lower_for_system(const Formula& formula, const Context& context);
  NodeId value_of(const Formula& named, const Context& context);  // the value of the entry's name in a formula
  u32 array_of(const Formula& named);  // the index of a state variable's or quenched value's array
  [[nodiscard]] u32 field_index(const Formula& named) const;  // of a field or a common variable
  // Sets the next value of every variable, from [update], or from [flow] and [reset].
  void add_next_values();

  [[nodiscard]] bool was_used(const Formula& named) const { return used_.contains(&named); }
  // The indices of the fields, ordered so that each comes after the fields that it uses.
  [[nodiscard]] std::vector<u32> field_order() const;
  // Lowers a formula that nothing uses, so that its errors are reported too.
  void check_unused(const Formula& named);

 private:
  // lowering.cpp
  NodeId expression(const formula::Syntax& syntax, const Context& context);
  NodeId dispatch(const formula::Syntax& syntax, const Context& context);
  NodeId name(const formula::Syntax& syntax, const Context& context);
  NodeId operation(const formula::Syntax& syntax, const Context& context);
  NodeId chain(const formula::Syntax& syntax, const Context& context);
  NodeId field(const Formula& named);
  NodeId product(NodeId a, NodeId b);
  [[nodiscard]] bool is_always_zero(NodeId id) const;
  NodeId steps(const Context& context);
  void refuse_cycle(const Formula& formula) const;
  void require(Use use, const formula::Syntax& syntax, const Context& context) const;
  [[noreturn]] void refuse(const formula::Syntax& syntax, std::string_view cause, std::string_view hint = {}) const;

  // lowering_dynamics.cpp
  NodeId variable(const Formula& named, const Context& context);
  NodeId stored_value(const Formula& named);
  NodeId updated_value(const Formula& named);
  void add_flow(const std::vector<const Formula*>& variables);
  void refuse_own_past(const Formula& named) const;

  // lowering_calls.cpp
  NodeId reduction(const formula::Syntax& call, const Context& context);
  NodeId past(const formula::Syntax& call, const Context& context);
  NodeId next(const formula::Syntax& call, const Context& context);
  NodeId shift(const formula::Syntax& call, const Context& context);
  NodeId window(const formula::Syntax& call, const Context& context);
  NodeId diff(const formula::Syntax& call, const Context& context);
  NodeId draw(const formula::Syntax& call, const Context& context);
  Delay delay_of(NodeId steps, const formula::Syntax& syntax);
  [[nodiscard]] const Formula& argument_in(Table table, const formula::Syntax& call,
                                           const formula::Syntax& argument) const;

  // lowering_populations.cpp
  void mark_fields_by_population();
  std::optional<NodeId> population_name(const formula::Syntax& syntax, const Context& context);
  NodeId couple(const formula::Syntax& call, const Context& context);
  u32 matrix_index(const formula::Syntax& argument);
  void require_populations(const formula::Syntax& call) const;

  const Study& study_;
  const Formulas& formulas_;
  Model& model_;
  Graph& graph_;
  Reducer reducer_;
  std::optional<Integrator> integrator_;         // only for a flow
  std::map<const Formula*, NodeId> integrated_;  // each variable after the step, before its reset

  std::vector<const Formula*> open_formulas_;  // the formulas being lowered, the outermost first
  int depth_ = 0;
  std::map<std::pair<const Formula*, const Context*>, NodeId> lowered_;
  std::map<const Formula*, NodeId> input_parameters_;  // the parameters that are numbers or swept, and not formulas
  std::map<const Formula*, u32> arrays_;
  // The random draws, by formula, index of the call within it, and Context::at_start.
  std::map<std::tuple<const Formula*, unsigned, bool>, NodeId> draws_;
  std::set<NodeId> noises_;  // the values of the calls of noise()
  std::map<NodeId, Delay> delays_;
  std::set<const Formula*> used_;
  std::vector<u32> field_order_;  // of those in [fields], and those that couple() adds
};

}  // namespace gcmap::model
