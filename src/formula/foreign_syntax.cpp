#include "formula/foreign_syntax.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.hpp"
#include "formula/foreign_functions.hpp"
#include "formula/syntax.hpp"

namespace gcmap::formula {
namespace {

struct Advice {
  std::string_view spellings;  // in lower case, separated by spaces
  std::string_view text;
};

constexpr std::string_view kChoice = "for a if the condition holds, and else b, write where(condition, a, b)";

// None of these can occur in a valid formula. If an operator has several meanings, the advice says which it is for.
constexpr Advice kForeignOperators[] = {
    {".^ .**", "write ^ without the dot, as in x^2: every operator acts on each map"},
    {".*", "write * without the dot, as in a*b: every operator acts on each map"},
    {"./", "write / without the dot, as in a/b: every operator acts on each map"},
    {".+ .- .< .<= .> .>= .== .!= .(", "leave out the dot: every operator and function acts on each map"},
    {".lt.", "write <"},
    {".le. =<", "write <="},
    {".gt.", "write >"},
    {".ge.", "write >="},
    {".eq. ===", "write =="},
    {".ne. ~= <> /=", "for 'not equal', write !="},
    {".and. && &", "for a logical and, write and"},
    {".or. ||", "for a logical or, write or"},
    {"|", "for a logical or, write or; for the absolute value, write abs(x)"},
    {".not. ! ~", "for a logical not, write (not a)"},
    {"%",
     "for the remainder with the sign of b, as in Python, write mod(a, b)\n"
     "  for the remainder with the sign of a, as in C and Julia, write sign(a)*mod(abs(a), abs(b))"},
    {"//", "for Python's floor division, write floor(a/b); a comment starts with #"},
    {"*^", "for Mathematica's number 1*^-3, write 1e-3"},
    {"<< >>", "there are no bitwise operations"},
    {"+= -= *= :=", "a formula is only the right side of its equation: for x += a, it is x + a"},
    {"@", "for a matrix W times a field A of the populations, write couple(W, A)"},
    {"?", kChoice},
    {"::", "functions and constants have no prefix: leave out everything up to and including the ::"},
    {":", "there are no ranges in a formula: it holds for every map i, and [sweep] gives a parameter several values"},
    {"[ ] { }",
     "only round brackets group and call; a variable needs no index, its value at map i + 1 is shift(x, 1), "
     "and a field's at t - 1 is past(A, 1); the populations feel each other through couple(W, A)"},
    {"'", "the value at t + 1 is next(x), and a derivative is diff(e, x)"},
    {";", "an entry holds one formula, and commas separate arguments"},
};

constexpr Advice kForeignWords[] = {
    {"if then else", kChoice},
    {"xor", "for an exclusive or, write (a != 0) != (b != 0)"},
    {"for", "there are no loops: a formula holds for every map i, and sum(e) adds over the maps"},
};

constexpr std::string_view kModules = "np numpy jnp jax math cmath sp scipy special torch random rng base statistics";
constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

// A dot can follow a module, as in np.sin(x), or a value, as in x.mean(). It may also be part of a file's name.
std::string advice_on_dot(std::string_view before, std::string_view after) {
  if (is_listed("h5 hdf5 nc npy npz mat csv txt dat", lower_case(after))) {
    return R"(a quenched value, an initial value or a matrix can come from an HDF5 or NetCDF file, named as in )"
           R"({ file = "data.h5", dataset = "W" })";
  }
  const std::string_view name = before.substr(before.find_last_not_of(kNameCharacters) + 1);
  if (is_listed(kModules, lower_case(name)))
    return fmt::format("functions and constants have no prefix: leave out '{}.'", name);
  return "a name has no dot in it: there are no modules, and a function comes before its argument, as in mean(x)";
}

}  // namespace

void refuse_foreign_operator(std::string_view text, size_t offset, size_t own_length) {
  constexpr size_t kLongestOperator = 5;
  for (size_t length = std::min(kLongestOperator, text.size() - offset); length > own_length; --length) {
    const std::string_view symbol = text.substr(offset, length);
    for (const Advice& advice : kForeignOperators) {
      if (is_listed(advice.spellings, lower_case(symbol)))
        throw SyntaxError(offset, fmt::format("unexpected '{}'", symbol), std::string(advice.text));
    }
  }
  if (text[offset] == '.')
    throw SyntaxError(offset, "unexpected '.'", advice_on_dot(text.substr(0, offset), text.substr(offset + 1)));
}

void refuse_foreign_number(std::string_view rest, const Token& number) {
  const std::string_view after = rest.substr(number.text.size());
  const std::string_view suffix = after.substr(0, after.find_first_not_of(kNameCharacters));
  if (suffix.empty()) return;
  const auto refusal = [&](std::string hint) {
    return SyntaxError(number.offset + number.text.size(),
                       fmt::format("unexpected '{}' after the number {}", suffix, number.text), std::move(hint));
  };
  if (const auto advice = advice_on_fortran_number(rest)) throw refusal(*advice);
  if (is_listed("i j im", lower_case(suffix)))
    throw refusal("there are no complex numbers, and i is the index of a map; a product needs its *");
  if (is_listed("f f0 l", lower_case(suffix)) || suffix.starts_with('_'))
    throw refusal("a product needs its *; a number has no suffix for its type, and an exponent is written as in 1e-3");
  if (number.text == "0" && suffix.size() > 1 && (suffix[0] == 'x' || suffix[0] == 'X'))
    throw refusal("a number is written in decimal digits");
}

std::optional<std::string> advice_on_word(std::string_view word) {
  const std::string lower = lower_case(word);
  for (const Advice& advice : kForeignWords) {
    if (is_listed(advice.spellings, lower)) return std::string(advice.text);
  }
  if (is_listed("and or not", lower) && lower != word) return fmt::format("write {}; letter case matters", lower);
  return is_listed("mod rem", lower) ? equivalent_of(word, 2) : std::nullopt;
}

}  // namespace gcmap::formula
