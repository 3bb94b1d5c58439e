#include "engine/scalar_state.hpp"

#include "engine/engine.hpp"

namespace gcmap::engine {

ScalarLayout::ScalarLayout(const Model& model) : size(kDivergedAt + 1) {
  for (const model::Field& field : model.fields) {
    history.push_back({size, size + field.history});
    size += field.history;
  }
  growth = size;
  if (model.copies > 1) size += sizeof(qr::Growth) / sizeof(double);
  first_statistics = size;
  for (size_t s = 0; s < model.series.size(); ++s) {
    statistics.push_back(size);
    size += sizeof(Statistics) / sizeof(double);
  }
  for (const model::Histogram& histogram : model.histograms) {
    first_bin.push_back(bins);
    bins += histogram.bins.count;
  }
}

void ScalarStates::read(Engine& engine, Range members) {
  members_ = members;
  values_.resize(members.size() * layout_.size);
  engine.read_scalar_state(members, values_);
}

void ScalarStates::write_back(Engine& engine) const { engine.write_scalar_state(members_, values_); }

}  // namespace gcmap::engine
