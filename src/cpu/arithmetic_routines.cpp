// Vectorised loops over a tile for the cheap operations. Each loop can also apply affine transforms (y * scale + shift)
// to its operands and to its result; see Fusion.
#include <stdexcept>
#include <type_traits>

#include "cpu/multiversion.hpp"
#include "kernels/shared/operations.hpp"

namespace gcmap::cpu {
namespace {

template <class T>
GCMAP_INLINE T identity(T a) {
  return a;
}

template <class T>
GCMAP_INLINE T square(T a) {
  return a * a;
}

template <class T>
struct AffineTransform {
  T scale, shift;

  GCMAP_INLINE explicit AffineTransform(const Affine& affine) : scale(T(affine.scale)), shift(T(affine.shift)) {}
  GCMAP_INLINE T operator()(T y) const { return y * scale + shift; }
};

template <auto kFunction, class T>
GCMAP_INLINE T call(T a, [[maybe_unused]] T b, [[maybe_unused]] T c) {
  if constexpr (std::is_invocable_v<decltype(kFunction), T>) {
    return kFunction(a);
  } else if constexpr (std::is_invocable_v<decltype(kFunction), T, T>) {
    return kFunction(a, b);
  } else {
    return kFunction(a, b, c);
  }
}

// One loop serves functions of one, two and three operands, since the compiler removes the loads of unused operands.
template <class T, auto kFunction, bool kPrologues, int kEpilogue>
GCMAP_INLINE void arithmetic(const Instruction& instruction, const Tile& tile) {
  const auto [first, second, third] = instruction.in;
  const T* a = tile.at<T>(first);
  const T* b = tile.at<T>(second);
  const T* c = tile.at<T>(third);
  const auto& [prologue_of_a, prologue_of_b, epilogue, second_epilogue] = instruction.affine;
  const AffineTransform<T> on_a(prologue_of_a), on_b(prologue_of_b), then(epilogue), finally(second_epilogue);
  T* out = tile.at<T>(instruction.out[0]);
  for (const T* end = out + tile.count; out < end; out += kRow) {
#pragma omp simd
    for (int k = 0; k < kRow; ++k) {
      const T y = then(call<kFunction>(kPrologues ? on_a(a[k]) : a[k], kPrologues ? on_b(b[k]) : b[k], c[k]));
      out[k] = kEpilogue == 2 ? finally(y) : y;
    }
    a += first.row_stride();
    b += second.row_stride();
    c += third.row_stride();
  }
}

template <class T, auto kFunction, bool kSupportsAllFusions = true>
Routine fused(VectorWidth width, [[maybe_unused]] Fusion fusion) {
  if constexpr (kSupportsAllFusions) {
    if (fusion.prologues && fusion.epilogue == 2) return compiled_for<arithmetic<T, kFunction, true, 2>>(width);
    if (fusion.prologues) return compiled_for<arithmetic<T, kFunction, true, 1>>(width);
    if (fusion.epilogue == 2) return compiled_for<arithmetic<T, kFunction, false, 2>>(width);
  }
  return compiled_for<arithmetic<T, kFunction, false, 1>>(width);
}

template <class T>
Routine arithmetic_routine_of(VectorWidth width, Op op, Fusion fusion) {
#define GCMAP_CASE(name, operands)                                                                   \
  if constexpr (!is_elementary(Op::name)) {                                                          \
    if (op == Op::name) return fused<T, op::name<T>, supports_all_fusions(Op::name)>(width, fusion); \
  }
  GCMAP_OPERATIONS(GCMAP_CASE)
#undef GCMAP_CASE
  throw std::logic_error("not an arithmetic operation");
}

// Converts between float and double. The two differ in size, so the result must not share memory with the operand.
template <class From, class To>
GCMAP_INLINE void convert(const Instruction& instruction, const Tile& tile) {
  const From* in = tile.at<From>(instruction.in[0]);
  To* out = tile.at<To>(instruction.out[0]);
  for (const To* end = out + tile.count; out < end; out += kRow, in += instruction.in[0].row_stride()) {
#pragma omp simd
    for (int k = 0; k < kRow; ++k) out[k] = To(in[k]);
  }
}

GCMAP_INLINE void map_index(const Instruction& instruction, const Tile& tile) {
  auto* out = tile.at<double>(instruction.out[0]);
  const auto first = double(tile.first_in_system);
  for (int row = 0, count = tile.count; row < count; row += kRow) {
#pragma omp simd
    for (int k = row; k < row + kRow; ++k) out[k] = first + k;
  }
}

}  // namespace

Routine arithmetic_routine(VectorWidth width, Op op, Precision precision, Fusion fusion) {
  return precision == Precision::f64 ? arithmetic_routine_of<double>(width, op, fusion)
                                     : arithmetic_routine_of<float>(width, op, fusion);
}

Routine square_routine(VectorWidth width, Precision precision, Fusion fusion) {
  return precision == Precision::f64 ? fused<double, square<double>>(width, fusion)
                                     : fused<float, square<float>>(width, fusion);
}

Routine copy_routine(VectorWidth width, Precision precision, Fusion fusion) {
  return precision == Precision::f64 ? fused<double, identity<double>>(width, fusion)
                                     : fused<float, identity<float>>(width, fusion);
}

Routine conversion_routine(VectorWidth width, Precision to) {
  return to == Precision::f64 ? compiled_for<convert<float, double>>(width)
                              : compiled_for<convert<double, float>>(width);
}

Routine map_index_routine(VectorWidth width) { return compiled_for<map_index>(width); }

}  // namespace gcmap::cpu
