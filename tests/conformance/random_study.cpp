#include "random_study.hpp"

#include <string_view>
#include <vector>

namespace gcmap::conformance {
namespace {

using Words = std::vector<std::string_view>;

// Each # is replaced by a formula, and each $ by a scalar. Sums and products with scalars are common, as they are in
// real models.
// clang-format off
const Words kPatterns{"(# + #)",        "(# - #)",   "(#*#)",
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
                      "log(1 + abs(#))",
                      "asin(0.9*sin(#))", "acos(0.9*cos(#))", "sinh(sin(#))", "cosh(atan(#))", "asinh(#)",
                      "atanh(0.9*sin(#))", "log1p(abs(#))", "expm1(-abs(#))", "erf(#)", "erfinv(0.999*cos(#))",
                      "hypot(#, #)", "hypot($, #)", "round(#)", "clip(#, #, $)", "clip(#, -1, #)"};
// clang-format on

// These keep a formula linear in its leaves, and no larger than the largest of them, if no scalar is above 1.
const Words kLinearPatterns{"((# + #)/2)",
                            "(0.5*(# - #))",
                            "($*#)",
                            "(#*$)",
                            "(-#)",
                            "((# + $)/2)",
                            "(#/(2 + $))",
                            "where($ > 0.5, #, #)",
                            "where(odd, #, #)",
                            "(odd*#)",
                            "(#/(1 + odd))",
                            "($*0.5 - #*0.5)"};

class Writer {
 public:
  Writer(unsigned seed, const Words& patterns) : state_(seed), patterns_(patterns) {}

  std::string formula(int depth, const Words& leaves, const Words& scalars) {
    if (depth == 0 || draw(8) == 0) return std::string(leaves[draw(leaves.size())]);
    std::string text;
    for (const char letter : patterns_[draw(patterns_.size())]) {
      if (letter == '#') {
        text += formula(depth - 1, leaves, scalars);
      } else {
        text += letter == '$' ? scalars[draw(scalars.size())] : std::string_view(&letter, 1);
      }
    }
    return text;
  }

  // Some times from the conformance cases' transient on, as a list.
  std::string times() {
    std::string text = "[" + std::to_string(3 + draw(14));
    for (size_t more = draw(8); more > 0; --more) text += ", " + std::to_string(3 + draw(14));
    return text + "]";
  }

 private:
  size_t draw(size_t count) {
    state_ = state_ * 6364136223846793005UL + 1442695040888963407UL;
    return (state_ >> 33) % count;
  }

  unsigned long state_;
  const Words& patterns_;
};

// Noise that is common or switched off, a delay that is swept down to 0, and the reset of a common variable.
void add_rarer_parts_of_flow(std::string& text, unsigned seed, bool has_common) {
  const auto insert_after = [&](std::string_view place, std::string_view more) {
    text.insert(text.find(place) + place.size(), more);
  };
  if (seed % 3 == 0) insert_after("[fields]\nA = \"", "0.1*noise() + ");
  if (seed % 3 == 1) insert_after("[flow]\nx = \"", "0*noise() + ");
  if (has_common && seed % 2 == 1) insert_after("[reset]\n", "s = \"mod(s + 0.1*time, 2)\"\n");
  if (seed % 5 != 4) return;
  insert_after("[flow]\nx = \"", "sin(past(A, lag)) + ");
  insert_after("[parameters]\n", "lag = 0\n");
  text += "[sweep]\nlag = [0, 1, 4]\n";
}

// The size of a system is at least 64. Its populations are few and unequal, or many and small.
void add_populations(std::string& text, unsigned seed, bool is_flow, Writer& writer, const Words& leaves,
                     const Words& scalars) {
  const char* divisions[] = {"sizes = [3, 5, 8]", "count = 37", "sizes = [2, 60, 1, 1]", "count = 1", "count = 64"};
  const char* matrices[] = {"exp(-abs(row - column)*a)/count", "uniform(-1, 1)/count", "(row < column)*a/N"};
  const char* reductions[] = {"max(g + ", "min(x, where=y > -9, by=population) + mean(", "sum(0.1*"};
  const std::string memory = !is_flow && seed % 4 == 2 ? " + 0.5*past(P, 1)" : "";
  // Whether a study has populations depends on seed % 3, so that alone would never choose the second reduction.
  const char* reduction = reductions[(seed + seed / 3) % 3];
  const std::string matrix = seed % 10 == 5 ? "[[0, 0.5, 0.25], [1, 0, 0], [-0.5, 0.125, 0.75]]"
                                            : std::string("\"") + matrices[seed / 2 % 3] + "\"";
  std::string fields = "P = \"mean(x + " + writer.formula(2, leaves, scalars) + ", by=population)" + memory + "\"\n";
  fields += std::string("Q = \"tanh(couple(W, P) + A + ") + reduction + writer.formula(2, leaves, scalars) +
            ", by=population))\"\n";
  text.insert(text.find("B = \"m"), fields);
  text += std::string("[populations]\n") + divisions[seed % 5] + "\n[matrices]\nW = " + matrix + "\n";
  if (seed % 2 == 0) text.insert(text.find("[define]"), "P = \"mean(x, by=population) + population\"\n");
}

// In a flow, the fields may not use their own past, and the rates are bounded so that no case diverges.
std::string study_of(unsigned seed, bool is_flow, Coupling coupling) {
  Words define_leaves{"x", "y", "z", "x", "y", "q", "(i/N)", "a"};
  const Words field_leaves{"x", "y", "z", "g", "h", "g", "normal()", "exponential()"};
  Words update_leaves{"x", "y", "z", "g", "h", "q", "A", "shift(g, -2)", "uniform(-1, 1)", "normal(y, a)"};
  Words scalars_without_fields{"a", "0.3", "(-2)", "(1 + 1/N)", is_flow ? "(2 + cos(time))" : "(2 + cos(t))"};
  Words scalars_with_fields{"a", "0.7", "(-1)", "(2 + tanh(A))", "(2 + tanh(past(B, 1)))"};
  const bool has_common = is_flow ? seed % 4 != 0 : seed % 9 >= 5;
  if (has_common) {
    scalars_without_fields.emplace_back("(2 + tanh(s))");
    scalars_with_fields.emplace_back("(2 + sin(past(s, 3)))");
  }
  if (coupling.has_windows)
    update_leaves.insert(update_leaves.end(),
                         {"window(g, floor(0.3*a*N))", "window(y, 1)", "window(sin(x), floor((N - 1)/2))"});
  if (coupling.has_populations) {
    define_leaves.insert(define_leaves.end(), {"(population/9)", "tanh(past(P, 2))"});
    update_leaves.insert(update_leaves.end(), {"P", "Q", "couple(W, Q)"});
  }

  Writer writer(seed, kPatterns);
  std::string text = "[parameters]\na = 1.3\n[quenched]\nq = \"normal()\"\n";
  text += "[initial]\nx = \"uniform(-1, 1)\"\ny = \"a*q\"\nz = \"i/N\"\n";
  const auto add = [&](const std::string& before, const Words& leaves, const Words& scalars, const std::string& after) {
    text += before + writer.formula(3, leaves, scalars) + after + "\"\n";
  };
  add("[define]\ng = \"x + ", define_leaves, scalars_without_fields, "");
  add("h = \"", define_leaves, scalars_without_fields, "");
  add("[fields]\nA = \"mean(g + ", field_leaves, scalars_without_fields, ")");
  add(seed % 12 < 6 ? "B = \"max(h - " : "B = \"min(h - ", field_leaves, scalars_without_fields, ")");
  if (has_common) text += "[common]\ns = \"mean(x)\"\n";
  if (is_flow) {
    add("[reset]\nx = \"mod(x + 0.1*", {"y", "z", "q", "normal()"}, scalars_without_fields, ", 2) - 1");
    add("[flow]\nx = \"0.2*noise() + sin(2*y + ", update_leaves, scalars_with_fields, ")");
  } else {
    add("[update]\nx = \"mod(2*y + ", update_leaves, scalars_with_fields, ", 2) - 1");
  }
  add("y = \"sin(x + ", update_leaves, scalars_with_fields, ")");
  add("z = \"max(-2, min(2, ", update_leaves, scalars_with_fields, "))");
  if (has_common) add("s = \"sin(s + ", {"A", "B", "s", "normal()"}, scalars_with_fields, ")");
  if (is_flow) add_rarer_parts_of_flow(text, seed, has_common);
  if (seed % 4 < 2) add("[observe]\nseen = \"var(", update_leaves, scalars_with_fields, ")");
  if (coupling.has_populations && seed % 4 < 2) text += "inside = \"std(y, by=population) - Q\"\n";
  if (seed % 8 == 1 || seed % 8 == 4) text += "third_pass = \"std(abs(y - mean(g)) + B)\"\n";
  // These test the derivative of a steep sigmoid, and values on the edges of bins.
  if (seed % 3 == 0) {
    add("[average]\nslope = \"tanh(diff(1/(1 + exp(900*(x + ", define_leaves, scalars_without_fields,
        "))) + sqrt(max(x, 0)), x))");
    text.insert(text.find("[fields]"), "level = \"floor(49*x)\"\n");
    text += "[histogram]\nlevel = { from = -49, to = 49, bins = 14 }\n";
  }
  if (seed % 2 == 1) {
    const std::string late = writer.formula(2, update_leaves, scalars_with_fields);
    text.insert(text.find("[fields]"), "late = \"g + " + late + "\"\n");
    text += "[histogram.late]\nfrom = -2\nto = 2\nbins = 8\nevery = " + std::to_string(1 + seed % 3) + "\n";
    text += "[histogram.g]\nfrom = -1\nto = 2\nbins = 30\nevery = " + std::to_string(1 + seed % 7) + "\n";
  }
  if (seed % 5 < 2) text += "[series]\nquantities = [\"B\"]\nat = " + writer.times() + "\n";
  if (seed % 5 == 1 || seed % 5 == 3) text += "[trajectories]\nmaps = 5\nat = " + writer.times() + "\n";
  if (seed % 10 == 1 || seed % 10 == 3) text += "variables = [\"late\", \"y\", \"g\"]\n";
  if (coupling.has_populations)
    add_populations(text, seed, is_flow, writer, {"x", "y", "z", "q", "population"}, scalars_without_fields);
  return text;
}

}  // namespace

std::string random_study(unsigned seed, Coupling coupling) { return study_of(seed, false, coupling); }

std::string random_flow(unsigned seed, Coupling coupling) { return study_of(seed, true, coupling); }

std::string random_polynomial_study(unsigned seed) {
  // The longer the lookahead, the fewer products fit within the limit for moments.
  const Words leaves[] = {{"x", "y", "(x*y)", "(x^2)", "q"}, {"x", "y", "(x^2)"}, {"x", "y", "q"}};
  const Words field_leaves[] = {{"x", "y", "g", "(x*q)"}, {"x", "y"}, {"x", "g", "(x*y)"}};
  const Words scalars_without_fields{"a", "0.3", "(-1)", "(1/N)", "cos(t)", "sin(past(B, 1))"};
  const Words scalars_with_fields{"a", "(-0.7)", "A", "tanh(A + B)", "past(A, 2)", "kick", "sin(t)"};
  const Words anything{"x", "y", "z", "g", "A"};
  const Words& update_leaves = leaves[seed % 3];

  Writer linear(seed, kLinearPatterns), general(seed, kPatterns);
  std::string text = "[parameters]\na = 0.9\n[quenched]\nq = \"uniform(-1, 1)\"\n";
  text += "[initial]\nx = \"uniform(-1, 1)\"\ny = \"a*q\"\nz = \"i/N\"\n";
  text += "[define]\nodd = \"mod(i, 2) > 0\"\n";
  text += "g = \"(x + " + linear.formula(1, update_leaves, scalars_without_fields) + ")/2\"\n";
  text += "[fields]\nkick = \"uniform(-1, 1)\"\n";
  text += seed % 2 == 0 ? "A = \"mean(g)\"\n" : "A = \"mean(x, where=odd)\"\n";
  text += "B = \"sin(A + mean(" + linear.formula(1, field_leaves[seed % 3], scalars_without_fields) + "))\"\n";
  if (seed % 3 == 1) text += "pulse = \"where(mod(t, 2) > 0, A*B, 0)\"\n";  // It has no sum of its own.
  text += "[update]\nx = \"0.6*g - 0.2*kick + 0.2*" + linear.formula(2, {"x", "y"}, scalars_with_fields) + "\"\n";
  text += "y = \"" + linear.formula(2, {"x", "y"}, scalars_with_fields) + "\"\n";
  text += "z = \"sin(normal() + " + general.formula(2, anything, {"a", "(2 + tanh(A))"}) + ")\"\n";
  if (seed % 6 >= 4) {
    text.insert(text.find("x = \"0.6*g") + 5, "0.01*s + ");
    text += "s = \"sin(s + B)\"\n[common]\ns = 0.5\n";
  }
  if (seed % 4 == 1) text += "[observe]\nseen = \"std(z + x)\"\n";
  if (seed % 4 == 2) text += "[observe]\nseen = \"max(g) - mean(x)\"\n";
  if (seed % 5 < 2) text += "[average]\nproduct = \"z*B\"\n";
  if (seed % 7 < 2)
    text += "[histogram.g]\nfrom = -1\nto = 1\nbins = 9\nevery = " + std::to_string(2 + seed % 4) + "\n";
  if (seed % 3 == 0) {
    text.insert(text.find("[fields]"), "late = \"x - A\"\n");
    text += "[histogram.late]\nfrom = -2\nto = 2\nbins = 8\nevery = " + std::to_string(3 + seed % 4) + "\n";
  }
  if (seed % 5 == 1 || seed % 5 == 3) text += "[trajectories]\nmaps = 5\nat = " + linear.times() + "\n";
  if (seed % 5 == 3) text += "variables = [\"z\", \"g\"]\n";
  return text;
}

}  // namespace gcmap::conformance
