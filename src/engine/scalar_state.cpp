#include "engine/scalar_state.hpp"

#include <algorithm>

#include "engine/engine.hpp"

namespace gcmap::engine {

ScalarLayout::ScalarLayout(const Model& model) : size(kDivergedAt + 1) {
  if (model.stop) stopped_at = size++;
  for (const model::Field& field : model.fields) {
    history.push_back({size, size + field.history});
    widths.push_back(model.width_of(field));
    size += field.history * widths.back();
  }
  growth = size;
  if (model.copies > 1) size += sizeof(qr::Growth) / sizeof(double);
  first_statistics = size;
  for (size_t s = 0; s < model.series.size(); ++s) {
    statistics.push_back(size);
    size += sizeof(Statistics) / sizeof(double);
  }
  for (size_t s = 0; s < model.population_series.size(); ++s) {
    population_statistics.push_back(size);
    size += model.populations * sizeof(Statistics) / sizeof(double);
  }
  for (const model::Histogram& histogram : model.histograms) {
    first_bin.push_back(bins);
    bins += histogram.bins.count;
  }
}

void ScalarState::clear() const {
  std::fill_n(values_, layout_->size, 0.0);
  diverged_at() = -1;
  if (layout_->stopped_at != 0) stopped_at() = -1;
}

// The histories are rotated so that the last t of the system before becomes t = 0.
void ScalarState::carry_over(u64 batch_t) const {
  for (u32 f = 0; f < layout_->history.size(); ++f) {
    for (u64 p = 0; p < layout_->widths[f]; ++p) {
      const std::span<double> values = history(f, p);
      std::rotate(values.data(), &field(f, time_reached(batch_t), p), values.data() + values.size());
    }
  }
  std::fill(values_ + layout_->growth, values_ + layout_->size, 0.0);
  if (has_diverged()) diverged_at() = 0;
  if (has_stopped()) stopped_at() = -1;
}

void ScalarStates::read(Engine& engine, Range members) {
  members_ = members;
  values_.resize(members.size() * layout_.size);
  engine.read_scalar_state(members, values_);
}

void ScalarStates::write_back(Engine& engine) const { engine.write_scalar_state(members_, values_); }

}  // namespace gcmap::engine
