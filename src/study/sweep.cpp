#include "study/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/log.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

// Rounds `value` at the 14th significant digit of `scale`. Going through decimal text gives exactly the double that a
// user gets by typing those digits, so that a point of a sweep can be selected or rerun by its value.
double rounded(double value, double scale) {
  const int decimals = 13 - static_cast<int>(std::floor(std::log10(scale)));
  std::array<char, 400> text{};  // the smallest double has 324 decimals
  const char* end = nullptr;
  if (decimals >= 0) {
    end = std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::fixed, decimals).ptr;
  } else {
    const double unit = std::pow(10.0, -decimals);
    end = fmt::format_to(text.data(), "{:.0f}e{}", (value - std::remainder(value, unit)) / unit, -decimals);
  }
  std::from_chars(text.data(), end, value);
  return value + 0.0;  // turns -0 into +0
}

void round_sizes(std::vector<double>& sizes, const Location& location) {
  for (double& size : sizes) {
    size = std::nearbyint(size);
    if (size < 1 || size > static_cast<double>(limits::kMaps))
      reject(location, fmt::format("sweep.N holds {}; N must be between 1 and {}", size, limits::kMaps));
  }
}

void check_distinct(std::vector<double> values, const Value& typed) {
  std::ranges::sort(values);
  const auto twice = std::ranges::adjacent_find(values);
  if (twice == values.end()) return;
  std::string hint = "leave one out; to repeat a point with other random numbers, set run.replicas";
  if (typed.path != "sweep.N")
    hint += ". A continuation returns to a value with back = true, or along a list in [points]";
  reject(typed.location, fmt::format("{} holds {} twice", typed.path, *twice),
         typed.is(Value::Type::list) ? hint : "lower its count, or widen it");
}

Axis make_axis(const Value& typed) {
  Axis axis{.name = typed.key, .location = typed.key_location};
  if (typed.is(Value::Type::table)) {
    axis.values = values_of_range(typed);
  } else {
    for (const Value& item : typed.items) axis.values.push_back(item.real);
  }
  if (axis.name == "N") round_sizes(axis.values, typed.location);
  check_distinct(axis.values, typed);
  return axis;
}

Axis index_axis(const char* name, u64 size, const Location& location) {
  Axis axis{name, std::vector<double>(size), location, true};
  std::iota(axis.values.begin(), axis.values.end(), 0.0);
  return axis;
}

Axis point_axis(std::span<const PointValues> points) {
  const PointValues& first = points.front();
  for (const auto& [entry, values] : points) {
    if (values->size() == first.values->size()) continue;
    reject(entry.location,
           fmt::format("points.{} has {}, and points.{} has {}", entry.name, counted(values->size(), "value"),
                       first.entry.name, format_count(first.values->size())),
           "the parameters of [points] take their values together, so all need as many; [sweep] makes a grid");
  }
  return index_axis(Axis::kPoint, first.values->size(), first.entry.name_location);
}

}  // namespace

std::vector<double> values_of_range(const Value& range) {
  const double from = range["from"].real;
  const double to = range["to"].real;
  const u64 count = range["count"].whole;
  const bool log = range["log"].whole != 0;
  if (log && !(from > 0 && to > 0) && !(from < 0 && to < 0))
    reject(range.location, fmt::format("{} reaches 0, so it cannot be spaced logarithmically", range.path),
           "give it two ends of the same sign; without 'log' it would be spaced evenly");
  if (!std::isfinite(to - from)) reject(range.location, fmt::format("{} is too wide", range.path));

  const double first = log ? std::log10(std::abs(from)) : from;
  const double last = log ? std::log10(std::abs(to)) : to;
  std::vector<double> values(count, from);
  if (count == 1 || from == to) return values;
  const double step = (last - first) / static_cast<double>(count - 1);
  for (u64 k = 1; k + 1 < count; ++k) {
    const double even = static_cast<double>(k) * step + first;
    const double value = log ? std::copysign(std::pow(10.0, even), from) : even;
    values[k] = rounded(value, log ? std::abs(value) : std::max(std::abs(from), std::abs(to)));
  }
  values.back() = to;
  return values;
}

std::vector<Axis> make_axes(const Value& document, std::span<const PointValues> points, u64 replicas) {
  const Value& sweep = document["sweep"];
  if (sweep.items.size() > limits::kAxes)
    reject(sweep.location, fmt::format("the sweep has {} axes; the limit is {}", sweep.items.size(), limits::kAxes));
  std::vector<Axis> axes;
  if (const Value& back = document["continuation"]["back"]; back.whole != 0)
    axes.push_back(index_axis(Axis::kDirection, 2, back.location));
  if (!points.empty()) axes.push_back(point_axis(points));
  auto systems = static_cast<double>(replicas);
  for (const Axis& axis : axes) systems *= static_cast<double>(axis.values.size());
  for (const Value& axis : sweep.items)
    systems *= axis.is(Value::Type::table) ? axis["count"].real : static_cast<double>(axis.items.size());
  if (systems > static_cast<double>(limits::kSystems))
    reject(sweep.items.empty() ? document["points"].location : sweep.location,
           fmt::format("the sweep has {:g} systems; the limit is {}", systems, limits::kSystems));

  std::ranges::transform(sweep.items, std::back_inserter(axes), make_axis);
  return axes;
}

u64 system_count(const Study& study) {
  u64 count = study.replicas;
  for (const Axis& axis : study.sweep) count *= axis.values.size();
  return count;
}

u64 chain_count(const Study& study) { return system_count(study) / study.chain_length(); }

std::optional<SweptParameter> find_swept(const Study& study, std::string_view parameter) {
  const auto listed =
      std::ranges::find(study.points, parameter, [](const PointValues& each) { return each.entry.name; });
  const bool is_listed = listed != study.points.end();
  for (size_t k = 0; k < study.sweep.size(); ++k) {
    const Axis& axis = study.sweep[k];
    if (is_listed && axis.is_index && axis.name == Axis::kPoint)
      return {{k, listed->values, listed->entry.name_location}};
    if (!axis.is_index && axis.name == parameter) return {{k, nullptr, axis.location}};
  }
  return std::nullopt;
}

Point point_of(const Study& study, u64 system) {
  Point point{study.maps, system % study.replicas, std::vector<double>(study.sweep.size())};
  u64 rest = system / study.replicas;
  for (size_t k = study.sweep.size(); k-- > 0;) {
    const Axis& axis = study.sweep[k];
    point.swept[k] = axis.values[rest % axis.values.size()];
    rest /= axis.values.size();
    if (axis.name == "N") point.maps = static_cast<u64>(point.swept[k]);
  }
  return point;
}

}  // namespace gcmap::study
