// The operations of the reduction tree, which fixes the order of every sum so that all engines round it alike. Within a
// tile of 512 maps, element k is combined with element k + 256, then with k + 128, and so on. The results of
// neighbouring tiles are then combined in pairs, up to the root.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

constexpr int kTileBits = 9;
constexpr int kTile = 1 << kTileBits;

// A minimum and a maximum that do not depend on the order of their operands: NaN propagates, and -0 is less than +0.
// When neither operand compares smaller, the bitwise OR of the two gives both properties.
template <class T>
GCMAP_INLINE T smaller(T a, T b) {
  const T merged = ieee::from_bits(ieee::to_bits(a) | ieee::to_bits(b));
  return a < b ? a : b < a ? b : merged;
}
template <class T>
GCMAP_INLINE T larger(T a, T b) {
  return -smaller(-a, -b);
}

enum class Combine { sum, min, max };

// The identity element, which pads an incomplete tile or tree.
GCMAP_INLINE double neutral(Combine kind) {
  return kind == Combine::sum ? 0.0 : kind == Combine::min ? ieee::infinity() : -ieee::infinity();
}

template <class T>
GCMAP_INLINE T combine(Combine kind, T a, T b) {
  return kind == Combine::sum ? a + b : kind == Combine::min ? smaller(a, b) : larger(a, b);
}

// Turns the root of the reduction tree into the value that formulas use. Adding 0.0 turns a sum of -0 into +0, so the
// result is the same whether or not an engine adds the zeros of the padding.
GCMAP_INLINE double finalize_root(Combine kind, double root) { return kind == Combine::sum ? root + 0.0 : root; }

}  // namespace gcmap
