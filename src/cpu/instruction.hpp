// The unit of the CPU engine's interpreter: one vectorised loop over the maps of a tile.
#pragma once

#include <array>
#include <cstddef>

#include "cpu/cpu_device.hpp"
#include "kernels/shared/bins.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap::cpu {

// Loops run over whole rows, so every operand is padded to a multiple of this many maps.
constexpr int kRow = 16;

// Where an instruction finds or leaves a tile's values.
struct Operand {
  // Of Tile::bases. The columns, which hold a value for each of the rank's maps, follow these two.
  static constexpr u32 kScratch = 0;
  static constexpr u32 kBroadcasts = 1;  // a scalar as one row, which stands for every row
  static constexpr u32 kFirstColumn = 2;

  u32 base = kScratch;
  int offset = 0;  // in values

  [[nodiscard]] GCMAP_INLINE int row_stride() const { return base == kBroadcasts ? 0 : kRow; }
};

struct Tile {
  std::byte** bases = nullptr;
  u64 first = 0;              // counted from the rank's first map
  u64 first_in_system = 0;    // its i
  int count = 0;              // of maps
  double* folded = nullptr;   // the result of fold k goes to folded[k * kMaxTilesPerGroup]
  u64* bin_counts = nullptr;  // of all histograms

  [[nodiscard]] GCMAP_INLINE int padded_count() const { return (count + kRow - 1) & -kRow; }
  template <class T>
  [[nodiscard]] GCMAP_INLINE T* at(Operand operand) const {
    return reinterpret_cast<T*>(bases[operand.base]) + operand.offset +
           (operand.base >= Operand::kFirstColumn ? first : 0);
  }
};

constexpr u64 kMaxTilesPerGroup = 64;

// y * scale + shift, rounded twice. As it stands it changes no bit of y.
struct Affine {
  double scale = 1.0;
  double shift = -0.0;
};

// An arithmetic loop is bound by its stores, so it can take affine steps almost for free: a head on each operand, and
// a tail of one or two on the result.
struct Fusion {
  static constexpr int kMaxPrologues = 2;
  static constexpr int kMaxEpilogue = 2;

  bool prologues = false;
  int epilogue = 1;
};

struct Instruction;
using Routine = void (*)(const Instruction&, const Tile&);

// A result may lie on top of an operand.
struct Instruction {
  Routine run = nullptr;
  std::array<Operand, 3> in{};
  std::array<Operand, 2> out{};
  std::array<Affine, Fusion::kMaxPrologues + Fusion::kMaxEpilogue> affine{};  // the heads, then the tail
  u64 index = 0;  // of a fold, or of a histogram's first bin
  u64 key = 0;    // of a draw's stream
  u64 t = 0;      // of a draw
  Bins bins;
};

// The operations that cost more than moving their operands does. They have no tail.
constexpr bool is_elementary(Op op) { return op == Op::power || op >= Op::exp; }

// The operations that are compiled for every Fusion. The other cheap ones have a tail of one step.
constexpr bool supports_all_fusions(Op op) { return (op >= Op::add && op <= Op::divide) || op == Op::abs; }

// Of an operation that is not elementary.
Routine arithmetic_routine(VectorWidth width, Op op, Precision precision, Fusion fusion);
Routine square_routine(VectorWidth width, Precision precision, Fusion fusion);
Routine copy_routine(VectorWidth width, Precision precision, Fusion fusion);
Routine conversion_routine(VectorWidth width, Precision to);
Routine map_index_routine(VectorWidth width);
// In double precision. Op::sin and Op::cos both give the sine and the cosine.
Routine elementary_routine(VectorWidth width, Op op);
// A draw is made of random bits. Both need a register, because they fill whole groups of 64 maps.
Routine random_bits_routine(VectorWidth width);
Routine draw_routine(VectorWidth width, Op op);
Routine fold_routine(VectorWidth width, Combine kind, Precision precision);
Routine histogram_routine();

}  // namespace gcmap::cpu
