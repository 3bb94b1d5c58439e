// The compile-time sizes of the kernels in this folder, which follow from the generated headers.
#pragma once

#include "kernels/shared/qr_launch.hpp"
#include "model.cuh"

namespace gcmap::kernels {

using model::Real;
constexpr int kVectors = kCopies;
constexpr int kVariables = model::kTangentArrays;
constexpr qr::Shape kShape{kVectors};

}  // namespace gcmap::kernels
