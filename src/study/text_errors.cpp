#include "study/text_errors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "study/limits.hpp"
#include "study/message.hpp"
#include "study/numbers.hpp"

namespace gcmap::study {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr std::string_view kHowToQuote =
    "a string ends with the quote that opens it; one that has several lines or a \\ goes between ''' and '''";
constexpr std::string_view kHowToList =
    R"(write [0.5, 1.0] with commas and a digit on each side of a point, or ["x", "y"] with quotes)";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Returns line `number`, counted from 1, without its comment.
std::string_view line_of(std::string_view text, int number) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (int line = 1; line < number; ++line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find_first_of("#\r\n"));
}

std::string hint_for_value(std::string_view value) {
  if (value.empty()) return "a value belongs after the =";
  if (value.back() == ';') return "a line needs no ; at its end";
  if (value.front() == '"' || value.front() == '\'') return std::string(kHowToQuote);
  if (value.front() == '{') return "write { key = value, key = value }, with formulas in quotes";
  if (value.front() == '[') return std::string(kHowToList);
  if (value == "True" || value == "False" || value == "TRUE" || value == "FALSE") return "write true or false";
  if (has_decimal_comma(value) && value.find_first_not_of("0123456789+-.,eE") == npos)
    return "a number takes a decimal point and no comma: write 1.5, or 1_000_000";
  if (value.find_first_not_of("0123456789+-.") == npos && value.find('.') != npos && parse_number(value))
    return "a decimal point needs a digit on each side, as in 0.5";
  return fmt::format("formulas, names and numbers that are not valid TOML go in quotes: \"{}\"", value.substr(0, 200));
}

// The text from the start of the key or value in which the parser stopped.
std::string_view word_at(const Outline& outline, const Location& location) {
  const std::string_view line = outline.from({location.file, location.line, 1});
  return line.substr(line.substr(0, location.column - 1).find_last_of(" \t=,[") + 1);
}

// The hint for an error inside a list or an inline table. Its opening bracket may be on an earlier line than the error.
std::optional<std::string> hint_for_brackets(const Outline& outline, const Location& location) {
  const std::optional<Location> bracket = outline.open_bracket(location);
  if (!bracket) return std::nullopt;
  const std::string_view advice =
      outline.from(*bracket).starts_with('{')
          ? "write { key = value, key = value } with commas, a digit on each side of a point, and "
            "formulas, names and powers in quotes"
          : kHowToList;
  if (bracket->line == location.line) return std::string(advice);
  return fmt::format("the {} of line {} is still open here; {}", outline.from(*bracket).front(), bracket->line, advice);
}

std::string hint_for(std::string_view line, const Outline& outline, const Location& location,
                     std::string_view description) {
  if (description.find("utf-8") != npos) return "save the file as UTF-8";
  if (description.find("redefine") != npos) return "a table, and a key in a table, may appear only once in a file";
  if (description.starts_with("string") || description.starts_with("literal string")) return std::string(kHowToQuote);
  if (const auto advice = advice_on_fortran_number(word_at(outline, location))) return *advice;
  const bool in_header = description.starts_with("table header") || description.starts_with("key:");
  if (const auto hint = hint_for_brackets(outline, location); hint && !in_header) return *hint;
  if (line.find('=') == npos) return "a line is [table], key = value, or a comment that starts with #";
  if (description.find("key-value pair: expected '='") != npos || description.find("expected keys") != npos)
    return "a key is made of the letters a to z, digits and _";
  return hint_for_value(trimmed(line.substr(line.find('=') + 1)));
}

}  // namespace

void check_plain_text(std::string_view text, const std::string& file) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    reject({file}, "the file is UTF-16 text", "save it as UTF-8");
  if (text.find('\0') != npos) reject({file}, "the file is binary or UTF-16", "a study is a TOML file, saved as UTF-8");
  if (text.size() > limits::kFileBytes) {
    reject({file}, fmt::format("the file is larger than the limit of {} MiB", limits::kFileBytes >> 20),
           "a matrix, or values for each map, can come from an HDF5 file: { file, dataset }");
  }
  if (text.find('\r') != npos && text.find('\n') == npos)
    reject({file}, "the lines end in CR alone", "save the file with LF or CRLF line ends");
}

void check_outline(std::string_view text, const Outline& outline) {
  if (const auto location = outline.character_beyond_ascii()) {
    check_plain_characters(line_of(text, location->line), {location->file, location->line, 1});
    reject(*location, "a character that is not ASCII appears outside quotes and comments, or after a backslash",
           "a key is made of the letters a to z, digits and _; spell out a Greek letter, as in theta");
  }
  if (const auto location = outline.nesting_beyond(limits::kNesting)) refuse_nesting(*location);
}

void refuse_nesting(const Location& location) {
  reject(location, "not valid TOML for a study: it is nested too deeply",
         fmt::format("at most {0} brackets may be open, and a key may have at most {0} dots", limits::kNesting));
}

void explain_syntax_error(std::string_view text, const Outline& outline, const Location& location,
                          std::string_view description) {
  const std::string_view line = line_of(text, location.line);
  check_plain_characters(line, {location.file, location.line, 1});
  constexpr std::string_view kPreamble = "Error while parsing ";
  const std::string_view cause = description.substr(description.starts_with(kPreamble) ? kPreamble.size() : 0);
  reject(location, fmt::format("not valid TOML ({})", cause), hint_for(line, outline, location, cause));
}

void check_plain_characters(std::string_view text, Location start) {
  for (size_t k = 0; k < text.size(); ++k) {
    if (const auto found = leading_lookalike(text.substr(k)))
      reject(start, fmt::format("'{}' is {}", found->character, found->name), found->remedy);
    if ((text[k] & 0xc0) != 0x80) ++start.column;  // a column is a character, not a byte
  }
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  return first == npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

bool has_decimal_comma(std::string_view text) {
  for (size_t k = 1; k + 1 < text.size(); ++k) {
    if (text[k] == ',' && is_digit(text[k - 1]) && is_digit(text[k + 1])) return true;
  }
  return false;
}

}  // namespace gcmap::study
