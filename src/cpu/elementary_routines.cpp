// Vectorised loops over a tile for the elementary functions.
#include <stdexcept>

#include "cpu/multiversion.hpp"
#include "kernels/shared/operations.hpp"

namespace gcmap::cpu {
namespace {

template <double (*kFunction)(double)>
GCMAP_INLINE void unary(const Instruction& instruction, const Tile& tile) {
  const auto* in = tile.at<double>(instruction.in[0]);
  auto* out = tile.at<double>(instruction.out[0]);
  const int count = tile.padded_count();
#pragma omp simd
  for (int k = 0; k < count; ++k) out[k] = kFunction(in[k]);
}

template <double (*kFunction)(double, double)>
GCMAP_INLINE void binary(const Instruction& instruction, const Tile& tile) {
  const auto* a = tile.at<double>(instruction.in[0]);
  const auto* b = tile.at<double>(instruction.in[1]);
  auto* out = tile.at<double>(instruction.out[0]);
  const int count = tile.padded_count();
#pragma omp simd
  for (int k = 0; k < count; ++k) out[k] = kFunction(a[k], b[k]);
}

// Collects the angles of a tile that are too large for the branch-free functions, so that they can be recomputed after
// the vectorised loop. They are copied because the loop may overwrite its input.
class HugeAngles {
 public:
  GCMAP_INLINE HugeAngles(const double* angles, const Tile& tile) {
    const int count = tile.padded_count();
    i64 any = 0;
#pragma omp simd reduction(| : any)
    for (int k = 0; k < count; ++k) any |= math::is_moderate_angle(angles[k]) ? 0 : -1;
    for (int k = 0; any != 0 && k < tile.count; ++k) {
      if (!math::is_moderate_angle(angles[k])) found_[count_++] = {k, angles[k]};
    }
  }

  struct Entry {
    int map;
    double angle;
  };
  [[nodiscard]] const Entry* begin() const { return found_; }
  [[nodiscard]] const Entry* end() const { return found_ + count_; }

 private:
  Entry found_[kTile];
  int count_ = 0;
};

GCMAP_INLINE void sin_and_cos(const Instruction& instruction, const Tile& tile) {
  const auto* in = tile.at<double>(instruction.in[0]);
  auto* sin = tile.at<double>(instruction.out[0]);
  auto* cos = tile.at<double>(instruction.out[1]);
  const HugeAngles huge(in, tile);
  const int count = tile.padded_count();
#pragma GCC ivdep
  for (int k = 0; k < count; ++k) {
    const auto both = math::sin_cos_moderate(in[k]);
    sin[k] = both.sin;
    cos[k] = both.cos;
  }
  for (const auto& [map, angle] : huge) {
    const auto both = math::sin_cos(angle);
    sin[map] = both.sin;
    cos[map] = both.cos;
  }
}

GCMAP_INLINE void tan(const Instruction& instruction, const Tile& tile) {
  const HugeAngles huge(tile.at<double>(instruction.in[0]), tile);
  unary<math::tan_moderate>(instruction, tile);
  for (const auto& [map, angle] : huge) tile.at<double>(instruction.out[0])[map] = math::tan(angle);
}

}  // namespace

Routine elementary_routine(VectorWidth width, Op op) {
  switch (op) {
    case Op::exp: return compiled_for<unary<op::exp<double>>>(width);
    case Op::log: return compiled_for<unary<op::log<double>>>(width);
    case Op::atan: return compiled_for<unary<op::atan<double>>>(width);
    case Op::tanh: return compiled_for<unary<op::tanh<double>>>(width);
    case Op::asin: return compiled_for<unary<op::asin<double>>>(width);
    case Op::acos: return compiled_for<unary<op::acos<double>>>(width);
    case Op::sinh: return compiled_for<unary<op::sinh<double>>>(width);
    case Op::cosh: return compiled_for<unary<op::cosh<double>>>(width);
    case Op::asinh: return compiled_for<unary<op::asinh<double>>>(width);
    case Op::atanh: return compiled_for<unary<op::atanh<double>>>(width);
    case Op::log1p: return compiled_for<unary<op::log1p<double>>>(width);
    case Op::expm1: return compiled_for<unary<op::expm1<double>>>(width);
    case Op::erf: return compiled_for<unary<op::erf<double>>>(width);
    case Op::erfinv: return compiled_for<unary<op::erfinv<double>>>(width);
    case Op::hypot: return compiled_for<binary<op::hypot<double>>>(width);
    case Op::atan2: return compiled_for<binary<op::atan2<double>>>(width);
    case Op::power: return compiled_for<binary<op::power<double>>>(width);
    case Op::sin:
    case Op::cos: return compiled_for<sin_and_cos>(width);
    case Op::tan: return compiled_for<tan>(width);
    default: throw std::logic_error("not an elementary function");
  }
}

}  // namespace gcmap::cpu
