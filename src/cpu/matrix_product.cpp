#include "cpu/matrix_product.hpp"

#include <algorithm>

#include "cpu/threads.hpp"
#include "kernels/shared/populations.hpp"

namespace gcmap::cpu {
namespace {

double dot(const double* row, const double* vector, u64 size) {
  double part[kRowParts] = {};
  u64 column = 0;
  for (; column + kRowParts <= size; column += kRowParts) {
#pragma GCC unroll 8
    for (u64 k = 0; k < kRowParts; ++k) part[k] += row[column + k] * vector[column + k];
  }
  for (u64 k = 0; column + k < size; ++k) part[k] += row[column + k] * vector[column + k];
  return ((part[0] + part[1]) + (part[2] + part[3])) + ((part[4] + part[5]) + (part[6] + part[7]));
}

}  // namespace

void multiply(const double* matrix, const double* vector, std::span<double> result, int threads) {
  const u64 size = result.size();
  threads = int(std::clamp<u64>(size * size / kMatrixEntriesPerThread, 1, threads));
  for_each_thread(threads, size, [&](int /*thread*/, Range rows) {
    for (u64 row = rows.begin; row < rows.end; ++row) result[row] = dot(matrix + row * size, vector, size);
  });
}

}  // namespace gcmap::cpu
