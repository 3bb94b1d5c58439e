#include "engine/qr_plan.hpp"

#include <algorithm>
#include <numeric>

#include "engine/scalar_state.hpp"

namespace gcmap::engine {

QrPlan::QrPlan(const Model& model) : times_{0, model.tangent.value().every, model.tangent.value().interval} {
  const model::Tangent& tangent = model.tangent.value();
  const ScalarLayout scalars(model);
  const auto history_of = [&](u32 field) {
    return qr::History{scalars.history[field].begin, scalars.history[field].size(), 1, scalars.widths[field]};
  };
  u64 present = 0;
  u64 delayed = 0;
  for (const model::Tangent::Part& part : tangent.fields) {
    fields_.push_back(history_of(part.field));
    if (part.is_stepped) fields_.back().least_delay = 0;
    present += fields_.back().width;
    delayed += (fields_.back().size - fields_.back().least_delay) * fields_.back().width;
  }
  layout_ = {.copies = u32(model.copies),
             .variables = u32(tangent.arrays.size()),
             .fields = u32(fields_.size()),
             .present_columns = u32(present),
             .delayed_columns = u32(round_up(delayed, qr::kDotLanes)),
             .digits = formula::digits_of(model.precision),
             .state_size = scalars.size,
             .diverged_at = ScalarLayout::kDivergedAt,
             .stopped_at = scalars.stopped_at,
             .growth = scalars.growth,
             .exponent = history_of(tangent.exponent),
             .scale = history_of(tangent.scale),
             .squares = history_of(tangent.squares),
             .field = fields_.data()};
}

QrPlan::QrPlan(const Model& model, const Batch& batch) : QrPlan(model) {
  u64 delayed = 0;
  const auto columns = [](const qr::History& field, u64 delay) { return delay * field.width; };
  for (auto first = batch.tangent_delays.begin(); first != batch.tangent_delays.end(); first += std::ssize(fields_))
    delayed = std::max(delayed, std::inner_product(fields_.begin(), fields_.end(), first, 0UL, std::plus(), columns));
  layout_.maps = batch.maps();
  layout_.delayed_columns = u32(round_up(delayed, qr::kDotLanes));
  layout_.delays = batch.tangent_delays.data();
  times_.transient = batch.transient;
}

}  // namespace gcmap::engine
