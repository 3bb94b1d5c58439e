// The kinds of value that a key can take. Each function checks a value as typed, and brings it into its one form.
#pragma once

#include "study/value.hpp"

namespace gcmap::study::kind {

void number(Value& value);   // real
void formula(Value& value);  // real or text
void flag(Value& value);
void text(Value& value);
void names(Value& value);       // a list of texts, none twice
void seed(Value& value);        // whole
void precision(Value& value);   // "double" or "single"
void interval(Value& value);    // whole steps, or a text with a duration
void numbers(Value& value);     // a list of reals
void tolerances(Value& value);  // the same, none negative or twice
void maps(Value& value);        // "all", whole, or a list of wholes

void whole_between(Value& value, u64 least, u64 most);

template <u64 least, u64 most>
void count(Value& value) {
  whole_between(value, least, most);
}

// Leaves "all" a text.
template <u64 least, u64 most>
void count_or_all(Value& value) {
  if (value.text != "all") whole_between(value, least, most);
}

bool is_list(const Value& value);  // or a text in square brackets

// "PATH must be `wanted`, not VALUE".
[[noreturn]] void refuse(const Value& value, std::string_view wanted, std::string_view hint = {});

}  // namespace gcmap::study::kind
