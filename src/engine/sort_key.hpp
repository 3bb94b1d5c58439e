// The integer keys by which the maps are sorted into clusters. The host and the GPU compile the same source.
#pragma once

#include <cmath>

#include "kernels/shared/portable.hpp"

#ifdef __CUDACC__
#define GCMAP_HOST_DEVICE __host__ __device__
#else
#define GCMAP_HOST_DEVICE
#endif

namespace gcmap::engine {

constexpr u64 kSignBit = 1UL << 63;
constexpr u64 kKeyOfNan = 0xfff8UL << 48;
constexpr u64 kAboveAllKeys = ~0UL;

// Maps a double to a key with the same order. Numbers that differ in any bit, such as -0 and +0, have different keys.
// All NaNs have one key, because CPUs and GPUs give them different bits.
//
// Unless `period` is 0, the value is first taken modulo it. fmod is exact, so every device returns the same bits.
GCMAP_HOST_DEVICE inline u64 key_of(double value, double period = 0) {
  if (period != 0 && !(0 <= value && value < period)) {
    value = std::fmod(value, period);
    if (value < 0) value += period;
  }
  if (std::isnan(value)) return kKeyOfNan;
  const u64 bits = __builtin_bit_cast(u64, value);
  return i64(bits) < 0 ? ~bits : bits | kSignBit;
}

GCMAP_HOST_DEVICE inline double value_of(u64 key) {
  return __builtin_bit_cast(double, i64(key) < 0 ? key ^ kSignBit : ~key);
}

}  // namespace gcmap::engine
