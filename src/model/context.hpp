// The places in which a formula can stand, and what it may use in each. Parameters and N may be used everywhere.
#pragma once

#include <string_view>

namespace gcmap::model {

// clang-format off
enum class Use { map_index, quenched, state, time, field, observable, past, next, shift, draw, reduction, variance };
// clang-format on

struct Context {
  std::string_view name;  // completes "cannot be used in"
  unsigned uses = 0;
  bool at_start = false;          // worked out once, before t = 0
  const Context* term = nullptr;  // of a reduction that stands here

  [[nodiscard]] constexpr bool allows(Use use) const { return (uses >> static_cast<int>(use) & 1U) != 0; }
  [[nodiscard]] constexpr bool is_per_map() const { return allows(Use::map_index); }
};

namespace context {

template <class... Uses>
constexpr unsigned set_of(Uses... uses) {
  return (... | (1U << static_cast<int>(uses)));
}

constexpr unsigned kDisorder = set_of(Use::map_index, Use::quenched, Use::draw);
constexpr unsigned kInitialState = kDisorder | set_of(Use::state);
constexpr unsigned kCurrentState = kInitialState | set_of(Use::time, Use::past);
constexpr unsigned kStep = kCurrentState | set_of(Use::field, Use::next, Use::shift);
constexpr unsigned kSystemWide = set_of(Use::time, Use::field, Use::past, Use::draw, Use::reduction);
constexpr unsigned kObserving = set_of(Use::observable, Use::reduction, Use::variance);

inline constexpr Context kParameter{"a parameter"};
inline constexpr Context kDelay{"the delay of past()"};
inline constexpr Context kOffset{"the offset of shift()"};
inline constexpr Context kQuenched{"a quenched value", kDisorder, true};
inline constexpr Context kInitial{"the start of a state variable", kInitialState, true};
inline constexpr Context kInitialFieldTerm{"a reduction of the first state", kInitialState, true};
inline constexpr Context kInitialField{"a field's value before t = 0", set_of(Use::draw, Use::reduction), true,
                                       &kInitialFieldTerm};
inline constexpr Context kFieldTerm{"a field's reduction", kCurrentState};
inline constexpr Context kField{"a field, outside a reduction", kSystemWide, false, &kFieldTerm};
inline constexpr Context kShifted{"what shift() moves", kCurrentState};
inline constexpr Context kUpdate{"an update", kStep};
inline constexpr Context kAverage{"a time average", kStep};
inline constexpr Context kInnerTerm{"a reduction within a reduction", kStep | set_of(Use::observable)};
inline constexpr Context kObservedTerm{"an observable's reduction", kStep | kObserving, false, &kInnerTerm};
inline constexpr Context kObservable{"an observable, outside a reduction", kSystemWide | kObserving, false,
                                     &kObservedTerm};
inline constexpr Context kAnywhere{"a histogram", kStep | kObserving, false, &kObservedTerm};

}  // namespace context

// What to do about a use that the site does not allow.
std::string_view advice_on(Use use, const Context& context);

}  // namespace gcmap::model
