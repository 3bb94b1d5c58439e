// What the result file says of a series, from the sums that the engines gather.
#pragma once

#include <span>

#include "kernels/shared/statistics.hpp"

namespace gcmap::analysis {

struct Summary {
  double mean;
  double var;  // divided by the count
  double min;
  double max;
  double error;  // the standard error of the mean, by batch means
};

// All NaN without samples.
Summary summarise(const Statistics& statistics, u64 samples);

// The standard error of a mean over `samples`, from the means of consecutive batches of `length` of them.
// NaN with fewer than four batches.
double batch_means_error(std::span<const double> means, u64 length, u64 samples);

}  // namespace gcmap::analysis
