// The instructions of the CPU engine's interpreter. Each is one vectorised loop, its routine, over the maps of a tile.
//
// An operand is one of three things:
// - A column: an array in memory with one value for each of this rank's maps of a member. Each of the model's arrays,
//   halo values and carried values is a column.
// - A register: a scratch buffer with one value for each map of a tile, private to a thread.
// - A broadcast: a scalar, repeated to fill one row.
#pragma once

#include <array>
#include <cstddef>

#include "cpu/cpu_device.hpp"
#include "kernels/shared/bins.hpp"
#include "kernels/shared/populations.hpp"

namespace gcmap::cpu {

// A row is this many consecutive maps. Loops run over whole rows, so every operand is padded to a multiple of it.
constexpr int kRow = 16;

// Where an instruction reads or writes the values of a tile.
struct Operand {
  // The values of `base`, which is an index into Tile::bases.
  static constexpr u32 kScratch = 0;  // the registers
  static constexpr u32 kBroadcasts = 1;
  static constexpr u32 kFirstColumn = 2;

  u32 base = kScratch;
  int offset = 0;  // in elements, not bytes

  [[nodiscard]] GCMAP_INLINE int row_stride() const { return base == kBroadcasts ? 0 : kRow; }
};

// What the routines know of the populations. It is the same for all tiles.
struct PopulationTables {
  const PopulationTile* tiles = nullptr;
  const u64* bounds = nullptr;
  double* leaves = nullptr;  // [reduction by population of the pass][leaf_slots]
  u64 leaf_slots = 0;
};

struct Tile {
  std::byte** bases = nullptr;
  u64 first = 0;               // counted from the rank's first map
  u64 first_in_system = 0;     // the index i of that map in the whole system
  int count = 0;               // the number of maps
  double* folded = nullptr;    // the tile's result of the pass's k-th reduction is folded[k * kMaxTilesPerGroup]
  u64* bin_counts = nullptr;   // of all histograms
  double* recorded = nullptr;  // [trajectory of the pass][kTile]
  const PopulationTables* populations = nullptr;

  [[nodiscard]] GCMAP_INLINE int padded_count() const { return (count + kRow - 1) & -kRow; }
  template <class T>
  [[nodiscard]] GCMAP_INLINE T* at(Operand operand) const {
    return reinterpret_cast<T*>(bases[operand.base]) + operand.offset +
           (operand.base >= Operand::kFirstColumn ? first : 0);
  }
};

// A group is a range of consecutive tiles that one thread reduces to a single node of the reduction tree.
constexpr u64 kMaxTilesPerGroup = 64;

// The transform y * scale + shift, with two roundings. The defaults leave every y unchanged, even -0.
struct Affine {
  double scale = 1.0;
  double shift = -0.0;
};

// The speed of an arithmetic loop is limited by its stores, so affine transforms can be fused into it almost for free:
// a prologue on each operand, and an epilogue of one or two transforms on the result.
struct Fusion {
  static constexpr int kMaxPrologues = 2;
  static constexpr int kMaxEpilogue = 2;

  bool prologues = false;
  int epilogue = 1;
};

struct Instruction;
using Routine = void (*)(const Instruction&, const Tile&);

// A result may share its memory with an operand.
struct Instruction {
  Routine run = nullptr;
  std::array<Operand, 3> in{};
  std::array<Operand, 2> out{};
  // The prologues, followed by the epilogue.
  std::array<Affine, Fusion::kMaxPrologues + Fusion::kMaxEpilogue> affine{};
  u64 index = 0;  // the index of a reduction or trajectory in its pass, or of a histogram's first bin
  u64 key = 0;    // the key of a draw's random stream
  u64 t = 0;      // of a draw
  Bins bins;
  const double* of_populations = nullptr;  // the values that it gives to their maps
};

// The elementary functions, whose speed is limited by arithmetic. No transforms are fused into them.
constexpr bool is_elementary(Op op) { return op == Op::power || op >= Op::exp; }

// The operations that are compiled for every Fusion. The other cheap ones have no prologues, and an epilogue of one
// transform.
constexpr bool supports_all_fusions(Op op) { return (op >= Op::add && op <= Op::divide) || op == Op::abs; }

// For an operation that is not elementary.
Routine arithmetic_routine(VectorWidth width, Op op, Precision precision, Fusion fusion);
Routine square_routine(VectorWidth width, Precision precision, Fusion fusion);
Routine copy_routine(VectorWidth width, Precision precision, Fusion fusion);
Routine conversion_routine(VectorWidth width, Precision to);
Routine map_index_routine(VectorWidth width);
// These work in double precision. Op::sin and Op::cos both compute the sine and the cosine.
Routine elementary_routine(VectorWidth width, Op op);
// A draw takes two instructions: the first generates random bits, and the second converts them. Both must write to a
// register, because they may write up to the next multiple of 64 maps, which is beyond a column's padding.
Routine random_bits_routine(VectorWidth width);
Routine draw_routine(VectorWidth width, Op op);
Routine fold_routine(VectorWidth width, Combine kind, Precision precision);
Routine fold_by_population_routine(VectorWidth width, Combine kind, Precision precision);
Routine gather_routine(VectorWidth width, Precision precision);  // gives each map the value of its population
Routine sum_of_products_routine(VectorWidth width, Precision precision);
Routine histogram_routine(VectorWidth width);
Routine trajectory_routine();

}  // namespace gcmap::cpu
