// Turns formulas into nodes of a model's graph, and checks on the way what each place may use.
// A named formula is lowered when it is first needed, and once for each site.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "model/context.hpp"
#include "model/formulas.hpp"
#include "model/reducer.hpp"

namespace gcmap::model {

// All of it throws InputError.
class Lowering {
 public:
  // Gives `model` its parameters and its fields, in the order written. Arrays, reductions, streams and exposed values
  // join it as they are met.
  Lowering(const Study& study, const Formulas& formulas, Model& model);

  [[nodiscard]] Model& model() const { return model_; }
  [[nodiscard]] const Formulas& formulas() const { return formulas_; }

  // The value at t of a variable, quenched value, defined name, field or observable. The study must have that name.
  NodeId value_of(const std::string& name) { return value_of(*formulas_.meaning_of(name), context::kAnywhere); }

  NodeId lower(const Formula& formula, const Context& context);
  NodeId value_of(const Formula& named, const Context& context);  // what its name stands for
  u32 array_of(const Formula& named);                             // of a state variable or a quenched name

  [[nodiscard]] bool was_used(const Formula& named) const { return used_.contains(&named); }
  // Each field after those that it needs.
  [[nodiscard]] const std::vector<u32>& field_order() const { return field_order_; }
  // Finds the faults of a formula that nothing uses.
  void check_unused(const Formula& named);

 private:
  struct Delay {
    u64 shortest = 0;
    u64 longest = 0;
  };

  // lowering.cpp
  NodeId expression(const formula::Syntax& syntax, const Context& context);
  NodeId dispatch(const formula::Syntax& syntax, const Context& context);
  NodeId name(const formula::Syntax& syntax, const Context& context);
  NodeId operation(const formula::Syntax& syntax, const Context& context);
  NodeId chain(const formula::Syntax& syntax, const Context& context);
  NodeId field(const Formula& named);
  [[nodiscard]] u32 field_index(const Formula& named) const;
  void refuse_cycle(const Formula& formula) const;
  void require(Use use, const formula::Syntax& syntax, const Context& context) const;
  [[noreturn]] void refuse(const formula::Syntax& syntax, std::string_view cause, std::string_view hint = {}) const;

  // lowering_calls.cpp
  NodeId reduction(const formula::Syntax& call, const Context& context);
  NodeId past(const formula::Syntax& call, const Context& context);
  NodeId next(const formula::Syntax& call, const Context& context);
  NodeId shift(const formula::Syntax& call, const Context& context);
  NodeId diff(const formula::Syntax& call, const Context& context);
  NodeId draw(const formula::Syntax& call, const Context& context);
  Delay delay_of(NodeId steps, const formula::Syntax& syntax);
  [[nodiscard]] const Formula& argument_in(Table table, const formula::Syntax& call,
                                           const formula::Syntax& argument) const;

  const Study& study_;
  const Formulas& formulas_;
  Model& model_;
  Graph& graph_;
  Reducer reducer_;

  std::vector<const Formula*> open_formulas_;  // the formulas being lowered, the outermost first
  int depth_ = 0;
  std::map<std::pair<const Formula*, const Context*>, NodeId> lowered_;
  std::map<const Formula*, NodeId> input_parameters_;  // the parameters that are data
  std::map<const Formula*, u32> arrays_;
  std::map<std::tuple<const Formula*, unsigned, bool>, NodeId> draws_;  // by the call, and whether at the start
  std::map<NodeId, Delay> delays_;
  std::set<const Formula*> used_;
  std::vector<u32> field_order_;
};

}  // namespace gcmap::model
