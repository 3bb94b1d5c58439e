// Running statistics of one time series, updated one sample at a time with the same bits on every engine.
//
// The standard error comes from the method of batch means. Consecutive samples are grouped into at most 32 sample
// batches of equal length. When all 32 are full, adjacent ones are merged in pairs and the length doubles, so the
// grouping does not depend on how long the run will be. Within a sample batch, the sums are of differences from a
// recent sample, which avoids cancellation when the variance is tiny compared with the mean.
#pragma once

#include "kernels/shared/reduction.hpp"

namespace gcmap {

constexpr int kSampleBatches = 32;

// The sample batch that is being filled. Every sample updates this.
struct OpenSampleBatch {
  double shift;
  double sum;      // the sum of (sample - shift)
  double squares;  // the sum of (sample - shift)^2
  double low;      // `low` and `high` are the extremes of all samples so far, not only of this sample batch
  double high;
};

// The completed sample batches. This is updated only when one is completed.
struct ClosedSampleBatches {
  double origin;
  double within;                // the sum of squared deviations of the samples from the mean of their sample batch
  double mean[kSampleBatches];  // relative to `origin`
};

struct Statistics {
  OpenSampleBatch open;
  ClosedSampleBatches closed;
};

// The length of the sample batch that holds sample `index`, counted from 0.
GCMAP_INLINE u64 sample_batch_length(u64 index) { return (~0UL >> ieee::leading_zeros(index | 1) >> 5) + 1; }

GCMAP_INLINE void close_sample_batch(ClosedSampleBatches& closed, const OpenSampleBatch& open, u64 index) {
  const int doublings = 63 - ieee::leading_zeros(sample_batch_length(index));
  const double weight = ieee::from_bits(u64(1023 - doublings) << 52);
  const double offset = open.sum * weight;
  if (index == 0) closed.origin = open.shift;
  double within = (index == 0 ? 0.0 : closed.within) + (open.squares - open.sum * offset);
  closed.mean[index >> doublings] = (open.shift - closed.origin) + offset;
  if (index >> doublings == kSampleBatches - 1) {
    const double half_length = 0.5 * double(1UL << doublings);
#ifdef __CUDACC_RTC__
#pragma unroll 1
#endif
    for (u64 b = 0; b < kSampleBatches / 2; ++b) {
      const double first = closed.mean[2 * b];
      const double second = closed.mean[2 * b + 1];
      within += half_length * ((first - second) * (first - second));
      closed.mean[b] = 0.5 * (first + second);
    }
  }
  closed.within = within;
}

// The index of the last sample in the sample batch that holds sample `index`.
GCMAP_INLINE u64 next_boundary(u64 index) { return index | (sample_batch_length(index) - 1); }

// Updates only the sums. That is enough for a sample that neither ends a sample batch nor is a new extreme.
GCMAP_INLINE void add_to_sums(OpenSampleBatch& open, double value) {
  const double distance = value - open.shift;
  open.sum += distance;
  open.squares += distance * distance;
}

GCMAP_INLINE void add_sample(OpenSampleBatch& open, ClosedSampleBatches& closed, double value, u64 index) {
  if (index == 0) open = {ieee::is_finite(value) ? value : 0.0, 0.0, 0.0, value, value};
  add_to_sums(open, value);
  open.low = smaller(open.low, value);
  open.high = larger(open.high, value);
  if (index != next_boundary(index)) return;
  close_sample_batch(closed, open, index);
  open = {ieee::is_finite(value) ? value : open.shift, 0.0, 0.0, open.low, open.high};
}

}  // namespace gcmap
