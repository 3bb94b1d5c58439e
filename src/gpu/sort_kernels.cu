// Each instantiation of CUB takes seconds to compile for each architecture, so this file uses only two: a radix sort of
// pairs, and a prefix sum.
#include <cooperative_groups.h>

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/cuda.hpp"
#include "gpu/sort_kernels.hpp"

namespace gcmap::gpu::sort {
namespace {

using engine::value_of;

constexpr u64 kThreads = 256;

template <class Work>
__global__ void for_each_kernel(u64 count, Work work) {
  if (const u64 i = blockIdx.x * kThreads + threadIdx.x; i < count) work(i);
}

template <class Work>
void for_each(u64 count, cudaStream_t stream, Work work) {
  if (count == 0) return;
  void* arguments[] = {&count, &work};
  cuda::check(cudaLaunchKernel(for_each_kernel<Work>, divide_up(count, kThreads), kThreads, arguments, 0, stream));
}

__device__ u64 key_at(const Column& column, u64 map) {
  const u64 at = map * column.stride;
  return engine::key_of(
      column.is_single ? static_cast<const float*>(column.values)[at] : static_cast<const double*>(column.values)[at],
      column.period);
}

// The parts of the scratch memory. Each array has one entry for each map of all segments.
struct Scratch {
  Scratch(char* memory, u32 of_maps, cudaStream_t of_stream) : maps(of_maps), stream(of_stream) {
    const auto take = [&]<class T>(T*& part, u64 count) {
      constexpr u64 kAlignment = 256;
      part = memory == nullptr ? nullptr : reinterpret_cast<T*>(memory + bytes);
      bytes += divide_up(count * sizeof(T), kAlignment) * kAlignment;
    };
    size_t to_sort = 0;
    size_t to_sum = 0;
    cuda::check(cub::DeviceRadixSort::SortPairs(nullptr, to_sort, keys, order, maps));
    cuda::check(cub::DeviceScan::InclusiveSum(nullptr, to_sum, order.Current(), order.Current(), maps));
    take(for_cub, bytes_for_cub = std::max(to_sort, to_sum));
    take(sorted, maps);
    for (u64*& buffer : keys.d_buffers) take(buffer, maps);
    for (u32*& buffer : order.d_buffers) take(buffer, maps);
  }

  // A stable sort of `keys` and `order`, by the lowest bits of the keys.
  void sort(int bits) {
    cuda::check(cub::DeviceRadixSort::SortPairs(for_cub, bytes_for_cub, keys, order, maps, 0, bits, stream));
  }
  void prefix_sum(u32* values) {
    cuda::check(cub::DeviceScan::InclusiveSum(for_cub, bytes_for_cub, values, values, maps, stream));
  }

  u32 maps;
  cudaStream_t stream;
  u64* sorted = nullptr;  // the keys of the first column
  cub::DoubleBuffer<u64> keys;
  cub::DoubleBuffer<u32> order;
  char* for_cub = nullptr;
  size_t bytes_for_cub = 0;
  u64 bytes = 0;
};

// The same words in the summary of each segment.
struct Words {
  __device__ u64* operator[](u64 segment) const { return first + segment * pitch; }

  u64* first;
  u64 pitch;
};

// The sum over one segment, from the inclusive prefix sums over all.
__device__ u32 sum_in_segment(const u32* sums, u32 segment, u32 maps) {
  return sums[(segment + 1) * maps - 1] - (segment == 0 ? 0 : sums[segment * maps - 1]);
}

// Sets `order` and `sorted`. The sort is stable, so sorting by each column from the last to the first, and then by the
// segment, sorts the rows of all segments at once.
void sort_rows(const Segments& segments, Scratch& scratch) {
  const auto read_keys = [&](Column column, u64* keys) {
    const u32* order = scratch.order.Current();
    for_each(scratch.maps, scratch.stream, [=] __device__(u32 i) { keys[i] = key_at(column, order[i]); });
  };
  for_each(scratch.maps, scratch.stream, [order = scratch.order.Current()] __device__(u32 i) { order[i] = i; });
  for (size_t c = segments.columns.size(); c-- > 0;) {
    read_keys(segments.columns[c], scratch.keys.Current());
    scratch.sort(64);
  }
  if (segments.count == 1) return std::swap(scratch.sorted, scratch.keys.d_buffers[scratch.keys.selector]);

  u64* keys = scratch.keys.Current();
  const u32* order = scratch.order.Current();
  for_each(scratch.maps, scratch.stream, [=, maps = segments.maps] __device__(u32 i) { keys[i] = order[i] / maps; });
  scratch.sort(std::bit_width(segments.count - 1));
  read_keys(segments.columns.front(), scratch.sorted);
}

// Writes the number of distinct rows, the first key and the last key.
void summarise_rows(const Segments& segments, Scratch& scratch, Words words) {
  const u32 maps = segments.maps;
  const u64* sorted = scratch.sorted;
  const u32* order = scratch.order.Current();
  u32* differs = scratch.order.Alternate();  // from the next row
  for_each(scratch.maps, scratch.stream, [=, following = segments.columns.front().following_key] __device__(u32 i) {
    differs[i] = sorted[i] != ((i + 1) % maps == 0 ? following : sorted[i + 1]);
  });
  for (const Column column : segments.columns.subspan(1)) {
    for_each(scratch.maps, scratch.stream, [=] __device__(u32 i) {
      if (differs[i] != 0) return;
      const u64 next = (i + 1) % maps == 0 ? column.following_key : key_at(column, order[i + 1]);
      differs[i] = key_at(column, order[i]) != next;
    });
  }
  scratch.prefix_sum(differs);
  for_each(segments.count, scratch.stream, [=] __device__(u32 segment) {
    words[segment][0] = sum_in_segment(differs, segment, maps);
    words[segment][1] = sorted[segment * maps];
    words[segment][2] = sorted[(segment + 1) * maps - 1];
  });
}

// Writes the part of the summaries that belongs to one tolerance. Overwrites `order`.
void summarise_clusters(const Segments& segments, double tolerance, u32 sizes, Scratch& scratch, Words words) {
  const u32 maps = segments.maps;
  const u64* sorted = scratch.sorted;
  u32* ended = scratch.order.Current();  // how many clusters have ended, up to and including each map
  for_each(scratch.maps, scratch.stream, [=] __device__(u32 i) {
    ended[i] = (i + 1) % maps == 0 || value_of(sorted[i + 1]) - value_of(sorted[i]) > tolerance;
  });
  scratch.prefix_sum(ended);

  u32* ends = scratch.order.Alternate();  // for each cluster, the position after its last map
  for_each(scratch.maps, scratch.stream, [=] __device__(u32 i) {
    if (ended[i] != (i == 0 ? 0 : ended[i - 1])) ends[ended[i] - 1] = i + 1;
  });

  // The last map of each inner cluster gets the cluster's size, and every other map 0. Sorting by the segment and by
  // descending size then brings the largest sizes to the front of each segment.
  u64* keys = scratch.keys.Current();
  const int size_bits = std::bit_width(maps);
  for_each(scratch.maps, scratch.stream, [=] __device__(u32 i) {
    const u32 segment = i / maps;
    const u32 cluster = i == 0 ? 0 : ended[i - 1];
    const u32 begin = cluster == 0 ? 0 : ends[cluster - 1];
    u32 size = ended[i] != cluster ? i + 1 - begin : 0;
    if (size > 0 && i + 1 == (segment + 1) * maps) {
      words[segment][0] = sum_in_segment(ended, segment, maps) - 1;
      words[segment][2] = size;
      words[segment][3] = sizes;
      if (size == maps) words[segment][1] = 0;
      size = 0;
    } else if (size > 0 && begin == segment * maps) {
      words[segment][1] = size;
      size = 0;
    }
    keys[i] = u64(segment) << size_bits | (maps - size);
  });
  scratch.sort(size_bits + std::bit_width(segments.count - 1));
  const u64* by_size = scratch.keys.Current();
  for_each(u64(segments.count) * sizes, scratch.stream, [=] __device__(u32 i) {
    const u32 segment = i / sizes;
    words[segment][4 + i % sizes] = maps - (by_size[segment * maps + i % sizes] & ((1UL << size_bits) - 1));
  });
}

// Whether a map's extended row comes before `splitter`. `first_key` is the map's key in the first column.
__device__ bool precedes(const OwnMaps& maps, u64 map, u64 first_key, const u64* splitter) {
  if (first_key != splitter[0]) return first_key < splitter[0];
  for (u32 c = 1; c < maps.width; ++c) {
    if (const u64 key = key_at(maps.columns[c], map); key != splitter[c]) return key < splitter[c];
  }
  return maps.first + map < splitter[maps.width];
}

// Increments `counter` and returns its old value, with one atomic operation for all lanes that pass the same counter.
__device__ u64 increment(u64* counter) {
  namespace groups = cooperative_groups;
  const auto peers = groups::labeled_partition(groups::coalesced_threads(), counter);
  u64 old = 0;
  if (peers.thread_rank() == 0) old = atomicAdd(reinterpret_cast<unsigned long long*>(counter), peers.size());
  return peers.shfl(old, 0) + peers.thread_rank();
}

}  // namespace

u64 scratch_bytes(u32 maps) { return Scratch(nullptr, maps, nullptr).bytes; }

void summarise(const Segments& segments, std::span<const double> tolerances, u32 sizes, char* memory, u64* summaries,
               cudaStream_t stream) {
  Scratch scratch(memory, segments.count * segments.maps, stream);
  const u64 pitch = summary_words(tolerances.size(), sizes);
  sort_rows(segments, scratch);
  summarise_rows(segments, scratch, {summaries, pitch});
  for (size_t k = 0; k < tolerances.size(); ++k)
    summarise_clusters(segments, tolerances[k], sizes, scratch, {summaries + summary_words(k, sizes), pitch});
}

void read_rows(const OwnMaps& maps, u64* rows, u64 count, cudaStream_t stream) {
  for_each(count, stream, [=] __device__(u64 k) {
    u64* row = rows + k * (maps.width + 1);
    const u64 map = row[maps.width] - maps.first;
    for (u32 c = 0; c < maps.width; ++c) row[c] = map < maps.count ? key_at(maps.columns[c], map) : 0;
    if (map >= maps.count) row[maps.width] = 0;
  });
}

void distribute(const OwnMaps& maps, const Buckets& buckets, u64* positions, double* values, cudaStream_t stream) {
  for_each(maps.count, stream, [=] __device__(u64 map) {
    const u64 first_key = key_at(maps.columns[0], map);
    const auto is_before = [&](u64 splitter) {
      return precedes(maps, map, first_key, buckets.splitters + splitter * (maps.width + 1));
    };
    // Bisect for the first bucket that ends after the map.
    u32 bucket = 0;
    for (u32 end = buckets.count; bucket < end;) {
      const u32 middle = (bucket + end) / 2;
      if (is_before(middle * buckets.stride + 1)) {
        end = middle;
      } else {
        bucket = middle + 1;
      }
    }
    if (bucket == buckets.count || is_before(bucket * buckets.stride)) return;
    const u64 position = increment(positions + bucket);
    if (values == nullptr) return;
    for (u32 c = 0; c < maps.width; ++c) values[position * maps.width + c] = value_of(key_at(maps.columns[c], map));
  });
}

}  // namespace gcmap::gpu::sort
