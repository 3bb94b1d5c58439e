// The rows of the histograms that have a series, for one chunk. An engine counts each step into a row of its own, in
// one buffer that starts at zero, and adds the rows to the systems' counts when the chunk has ended.
#pragma once

#include <span>
#include <vector>

#include "engine/scalar_state.hpp"

namespace gcmap::engine {

struct HistogramRecords {
  Range rows;                   // of Histogram::times; empty if it has no series
  std::span<const u64> counts;  // [system][row][bin], of this rank's maps
};

class HistogramRows {
 public:
  // `times` are the chunk's.
  HistogramRows(const Model& model, const ScalarLayout& layout, u64 systems, Range times);

  // The number of counts in the buffer.
  [[nodiscard]] u64 size() const { return size_; }
  // For each histogram, its part of `buffer` if it has a series, and otherwise of `totals`, which is
  // [system][ScalarLayout::bins]. Both may be on a device.
  [[nodiscard]] std::vector<HistogramTarget> targets(u64* totals, u64* buffer) const;
  [[nodiscard]] std::vector<HistogramRecords> records(const u64* buffer) const;
  void add_to(std::span<u64> totals, const u64* buffer) const;

 private:
  const Model& model_;
  const ScalarLayout& layout_;
  u64 systems_;
  Range times_;
  std::vector<Range> rows_, parts_;  // for each histogram: its rows, and their place in the buffer
  u64 size_ = 0;
};

}  // namespace gcmap::engine
