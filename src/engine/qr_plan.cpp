#include "engine/qr_plan.hpp"

#include <algorithm>
#include <numeric>

#include "engine/scalar_state.hpp"

namespace gcmap::engine {

QrPlan::QrPlan(const Model& model, const Batch& batch)
    : transient_(batch.transient),
      every_(model.tangent.value().every),
      interval_(model.tangent.value().interval),
      times_(transient_ % every_, every_) {
  const model::Tangent& tangent = model.tangent.value();
  const ScalarLayout scalars(model);
  const auto history_of = [&](u32 field) {
    return qr::History{scalars.history[field].begin, scalars.history[field].size()};
  };
  for (const model::Tangent::Part& part : tangent.fields) fields_.push_back(history_of(part.field));
  u64 delayed = 0;
  for (auto first = batch.tangent_delays.begin(); first != batch.tangent_delays.end(); first += std::ssize(fields_))
    delayed = std::max(delayed, std::accumulate(first, first + std::ssize(fields_), 0UL));

  layout_ = {.maps = batch.maps(),
             .copies = u32(model.copies),
             .variables = u32(tangent.arrays.size()),
             .fields = u32(fields_.size()),
             .delayed_columns = u32(round_up(delayed, qr::kDotLanes)),
             .digits = formula::digits_of(model.precision),
             .state_size = scalars.size,
             .diverged_at = ScalarLayout::kDivergedAt,
             .growth = scalars.growth,
             .exponent = history_of(tangent.exponent),
             .scale = history_of(tangent.scale),
             .squares = history_of(tangent.squares),
             .field = fields_.data(),
             .delays = batch.tangent_delays.data()};
}

// The growth is measured from the end of the transient, so the vectors must have exactly unit length there.
qr::Request QrPlan::request_at(u64 t) const {
  const bool is_measured = t > transient_;
  return {.t = t,
          .kind = t == transient_ ? qr::Kind::exact : qr::Kind::regular,
          .is_measured = is_measured,
          .begins_interval = is_measured && interval_ > 0 && (t - every_ - transient_) % interval_ == 0};
}

std::vector<double> localisation_from(std::span<const double> sums) {
  std::vector<double> localisation(sums.size() / 2);
  for (u64 member = 0; member < localisation.size(); ++member)
    localisation[member] = sums[2 * member + 1] / (sums[2 * member] * sums[2 * member]);
  return localisation;
}

}  // namespace gcmap::engine
