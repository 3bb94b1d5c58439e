// Turns the terms of one window into its mean for each map, in the order of kernels/shared/window.hpp.
#pragma once

#include "comm/world.hpp"
#include "cpu/pages.hpp"
#include "cpu/window_routines.hpp"
#include "engine/window_exchange.hpp"

namespace gcmap::cpu {

class WindowMeans {
 public:
  // `world` is used only for a split batch.
  WindowMeans(const engine::Batch& batch, VectorWidth width, int threads, const comm::World& world);

  // Two columns. `compute` overwrites both.
  [[nodiscard]] double* terms() const { return at(layout_.running(0)); }
  [[nodiscard]] double* means() const { return at(layout_.running(1)); }

  void set_radius(u64 radius);
  // Collective for a split batch.
  void compute();

 private:
  [[nodiscard]] double* at(u64 place) const { return memory_.data<double>() + place; }
  [[nodiscard]] CompensatedSum* compensated_at(u64 place) const { return reinterpret_cast<CompensatedSum*>(at(place)); }
  void scan_tile(u64 tile) const;
  void scan_totals();
  void subtract_ends(Range maps) const;

  const engine::Batch& batch_;
  const comm::World& world_;
  WindowRoutines routines_;
  int threads_;
  WindowLayout layout_;
  Pages memory_;
  std::vector<CompensatedSum> subtrees_;  // of all ranks
  u64 radius_ = 0;
  comm::Halo messages_;
};

}  // namespace gcmap::cpu
