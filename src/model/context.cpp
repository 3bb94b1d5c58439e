#include "model/context.hpp"

namespace gcmap::model {

std::string_view advice_on(Use use, const Context& context) {
  const bool is_of_map =
      use == Use::map_index || use == Use::quenched || use == Use::state || use == Use::next || use == Use::shift;
  const bool reduces = use == Use::reduction || use == Use::variance;
  if (&context == &context::kParameter) {
    return "a parameter is a formula of other parameters and N; [quenched] holds what differs from map to map, and "
           "[define] what changes in time";
  }
  if (context.uses == 0) return "it must be a formula of parameters and N";
  if (use == Use::observable) return "nothing feels an observable; to make it felt, move it to [fields]";
  if (context.at_start &&
      (use == Use::time || use == Use::field || use == Use::past || use == Use::next || use == Use::shift))
    return "it is worked out once, before the first step, from parameters, i, N, random draws and quenched values";
  if (is_of_map && !context.is_per_map())
    return "that is one number for the whole system: put what differs from map to map into mean(...) or sum(...)";
  if (&context == &context::kQuenched) return "a quenched value is a formula of parameters, i, N and random draws";
  if (&context == &context::kShifted) return "shift(e, k) takes an e without fields, reductions, shift or next";
  if (&context == &context::kInnerTerm) return "reductions nest two deep";
  if (&context == &context::kFieldTerm) {
    return reduces || use == Use::field
               ? "all fields are summed in one pass. [observe] allows it; past(A, 1) is allowed here, but it is the "
                 "value of the step before and adds a delay to the model"
               : "[observe] allows it; for a field, keep the value in a state variable of its own";
  }
  if (use == Use::variance) return "var and std belong in [observe]; a field can say mean(x^2) - mean(x)^2";
  if (context.at_start) return "only a field's entry in [initial] may reduce the first state, one level deep";
  return "give the reduction a name in [fields], and use that name here";
}

}  // namespace gcmap::model
