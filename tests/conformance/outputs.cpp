#include "outputs.hpp"

#include <fmt/format.h>

#include <cmath>

namespace gcmap::conformance {
namespace {

bool is_same(double a, double b) { return ieee::to_bits(a) == ieee::to_bits(b) || (std::isnan(a) && std::isnan(b)); }

std::string difference(const std::vector<double>& expected, const std::vector<double>& found) {
  if (found.size() != expected.size()) return fmt::format("has {} values, not {}", found.size(), expected.size());
  size_t wrong = 0;
  size_t first = 0;
  for (size_t k = found.size(); k-- > 0;) {
    if (is_same(expected[k], found[k])) continue;
    first = k;
    ++wrong;
  }
  if (wrong == 0) return "";
  return fmt::format("[{0}] is {1} ({1:a}), not {2} ({2:a}); {3} of its {4} values differ", first, found[first],
                     expected[first], wrong, found.size());
}

}  // namespace

std::string first_difference(const Outputs& expected, const Outputs& found) {
  std::string report;
  int reported = 0;
  for (const auto& [key, values] : expected) {
    const auto other = found.find(key);
    const std::string text = other == found.end() ? "is missing" : difference(values, other->second);
    if (text.empty()) continue;
    report += fmt::format("t = {}, member {}: {} {}\n", key.t, key.member, key.name, text);
    if (++reported == 4) break;
  }
  return report;
}

}  // namespace gcmap::conformance
