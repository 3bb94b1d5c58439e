// What a member keeps beside its arrays: when it diverged or stopped, the history of each field, the statistics of each
// series.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "kernels/shared/qr.hpp"
#include "kernels/shared/statistics.hpp"
#include "model/model.hpp"

namespace gcmap::engine {

class Engine;

// The offsets of those values in a member's array of doubles. Checkpoints store that array as it is, so this is part of
// their format. Only the engines use the offsets into that array; all other code goes through `ScalarState`.
struct ScalarLayout {
  explicit ScalarLayout(const Model& model);

  static constexpr u64 kDivergedAt = 0;  // the first t at which a checked field was not finite, or else -1
  u64 stopped_at = 0;                    // only if the model has a stop: the t at which that held, or else -1
  // For each field, a circular buffer whose size is a power of two. Those of any further populations follow it.
  std::vector<Range> history;
  std::vector<u64> widths;  // for each field, the number of those buffers
  u64 growth = 0;           // a `qr::Growth`, only if the model has several copies
  u64 first_statistics = 0;
  std::vector<u64> statistics;             // for each series, a `Statistics`; all zero before the first sample
  std::vector<u64> population_statistics;  // likewise for each of Model::population_series, one for each population
  u64 size = 0;

  [[nodiscard]] u64 minimum_of(size_t series) const {
    return statistics[series] + offsetof(Statistics, open.low) / sizeof(double);
  }

  // The histograms' counts are a second array, of integers.
  std::vector<u64> first_bin;  // for each histogram
  u64 bins = 0;
};

// A view of one member's scalar state.
class ScalarState {
 public:
  ScalarState() = default;
  ScalarState(const ScalarLayout& layout, double* values) : layout_(&layout), values_(values) {}

  [[nodiscard]] double* data() const { return values_; }
  [[nodiscard]] double& diverged_at() const { return values_[ScalarLayout::kDivergedAt]; }
  [[nodiscard]] bool has_diverged() const { return diverged_at() >= 0; }

  [[nodiscard]] double& stopped_at() const { return values_[layout_->stopped_at]; }  // only if the model has a stop
  [[nodiscard]] bool has_stopped() const { return layout_->stopped_at != 0 && stopped_at() >= 0; }
  // The t of this state, if its batch is at `batch_t`.
  [[nodiscard]] u64 time_reached(u64 batch_t) const { return has_stopped() ? u64(stopped_at()) : batch_t; }

  // Prepares it for the start pass of the first system of a chain, or of a later one. The system before that has
  // ended with its batch at `batch_t`. kernels/carry_over.cuh does the same on the GPU.
  void clear() const;
  void carry_over(u64 batch_t) const;

  [[nodiscard]] std::span<double> history(u32 field, u64 population = 0) const {
    const Range first = layout_->history[field];
    return {values_ + first.begin + population * first.size(), first.size()};
  }
  // The histories of all populations.
  [[nodiscard]] std::span<double> histories(u32 field) const {
    return {history(field).data(), history(field).size() * layout_->widths[field]};
  }
  // The field's value at t, which must be within its history. A negative t may be passed wrapped around, as unsigned.
  [[nodiscard]] double& field(u32 index, u64 t, u64 population = 0) const {
    return history(index, population)[t & (history(index).size() - 1)];
  }

  [[nodiscard]] qr::Growth& growth() const { return *reinterpret_cast<qr::Growth*>(values_ + layout_->growth); }
  [[nodiscard]] Statistics& statistics(size_t series) const {
    return *reinterpret_cast<Statistics*>(values_ + layout_->statistics[series]);
  }
  [[nodiscard]] Statistics& population_statistics(size_t series, u64 population) const {
    return reinterpret_cast<Statistics*>(values_ + layout_->population_statistics[series])[population];
  }

 private:
  const ScalarLayout* layout_ = nullptr;
  double* values_ = nullptr;
};

// A copy on the host of the scalar states of some members.
class ScalarStates {
 public:
  explicit ScalarStates(const ScalarLayout& layout) : layout_(layout) {}

  void read(Engine& engine, Range members);
  void write_back(Engine& engine) const;
  // `member` is counted in the whole batch.
  ScalarState operator[](u64 member) { return {layout_, &values_[(member - members_.begin) * layout_.size]}; }

 private:
  const ScalarLayout& layout_;
  Range members_;
  std::vector<double> values_;
};

}  // namespace gcmap::engine
