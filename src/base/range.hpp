// Half-open ranges of maps, tiles or systems.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/shared/portable.hpp"

namespace gcmap {

struct Range {
  u64 begin = 0;
  u64 end = 0;

  [[nodiscard]] u64 size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return end == begin; }
  [[nodiscard]] bool contains(u64 index) const { return begin <= index && index < end; }
  bool operator==(const Range&) const = default;
};

inline Range intersection(Range a, Range b) {
  const u64 begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

// Divides 0 .. count - 1 as evenly as possible into `parts` ranges, the larger ones first, and returns range `part`.
inline Range even_share(u64 count, u64 part, u64 parts) {
  const auto start = [&](u64 p) { return count / parts * p + std::min(p, count % parts); };
  return {start(part), start(part + 1)};
}

inline u64 total_size(std::span<const Range> ranges) {
  u64 size = 0;
  for (const Range range : ranges) size += range.size();
  return size;
}

// Finds by bisection the first index for which `holds` is true, or `range.end` if there is none. Once `holds` is true,
// it must be true for all later indices.
template <class Predicate>
u64 first_where(Range range, const Predicate& holds) {
  while (!range.empty()) {
    const u64 middle = range.begin + range.size() / 2;
    range = holds(middle) ? Range{range.begin, middle} : Range{middle + 1, range.end};
  }
  return range.begin;
}

}  // namespace gcmap
