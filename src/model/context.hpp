// The contexts in which a formula can appear, and what it may use in each. Parameters and N may be used everywhere.
#pragma once

#include <string_view>

namespace gcmap::model {

// clang-format off
enum class Use {
  map_index, population, matrix_index, quenched, state, common, time, field, observable, past, next, shift, draw,
  reduction, variance
};
// clang-format on

struct Context {
  std::string_view name;          // completes the message "... cannot be used in"
  unsigned uses = 0;              // a bit for each Use that is allowed
  bool at_start = false;          // whether the formula is evaluated only once, before t = 0
  const Context* term = nullptr;  // the context for the argument of a reduction, if reductions are allowed
  bool is_reset = false;          // whether the variables and t are those at the end of a flow's step

  [[nodiscard]] constexpr bool allows(Use use) const { return (uses >> static_cast<int>(use) & 1U) != 0; }
  [[nodiscard]] constexpr bool is_per_map() const { return allows(Use::map_index) || allows(Use::matrix_index); }
};

namespace context {

template <class... Uses>
constexpr unsigned set_of(Uses... uses) {
  return (... | (1U << static_cast<int>(uses)));
}

constexpr unsigned kDisorder = set_of(Use::map_index, Use::population, Use::quenched, Use::draw);
constexpr unsigned kInitialState = kDisorder | set_of(Use::state);
constexpr unsigned kCurrentState = kInitialState | set_of(Use::common, Use::time, Use::past);
constexpr unsigned kStep = kCurrentState | set_of(Use::field, Use::next, Use::shift);
constexpr unsigned kResetting = set_of(Use::common, Use::time, Use::draw);
constexpr unsigned kScalars = kResetting | set_of(Use::population, Use::field, Use::past);
constexpr unsigned kSystemWide = kScalars | set_of(Use::reduction);
constexpr unsigned kReducing = set_of(Use::reduction, Use::variance);
constexpr unsigned kObserving = kReducing | set_of(Use::observable);

inline constexpr Context kParameter{"a parameter"};
inline constexpr Context kDelay{"the delay of past()"};
inline constexpr Context kOffset{"the offset of shift()"};
inline constexpr Context kRadius{"the radius of window()"};
inline constexpr Context kMatrix{"a matrix", set_of(Use::matrix_index, Use::draw), true};
inline constexpr Context kQuenched{"a quenched value", kDisorder | kReducing, true, &kQuenched};
inline constexpr Context kInitial{"the initial value of a state variable", kInitialState | kReducing, true, &kInitial};
inline constexpr Context kInitialFieldTerm{"a reduction of the initial state", kInitialState, true};
inline constexpr Context kInitialField{"a field's value before t = 0",
                                       set_of(Use::population, Use::draw, Use::reduction), true, &kInitialFieldTerm};
inline constexpr Context kInitialCommon{"the initial value of a common variable", kInitialField.uses, true,
                                        &kInitialFieldTerm};
inline constexpr Context kFieldTerm{"a field's reduction", kCurrentState};
inline constexpr Context kField{"a field, outside a reduction", kSystemWide, false, &kFieldTerm};
inline constexpr Context kShifted{"the first argument of shift() or window()", kCurrentState};
inline constexpr Context kUpdate{"an update", kStep};
inline constexpr Context kRate{"a flow", kStep};
inline constexpr Context kCommonUpdate{"the formula of a common variable", kScalars};
inline constexpr Context kReset{.name = "a reset", .uses = kInitialState | kResetting, .is_reset = true};
inline constexpr Context kCommonReset{.name = "the reset of a common variable", .uses = kResetting, .is_reset = true};
inline constexpr Context kAverage{"a time average", kStep};
inline constexpr Context kTrajectory{"a trajectory", kStep};
inline constexpr Context kInnerTerm{"a reduction within a reduction", kStep | set_of(Use::observable)};
inline constexpr Context kObservedTerm{"an observable's reduction", kStep | kObserving, false, &kInnerTerm};
inline constexpr Context kObservable{"an observable, outside a reduction", kSystemWide | kObserving, false,
                                     &kObservedTerm};
inline constexpr Context kCondition{"a condition, outside a reduction", kObservable.uses, false, &kObservedTerm};
inline constexpr Context kAnywhere{"a histogram", kStep | kObserving, false, &kObservedTerm};

}  // namespace context

// The hint for a use that the context does not allow.
std::string_view advice_on(Use use, const Context& context);

}  // namespace gcmap::model
