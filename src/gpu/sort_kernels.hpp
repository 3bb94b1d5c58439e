// The kernels that sort maps and summarise their clusters; engine/state_sorter.hpp defines the terms. They use CUB,
// whose headers are not there at run time, so nvcc compiles them with the program. The functions only enqueue work.
#pragma once

#include <cuda_runtime.h>

#include <span>

#include "engine/sort_key.hpp"

namespace gcmap::gpu::sort {

// One value of each map, in device memory.
struct Column {
  const void* values = nullptr;
  bool is_single = false;
  u32 stride = 1;  // in values
  double period = 0;
  u64 following_key = engine::kAboveAllKeys;  // of the map that follows all these maps in sorted order
};

// Segments of equal size, one after the other.
struct Segments {
  std::span<const Column> columns;
  u32 count = 0;
  u32 maps = 0;  // in each
};

// Device memory for sorting a number of maps.
constexpr u64 kScratchBytesPerMap = 33;  // approximately
u64 scratch_bytes(u32 maps);

// The words in a summary that has `sizes` inner sizes for each tolerance.
constexpr u64 summary_words(u64 tolerances, u64 sizes) { return 3 + tolerances * (4 + sizes); }

// Sorts each segment and writes its summary. `sizes` must not exceed Segments::maps.
void summarise(const Segments& segments, std::span<const double> tolerances, u32 sizes, char* scratch, u64* summaries,
               cudaStream_t stream);

// This rank's maps of one system. A map's extended row is its row followed by its index in the system. No two of those
// are equal, so even a synchronised system can be cut into segments of any size.
struct OwnMaps {
  const Column* columns = nullptr;  // in device memory
  u32 width = 0;                    // the number of columns
  u64 first = 0;
  u64 count = 0;
};

// Completes `count` extended rows, of which only the index is set. The rows of other ranks' maps are set to 0.
void read_rows(const OwnMaps& maps, u64* rows, u64 count, cudaStream_t stream);

// Some segments of a system. The k-th has the extended rows from splitters[k * stride] up to the next splitter.
struct Buckets {
  const u64* splitters = nullptr;  // extended rows, ascending
  u32 count = 0;
  u32 stride = 1;
};

// For each map in bucket k, increments positions[k]. Unless `values` is null, the map's values are written to the
// position before the increment, as [position][column] and modulo their period.
void distribute(const OwnMaps& maps, const Buckets& buckets, u64* positions, double* values, cudaStream_t stream);

}  // namespace gcmap::gpu::sort
