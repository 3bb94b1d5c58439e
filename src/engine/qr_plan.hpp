// When an engine orthonormalises the tangent vectors of a batch, and where it finds them. kernels/shared/qr.hpp
// describes the method.
#pragma once

#include "engine/batch.hpp"
#include "kernels/shared/tangent_fields.hpp"

namespace gcmap::engine {

// The model must have a tangent.
class QrPlan {
 public:
  QrPlan(const Model& model, const Batch& batch);
  QrPlan(const QrPlan&) = delete;
  QrPlan& operator=(const QrPlan&) = delete;

  // It points into this object and the batch.
  [[nodiscard]] const qr::Layout& layout() const { return layout_; }

  // The first time from t on at which a QR decomposition follows the step. A single vector needs none.
  [[nodiscard]] u64 next_due(u64 t) const { return layout_.copies == 1 ? kNever : t == 0 ? 0 : times_.first_from(t); }
  [[nodiscard]] qr::Request request_at(u64 t) const;

 private:
  std::vector<qr::History> fields_;
  qr::Layout layout_;
  u64 transient_;
  u64 every_;
  u64 interval_;
  Schedule times_;
};

// The value for Engine::measure_localisation, from [member][the sum of the maps' squared lengths, and of their
// squares].
std::vector<double> localisation_from(std::span<const double> sums);

}  // namespace gcmap::engine
