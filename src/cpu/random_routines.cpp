// Loops over a tile for random draws. In each aligned range of 64 maps, maps i and i + 32 share one 128-bit Philox
// block. One routine stores its two halves in the elements of those two maps, and a second turns the bits into draws.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>

#include "cpu/multiversion.hpp"
#include "kernels/shared/random.hpp"

namespace gcmap::cpu {
namespace {

constexpr int kHalf = 32;

// The number of Philox blocks needed for the 64 maps from map `start` of the tile on.
GCMAP_INLINE int pairs_from(int start, const Tile& tile) { return std::min(kHalf, tile.padded_count() - start); }

void random_bits(const Instruction& instruction, const Tile& tile) {
  auto* out = tile.at<double>(instruction.out[0]);
  for (int start = 0; start < tile.count; start += 2 * kHalf) {
    for (int map = start, end = start + pairs_from(start, tile); map < end; ++map) {
      const auto block = random::philox(instruction.key, random::pair_of(tile.first_in_system + map), instruction.t);
      out[map] = ieee::from_bits(block.first);
      out[map + kHalf] = ieee::from_bits(block.second);
    }
  }
}

#ifdef __x86_64__
// Philox is written with intrinsics here, because compilers do not select the 32 x 32 -> 64-bit vector multiplication,
// and their loop takes three times as long. Each 64-bit lane holds one 32-bit word of Philox in its low half, and the
// high half is ignored.
using Words = u64 __attribute__((vector_size(32)));

[[gnu::target("avx2")]] GCMAP_INLINE Words product(Words words, u32 factor) {
  return Words(_mm256_mul_epu32(__m256i(words), _mm256_set1_epi64x(factor)));
}

[[gnu::target("avx2")]] GCMAP_INLINE void store_halves(double* out, Words low, Words high) {
  _mm256_storeu_pd(out, __m256d(high << 32 | (low & 0xffffffffU)));
}

// Interleaves two independent vectors of blocks, to hide the latency of the rounds.
[[gnu::target("avx2")]] void random_bits_with_avx2(const Instruction& instruction, const Tile& tile) {
  constexpr int kVectors = 2;
  constexpr int kLanes = 4;
  auto* out = tile.at<double>(instruction.out[0]);
  const u64 key = instruction.key;
  const Words t = Words{} + instruction.t;
  for (int start = 0; start < tile.count; start += 2 * kHalf) {
    for (int map = start, end = start + pairs_from(start, tile); map < end; map += kVectors * kLanes) {
      const Words pairs = Words{0, 1, 2, 3} + random::pair_of(tile.first_in_system + map);
      Words a[] = {pairs, pairs + kLanes}, b[] = {pairs >> 32, pairs >> 32}, c[] = {t, t}, d[] = {t >> 32, t >> 32};
#pragma GCC unroll 10
      for (u32 round = 0; round < random::kRounds; ++round) {
        for (int v = 0; v < kVectors; ++v) {
          const Words left = product(a[v], random::kLeftFactor);
          const Words right = product(c[v], random::kRightFactor);
          a[v] = (right >> 32) ^ (b[v] ^ random::low_key(key, round));
          b[v] = right;
          c[v] = (left >> 32) ^ (d[v] ^ random::high_key(key, round));
          d[v] = left;
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        store_halves(&out[map + v * kLanes], a[v], b[v]);
        store_halves(&out[map + v * kLanes + kHalf], c[v], d[v]);
      }
    }
  }
}
#endif

template <random::Pair (*kDraw)(random::Block)>
GCMAP_INLINE void draw(const Instruction& instruction, const Tile& tile) {
  const auto* bits = tile.at<double>(instruction.in[0]);
  auto* out = tile.at<double>(instruction.out[0]);
  for (int start = 0; start < tile.count; start += 2 * kHalf) {
    const int end = start + pairs_from(start, tile);
#pragma GCC ivdep
    for (int map = start; map < end; ++map) {
      const random::Pair pair = kDraw({ieee::to_bits(bits[map]), ieee::to_bits(bits[map + kHalf])});
      out[map] = pair.first;
      out[map + kHalf] = pair.second;
    }
  }
}

}  // namespace

Routine random_bits_routine([[maybe_unused]] VectorWidth width) {
#ifdef __x86_64__
  if (width >= VectorWidth::avx2) return random_bits_with_avx2;
#endif
  return random_bits;
}

Routine draw_routine(VectorWidth width, Op op) {
  switch (op) {
    case Op::uniform: return compiled_for<draw<random::uniform_from>>(width);
    case Op::normal: return compiled_for<draw<random::normal_from>>(width);
    default: return compiled_for<draw<random::cauchy_from>>(width);
  }
}

}  // namespace gcmap::cpu
