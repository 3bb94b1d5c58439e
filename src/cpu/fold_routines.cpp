// Loops that reduce a tile to one number, to one for each population, or to the counts of a histogram, or hand it on as
// a trajectory. The way back from the populations to their maps is here too.
//
// To fold an array is to combine element k of its first half with element k of its second half, and to repeat that
// until one value is left. This is the order of the reduction tree within a tile.
#include <algorithm>
#include <type_traits>

#include "cpu/multiversion.hpp"

namespace gcmap::cpu {
namespace {

// Element k of y[0 .. kCount) after it has been folded down to kWidth elements.
template <Combine kKind, int kWidth, int kCount, class Values>
GCMAP_INLINE auto folded_to(Values y, size_t k) {
  if constexpr (kWidth == kCount) {
    return y[k];
  } else {
    return combine(kKind, folded_to<kKind, 2 * kWidth, kCount>(y, k),
                   folded_to<kKind, 2 * kWidth, kCount>(y, k + kWidth));
  }
}

// Folds kCount values, a power of two. It does several halvings in each loop, so that few partial results are stored.
template <Combine kKind, int kCount, class Values>
GCMAP_INLINE auto fold_whole(Values y) {
  if constexpr (kCount <= 4) {
    return folded_to<kKind, 1, kCount>(y, 0);
  } else {
    constexpr int kWidth = kCount > 32 ? 32 : 4;
    alignas(64) std::remove_cvref_t<decltype(y[0])> partial[kWidth];
#pragma omp simd
    for (size_t k = 0; k < kWidth; ++k) partial[k] = folded_to<kKind, kWidth, kCount>(y, k);
    return fold_whole<kKind, kWidth>(partial);
  }
}

// The load is unconditional, because a conditional one would keep the calling loop from being vectorised.
template <Combine kKind, class T>
GCMAP_INLINE T value_or_padding(const T* row, int k, int count) {
  const T value = row[k];
  return k < count ? value : T(neutral(kKind));
}

// Combines two rows element by element. Only the first `count` elements of `right` are valid.
template <Combine kKind, class T>
GCMAP_INLINE void combine_rows(T* out, const T* left, const T* right, int count) {
#pragma omp simd
  for (int k = 0; k < kRow; ++k) out[k] = combine(kKind, left[k], value_or_padding<kKind>(right, k, count));
}

// Accumulates the rows one after another. That differs from the order of the reduction tree, so it is valid only for a
// minimum or maximum, where the order does not matter, and for a sum of at most two rows.
template <Combine kKind, class T>
GCMAP_INLINE T fold_row_by_row(const T* y, int count) {
  alignas(64) T partial[kRow];
#pragma omp simd
  for (int k = 0; k < kRow; ++k) partial[k] = value_or_padding<kKind>(y, k, count);
  int row = kRow;
  for (; row + kRow <= count; row += kRow) combine_rows<kKind>(partial, partial, y + row, kRow);
  if (row < count) combine_rows<kKind>(partial, partial, y + row, count - row);
  return fold_whole<kKind, kRow>(partial);
}

// Sums an incomplete tile of at most 2 * kHalf maps, skipping the halvings that would only add padding.
template <int kHalf, class T>
GCMAP_INLINE T sum_short(const T* y, int count) {
  if constexpr (kHalf == kRow) {
    return fold_row_by_row<Combine::sum>(y, count);
  } else {
    if (count <= kHalf) return sum_short<kHalf / 2>(y, count);
    alignas(64) T partial[kHalf];
    for (int row = 0; row < kHalf; row += kRow) {
      const int partners = count - kHalf - row;
      if (partners >= kRow) {  // a constant count lets the compiler omit the mask
        combine_rows<Combine::sum>(partial + row, y + row, y + kHalf + row, kRow);
      } else if (partners > 0) {
        combine_rows<Combine::sum>(partial + row, y + row, y + kHalf + row, partners);
      } else {
        combine_rows<Combine::sum>(partial + row, y + row, y + row, 0);
      }
    }
    return fold_whole<Combine::sum, kHalf>(partial);
  }
}

template <Combine kKind, class T>
GCMAP_INLINE double fold_tile(const T* y, int count) {
  // This hides from GCC how y was computed. Otherwise it keeps a separate address for every row, and runs out of
  // registers.
  asm("" : "+r"(y));
  if constexpr (kKind == Combine::sum) {
    return count == kTile ? fold_whole<kKind, kTile>(y) : sum_short<kTile / 2>(y, count);
  } else {
    return fold_row_by_row<kKind>(y, count);
  }
}

template <Combine kKind, class T>
GCMAP_INLINE void fold(const Instruction& instruction, const Tile& tile) {
  tile.folded[instruction.index * kMaxTilesPerGroup] = fold_tile<kKind>(tile.at<T>(instruction.in[0]), tile.count);
}

// Calls visit(population, first, count) for the maps of each population in the tile.
template <class Visit>
GCMAP_INLINE void for_each_piece(const Tile& tile, Visit visit) {
  const PopulationTile populations = tile.populations->tiles[tile.first / kTile];
  for (int p = populations.first, first = 0; p <= populations.last; ++p) {
    const int end = int(std::min<u64>(tile.populations->bounds[p + 1] - tile.first_in_system, tile.count));
    visit(p, first, end - first);
    first = end;
  }
}

template <Combine kKind, class T>
GCMAP_INLINE void fold_by_population(const Instruction& instruction, const Tile& tile) {
  const T* y = tile.at<T>(instruction.in[0]);
  double* leaves = tile.populations->leaves + instruction.index * tile.populations->leaf_slots + tile.first / kTile;
  for_each_piece(
      tile, [&](int p, int first, int count) __attribute__((always_inline)) {
        leaves[p] = count == 1 ? y[first] : fold_tile<kKind>(y + first, count);
      });
}

template <class T>
GCMAP_INLINE void gather(const Instruction& instruction, const Tile& tile) {
  T* out = tile.at<T>(instruction.out[0]);
  for_each_piece(
      tile, [&](int p, int first, int count)
                __attribute__((always_inline)) { std::fill_n(out + first, count, T(instruction.of_populations[p])); });
  std::fill(out + tile.count, out + tile.padded_count(), out[0]);
}

template <class T>
struct Products {
  const T *a, *b;

  GCMAP_INLINE T operator[](size_t k) const { return a[k] * b[k]; }
};

// Storing the products would take longer than computing and adding them.
template <class T>
GCMAP_INLINE void sum_products(const Instruction& instruction, const Tile& tile) {
  Products<T> y{tile.at<T>(instruction.in[0]), tile.at<T>(instruction.in[1])};
  asm("" : "+r"(y.a), "+r"(y.b));  // as in `fold_tile`
  double& result = tile.folded[instruction.index * kMaxTilesPerGroup];
  if (tile.count == kTile) {
    result = fold_whole<Combine::sum, kTile>(y);
    return;
  }
  alignas(64) T stored[kTile];
  const int padded_count = tile.padded_count();
#pragma omp simd
  for (int k = 0; k < padded_count; ++k) stored[k] = y[k];
  result = sum_short<kTile / 2>(stored, tile.count);
}

template <class T>
Routine fold_routine_of(VectorWidth width, Combine kind) {
  switch (kind) {
    case Combine::sum: return compiled_for<fold<Combine::sum, T>>(width);
    case Combine::min: return compiled_for<fold<Combine::min, T>>(width);
    default: return compiled_for<fold<Combine::max, T>>(width);
  }
}

template <class T>
Routine fold_by_population_routine_of(VectorWidth width, Combine kind) {
  switch (kind) {
    case Combine::sum: return compiled_for<fold_by_population<Combine::sum, T>>(width);
    case Combine::min: return compiled_for<fold_by_population<Combine::min, T>>(width);
    default: return compiled_for<fold_by_population<Combine::max, T>>(width);
  }
}

// The bins are found in a loop of their own, because that one can be vectorised.
GCMAP_INLINE void count_into_bins(const Instruction& instruction, const Tile& tile) {
  const auto* values = tile.at<double>(instruction.in[0]);
  const Bins bins = instruction.bins;
  const BinFinder finder(bins);
  const int count = tile.count;
  u32 found[kTile];
  u32 least_fraction = ~0U;
  for (int k = 0; k < count; ++k) found[k] = finder.guess(values[k], least_fraction);
  if (!finder.is_certain(least_fraction)) {
    for (int k = 0; k < count; ++k) found[k] = finder.corrected(values[k], found[k]);
  }
  u64* counts = tile.bin_counts + instruction.index;
  for (int k = 0; k < count; ++k) {
    if (found[k] < u32(bins.count)) ++counts[found[k]];
  }
}

void copy_trajectory(const Instruction& instruction, const Tile& tile) {
  std::copy_n(tile.at<double>(instruction.in[0]), tile.count, tile.recorded + instruction.index * kTile);
}

}  // namespace

Routine fold_routine(VectorWidth width, Combine kind, Precision precision) {
  return precision == Precision::f64 ? fold_routine_of<double>(width, kind) : fold_routine_of<float>(width, kind);
}

Routine fold_by_population_routine(VectorWidth width, Combine kind, Precision precision) {
  return precision == Precision::f64 ? fold_by_population_routine_of<double>(width, kind)
                                     : fold_by_population_routine_of<float>(width, kind);
}

Routine gather_routine(VectorWidth width, Precision precision) {
  return precision == Precision::f64 ? compiled_for<gather<double>>(width) : compiled_for<gather<float>>(width);
}

Routine sum_of_products_routine(VectorWidth width, Precision precision) {
  return precision == Precision::f64 ? compiled_for<sum_products<double>>(width)
                                     : compiled_for<sum_products<float>>(width);
}

Routine histogram_routine(VectorWidth width) { return compiled_for<count_into_bins>(width); }
Routine trajectory_routine() { return copy_trajectory; }

}  // namespace gcmap::cpu
