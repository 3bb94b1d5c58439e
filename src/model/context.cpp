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
  if (&context == &context::kMatrix)
    return "a matrix is a formula of row, column, count, parameters, N and random draws";
  if (context.uses == 0) return "it must be a formula of parameters and N";
  if (use == Use::observable)
    return "an observable is only recorded; if the maps or a field should depend on it, move it to [fields]";
  if (context.is_reset && !(is_of_map && !context.is_per_map()))
    return "a reset is a formula of the integrated variables, parameters, quenched values, the time and random draws";
  if ((context.is_reset || &context == &context::kCommonUpdate) && (is_of_map || reduces))
    return "it is one number for the whole system: it feels the maps through a field, such as m = \"mean(x)\"";
  if (context.at_start && !context.is_per_map() && !is_of_map && !reduces)
    return "it is computed once, before the first step, from parameters, N, random draws and reductions of the initial "
           "state, such as mean(x)";
  if (context.at_start && (use == Use::common || use == Use::time || use == Use::field || use == Use::past ||
                           use == Use::next || use == Use::shift))
    return "it is computed once, before the first step, from parameters, i, N, random draws and quenched values";
  if (is_of_map && !context.is_per_map())
    return "this formula has no value for each map: put what differs from map to map into mean(...) or sum(...), with "
           "by=population if it is for each population";
  if (&context == &context::kQuenched)
    return "a quenched value is a formula of parameters, i, N, random draws and other quenched values";
  if (&context == &context::kShifted)
    return "in shift(e, k) and window(e, R), e cannot use fields of the same step, reductions, shift, window or next; "
           "past(A, 1) is allowed";
  if (&context == &context::kInnerTerm) return "reductions can be nested at most two deep";
  if (&context == &context::kFieldTerm) {
    return reduces || use == Use::field
               ? "the reductions of all fields are computed in one pass, so none can use the result of another. This "
                 "is allowed in [observe]; past(A, 1) is allowed here, but it is the value of the step before and adds "
                 "a delay to the model"
               : "this is allowed in [observe]; for a field, keep the value in a state variable of its own";
  }
  if (use == Use::variance) {
    return "var and std belong in [observe]; in a field, write mean(x^2) - mean(x)^2, with any where= or by= in both "
           "means";
  }
  if (context.at_start) return "in a field's entry in [initial], reductions cannot be nested";
  return "give the reduction a name in [fields], and use that name here; if it reduces a field A, write past(A, 1) "
         "there";
}

}  // namespace gcmap::model
