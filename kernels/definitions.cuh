// The types and helpers that the two generated headers use. The host prints shape.cuh, which holds the constants of a
// KernelShape (kLanes, kRows, kWarps, ...; see src/gpu/kernel_shape.hpp), and model.cuh, which holds the model's tables
// and formulas in the namespace `model` (see src/gpu/model_source.cpp).
#pragma once

#include "kernels/shared/bins.hpp"
#include "kernels/shared/launch.hpp"
#include "kernels/shared/reduction.hpp"
#include "kernels/shared/step.hpp"
#include "kernels/shared/tangent_fields.hpp"

// A loop that is always unrolled. An array can stay in registers only if all its indices are known at compile time.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define GCMAP_FOR(index, count) _Pragma("unroll") for (int index = 0; index < (count); ++index)

namespace gcmap::kernels {

constexpr int kWarp = 32;
constexpr u32 kWholeWarp = ~0U;

// How the blocks that share a system exchange their sums.
enum class BlockExchange { none, cluster, grid };

// One of the passes of src/model/model.hpp. A template parameter P is the index of a pass.
struct PassInfo {
  When when;
  int reductions;
  int by_population;        // how many of those are, which come first
  int first_by_population;  // the number of such reductions in the passes before
  int population_phases;    // see population_step.cuh
};

struct ArrayInfo {
  int bytes_before;   // the bytes per map and system of all arrays before this one
  bool is_from_host;  // the host writes its initial values, because they come from a file
  bool changes;
  bool is_state;
  bool is_per_copy;
  bool is_temporary;
  bool changes_within_step;  // that is, before the last stage
  int trajectory;            // its index among the arrays whose trajectories are recorded, or -1
};

struct FieldInfo {
  u64 first;    // the offset of its history in the member's scalar state
  u64 history;  // the number of values in that history, a power of two
  bool detects_divergence;
  bool is_carried_over;
  bool is_stepped;
  int population_row;  // in the populations' table, or -1 for a field of the whole system

  GCMAP_INLINE constexpr bool is_of_system() const { return population_row < 0; }
};

// A field that is the product of a matrix and another field.
struct ProductInfo {
  int pass;
  int phase;
  int row;  // in the populations' table
  int factor_row;
  int shared_matrices_before;  // those that are the same for all systems
  int other_matrices_before;
  bool is_matrix_shared;
};

// A time at which the update pass runs: a step, and one of its stages. A map's kernels keep no stage.
template <int Stages>
struct StageTime {
  u64 t;
  int own_stage;

  GCMAP_INLINE int stage() const { return own_stage; }
  GCMAP_INLINE void set_stage(int stage) { own_stage = stage; }
  // The number of stages since t = 0.
  GCMAP_INLINE u64 substep() const { return t * Stages + own_stage; }
};
template <>
struct StageTime<1> {
  u64 t;

  GCMAP_INLINE static constexpr int stage() { return 0; }
  GCMAP_INLINE void set_stage(int /*stage*/) {}
  GCMAP_INLINE u64 substep() const { return t; }
};

// Which buffer has a substep's running sums and the uniforms of its populations. Other models keep no such number.
template <bool IsKept>
struct TablePhase {
  int own_phase;

  GCMAP_INLINE int phase() const { return own_phase; }
  GCMAP_INLINE void set_phase(int phase) { own_phase = phase; }
};
template <>
struct TablePhase<false> {
  GCMAP_INLINE static constexpr int phase() { return 0; }
  GCMAP_INLINE void set_phase(int /*phase*/) {}
};

struct HistogramInfo {
  static constexpr int kOfScalar = -1;
  static constexpr int kOfPopulations = -2;

  int pass;  // the one that counts the maps, or one of the two constants above
  Bins bins;
  bool has_series;
  int same_times;    // the first histogram that is due at the same times
  int first_shared;  // the index of its first count in shared memory, or -1 if it is too large for that
};

// The shuffle tells the compiler that the result is the same in all lanes, so a branch on it needs no code to
// reconverge the warp.
GCMAP_INLINE u32 warp_in_block() { return __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); }

// Returns `value`, and must be called by the whole warp. The compiler cannot repeat a shuffle, so it keeps the result
// in a register. It would otherwise compute a value that follows from the thread's index anew at every step.
GCMAP_INLINE int computed_once(int value) { return __shfl_xor_sync(kWholeWarp, value, 0); }

// A store that only some lanes make, without a branch. After such a branch just before a barrier, ptxas 13.0 did not
// always reconverge the warp, and the kernel hung.
GCMAP_INLINE void store_shared_if(bool is_wanted, double* place, double value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.f64 [%1], %2; }" ::"r"(u32(is_wanted)),
               "r"(u32(__cvta_generic_to_shared(place))), "d"(value)
               : "memory");
}

// It holds the histograms' counts (histograms.cuh), and after them the state and the tables of an on-chip kernel.
// Between the steps, a QR decomposition may use all of it.
GCMAP_INLINE char* dynamic_shared_memory() {
  alignas(16) extern __shared__ double dynamic_shared[];
  return reinterpret_cast<char*>(dynamic_shared);
}

// C++ has no empty arrays.
GCMAP_INLINE constexpr int at_least_one(int count) { return count > 0 ? count : 1; }

GCMAP_INLINE constexpr int min_of(int a, int b) { return a < b ? a : b; }

GCMAP_INLINE constexpr int log2_of(int power_of_two) {
  int exponent = 0;
  while (1 << exponent < power_of_two) ++exponent;
  return exponent;
}

GCMAP_INLINE constexpr int ceil_power_of_two(int count) {
  int power = 1;
  while (power < count) power *= 2;
  return power;
}

}  // namespace gcmap::kernels
