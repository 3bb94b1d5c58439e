// Guesses what was meant by a mistyped name or character.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace gcmap {

std::string lower_case(std::string_view text);

// Whether `word` is one of those that blanks separate in `list`.
bool is_listed(std::string_view list, std::string_view word);

// The known name that `typed` is a slip for. There is none if `typed` may well mean something else, as sinh, log2 and
// phi do beside sin, log and pi, or if two names are equally near: a wrong guess would change the user's model.
std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> known);

// "choose from a, b, c".
std::string list_choices(std::span<const std::string> known);

// A hint for a name that is none of `known`: the nearest if there is one, else a list of them.
std::string suggest(std::string_view typed, std::span<const std::string> known);

// If `text` starts with a number such as 1d-3.
std::optional<std::string> advice_on_fortran_number(std::string_view text);

// A character that word processors and PDF viewers put in place of the plain one.
struct Lookalike {
  std::string_view character;  // UTF-8
  std::string_view name;
  std::string_view remedy;
};

// The one with which `text` starts.
std::optional<Lookalike> leading_lookalike(std::string_view text);

}  // namespace gcmap
