// The factorisation and the solve of in_memory.cuh, for more than 32 vectors, in one launch over the whole chip.
//
// The Gram matrix and the vectors, side by side, are cut into panels of 32 rows and strips of 32 columns. A block
// finishes one panel of one strip. Its four warps first sum the earlier panels, each for a quarter of the rows, and
// then the first warp factorises or solves (panel.cuh). So the solve overlaps with the factorisation, whose chain of
// pivots leaves most of the chip idle.
//
// A block needs the earlier panels of its own strip, and the strip of U on the diagonal down to its own panel. Each
// strip has a count of its finished panels, which is written with release and polled with acquire semantics. The blocks
// take their work in the order in which they start, and wait only for earlier work. So they cannot deadlock, however
// few of them run at once.
#pragma once

#include "kernels/qr/in_memory.cuh"

namespace gcmap::kernels {

GCMAP_INLINE u32 load_acquire(const u32* address) {
  u32 value = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address) : "memory");
  return value;
}

class PanelOfStrip {
 public:
  // The strips of U come first. A trial needs no others.
  GCMAP_INLINE PanelOfStrip(const qr::Launch& launch, u32 work)
      : launch_(launch),
        strips_(gridDim.x / u32(launch.systems) / kPanels),
        system_(work / strips_ / kPanels),
        panel_(work / strips_ % kPanels),
        strip_(work % strips_),
        rows_(int(launch.progress[system_].rows)),
        upper_(launch.upper + u64(system_) * kGramRows * kGramRows),
        column_(strip_ < kPanels ? Column{upper_ + strip_ * kSide + lane(), kGramRows}
                                 : Column::at(launch, system_, u64(strip_ - kPanels) * kSide + lane())) {}

  GCMAP_INLINE void run() {
    const int count = min(kSide, rows_ - int(panel_) * kSide);
    if (!is_iterating(launch_, system_) || strip_ < panel_ || count <= 0) return;
    for_each_own_row(panel_, [&](int r, const double* in_global) {
      shared().own[r][lane()] = in_global != nullptr ? *in_global : 0.0;
    });
    sum_earlier_panels();
    if (strip_ != panel_) {
      await(0, panel_ + 1);
      stage_diagonal_block(count);
    }
    __syncthreads();
    if (warp_in_block() == 0) finish(count);
    __syncthreads();
    for_each_own_row(panel_, [&](int r, double* in_global) {
      if (in_global != nullptr) *in_global = shared().own[r][lane()];
    });
    __syncthreads();
    if (threadIdx.x == 0)
      asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(panels_done(strip_)), "r"(panel_ + 1) : "memory");
  }

 private:
  static constexpr int kSide = kSquareRows;
  static constexpr u32 kPanels = kShape.panels();
  static constexpr int kRowsPerWarp = kSide * kWarp / qr::kPanelThreads;

  struct alignas(16) Shared {
    double weights[kSide][kSide];
    double values[kSide][kSide];
    double own[kSide][kSide];  // the block's own panel of its strip
    double sums[kSide][kSide];
    double factors[kSide];
  };

  GCMAP_INLINE static Shared& shared() {
    __shared__ Shared storage;
    return storage;
  }
  GCMAP_INLINE static int lane() { return threadIdx.x % kWarp; }
  GCMAP_INLINE static int first_own_row() { return threadIdx.x / kWarp * kRowsPerWarp; }
  // Other blocks write global memory during this launch, so it must not be read through the multiprocessor's cache.
  GCMAP_INLINE static double load(const double* address) { return *static_cast<const volatile double*>(address); }

  GCMAP_INLINE u32* panels_done(u32 strip) const { return launch_.panels_done + 1 + system_ * strips_ + strip; }
  GCMAP_INLINE qr::Pivot* pivots() const { return launch_.pivots + u64(system_) * kVectors + panel_ * kSide; }

  // Waits until both the block's own strip and that on the diagonal have so many finished panels. Returns the smaller
  // of their counts, which is the same in all threads.
  GCMAP_INLINE u32 await(u32 of_own_strip, u32 of_diagonal_strip) const {
    __shared__ u32 done[2];
    if (threadIdx.x % kWarp == 0 && threadIdx.x < 2 * kWarp) {
      const bool is_own = threadIdx.x == 0;
      const u32* count = panels_done(is_own ? strip_ : panel_);
      u32 panels = load_acquire(count);
      while (panels < (is_own ? of_own_strip : of_diagonal_strip)) panels = load_acquire(count);
      done[is_own ? 0 : 1] = panels;
    }
    __syncthreads();
    return min(done[0], done[1]);
  }

  // Calls visit(row within the panel, the address of the thread's element of it, or null if it has none).
  template <class Visit>
  GCMAP_INLINE void for_each_own_row(u32 panel, Visit visit) const {
    GCMAP_FOR (k, kRowsPerWarp) {
      const int r = first_own_row() + k;
      const int row = int(panel) * kSide + r;
      visit(r, column_.values != nullptr && row < rows_ ? column_.values + row * column_.pitch : nullptr);
    }
  }

  GCMAP_INLINE double load_weight(u32 panel, int r) const {
    return load(upper_ + u64(panel * kSide + r) * kGramRows + panel_ * kSide + lane());
  }

  // Copies an earlier panel of the block's strip, and of the strip on the diagonal, to shared memory.
  GCMAP_INLINE void stage(u32 panel) const {
    double weights[kRowsPerWarp];
    double values[kRowsPerWarp];
    for_each_own_row(panel, [&](int r, const double* in_global) {
      weights[r - first_own_row()] = load_weight(panel, r);
      values[r - first_own_row()] = in_global != nullptr ? load(in_global) : 0.0;
    });
    GCMAP_FOR (k, kRowsPerWarp) {
      shared().weights[first_own_row() + k][lane()] = weights[k];
      shared().values[first_own_row() + k][lane()] = values[k];
    }
    __syncthreads();
  }

  GCMAP_INLINE void stage_diagonal_block(int count) const {
    double weights[kRowsPerWarp];
    GCMAP_FOR (k, kRowsPerWarp) weights[k] = load_weight(panel_, first_own_row() + k);
    if (threadIdx.x < count) {
      const qr::Pivot pivot{load(&pivots()[lane()].independence), load(&pivots()[lane()].inverse)};
      shared().factors[lane()] = strip_ < kPanels ? pivot.factor() : pivot.inverse;
    }
    GCMAP_FOR (k, kRowsPerWarp) shared().weights[first_own_row() + k][lane()] = weights[k];
  }

  GCMAP_INLINE void sum_earlier_panels() const {
    PanelSums<kRowsPerWarp, kSide> own;
    for (u32 panel = 0, done = 0; panel < panel_; ++panel) {
      if (done <= panel) done = await(panel + 1, panel + 1);
      stage(panel);
      own.add(&shared().weights[0][first_own_row()], &shared().values[0][lane()], kSide, kSide);
      __syncthreads();
    }
    GCMAP_FOR (k, kRowsPerWarp) shared().sums[first_own_row() + k][lane()] = own.sums[k];
  }

  GCMAP_INLINE void finish(int count) const {
    PanelSums<kSide, kSide> all;
    GCMAP_FOR (r, kSide) all.sums[r] = shared().sums[r][lane()];
    if (strip_ == panel_) return all.factorise(shared().own[0], pivots(), count);
    all.solve(
        shared().weights[0], [](int r) { return shared().factors[r]; }, &shared().own[0][lane()], kSide, kSide);
  }

  const qr::Launch& launch_;
  u32 strips_, system_, panel_, strip_;
  int rows_;
  double* upper_;
  Column column_;
};

GCMAP_QR_KERNEL(qr_assemble, qr::kSystemThreads) {
  const u64 number = launch.first_square + blockIdx.x;
  const TriangleIndex square(int(number % kShape.squares()), kShape.panels());
  double* gram = launch.upper + number / kShape.squares() * kGramRows * kGramRows;
  assemble_square(launch, blockIdx.x, gram + (u64(square.row) * kGramRows + square.column) * kSquareRows, kGramRows);
}

extern "C" __global__ void __launch_bounds__(qr::kPanelThreads, 4)
    qr_eliminate(const __grid_constant__ qr::Launch launch) {
  __shared__ u32 work;
  if (threadIdx.x == 0) work = atomicAdd(launch.panels_done, 1U);
  __syncthreads();
  PanelOfStrip(launch, work).run();
}

GCMAP_QR_KERNEL(qr_assess, qr::kMaxRowThreads) {
  if (is_iterating(launch, blockIdx.x))
    assess_iteration(launch, blockIdx.x, launch.pivots + u64(blockIdx.x) * kVectors);
}

}  // namespace gcmap::kernels
