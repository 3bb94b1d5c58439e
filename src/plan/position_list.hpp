// The positions of the systems of a batch, which need not be consecutive.
#pragma once

#include <algorithm>
#include <vector>

#include "base/range.hpp"

namespace gcmap::plan {

// The list is kept as ranges. An index counts the positions in the order in which they were appended.
class PositionList {
 public:
  PositionList() = default;
  explicit PositionList(Range positions) { append(positions); }

  void append(Range positions) {
    if (positions.empty()) return;
    if (ranges_.empty() || ranges_.back().end != positions.begin) {
      first_indices_.push_back(size_);
      ranges_.push_back({positions.begin, positions.begin});
    }
    ranges_.back().end = positions.end;
    size_ += positions.size();
  }

  [[nodiscard]] u64 size() const { return size_; }
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  [[nodiscard]] u64 operator[](u64 index) const {
    const size_t k = range_of(index);
    return ranges_[k].begin + (index - first_indices_[k]);
  }
  bool operator==(const PositionList&) const = default;

  // Calls visit(positions, index of the first) for each range of consecutive positions at these indices.
  template <class Visit>
  void for_each(Range indices, const Visit& visit) const {
    while (!indices.empty()) {
      const u64 first = (*this)[indices.begin];
      const u64 count = std::min(indices.size(), ranges_[range_of(indices.begin)].end - first);
      visit(Range{first, first + count}, indices.begin);
      indices.begin += count;
    }
  }

  void append(const PositionList& other, Range indices) {
    other.for_each(indices, [&](Range positions, u64 /*index*/) { append(positions); });
  }
  [[nodiscard]] PositionList slice(Range indices) const {
    PositionList part;
    part.append(*this, indices);
    return part;
  }

 private:
  [[nodiscard]] size_t range_of(u64 index) const {
    return std::ranges::upper_bound(first_indices_, index) - first_indices_.begin() - 1;
  }

  std::vector<Range> ranges_;
  std::vector<u64> first_indices_;  // for each range
  u64 size_ = 0;
};

}  // namespace gcmap::plan
