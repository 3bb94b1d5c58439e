// Counts the values of the maps in the bins of histograms.
//
// The threads of a block that work on the same member count in shared memory, in 32 bits, and later flush those counts
// to global memory. From sm_80 on, the hardware merges the lanes of a warp that increment the same address there, so
// maps that have synchronised are counted as fast as any others. A histogram that is too large for shared memory is
// counted in global memory directly.
//
// The caller must put a barrier between clearing, counting and flushing.
#pragma once

#include "kernels/system_scalars.cuh"

namespace gcmap::kernels {

GCMAP_INLINE void add_to_global(u64* count, u32 more) { atomicAdd(reinterpret_cast<unsigned long long*>(count), more); }

// Which histograms are due at a step, and their rows in the chunk.
class DueHistograms {
 public:
  // No histogram is due until the first call of `go_to`.
  GCMAP_INLINE DueHistograms(const Chunk& chunk, u64 first_t) : targets_(chunk.histograms) {
    GCMAP_FOR (h, model::kHistograms) {
      cursors_[h] = ScheduleCursor(targets_[h].due, first_t);
      rows_[h] = -1;
    }
  }
  GCMAP_INLINE static DueHistograms at(const Chunk& chunk, u64 t) {
    DueHistograms due(chunk, t);
    due.go_to(t);
    return due;
  }

  // It must be called with every t in turn, from `first_t` on.
  GCMAP_INLINE void go_to(u64 t) {
    GCMAP_FOR (h, model::kHistograms) {
      if (model::kHistogram[h].same_times == h)
        rows_[h] = cursors_[h].may_be_due(t) ? cursors_[h].row_at(targets_[h].due, t) : -1;
    }
  }

  // The row of histogram h, or -1 if it is not due.
  GCMAP_INLINE int row(int h) const { return rows_[model::kHistogram[h].same_times]; }
  GCMAP_INLINE bool any_in(int pass) const {
    bool any = false;
    GCMAP_FOR (h, model::kHistograms) any |= model::kHistogram[h].pass == pass && row(h) >= 0;
    return any;
  }
  // The counts in global memory of a histogram that is due, or that has no series.
  GCMAP_INLINE u64* counts(int h, u64 member) const {
    return targets_[h].counts_of(system_of(member), model::kHistogram[h].has_series ? row(h) : 0);
  }

 private:
  const HistogramTarget* targets_;
  ScheduleCursor cursors_[at_least_one(model::kHistograms)];
  int rows_[at_least_one(model::kHistograms)];
};

// Counts values[h] in each histogram h of this kind that is due. The kind is a HistogramInfo::pass that is no pass.
GCMAP_INLINE void count_values(int kind, const double* values, const DueHistograms& histograms, u64 member) {
  GCMAP_FOR (h, model::kHistograms) {
    const HistogramInfo info = model::kHistogram[h];
    if (info.pass != kind || histograms.row(h) < 0) continue;
    const int bin = info.bins.of(values[h]);
    if (bin >= 0) add_to_global(histograms.counts(h, member) + bin, 1);
  }
}

// A map that is in no bin, does not exist, or belongs to a copy that is not the first gets the number of bins.
GCMAP_INLINE void find_bins(PerMap<u32>& found, const Bins& bins, const PerMap<double>& values,
                            const MapIndices& indices) {
  const BinFinder finder(bins);
  u32 least_fraction = ~0U;
  GCMAP_FOR (j, kRowsPerGroup) found[j] = finder.guess(values[j], least_fraction);
  if (__builtin_expect(!finder.is_certain(least_fraction), false))
    GCMAP_FOR (j, kRowsPerGroup) found[j] = finder.corrected(values[j], found[j]);
  GCMAP_FOR (j, kRowsPerGroup)
    if (!indices.has_map(j) || !is_first_copy(indices.member)) found[j] = bins.count;
}

// Lanes with the same bin and member share one atomic addition. When the maps have synchronised, they all fall into one
// bin, and separate additions would be serialised. All lanes of the warp must call this together.
GCMAP_INLINE void count_in_global(u64* counts, u32 bins, const PerMap<u32>& found) {
  const int lane = threadIdx.x % kWarp;
  GCMAP_FOR (j, kRowsPerGroup) {
    const u32 same_bin = __match_any_sync(kWholeWarp, found[j] * kWarp + lane / kLanes);
    if (found[j] < bins && lane == __ffs(same_bin) - 1) add_to_global(counts + found[j], __popc(same_bin));
  }
}

// The counts in shared memory of one member in one block, as one of the threads that share them sees them. After its
// bins, each histogram has a count for the maps that are in none, so that counting needs no branch.
class SharedCounts {
 public:
  // The calling thread is number `thread` of `threads`, whose member is number `member_in_block`.
  GCMAP_INLINE SharedCounts(int member_in_block, int thread, int threads)
      : first_(member_in_block * kSharedCounts), thread_(thread), threads_(threads) {}

  GCMAP_INLINE static constexpr bool holds(int h) {
    return kSharedCounts > 0 && model::kHistogram[h].first_shared >= 0;
  }

  GCMAP_INLINE void clear() const {
    for (int k = thread_; k < kSharedCounts; k += threads_) all()[k] = 0;
  }
  GCMAP_INLINE void count(int h, const PerMap<u32>& found) const {
    GCMAP_FOR (j, kRowsPerGroup) atomicAdd(of(h) + found[j], 1U);
  }
  // Moves the counts of histogram h to global memory.
  GCMAP_INLINE void flush(int h, u64* counts) const {
    for (int bin = thread_; bin < model::kHistogram[h].bins.count; bin += threads_) {
      const u32 count = of(h)[bin];
      if (count > 0) add_to_global(counts + bin, count);
      of(h)[bin] = 0;
    }
  }

 private:
  GCMAP_INLINE u32* all() const { return reinterpret_cast<u32*>(dynamic_shared_memory()) + first_; }
  GCMAP_INLINE u32* of(int h) const { return all() + model::kHistogram[h].first_shared; }

  int first_;
  int thread_;
  int threads_;
};

// Counts one group of maps in the histograms of pass P. `source` is the group's Maps in the update pass, and otherwise
// its Carry. It skips histogram h unless is_due(h), and counts at global_counts(h) if `shared` does not hold it.
template <int P, class Source, class IsDue, class GlobalCounts>
GCMAP_INLINE void count_histograms(const model::Constants& constants, const model::Uniforms& now,
                                   const MapIndices& indices, const Source& source, const SharedCounts& shared,
                                   IsDue is_due, GlobalCounts global_counts) {
  if (kLanes == kWarp && !is_first_copy(indices.member)) return;
  PerMap<double> values[at_least_one(model::kHistograms)];
  model::counted_values(constants, now, indices, source, values);
  GCMAP_FOR (h, model::kHistograms) {
    const HistogramInfo info = model::kHistogram[h];
    if (info.pass != P || !is_due(h)) continue;
    PerMap<u32> found;
    find_bins(found, info.bins, values[h], indices);
    SharedCounts::holds(h) ? shared.count(h, found) : count_in_global(global_counts(h), info.bins.count, found);
  }
}

}  // namespace gcmap::kernels
