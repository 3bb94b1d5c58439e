// Guesses what was meant by a mistyped name or character.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gcmap {

std::string lower_case(std::string_view text);

// Whether `word` is in `list`, whose words are separated by spaces.
bool is_listed(std::string_view list, std::string_view word);

// The known name for which `typed` is probably a typo. Returns nothing if `typed` may mean something else (sinh, log2
// and phi are not typos for sin, log and pi), or if two names match equally well, because following a wrong suggestion
// would change the user's model.
std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> known);

// "choose from a, b, c".
std::string list_choices(std::span<const std::string> known);

// A hint for a name that is not in `known`: the nearest name if there is one, and otherwise the list of choices.
std::string suggest(std::string_view typed, std::span<const std::string> known);

// If `text` starts with a number in Fortran's notation, such as 1d-3, returns advice on how to write it.
std::optional<std::string> advice_on_fortran_number(std::string_view text);

// A character that word processors and PDF viewers put in place of the plain one.
struct Lookalike {
  std::string_view character;  // UTF-8
  std::string_view name;
  std::string_view remedy;
};

// The lookalike character at the start of `text`, if there is one.
std::optional<Lookalike> leading_lookalike(std::string_view text);

}  // namespace gcmap
