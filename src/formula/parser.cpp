// A recursive-descent parser for formulas. Its rules are listed from the lowest precedence to the highest.
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "formula/foreign_syntax.hpp"
#include "formula/functions.hpp"
#include "formula/lexer.hpp"
#include "formula/syntax.hpp"

namespace gcmap::formula {
namespace {

using Kind = Syntax::Kind;
using Operators = std::initializer_list<std::pair<std::string_view, Op>>;

template <class... Operands>
Syntax operation(Op op, size_t offset, Operands... operands) {
  Syntax node{.kind = Kind::operation, .offset = offset, .ops = {op}};
  (node.operands.push_back(std::move(operands)), ...);
  return node;
}

// The hint for two operands with no operator between them.
std::string hint_for_missing_operator(const Token& left, const Token& right) {
  if (const auto advice = advice_on_word(left.text)) return *advice;
  if (const std::string usage = usage_of(left.text); !usage.empty()) return "a function needs its brackets: " + usage;
  if (left.kind == Token::Kind::number && right.kind == Token::Kind::number)
    return "a number has no spaces and one decimal point, as in 1_000_000.5; a product needs its *";
  return "a product needs its *, as in 2*x; the other operators are + - / ^ < > == and or not";
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Syntax formula() {
    if (peek().kind == Token::Kind::end) throw SyntaxError(0, "the formula is empty");
    Syntax root = disjunction();
    if (peek().kind != Token::Kind::end) refuse_after_operand();
    return root;
  }

 private:
  using Rule = Syntax (Parser::*)();

  Syntax disjunction() { return chain(&Parser::conjunction, {{"or", Op::either}}); }
  Syntax conjunction() { return chain(&Parser::negation, {{"and", Op::both}}); }

  Syntax negation() {
    const size_t offset = peek().offset;
    return accept("not") ? operation(Op::equal, offset, nested(&Parser::negation), Syntax{}) : comparison();
  }

  Syntax comparison() {
    const Operators operators{{"<", Op::less},        {">", Op::less},   {"<=", Op::less_equal},
                              {">=", Op::less_equal}, {"==", Op::equal}, {"!=", Op::not_equal}};
    Syntax left = sum();
    const Token symbol = peek();
    const auto op = accept_any(operators);
    if (!op) return left;
    Syntax right = sum();
    if (const size_t offset = peek().offset; accept_any(operators))
      throw SyntaxError(offset, "comparisons cannot be chained", "write a < x and x < b");
    if (symbol.text.starts_with('>')) std::swap(left, right);
    return operation(*op, symbol.offset, std::move(left), std::move(right));
  }

  Syntax sum() { return chain(&Parser::product, {{"+", Op::add}, {"-", Op::subtract}}); }
  Syntax product() { return chain(&Parser::signed_power, {{"*", Op::multiply}, {"/", Op::divide}}); }

  Syntax signed_power() {
    const size_t offset = peek().offset;
    if (accept("-")) return operation(Op::negate, offset, nested(&Parser::signed_power));
    if (accept("+")) return nested(&Parser::signed_power);
    Syntax base = primary();
    if (!accept("^") && !accept("**")) return base;
    Syntax exponent = nested(&Parser::signed_power);
    if (base.kind == Kind::name && !usage_of(base.name).empty() && peek().text == "(") {
      throw SyntaxError(offset, fmt::format("there is a power between {} and its brackets", base.name),
                        fmt::format("the square of {0}(x) is {0}(x)^2; a power never means the inverse", base.name));
    }
    return operation(Op::power, offset, std::move(base), std::move(exponent));
  }

  Syntax primary() {
    const Token token = peek();
    if (accept("(")) {
      Syntax inner = nested(&Parser::disjunction);
      close(token);
      return inner;
    }
    if (token.kind == Token::Kind::end)
      throw SyntaxError(token.offset, fmt::format("the formula ends after '{}'", previous().text), "complete it");
    if (token.kind == Token::Kind::symbol)
      throw SyntaxError(token.offset, fmt::format("unexpected '{}'", token.text), "a number, name or ( belongs here");
    ++position_;
    if (token.kind == Token::Kind::number) return {.offset = token.offset, .number = token.number};
    Syntax name{.kind = Kind::name, .offset = token.offset, .name = std::string(token.text)};
    return peek().text == "(" ? call(std::move(name)) : name;
  }

  Syntax call(Syntax node) {
    const Token opening = tokens_[position_++];
    if (is_random(node.name)) node.draw = draws_++;
    bool has_condition = false;
    for (bool more = peek().text != ")"; more; more = accept(",")) {
      const Token first = peek();
      const std::string_view keyword = accept_keyword();
      if (keyword.empty()   ? has_condition || node.by_population
          : keyword == "by" ? node.by_population
                            : has_condition) {
        throw SyntaxError(keyword.empty() ? previous().offset : first.offset,
                          fmt::format("unexpected '{}'", keyword.empty() ? "," : keyword),
                          "where= and by= come after a function's other arguments, and each only once");
      }
      has_condition |= keyword == "where";
      node.by_population |= keyword == "by";
      if (keyword != "by") {
        node.operands.push_back(nested(&Parser::disjunction));
      } else if (!accept("population")) {
        throw SyntaxError(peek().offset, "by= takes only the word population",
                          "[populations] divides the maps; to reduce over other maps, write where=condition");
      }
    }
    close(opening);
    resolve_call(node, has_condition);
    return node;
  }

  // Parses left-associative operators into one flat node, so that a long sum does not become a deep tree.
  Syntax chain(Rule operand, Operators operators) {
    Syntax node{.kind = Kind::chain, .offset = peek().offset};
    node.operands.push_back((this->*operand)());
    while (const auto op = accept_any(operators)) {
      node.ops.push_back(*op);
      node.operands.push_back((this->*operand)());
    }
    return std::move(node.ops.empty() ? node.operands.front() : node);
  }

  Syntax nested(Rule rule) {
    if (++depth_ > kDeepestNesting) {
      throw SyntaxError(peek().offset, fmt::format("nested more than {} deep", kDeepestNesting),
                        "name some of its inner parts in [define]");
    }
    Syntax inner = (this->*rule)();
    --depth_;
    return inner;
  }

  // Returns "where" or "by", or "" if the next argument has no keyword.
  std::string_view accept_keyword() {
    if (peek().kind != Token::Kind::name || tokens_[position_ + 1].text != "=") return "";
    const std::string_view keyword = peek().text;
    if (keyword != "where" && keyword != "by") {
      throw SyntaxError(
          peek().offset, fmt::format("unknown keyword '{}='", keyword),
          "the only ones are where= and by=, in a reduction; other arguments are positional, and a comparison is ==");
    }
    position_ += 2;
    return keyword;
  }

  void close(const Token& opening) {
    if (accept(")")) return;
    if (peek().kind == Token::Kind::end) throw SyntaxError(opening.offset, "this ( is never closed", "add a )");
    refuse_after_operand();
  }

  // Throws the error for a token that cannot follow a complete operand.
  [[noreturn]] void refuse_after_operand() const {
    const Token& token = peek();
    const auto refusal = [&](std::string hint) {
      return SyntaxError(token.offset, fmt::format("unexpected '{}'", token.text), std::move(hint));
    };
    if (token.text == ")") throw refusal("no ( is open");
    if (token.text == "=") throw refusal("to compare, write ==; a formula is only the right side of its equation");
    if (const auto advice = advice_on_word(token.text)) throw refusal(*advice);
    if (token.text == ",") {
      const bool in_number =
          previous().kind == Token::Kind::number && tokens_[position_ + 1].kind == Token::Kind::number;
      throw refusal(in_number ? "a number takes a decimal point and no comma: write 1.5, or 1_000_000"
                              : "commas separate a function's arguments");
    }
    throw SyntaxError(token.offset,
                      fmt::format("an operator is missing between '{}' and '{}'", previous().text, token.text),
                      hint_for_missing_operator(previous(), token));
  }

  [[nodiscard]] const Token& peek() const { return tokens_[position_]; }
  [[nodiscard]] const Token& previous() const { return tokens_[position_ - 1]; }

  bool accept(std::string_view symbol) {
    if (peek().text != symbol) return false;
    ++position_;
    return true;
  }

  std::optional<Op> accept_any(Operators operators) {
    for (const auto& [symbol, op] : operators) {
      if (accept(symbol)) return op;
    }
    return std::nullopt;
  }

  std::vector<Token> tokens_;
  size_t position_ = 0;
  int depth_ = 0;
  unsigned draws_ = 0;
};

}  // namespace

Syntax parse_formula(std::string_view text) {
  if (text.size() > kLongestFormula) {
    throw SyntaxError(0, fmt::format("the formula has {} characters; the limit is {}", text.size(), kLongestFormula),
                      "name some of its parts in [define]");
  }
  return Parser(text).formula();
}

}  // namespace gcmap::formula
