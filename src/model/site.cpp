#include "model/site.hpp"

namespace gcmap {

std::string_view advice_on(Use use, const Site& site) {
  const bool is_of_map =
      use == Use::map_index || use == Use::quenched || use == Use::state || use == Use::next || use == Use::shift;
  const bool reduces = use == Use::reduction || use == Use::spread;
  if (&site == &site::kParameter) {
    return "a parameter is a formula of other parameters and N; [quenched] holds what differs from map to map, and "
           "[define] what changes in time";
  }
  if (site.uses == 0) return "it must be a formula of parameters and N";
  if (use == Use::observable) return "nothing feels an observable; to make it felt, move it to [fields]";
  if (site.at_start &&
      (use == Use::time || use == Use::field || use == Use::past || use == Use::next || use == Use::shift))
    return "it is worked out once, before the first step, from parameters, i, N, random draws and quenched values";
  if (is_of_map && !site.is_per_map())
    return "that is one number for the whole system: put what differs from map to map into mean(...) or sum(...)";
  if (&site == &site::kQuenched) return "a quenched value is a formula of parameters, i, N and random draws";
  if (&site == &site::kShifted) return "shift(e, k) takes an e without fields, reductions, shift or next";
  if (&site == &site::kInnerTerm) return "reductions nest two deep";
  if (&site == &site::kFieldTerm) {
    return reduces || use == Use::field
               ? "all fields are summed in one pass. [observe] allows it; past(A, 1) is allowed here, but it is the "
                 "value of the step before and adds a delay to the model"
               : "[observe] allows it; for a field, keep the value in a state variable of its own";
  }
  if (use == Use::spread) return "var and std belong in [observe]; a field can say mean(x^2) - mean(x)^2";
  if (site.at_start) return "only a field's entry in [initial] may reduce the first state, one level deep";
  return "give the reduction a name in [fields], and use that name here";
}

}  // namespace gcmap
