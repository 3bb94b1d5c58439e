// Macros, types and primitives that let the same source compile for the host and with NVRTC, which has no standard
// headers.
#pragma once

#ifdef __CUDACC_RTC__
#define GCMAP_INLINE __device__ __forceinline__
#define GCMAP_COLD __device__ __noinline__ inline
#else
#define GCMAP_INLINE inline __attribute__((always_inline))
#define GCMAP_COLD inline __attribute__((noinline))
#endif

namespace gcmap {

using u32 = unsigned int;
using u64 = unsigned long;
using i64 = long;
static_assert(sizeof(u64) == 8);

// The IEEE operations, which give the same bits everywhere.
namespace ieee {
#ifdef __CUDACC_RTC__
GCMAP_INLINE u64 to_bits(double x) { return __double_as_longlong(x); }
GCMAP_INLINE u32 to_bits(float x) { return __float_as_uint(x); }
GCMAP_INLINE double from_bits(u64 bits) { return __longlong_as_double(bits); }
GCMAP_INLINE float from_bits(u32 bits) { return __uint_as_float(bits); }
GCMAP_INLINE int leading_zeros(u64 x) { return __clzll(x); }
GCMAP_INLINE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
GCMAP_INLINE double fma(double a, double b, double c) { return ::fma(a, b, c); }
GCMAP_INLINE double ldexp(double x, int exponent) { return ::ldexp(x, exponent); }
GCMAP_INLINE double abs(double x) { return ::fabs(x); }
GCMAP_INLINE float abs(float x) { return ::fabsf(x); }
GCMAP_INLINE double sqrt(double x) { return ::sqrt(x); }
GCMAP_INLINE float sqrt(float x) { return ::sqrtf(x); }
GCMAP_INLINE double floor(double x) { return ::floor(x); }
GCMAP_INLINE float floor(float x) { return ::floorf(x); }
GCMAP_INLINE double round_to_even(double x) { return ::rint(x); }
GCMAP_INLINE float round_to_even(float x) { return ::rintf(x); }
#else
GCMAP_INLINE u64 to_bits(double x) { return __builtin_bit_cast(u64, x); }
GCMAP_INLINE u32 to_bits(float x) { return __builtin_bit_cast(u32, x); }
GCMAP_INLINE double from_bits(u64 bits) { return __builtin_bit_cast(double, bits); }
GCMAP_INLINE float from_bits(u32 bits) { return __builtin_bit_cast(float, bits); }
GCMAP_INLINE int leading_zeros(u64 x) { return __builtin_clzl(x); }
GCMAP_INLINE u64 multiply_high(u64 a, u64 b) { return u64(__uint128_t(a) * b >> 64); }
GCMAP_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
GCMAP_INLINE double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }
GCMAP_INLINE double abs(double x) { return __builtin_fabs(x); }
GCMAP_INLINE float abs(float x) { return __builtin_fabsf(x); }
GCMAP_INLINE double sqrt(double x) { return __builtin_sqrt(x); }
GCMAP_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
GCMAP_INLINE double floor(double x) { return __builtin_floor(x); }
GCMAP_INLINE float floor(float x) { return __builtin_floorf(x); }
GCMAP_INLINE double round_to_even(double x) { return __builtin_rint(x); }
GCMAP_INLINE float round_to_even(float x) { return __builtin_rintf(x); }
#endif

GCMAP_INLINE double infinity() { return from_bits(0x7ff0000000000000UL); }
GCMAP_INLINE double nan() { return from_bits(0x7ff8000000000000UL); }
GCMAP_INLINE bool is_finite(double x) { return (u32(to_bits(x) >> 32) & 0x7ff00000U) != 0x7ff00000U; }
}  // namespace ieee

GCMAP_INLINE constexpr u64 divide_up(u64 count, u64 size) { return (count + size - 1) / size; }
GCMAP_INLINE constexpr u64 round_up(u64 count, u64 unit) { return divide_up(count, unit) * unit; }

}  // namespace gcmap
