// Computes the statistics of a series for the result file, from the running sums that the engines keep.
#pragma once

#include <span>

#include "kernels/shared/statistics.hpp"

namespace gcmap::analysis {

struct Summary {
  double mean;
  double var;  // divided by the number of samples n, and not by n - 1
  double min;
  double max;
  double error;  // the standard error of the mean, by batch means
};

// All values are NaN if there are no samples.
Summary summarise(const Statistics& statistics, u64 samples);

// The standard error of the mean of `samples` samples, by the method of batch means. `means` are the means of
// consecutive sample batches of `length` samples each. Returns NaN if there are fewer than four.
double batch_means_error(std::span<const double> means, u64 length, u64 samples);

}  // namespace gcmap::analysis
