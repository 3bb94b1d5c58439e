// Records the trajectories of the selected maps: arrays in the update pass, and formulas in a pass of their own. Each
// thread works by itself.
#pragma once

#include "kernels/tile.cuh"

namespace gcmap::kernels {

// The index in a listed selection of the first map that is `map` or later. The selection is sorted.
GCMAP_INLINE u64 first_selected_from(const BatchView& batch, u64 map) {
  u64 k = 0;
  for (u64 high = batch.selected; k < high;) {
    const u64 middle = (k + high) / 2;
    batch.selection[middle] < map ? k = middle + 1 : high = middle;
  }
  return k;
}

// False only if none of the thread's maps in this group is recorded.
GCMAP_INLINE bool thread_may_record(const MapIndices& indices) {
  const BatchView& batch = indices.batch;
  if (!is_first_copy(indices.member) || indices.remaining <= 0) return false;
  if (batch.selection == nullptr) return indices.first < batch.selected;
  const u64 k = first_selected_from(batch, indices.first);
  return k < batch.selected && i64(batch.selection[k] - indices.first) < indices.remaining;
}

// Whether the thread must compute the recorded formulas of this group. The whole warp must call it, because a formula
// with neighbours or windows needs the other lanes too.
GCMAP_INLINE bool may_be_recorded(const MapIndices& indices) {
  return kHaloValues + kWindows > 0 ? __any_sync(kWholeWarp, thread_may_record(indices)) : thread_may_record(indices);
}

// for_each_trajectory(visit) must call visit(index, values) for each trajectory that is to be recorded.
template <class ForEachTrajectory>
GCMAP_INLINE void record_selected(const MapIndices& indices, const Chunk& chunk, u64 row,
                                  ForEachTrajectory for_each_trajectory) {
  if (!is_first_copy(indices.member)) return;
  const BatchView& batch = indices.batch;
  // Calls write(record, values) for each trajectory. `record` has one element for each selected map.
  const auto for_each_record = [&](auto write) {
    for_each_trajectory([&](int index, const auto& values) {
      const u64 record = (index * batch.systems + system_of(indices.member)) * chunk.due.trajectories.rows() + row;
      write(chunk.trajectory_records + record * batch.selected, values);
    });
  };
  if (batch.selection == nullptr) {
    const int remaining = int(max(0L, min(i64(batch.selected - indices.first), i64(indices.remaining))));
    return for_each_record([&](double* record, const auto& values) {
      GCMAP_FOR (j, kRowsPerGroup)
        if (MapIndices::offset(j) < remaining) record[indices.first + MapIndices::offset(j)] = values[j];
    });
  }
#pragma unroll 1
  for (u64 k = first_selected_from(batch, indices.first);
       k < batch.selected && i64(batch.selection[k] - indices.first) < indices.remaining; ++k) {
    const int distance = int(batch.selection[k] - indices.first);
    for_each_record([&](double* record, const auto& values) {
      GCMAP_FOR (j, kRowsPerGroup)
        if (MapIndices::offset(j) == distance) record[k] = values[j];
    });
  }
}

GCMAP_INLINE void record_arrays(model::Maps& maps, const MapIndices& indices, const Chunk& chunk, u64 row) {
  if constexpr (model::kRecordedArrays == 0) return;
  record_selected(indices, chunk, row, [&](auto visit) {
    maps.each([&](ArrayInfo info, const auto& values) {
      if (info.trajectory >= 0) visit(info.trajectory, values);
    });
  });
}

GCMAP_INLINE void record_formulas(const model::Constants& constants, const model::Uniforms& now,
                                  const model::Maps& maps, const MapIndices& indices, const Chunk& chunk, u64 row) {
  PerMap<double> values[at_least_one(model::kRecordedFormulas)];
  model::recorded_values(constants, now, indices, maps, values);
  record_selected(indices, chunk, row, [&](auto visit) {
    GCMAP_FOR (k, model::kRecordedFormulas) visit(model::kRecordedArrays + k, values[k]);
  });
}

}  // namespace gcmap::kernels
