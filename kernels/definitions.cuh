// The terms in which the generated headers, shape.cuh and model.cuh, describe a kernel's shape and a model.
#pragma once

#include "kernels/shared/bins.hpp"
#include "kernels/shared/launch.hpp"
#include "kernels/shared/reduction.hpp"
#include "kernels/shared/step.hpp"

// The loops over a thread's maps and over a model's parts index registers, so they must unroll.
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
  bool counts_histograms;
};

struct ArrayInfo {
  int bytes_before;   // of one map, in the earlier arrays
  bool is_from_host;  // written by the host before the start
  bool changes;
  bool is_state;
  int trajectory;  // its place among those recorded, or -1
};

struct FieldInfo {
  u64 first;  // of its ring in the member's memory
  u64 history;
  bool is_checked;
};

struct HistogramInfo {
  u64 first_bin;
  Bins bins;
};

// Through a shuffle the compiler learns that all lanes agree, and branches on it need no reconverging.
GCMAP_INLINE u32 warp_in_block() { return __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); }

// C++ has no empty arrays.
GCMAP_INLINE constexpr int at_least_one(int count) { return count > 0 ? count : 1; }

GCMAP_INLINE constexpr int ceil_power_of_two(int count) {
  int power = 1;
  while (power < count) power *= 2;
  return power;
}

}  // namespace gcmap::kernels
