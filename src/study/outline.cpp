#include "study/outline.hpp"

#include <algorithm>

namespace gcmap::study {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n";

bool is_among(std::string_view characters, char c) { return characters.find(c) != std::string_view::npos; }

// The one or three quotes with which `rest` starts.
std::string_view opening_quotes(std::string_view rest) {
  return rest.substr(0, rest.starts_with(R"(""")") || rest.starts_with("'''") ? 3 : 1);
}

bool starts_word(std::string_view masked, size_t k) { return k == 0 || is_among(" \t\n=,.[{", masked[k - 1]); }

// A quote opens a string only at the start of a word. Any other, as in f'(x), is an error that the parser will report.
bool opens_string(std::string_view masked, size_t k) { return is_among("\"'", masked[k]) && starts_word(masked, k); }

bool is_beyond_ascii(unsigned char c) { return c > 127; }

// Overwrites the contents of the string that opens at `k` with underscores, and returns the offset after it. White
// space and the backslashes of escapes are kept, and so are the characters that `character_beyond_ascii` must find.
size_t mask_string(std::string& masked, size_t k) {
  const std::string quotes(opening_quotes(std::string_view(masked).substr(k)));
  bool is_escaped = false;
  for (k += quotes.size(); k < masked.size(); ++k) {
    if (quotes.size() == 1 && masked[k] == '\n') break;
    if (!is_escaped && masked.compare(k, quotes.size(), quotes) == 0) return k + quotes.size();
    is_escaped = !is_escaped && masked[k] == '\\' && quotes.front() == '"';
    if (is_escaped || is_among(kWhiteSpace, masked[k])) continue;
    const bool follows_backslash = masked[masked.find_last_not_of(kWhiteSpace, k - 1)] == '\\';
    if (quotes.size() == 1 || !follows_backslash || !is_beyond_ascii(masked[k])) masked[k] = '_';
  }
  return k;
}

}  // namespace

Outline::Outline(std::string_view text, std::string file) : file_(std::move(file)) {
  constexpr std::string_view kMark = "\ufeff";
  if (text.starts_with(kMark)) text.remove_prefix(kMark.size());
  for (const char c : text) {
    if ((c & 0xc0) != 0x80) masked_ += c;
    if (c == '\n') line_starts_.push_back(masked_.size());
  }
  for (size_t k = 0, number_end = 0; k < masked_.size();) {
    // For toml++, a quote inside a number, as in 2."x", does not open a string. If such a number contains a non-ASCII
    // character, the file must be refused, so masking stops here before it could hide that character.
    if (k >= number_end && is_among("0123456789+-", masked_[k]) && starts_word(masked_, k)) {
      number_end = masked_.find_first_of(" \t\r\n,]}#", k);
      if (std::ranges::any_of(masked_.substr(k, number_end - k), is_beyond_ascii)) break;
    }
    if (masked_[k] == '#') {
      while (k < masked_.size() && masked_[k] != '\n') masked_[k++] = ' ';
    } else {
      k = opens_string(masked_, k) ? mask_string(masked_, k) : k + 1;
    }
  }
}

std::optional<Location> Outline::character_beyond_ascii() const {
  const auto found = std::ranges::find_if(masked_, is_beyond_ascii);
  return found == masked_.end() ? std::nullopt : std::optional(location_at(found - masked_.begin()));
}

std::optional<Location> Outline::nesting_beyond(int most) const {
  int brackets = 0;
  int dots = 0;
  bool in_value = false;
  for (size_t k = 0; k < masked_.size(); ++k) {
    const char c = masked_[k];
    if (c == '.') ++dots;
    if (is_among("[{", c)) ++brackets;
    if (is_among("]}", c)) --brackets;
    const bool ends_key = c == '=' || (c == ']' && !in_value);
    if (brackets > most || (ends_key && dots > most)) return location_at(k);
    if (is_among("=,[{\n", c)) dots = 0;
    if (c == '=' || (c == '\n' && brackets == 0)) in_value = c == '=';
  }
  return std::nullopt;
}

std::optional<Location> Outline::open_bracket(const Location& location) const {
  int closed = 0;
  for (size_t k = offset_of(location); k-- > 0;) {
    if (is_among("]}", masked_[k])) ++closed;
    if (is_among("[{", masked_[k]) && closed-- == 0) return location_at(k);
  }
  return std::nullopt;
}

Location Outline::first_character(const Location& location) const {
  std::string_view rest = from(location);
  rest.remove_prefix(opening_quotes(rest).size());
  if (rest.starts_with('\r')) rest.remove_prefix(1);
  if (rest.starts_with('\n')) rest.remove_prefix(1);
  while (rest.size() > 1 && rest[0] == '\\' && is_among(kWhiteSpace, rest[1]))
    rest.remove_prefix(std::min(rest.find_first_not_of(kWhiteSpace, 1), rest.size()));
  return location_at(masked_.size() - rest.size());
}

std::string_view Outline::from(const Location& location) const {
  return std::string_view(masked_).substr(offset_of(location));
}

size_t Outline::offset_of(const Location& location) const {
  const size_t line = std::clamp<size_t>(location.line, 1, line_starts_.size());
  return std::min(line_starts_[line - 1] + std::max(location.column, 1) - 1, masked_.size());
}

Location Outline::location_at(size_t offset) const {
  const auto next_line = std::ranges::upper_bound(line_starts_, offset);
  return {file_, static_cast<int>(next_line - line_starts_.begin()), static_cast<int>(offset - next_line[-1] + 1)};
}

}  // namespace gcmap::study
