#include "study/populations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/log.hpp"
#include "study/kinds.hpp"
#include "study/layers.hpp"
#include "study/limits.hpp"
#include "study/message.hpp"

namespace gcmap::study {
namespace {

void refuse_name_of_population(const Value& document) {
  std::vector<std::string_view> tables(std::begin(kNamingTables), std::end(kNamingTables));
  tables.insert(tables.end(), {"update", "flow", "average", "stop", "passage"});
  for (const std::string_view table : tables) {
    if (const Value* entry = document[table].find("population")) {
      reject(entry->key_location, "in a study with [populations], 'population' is the index of a map's population",
             "choose another name");
    }
  }
}

// The N at which the share of the smallest population is one map.
double maps_for_smallest(const Populations& populations) {
  const std::vector<double>& weights = populations.weights;
  if (weights.empty()) return double(populations.count);
  return std::accumulate(weights.begin(), weights.end(), 0.0) / std::ranges::min(weights);
}

}  // namespace

std::vector<u64> Populations::bounds(u64 maps) const {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<u64> first_maps{0};
  double before = 0;
  for (u64 p = 1; p < count; ++p) {
    if (!weights.empty()) before += weights[p - 1];
    first_maps.push_back(weights.empty() ? divide_up(p * maps, count) : u64(std::round(before * double(maps) / total)));
  }
  first_maps.push_back(maps);
  return first_maps;
}

void population_sizes(Value& value) {
  if (!kind::is_list(value))
    kind::refuse(value, "a list of weights", "write sizes = [3, 5, 8], or count = 4 for four equal populations");
  kind::numbers(value);
  if (value.items.size() > limits::kPopulations) {
    reject(value.location,
           fmt::format("{} has {} weights; the limit is {}", value.path, value.items.size(), limits::kPopulations));
  }
  double total = 0;
  for (const Value& weight : value.items) {
    if (weight.real <= 0) kind::refuse(weight, "above 0", "every population needs at least one map");
    total += weight.real;
  }
  // Populations::bounds multiplies sums of weights by N.
  if (!std::isfinite(total * double(limits::kMaps)))
    reject(value.location, fmt::format("{} are too large to add up", value.path), "only their ratios matter");
}

std::optional<Populations> read_populations(const Value& document) {
  const Value* table = document.find("populations");
  if (table == nullptr) {
    if (const Value* matrices = document.find("matrices")) {
      reject(matrices->key_location, "[matrices] needs [populations]",
             "a matrix has a row and a column for each population; add [populations] with a key such as count = 2");
    }
    return std::nullopt;
  }
  if (table->items.empty()) {
    reject(table->location, "[populations] has neither count nor sizes",
           "add count = 4 for four equal populations, or their weights, such as sizes = [3, 5, 8]");
  }
  refuse_name_of_population(document);
  if (const Value* count = table->find("count")) return Populations{.count = count->whole};
  Populations populations{.count = (*table)["sizes"].items.size()};
  for (const Value& weight : (*table)["sizes"].items) populations.weights.push_back(weight.real);
  return populations;
}

void refuse_empty_population(const Populations& populations, const Value& table, u64 maps, const Value& typed_maps) {
  const std::vector<u64> bounds = populations.bounds(maps);
  const auto empty = std::ranges::adjacent_find(bounds, std::greater_equal());
  if (empty == bounds.end()) return;
  const size_t index = empty - bounds.begin();
  const bool has_sizes = !populations.weights.empty();
  const std::string remedy = has_sizes ? "give it a larger weight" : "lower populations.count";
  const double enough = std::max(std::ceil(maps_for_smallest(populations)), double(maps + 1));
  reject(
      (has_sizes ? table["sizes"].items[index] : table["count"]).location,
      fmt::format("population {} (of 0 to {}) has no map at N = {}", index, populations.count - 1, format_count(maps)),
      enough > double(limits::kMaps) ? remedy
                                     : fmt::format("{}, or raise {} ({}) to {} or more", remedy, typed_maps.path,
                                                   to_string(typed_maps.location), format_count(u64(enough))));
}

}  // namespace gcmap::study
