#include "base/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <vector>

namespace gcmap {
namespace {

constexpr size_t kLongestCompared = 64;
constexpr size_t kMaxListed = 64;
// Shorter names are not corrected: x, xi and dx are all plausible names, and none is a typo for another.
constexpr size_t kShortestCorrected = 3;
constexpr size_t kShortestWithTwoTypos = 9;

// Words that have a meaning of their own, and so are not treated as typos however close they are to a known name.
constexpr std::string_view kGreekLetters =
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau upsilon phi chi "
    "psi omega";
constexpr std::string_view kKnownWords =
    // Functions of numpy, scipy, Matlab, Julia, Mathematica, Fortran and C, and the names that papers give to some.
    "ans bar cast cat ccos cell cis cor cot cov ctan div dot eig end fast fix lag last len log mad mag map mat med "
    "mid mix mode mood mvn nan nest net nor norm part pos post pow ran rem rms sec sem sig sigm sim sort sqr ste str "
    "sub sup svd tan2 tanc tanm text val vec "
    "acosd acot acoth asind atand cosc erfcinv erfi flip "
    // Plausible options and option values that gcmap does not have.
    "override rccl";

constexpr Lookalike kLookalikes[] = {
    {"\u2212", "a typographic minus", "type - in its place"},
    {"\u2010", "a typographic hyphen", "type - in its place"},
    {"\u2011", "a typographic hyphen", "type - in its place"},
    {"\u2013", "a dash", "type - in its place"},
    {"\u2014", "a dash", "type - in its place"},
    {"\u201c", "a typographic quote", "type \" in its place"},
    {"\u201d", "a typographic quote", "type \" in its place"},
    {"\u201e", "a typographic quote", "type \" in its place"},
    {"\u2018", "a typographic quote", "type \" in its place"},
    {"\u2019", "a typographic quote", "type \" in its place"},
    {"\u00d7", "a multiplication sign", "type * in its place"},
    {"\u00b7", "a multiplication dot", "type * in its place"},
    {"\u22c5", "a multiplication dot", "type * in its place"},
    {"\u2217", "a typographic asterisk", "type * in its place"},
    {"\u00f7", "a division sign", "for a quotient that is not rounded, type / in its place"},
    {"\u00b2", "a superscript", "type ^2 in its place"},
    {"\u00b3", "a superscript", "type ^3 in its place"},
    {"\u2264", "a typographic comparison", "type <= in its place"},
    {"\u2265", "a typographic comparison", "type >= in its place"},
    {"\u2260", "a typographic comparison", "type != in its place"},
    {"\u03c0", "a Greek letter", "type pi in its place"},
    {"\u00a0", "a no-break space", "type a plain space in its place"},
    {"\u202f", "a no-break space", "type a plain space in its place"},
    {"\u2009", "a thin space", "type a plain space in its place"},
    {"\u200b", "an invisible space", "delete it"},
    {"\ufeff", "an invisible byte-order mark", "delete it"},
};

// The number of insertions, deletions, substitutions and swaps of adjacent characters that turn `a` into `b` (the
// optimal string alignment distance).
size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector d(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        d[i][j] = i + j;
        continue;
      }
      d[i][j] = std::min({d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        d[i][j] = std::min(d[i][j], d[i - 2][j - 2] + 1);
    }
  }
  return d[a.size()][b.size()];
}

std::string singular(const std::string& word) {
  if (word == "matrices") return "matrix";
  if (word.ends_with("ies")) return word.substr(0, word.size() - 3) + 'y';
  return word.ends_with('s') ? word.substr(0, word.size() - 1) : word;
}

// The part that distinguishes log2 from log10, or tau_e from tau_i: the digits, and up to two characters after a _.
std::string subscript_of(const std::string& word) {
  const size_t underscore = word.rfind('_');
  std::string subscript =
      underscore != std::string::npos && word.size() - underscore <= 3 ? word.substr(underscore) : "";
  std::ranges::copy_if(word, std::back_inserter(subscript), [](char c) { return c >= '0' && c <= '9'; });
  return subscript;
}

// Whether `word` is `name` with a prefix or suffix. That makes it a different name, as with sinh, asin and epsx. A
// doubled first or last letter does not count, because that is a typo.
bool adds_letters(const std::string& word, const std::string& name) {
  return (word.starts_with(name) || word.ends_with(name)) && word != name + name.back() && word != name.front() + name;
}

// How a typed word resembles a known name, from the most reliable match to no match.
enum class Likeness { letter_case, plural, typo, abbreviation, none };

// Both arguments must be in lower case.
Likeness likeness(const std::string& word, const std::string& name) {
  if (word == name) return Likeness::letter_case;
  const size_t shorter = std::min(word.size(), name.size());
  if (shorter < kShortestCorrected || subscript_of(word) != subscript_of(name)) return Likeness::none;
  if (is_listed(kGreekLetters, word)) return word.starts_with(name) ? Likeness::abbreviation : Likeness::none;
  if (singular(word) == singular(name)) return Likeness::plural;
  if (is_listed(kKnownWords, word) || adds_letters(word, name)) return Likeness::none;
  if (edit_distance(word, name) <= (shorter < kShortestWithTwoTypos ? 1 : 2)) return Likeness::typo;
  const bool abbreviates = name.starts_with(word) || (word.size() > 5 && name.starts_with(singular(word)));
  return abbreviates && name.find('_', word.size()) == std::string::npos ? Likeness::abbreviation : Likeness::none;
}

// Prepares a text for comparison: in lower case, and without the leading dashes of an option.
std::string word_of(std::string_view text) {
  return lower_case(text.substr(std::min(text.find_first_not_of('-'), text.size()), kLongestCompared));
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

bool is_listed(std::string_view list, std::string_view word) {
  for (size_t start = 0; start < list.size();) {
    const std::string_view listed = list.substr(start, list.find(' ', start) - start);
    if (listed == word) return true;
    start += listed.size() + 1;
  }
  return false;
}

std::optional<std::string> nearest_name(std::string_view typed, std::span<const std::string> known) {
  std::vector<Likeness> likenesses(known.size());
  std::ranges::transform(known, likenesses.begin(),
                         [&](const std::string& name) { return likeness(word_of(typed), word_of(name)); });
  const auto best = std::ranges::min_element(likenesses);
  if (best == likenesses.end() || *best == Likeness::none || std::ranges::count(likenesses, *best) > 1)
    return std::nullopt;
  return known[best - likenesses.begin()];
}

std::string list_choices(std::span<const std::string> known) {
  if (known.empty()) return "there is none to choose from";
  std::string list = "choose from " + known.front();
  for (size_t k = 1; k < std::min(known.size(), kMaxListed); ++k) list += ", " + known[k];
  return known.size() > kMaxListed ? list + ", ..." : list;
}

std::string suggest(std::string_view typed, std::span<const std::string> known) {
  const auto nearest = nearest_name(typed, known);
  if (!nearest) return list_choices(known);
  const bool only_case = lower_case(*nearest) == lower_case(typed);
  return fmt::format("did you mean '{}'?{}", *nearest, only_case ? " Letter case matters" : "");
}

std::optional<std::string> advice_on_fortran_number(std::string_view text) {
  const size_t letter = text.find_first_not_of("0123456789.", text.starts_with('-') ? 1 : 0);
  if (letter == std::string_view::npos || (text[letter] != 'd' && text[letter] != 'D')) return std::nullopt;
  std::string number(text);
  number[letter] = 'e';
  double value = 0;
  const size_t length = std::from_chars(number.data(), number.data() + number.size(), value).ptr - number.data();
  if (length <= letter) return std::nullopt;
  return fmt::format("for Fortran's number {}, write {}", text.substr(0, length), number.substr(0, length));
}

std::optional<Lookalike> leading_lookalike(std::string_view text) {
  for (const Lookalike& lookalike : kLookalikes) {
    if (text.starts_with(lookalike.character)) return lookalike;
  }
  return std::nullopt;
}

}  // namespace gcmap
