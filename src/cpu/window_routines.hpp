// The vectorised loops of a window; kernels/shared/window.hpp says what they compute.
#pragma once

#include "cpu/cpu_device.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::cpu {

// Some consecutive maps, for which neither end of the window leaves its tile.
struct WindowRun {
  const double* running[kWindowEnds];
  CompensatedSum tiles;
  WindowSize size;
  i64 count;
};

struct WindowRoutines {
  explicit WindowRoutines(VectorWidth width);

  void (*scan_rows)(double* values, u64 rows);  // turns the terms of a tile into their running sums
  void (*compute_means)(const WindowRun& run, double* means);
};

}  // namespace gcmap::cpu
