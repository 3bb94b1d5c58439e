// The kinds of value that a key can take. Each function checks a value as the user typed it, throws InputError if it is
// invalid, and otherwise converts it to the Value::Type that its comment names.
#pragma once

#include <optional>

#include "study/value.hpp"

namespace gcmap::study::kind {

void number(Value& value);   // real
void formula(Value& value);  // real or text
void flag(Value& value);
void text(Value& value);
void names(Value& value);       // a list of strings without duplicates
void seed(Value& value);        // whole
void precision(Value& value);   // "double" or "single"
void interval(Value& value);    // whole (a number of steps), or text (a duration)
void numbers(Value& value);     // a list of reals
void tolerances(Value& value);  // a list of non-negative reals without duplicates
void maps(Value& value);        // "all", a whole number, or a list of whole numbers

void whole_between(Value& value, u64 least, u64 most);

template <u64 least, u64 most>
void count(Value& value) {
  whole_between(value, least, most);
}

// Like `count`, but also accepts the string "all", which it leaves unchanged.
template <u64 least, u64 most>
void count_or_all(Value& value) {
  if (value.text != "all") whole_between(value, least, most);
}

// The value of a number, or of a string that holds a number or a formula of constants.
std::optional<double> number_in(const Value& value);

bool is_list(const Value& value);  // also true for a string in square brackets

// Throws InputError with the message "PATH must be `wanted`, not VALUE".
[[noreturn]] void refuse(const Value& value, std::string_view wanted, std::string_view hint = {});

}  // namespace gcmap::study::kind
