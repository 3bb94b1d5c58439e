// The QR decomposition of vectors that stay in global memory, because they are too large for a block or are split over
// ranks. It is a sequence of launches, whose boundaries order all accesses:
//
//   qr_begin                   loads the field columns
//   for each iteration:
//     qr_gram, sum_nodes       the Gram matrix (gram.cuh), with an allreduce between two levels if the system is split
//     the factorisation and the solve, from few_vectors.cuh or many_vectors.cuh
//     qr_replace               only if another iteration follows
//   qr_end                     stores the field columns and the growth
//
// In single precision, qr_widen comes first and qr_narrow last. The kernels in this file have a block for each system,
// or visit the maps in a grid-stride loop.
#pragma once

#include "kernels/qr/gram.cuh"
#include "kernels/qr/panel.cuh"

#define GCMAP_QR_KERNEL(name, threads) \
  extern "C" __global__ void __launch_bounds__(threads) name(const __grid_constant__ qr::Launch launch)

namespace gcmap::kernels {

GCMAP_INLINE SystemRows rows_of(const qr::Launch& launch, u64 system) {
  const u64 pitch = kFieldColumns;
  return {launch,
          launch.request,
          system,
          launch.outcomes + system * kVectors,
          launch.field_columns + system * kVectors * pitch,
          pitch};
}

// One column of a system's vectors. The maps of each variable come first, and then the field columns.
struct Column {
  double* values = nullptr;  // null beyond the last column
  u64 pitch = 0;

  GCMAP_INLINE static Column at(const qr::Launch& launch, u64 system, u64 index) {
    const u64 maps = launch.doubles.own_maps;
    for (int variable = 0; variable < kVariables; ++variable, index -= maps) {
      if (index < maps) return {maps_of<double>(launch.doubles, variable, system * kVectors) + index, maps};
    }
    const u64 pitch = kFieldColumns;
    return index < pitch ? Column{launch.field_columns + system * kVectors * pitch + index, pitch} : Column();
  }
};

// Notes the results of an iteration. The whole block must call this.
GCMAP_INLINE void assess_iteration(const qr::Launch& launch, u64 system, const qr::Pivot* pivots) {
  const bool needs_another =
      rows_of(launch, system).add_iteration(launch.iteration, launch.progress[system].rows, pivots);
  if (threadIdx.x != 0) return;
  if (needs_another) {
    *launch.needs_iteration = 1;
  } else {
    launch.progress[system].last_iteration = launch.iteration;
  }
}

// Calls visit(variable, member, map) for all of this rank's maps.
template <class Visit>
GCMAP_INLINE void for_each_component(const qr::Launch& launch, Visit visit) {
  const u64 maps = launch.arrays.own_maps;
  const u64 threads = u64(gridDim.x) * blockDim.x;
  for (u64 k = u64(blockIdx.x) * blockDim.x + threadIdx.x; k < launch.systems * kVectors * maps; k += threads) {
    for (int variable = 0; variable < kVariables; ++variable) visit(variable, k / maps, k % maps);
  }
}

GCMAP_QR_KERNEL(qr_widen, qr::kSystemThreads) {
  for_each_component(launch, [&](int variable, u64 member, u64 map) {
    maps_of<double>(launch.doubles, variable, member)[map] = maps_of<Real>(launch.arrays, variable, member)[map];
  });
}

GCMAP_QR_KERNEL(qr_narrow, qr::kSystemThreads) {
  for_each_component(launch, [&](int variable, u64 member, u64 map) {
    maps_of<Real>(launch.arrays, variable, member)[map] = Real(maps_of<double>(launch.doubles, variable, member)[map]);
  });
}

GCMAP_QR_KERNEL(qr_begin, qr::kMaxRowThreads) {
  const SystemRows system = rows_of(launch, blockIdx.x);
  const u32 rows = system.fields().rows();
  system.load(rows);
  if (threadIdx.x == 0) launch.progress[blockIdx.x] = {rows, rows > 0 ? qr::kMaxIterations : 0};
}

GCMAP_QR_KERNEL(qr_replace, qr::kSystemThreads) {
  for (u64 system = blockIdx.x; system < launch.systems; system += gridDim.x)
    rows_of(launch, system).replace_fields(launch.iteration, launch.progress[system].rows);
  for_each_component(launch, [&](int variable, u64 member, u64 map) {
    if (!launch.outcomes[member].is_to_be_replaced) return;
    const u64 key = qr::replacement_key(launch.iteration, launch.progress[member / kVectors].rows, member % kVectors);
    maps_of<double>(launch.doubles, variable, member)[map] =
        qr::random_component(key, variable, launch.first_map + map, rows_of(launch, member / kVectors).fields().time());
  });
}

GCMAP_QR_KERNEL(qr_end, qr::kMaxRowThreads) { rows_of(launch, blockIdx.x).store(launch.progress[blockIdx.x].rows); }

}  // namespace gcmap::kernels
