// The compile-time sizes of the kernels in this folder, and where they find the tangent vectors.
#pragma once

#include "kernels/shared/qr_launch.hpp"
#include "model.cuh"

namespace gcmap::kernels {

using model::Real;
constexpr int kVectors = kCopies;
constexpr int kVariables = model::kTangentLayout.variables;
constexpr int kDelayedColumns = model::kTangentLayout.delayed_columns;
constexpr int kFieldColumns = model::kTangentLayout.field_columns();
constexpr qr::Shape kShape{kVectors};

// The compiler folds most of this into the code that uses it.
GCMAP_INLINE qr::Layout layout_of(const qr::Launch& launch) {
  qr::Layout layout = model::kTangentLayout;
  layout.maps = launch.maps;
  layout.field = model::kTangentField;
  layout.delays = launch.delays;
  return layout;
}

template <class T>
GCMAP_INLINE T* maps_of(const qr::TangentArrays& arrays, u64 variable, u64 member) {
  return static_cast<T*>(arrays.values) + variable * arrays.variable_pitch + member * arrays.own_maps;
}

}  // namespace gcmap::kernels
