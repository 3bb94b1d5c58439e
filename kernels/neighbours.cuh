// Gives each map the halo values of its neighbours on the ring. Within a segment they come by shuffles, and from other
// segments through an edge row (see shared/edges.hpp). A segment is a whole tile if kGroups is 1, and otherwise the two
// consecutive rows that a group has in one place (see map_indices.cuh).
//
// There is an edge row for each halo value and each of the last kEdgeSteps steps. So a thread can write the edges of a
// new step while others still read older ones, and a streaming block can replay steps without its neighbours' maps.
//
// In a flow each stage has its own edges, so the t of this file counts substeps.
//
// With kEdgesInShared, each block has rows in shared memory for its own maps, and the blocks of a team fill each
// other's ghost cells (ghost_exchange.cuh). Otherwise the rows are in global memory, and cover all maps of the rank.
//
// There is no barrier here: the caller must order the writes of a step's edges before their reads.
#pragma once

#include "kernels/per_map.cuh"
#include "kernels/shared/edges.hpp"

namespace gcmap::kernels {

constexpr int kRowsPerSegment = kGroups == 1 ? kRows : 2;
constexpr int kSegment = kRowsPerSegment * kLanes;
constexpr int kBlockMaps = kWarps * kTiles * kRows * kLanes;

// The edges of one halo value at one step.
struct EdgeRow {
  double* values;  // the ghost cells are before index 0, and from `length` on
  i64 length;

  // The row in this block's shared memory, which covers `maps` maps.
  GCMAP_INLINE static EdgeRow in_shared(int index, u64 t, u32 maps) {
    constexpr int kPitch = edge_count(kBlockMaps, kSegment, kHaloWidth) + 2 * kHaloWidth;
    constexpr int kMembers = kThreads / (kWarps * kLanes);
    // With an odd length, the same cell of neighbouring members is in different banks.
    __shared__ double rows[kMembers][kEdgeSteps * kHaloValues * kPitch + 1];
    double* of_member = rows[kMembers == 1 ? 0 : threadIdx.x / kLanes];
    return {of_member + (int(t % kEdgeSteps) * kHaloValues + index) * kPitch + kHaloWidth,
            u32(edge_count(maps, kSegment, kHaloWidth))};
  }

  GCMAP_INLINE static EdgeRow of(const MapIndices& indices, int index, u64 t) {
    if constexpr (kEdgesInShared) {
      return in_shared(index, t, u32(indices.batch.own_maps));
    } else {
      const u64 length = edge_count(indices.batch.own_maps, kSegment, kHaloWidth);
      const u64 row = (indices.member * kEdgeSteps + t % kEdgeSteps) * kHaloValues + index;
      return {indices.batch.edges + row * (length + 2 * kHaloWidth) + kHaloWidth, i64(length)};
    }
  }
};

// One thread's view of the segment that begins with its j-th map.
struct Segment {
  GCMAP_INLINE Segment(const MapIndices& indices, int j) : lane(int(threadIdx.x % kLanes)) {
    const int rest = indices.remaining - MapIndices::offset(j);
    has_maps = indices.has_map(j);
    maps = kFullRows == kRows ? kSegment : min(rest + lane, kSegment);
    const u64 first = kEdgesInShared ? u32(indices.first) % kBlockMaps : indices.first;
    begin = kRows * kLanes != kTile ? 0 : i64(first / kSegment + MapIndices::offset(j) / kSegment) * 2 * kHaloWidth;
    end = begin + (kFullRows * kLanes >= 2 * kHaloWidth ? 2 * kHaloWidth : min(maps, 2 * kHaloWidth));
  }

  // Whether the segment has a map at this distance from the thread's first map in it. Often that is known at compile
  // time.
  GCMAP_INLINE bool has(int distance) const {
    return distance + kLanes <= min_of(kFullRows, kRowsPerSegment) * kLanes ||
           (distance < kSegment && distance < maps - lane);
  }

  int lane;
  bool has_maps;   // whether this thread has any; if not, the other members have no meaning
  int maps;        // of all lanes
  i64 begin, end;  // its part of an edge row
};

// A thread has at most this many of any Count consecutive maps. It is a power of two, so that `row % kEndRows` cheaply
// tells a thread's last rows apart.
template <int Count>
constexpr int kEndRows = at_least_one(ceil_power_of_two(Count) / kLanes);

// Takes the thread's last map whose row is `r` modulo kEndRows<Count>, and returns how many maps of the segment follow.
template <int Count>
GCMAP_INLINE int distance_to_last(const Segment& segment, int r) {
  return (segment.maps - 1 - segment.lane - r * kLanes) & (kEndRows<Count> * kLanes - 1);
}

// Sets `out` to halo value `index` at step t of the maps that are Offset away. `own` has that value for the thread's
// own maps. The whole warp must call this.
template <int Offset, class T, class Own>
GCMAP_INLINE void neighbour(PerMap<T>& out, const Own& own, const MapIndices& indices, int index, u64 t) {
  constexpr int kLanesAway = Offset & (kLanes - 1);
  constexpr int kRowsAway = (Offset - kLanesAway) / kLanes;
  const double* edges = EdgeRow::of(indices, index, t).values;
  GCMAP_FOR (s, kRowsPerGroup / kRowsPerSegment) {
    const int first = s * kRowsPerSegment;
    const Segment segment(indices, first);
    // Padding must get a harmless value; see `load` in tile.cuh.
    const auto edge = [&](i64 cell) { return segment.has_maps ? T(edges[cell]) : T(1); };
    const auto own_in = [&](int row) {
      return T(per_map::at(own, first + (row < 0 ? 0 : min_of(row, kRowsPerSegment - 1))));
    };
    // Which rows are the last may be known only at run time. Loading first and selecting later needs no branch.
    constexpr int kAfter = kEndRows<Offset>;
    T after[kAfter];
    if constexpr (Offset > 0) {
      GCMAP_FOR (r, kAfter) {
        const int distance = distance_to_last<Offset>(segment, r);
        after[r] = edge(segment.end + max(0, Offset - 1 - distance));
      }
    }
    GCMAP_FOR (row, kRowsPerSegment) {
      T value = own_in(row + kRowsAway);
      if constexpr (kLanesAway > 0) {
        // The first lanes are read by the last lanes of the row before.
        value = __shfl_sync(kWholeWarp, segment.lane < kLanesAway ? own_in(row + kRowsAway + 1) : value,
                            segment.lane + kLanesAway, kLanes);
      }
      const int distance = row * kLanes + Offset;
      if constexpr (Offset > 0) {
        if (!segment.has(distance)) value = after[row % kAfter];
      } else if (distance < 0) {
        const T before = edge(segment.begin + min(-1, segment.lane + distance));
        if (segment.lane + distance < 0) value = before;
      }
      out[first + row] = value;
    }
  }
}

// Writes a cell of a segment's first edge (Direction 1) or last edge (Direction -1). If the row covers the whole ring,
// this also applies the periodic boundary. A ring that is shorter than the halo has several ghost cells for one map.
template <int Direction>
GCMAP_INLINE void store_edge(const EdgeRow& row, bool is_whole_ring, i64 cell, double value) {
  constexpr bool kMayBeShort = !kEdgesInShared && kHaloWidth > at_least_one(kFullRows * kLanes);
  row.values[cell] = value;
  if (!is_whole_ring) return;
#pragma unroll 1
  for (cell += Direction * row.length; Direction > 0 ? cell < row.length + kHaloWidth : cell >= -kHaloWidth;
       cell += Direction * row.length) {
    row.values[cell] = value;
    if (!kMayBeShort) break;
  }
}

// Writes the edges among a thread's halo values at step t.
GCMAP_INLINE void store_edges(const PerMap<double>& values, const MapIndices& indices, int index, u64 t) {
  constexpr int kEdgeRows = min_of(kEndRows<kHaloWidth>, kRowsPerSegment);
  const EdgeRow edges = EdgeRow::of(indices, index, t);
  const bool is_whole_ring = kEdgesInShared ? kBlockExchange == BlockExchange::none : !indices.batch.split;
  GCMAP_FOR (s, kRowsPerGroup / kRowsPerSegment) {
    const int first = s * kRowsPerSegment;
    const Segment segment(indices, first);
    GCMAP_FOR (r, kEdgeRows) {
      const bool exists = segment.has_maps && segment.has(r * kLanes);
      const int map = segment.lane + r * kLanes;
      if (exists && map < kHaloWidth) store_edge<1>(edges, is_whole_ring, segment.begin + map, values[first + r]);

      double last = values[first + r];
#pragma unroll
      for (int row = r + kEndRows<kHaloWidth>; row < kRowsPerSegment; row += kEndRows<kHaloWidth>)
        if (segment.has(row * kLanes)) last = values[first + row];
      const int distance = distance_to_last<kHaloWidth>(segment, r);
      if (exists && distance < kHaloWidth) store_edge<-1>(edges, is_whole_ring, segment.end - 1 - distance, last);
    }
  }
}

// Starts to fetch the edges that a group needs to replay `steps` steps up to the one before `phase`. Each step would
// otherwise wait for memory in turn.
GCMAP_INLINE void prefetch_edges(const MapIndices& indices, int phase, int steps) {
  const int back = 1 + int(threadIdx.x % kWarp) / 2;  // two lanes for each step, one for each side
  if (back > steps || !indices.has_map(0)) return;
  GCMAP_FOR (h, kHaloValues) {
    const double* edges = EdgeRow::of(indices, h, u32(phase + kEdgeSteps - back)).values;
    GCMAP_FOR (s, kRowsPerGroup / kRowsPerSegment) {
      const Segment segment(indices, s * kRowsPerSegment);
      const double* cell = edges + (threadIdx.x % 2 == 0 ? segment.begin - 1 : segment.end);
      if (segment.has_maps) asm volatile("prefetch.global.L2 [%0];" ::"l"(cell));
    }
  }
}

}  // namespace gcmap::kernels
