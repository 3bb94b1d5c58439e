#include "engine/histogram_rows.hpp"

namespace gcmap::engine {

HistogramRows::HistogramRows(const Model& model, const ScalarLayout& layout, u64 systems, Range times)
    : model_(model), layout_(layout), systems_(systems), times_(times) {
  for (const model::Histogram& histogram : model.histograms) {
    const Schedule recorded = histogram.has_series ? histogram.times : Schedule();
    rows_.push_back({recorded.rows_before(times.begin), recorded.rows_before(times.end)});
    parts_.push_back({size_, size_ + systems * rows_.back().size() * histogram.bins.count});
    size_ = parts_.back().end;
  }
}

std::vector<HistogramTarget> HistogramRows::targets(u64* totals, u64* buffer) const {
  std::vector<HistogramTarget> all(rows_.size());
  for (size_t h = 0; h < all.size(); ++h) {
    const model::Histogram& histogram = model_.histograms[h];
    const Schedule due = histogram.times.between(times_.begin, times_.end);
    const u64 bins = histogram.bins.count;
    all[h] = histogram.has_series ? HistogramTarget{due, buffer + parts_[h].begin, due.rows() * bins, bins}
                                  : HistogramTarget{due, totals + layout_.first_bin[h], layout_.bins, 0};
  }
  return all;
}

std::vector<HistogramRecords> HistogramRows::records(const u64* buffer) const {
  std::vector<HistogramRecords> all(rows_.size());
  for (size_t h = 0; h < all.size(); ++h) all[h] = {rows_[h], {buffer + parts_[h].begin, parts_[h].size()}};
  return all;
}

void HistogramRows::add_to(std::span<u64> totals, const u64* buffer) const {
  for (size_t h = 0; h < rows_.size(); ++h) {
    const u64 bins = model_.histograms[h].bins.count;
    for (u64 system = 0; system < systems_ && !rows_[h].empty(); ++system) {
      u64* total = &totals[system * layout_.bins + layout_.first_bin[h]];
      for (u64 row = 0; row < rows_[h].size(); ++row, buffer += bins) {
        for (u64 bin = 0; bin < bins; ++bin) total[bin] += buffer[bin];
      }
    }
  }
}

}  // namespace gcmap::engine
