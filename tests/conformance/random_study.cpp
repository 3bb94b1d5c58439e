#include "random_study.hpp"

#include <string_view>
#include <vector>

namespace gcmap::conformance {
namespace {

using Words = std::vector<std::string_view>;

// Each # is a formula and each $ a scalar. Sums and products with scalars are common, as they are in real models.
const Words kShapes{"(# + #)",        "(# - #)",   "(#*#)",
                    "(#/(1 + #^2))",  "($*#)",     "(#*$)",
                    "(# + $)",        "($ - #)",   "(# - $)",
                    "(-#)",           "($*# + $)", "(#/$)",
                    "($ - $*#)",      "(#*$ - #)", "(#^2)",
                    "(#^3)",          "abs(#)",    "sign(#)",
                    "floor(#)",       "ceil(#)",   "min(#, #)",
                    "max(#, $)",      "mod(#, $)", "sqrt(abs(#))",
                    "(# < #)",        "(# >= $)",  "where(# > 0, #, #)",
                    "sin(#)",         "cos(#)",    "tanh(#)",
                    "exp(-abs(#))",   "atan(#)",   "atan2(#, #)",
                    "log(1 + abs(#))"};

class Writer {
 public:
  explicit Writer(unsigned seed) : state_(seed) {}

  std::string formula(int depth, const Words& leaves, const Words& scalars) {
    if (depth == 0 || draw(8) == 0) return std::string(leaves[draw(leaves.size())]);
    std::string text;
    for (const char letter : kShapes[draw(kShapes.size())]) {
      if (letter == '#') {
        text += formula(depth - 1, leaves, scalars);
      } else {
        text += letter == '$' ? scalars[draw(scalars.size())] : std::string_view(&letter, 1);
      }
    }
    return text;
  }

 private:
  size_t draw(size_t count) {
    state_ = state_ * 6364136223846793005UL + 1442695040888963407UL;
    return (state_ >> 33) % count;
  }

  unsigned long state_;
};

}  // namespace

std::string random_study(unsigned seed) {
  const Words own{"x", "y", "z", "x", "y", "q", "(i/N)", "a"};
  const Words shared{"x", "y", "z", "g", "h", "g", "normal()"};
  const Words felt{"x", "y", "z", "g", "h", "q", "A", "shift(g, -2)", "uniform(-1, 1)"};
  const Words fixed{"a", "0.3", "(-2)", "(1 + 1/N)", "(2 + cos(t))"};
  const Words fields{"a", "0.7", "(-1)", "(2 + tanh(A))", "(2 + tanh(past(B, 1)))"};

  Writer writer(seed);
  std::string text = "[parameters]\na = 1.3\n[quenched]\nq = \"normal()\"\n";
  text += "[initial]\nx = \"uniform(-1, 1)\"\ny = \"a*q\"\nz = \"i/N\"\n";
  const auto add = [&](const std::string& before, const Words& leaves, const Words& scalars, const std::string& after) {
    text += before + writer.formula(3, leaves, scalars) + after + "\"\n";
  };
  add("[define]\ng = \"x + ", own, fixed, "");
  add("h = \"", own, fixed, "");
  add("[fields]\nA = \"mean(g + ", shared, fixed, ")");
  add("B = \"max(h - ", shared, fixed, ")");
  add("[update]\nx = \"mod(2*y + ", felt, fields, ", 2) - 1");
  add("y = \"sin(x + ", felt, fields, ")");
  add("z = \"max(-2, min(2, ", felt, fields, "))");
  if (seed % 4 < 2) add("[observe]\nseen = \"var(", felt, fields, ")");
  // The slope of a steep sigmoid, and values on the edges of bins.
  if (seed % 3 == 0) {
    add("[average]\nslope = \"tanh(diff(1/(1 + exp(900*(x + ", own, fixed, "))) + sqrt(max(x, 0)), x))");
    text.insert(text.find("[fields]"), "level = \"floor(49*x)\"\n");
    text += "[histogram]\nlevel = { from = -49, to = 49, bins = 14 }\n";
  }
  return text;
}

}  // namespace gcmap::conformance
