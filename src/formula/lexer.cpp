#include "formula/lexer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/spelling.hpp"
#include "formula/foreign_syntax.hpp"
#include "formula/syntax.hpp"

namespace gcmap::formula {
namespace {

constexpr std::string_view kSymbols[] = {"**", "<=", ">=", "==", "!=", "+", "-", "*",
                                         "/",  "^",  "<",  ">",  "(",  ")", ",", "="};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

size_t end_of_digits(std::string_view text, size_t k) {
  const auto digit_at = [&](size_t at) { return at < text.size() && is_digit(text[at]); };
  while (digit_at(k) || (k > 0 && digit_at(k - 1) && digit_at(k + 1) && text[k] == '_')) ++k;
  return k;
}

Token number_at(std::string_view rest, size_t offset) {
  size_t end = end_of_digits(rest, 0);
  if (rest.substr(end).starts_with('.')) end = end_of_digits(rest, end + 1);
  if (end + 1 < rest.size() && (rest[end] == 'e' || rest[end] == 'E')) {
    const size_t exponent = end + (rest[end + 1] == '+' || rest[end + 1] == '-' ? 2 : 1);
    if (end_of_digits(rest, exponent) > exponent) end = end_of_digits(rest, exponent);
  }
  Token token{Token::Kind::number, offset, rest.substr(0, end)};
  std::string digits(token.text);
  std::erase(digits, '_');
  if (std::from_chars(digits.data(), digits.data() + digits.size(), token.number).ec != std::errc())
    throw SyntaxError(offset, fmt::format("{} is beyond the range of a double", token.text));
  return token;
}

Token name_at(std::string_view rest, size_t offset) {
  const std::string_view name(rest.begin(),
                              std::ranges::find_if(rest, [](char c) { return !is_letter(c) && !is_digit(c); }));
  return {name == "and" || name == "or" || name == "not" ? Token::Kind::symbol : Token::Kind::name, offset, name};
}

[[noreturn]] void refuse_character(std::string_view rest, size_t offset) {
  if (const auto found = leading_lookalike(rest)) {
    throw SyntaxError(offset, fmt::format("'{}' is {}", found->character, found->name), std::string(found->remedy));
  }
  if (static_cast<unsigned char>(rest[0]) < ' ') throw SyntaxError(offset, "a control character", "remove it");
  size_t length = 1;
  while (length < rest.size() && (rest[length] & 0xc0) == 0x80) ++length;  // the rest of a UTF-8 character
  throw SyntaxError(offset, fmt::format("unexpected '{}'", rest.substr(0, length)),
                    length > 1 ? "formulas are plain ASCII; spell out a Greek letter, as in theta"
                               : "there is no such operator; choose from + - * / ^ < <= > >= == != and or not");
}

Token token_at(std::string_view text, size_t offset) {
  const std::string_view rest = text.substr(offset);
  if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    const Token number = number_at(rest, offset);
    refuse_foreign_number(rest, number);
    return number;
  }
  if (is_letter(rest[0])) return name_at(rest, offset);
  const auto* symbol = std::ranges::find_if(kSymbols, [&](std::string_view known) { return rest.starts_with(known); });
  refuse_foreign_operator(text, offset, symbol == std::end(kSymbols) ? 0 : symbol->size());
  if (symbol == std::end(kSymbols)) refuse_character(rest, offset);
  return {Token::Kind::symbol, offset, *symbol};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (size_t k = 0; (k = text.find_first_not_of(" \t\r\n", k)) != std::string_view::npos;) {
    if (text[k] == '#') {
      k = text.find('\n', k);
      continue;
    }
    tokens.push_back(token_at(text, k));
    k += tokens.back().text.size();
  }
  tokens.push_back({Token::Kind::end, text.size()});
  return tokens;
}

}  // namespace gcmap::formula
