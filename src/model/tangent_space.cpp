#include "model/tangent_space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "model/system_value.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::model {
namespace {

// The smallest and the largest dimension of the tangent space over the sweep. The dimension grows with N and with each
// delay.
std::pair<u64, u64> range_of_dimensions(Model& model, const Study& study) {
  const Tangent& tangent = model.tangent.value();
  const NodeId size = model.graph.input({.op = Op::size, .scope = Scope::system});
  std::vector<NodeId> terms{size};
  for (const Tangent::Part& part : tangent.fields) std::ranges::copy(part.delays, std::back_inserter(terms));
  const auto dimension = [&](std::span<const double> values) {
    double sum = values.front() * double(tangent.arrays.size());
    values = values.subspan(1);
    for (const Tangent::Part& part : tangent.fields) {
      if (!part.common_variable.empty()) ++sum;
      if (!part.delays.empty())
        sum += std::ranges::max(values.first(part.delays.size())) * double(model.width_of(model.fields[part.field]));
      values = values.subspan(part.delays.size());
    }
    return sum;
  };
  const auto [lowest, highest] = extremes_over_sweep(model, study, terms, dimension);
  return {u64(lowest), u64(highest)};
}

}  // namespace

u64 count_vectors(Model& model, const Study& study, std::optional<u64> wanted, const study::Location& location) {
  const auto [lowest, highest] = range_of_dimensions(model, study);
  const u64 count = wanted.value_or(highest);
  if (wanted && count > lowest) {
    study::reject(location,
                  fmt::format("lyapunov.count is {}, but {} has only {} dimensions (variables times maps, plus {})",
                              count, lowest == highest ? "the system" : "the smallest system of the sweep", lowest,
                              study.common.empty() ? "delays" : "common variables and delays"),
                  fmt::format("ask for at most {}, or for \"all\"", lowest));
  }
  if (count > study::limits::kExponents) {
    study::reject(
        location,
        fmt::format("lyapunov.count asks for {} exponents, and the limit is {}", count, study::limits::kExponents),
        "ask for fewer, or lower run.N");
  }
  return count;
}

std::vector<u64> history_lengths(const Model& model, const study::Point& point) {
  std::vector<u64> lengths;
  for (const Tangent::Part& part : model.tangent.value().fields) {
    u64& longest = lengths.emplace_back(0);
    for (const NodeId delay : part.delays) longest = std::max(longest, u64(value_at(model, delay, point)));
    if (!part.common_variable.empty()) ++longest;
  }
  return lengths;
}

}  // namespace gcmap::model
