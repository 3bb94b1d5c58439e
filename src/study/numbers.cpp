#include "study/numbers.hpp"

#include <charconv>
#include <cmath>
#include <string>
#include <utility>

#include "study/text_errors.hpp"

namespace gcmap::study {
namespace {

std::optional<double> parse_decimal(std::string_view text) {
  std::string digits(trimmed(text));
  if (digits.find('_') < digits.find_first_of("0123456789")) return std::nullopt;  // a name, such as _1
  std::erase(digits, '_');
  if (digits.starts_with('+')) digits.erase(0, 1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

// Removes a number and the separator after it from the front of `text`. Returns the number if it is all digits.
std::optional<double> take_part(std::string_view& text, char separator) {
  const size_t end = text.find(separator);
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  return part.find_first_not_of("0123456789") == std::string_view::npos ? parse_decimal(part) : std::nullopt;
}

std::optional<double> parse_clock(std::string_view text) {
  const auto days = text.find('-') == std::string_view::npos ? 0.0 : take_part(text, '-');
  const auto hours = take_part(text, ':');
  const auto minutes = take_part(text, ':');
  const auto seconds = take_part(text, '\0');
  if (!days || !hours || !minutes || !seconds) return std::nullopt;
  return ((*days * 24 + *hours) * 60 + *minutes) * 60 + *seconds;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  for (const std::string_view sign : {"^", "**"}) {
    const size_t at = text.find(sign);
    if (at == std::string_view::npos) continue;
    const auto base = parse_decimal(text.substr(0, at));
    const auto exponent = parse_decimal(text.substr(at + sign.size()));
    if (!base || !exponent || *base < 0) return std::nullopt;
    return std::pow(*base, *exponent);
  }
  return parse_decimal(text);
}

std::optional<double> parse_duration(std::string_view text) {
  constexpr std::pair<std::string_view, double> kUnits[] = {{"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  for (const auto& [unit, seconds] : kUnits) {
    if (!text.ends_with(unit)) continue;
    const auto count = parse_decimal(text.substr(0, text.size() - unit.size()));
    return count && *count >= 0 ? std::optional(*count * seconds) : std::nullopt;
  }
  return parse_clock(text);
}

}  // namespace gcmap::study
