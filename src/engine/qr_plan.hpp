// When an engine orthonormalises the tangent vectors of a batch, and where it finds them. kernels/shared/qr.hpp
// describes the method.
#pragma once

#include "engine/batch.hpp"
#include "kernels/shared/tangent_fields.hpp"

namespace gcmap::engine {

// The model must have a tangent.
class QrPlan {
 public:
  // For any batch of the model: the layout has no maps and no delays, and room for the longest delays.
  explicit QrPlan(const Model& model);
  QrPlan(const Model& model, const Batch& batch);
  QrPlan(const QrPlan&) = delete;
  QrPlan& operator=(const QrPlan&) = delete;

  // It points into this object and the batch.
  [[nodiscard]] const qr::Layout& layout() const { return layout_; }
  [[nodiscard]] const qr::Times& times() const { return times_; }

 private:
  std::vector<qr::History> fields_;
  qr::Layout layout_;
  qr::Times times_;
};

}  // namespace gcmap::engine
