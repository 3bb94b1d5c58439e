#include "study/record_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "study/message.hpp"
#include "study/sweep.hpp"

namespace gcmap::study {
namespace {

// Ascending, and without repeats.
std::vector<u64> times_in(const Value& at) {
  std::vector<u64> times;
  if (at.is(Value::Type::table)) {
    for (const double value : values_of_range(at)) times.push_back(u64(std::nearbyint(value)));
  } else {
    for (const Value& item : at.items) times.push_back(item.whole);
  }
  std::ranges::sort(times);
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return times;
}

}  // namespace

Schedule selected_times(Study& study, const Value& table) {
  const Value* at = table.find("at");
  if (at == nullptr) return {study.transient, table["every"].whole, study.steps / table["every"].whole + 1};
  const std::vector<u64>& times = *study.time_lists.emplace_back(std::make_shared<std::vector<u64>>(times_in(*at)));
  if (times.front() < study.transient) {
    reject(at->location, fmt::format("{} holds t = {}, which is within the transient", at->path, times.front()),
           fmt::format("t counts from the start of the run: begin at {} or later, or shorten run.transient",
                       study.transient));
  }
  return Schedule::listed(times.data(), times.size()).between(0, study.last_t() + 1);
}

Schedule kept_times(Schedule selected, const Value& table) {
  return table["last"].is(Value::Type::whole) ? selected.last(table["last"].whole) : selected;
}

}  // namespace gcmap::study
