// Runs tile programs over this rank's maps of one member, on threads, and finishes the reductions across ranks.
#pragma once

#include <vector>

#include "cpu/pages.hpp"
#include "cpu/programs.hpp"

namespace gcmap::cpu {

class PassRunner {
 public:
  // `world` serves a split batch.
  PassRunner(const Model& model, const engine::Batch& batch, const Programs& programs, int threads,
             const comm::World& world);

  // Where each column has the rank's first map.
  [[nodiscard]] std::byte*& column(u32 number) { return columns_[number]; }

  void run(TileProgram& program, Scalars& scalars) { visit_tiles(program, {}, scalars); }
  // Leaves the results in `scalars`. Collective for a split batch.
  void reduce(TileProgram& program, std::span<const u32> reductions, Scalars& scalars);
  // Adds the histograms' counts since the last call.
  void flush_counts(std::span<u64> counts);

 private:
  struct Worker {
    Pages scratch, bases, folded, counts;
  };

  void visit_tiles(TileProgram& program, std::span<const u32> reductions, Scalars& scalars);
  [[nodiscard]] Range maps_of(u64 group) const;  // the last group may end past the maps
  // Prefetches the maps that are `upcoming`, if any.
  void visit_group(const Worker& worker, u64 group, Range upcoming, TileProgram& program) const;
  void reduce_across_ranks(std::span<const u32> reductions, Scalars& scalars);

  const Model& model_;
  const engine::Batch& batch_;
  const comm::World& world_;
  Range maps_;
  // A thread takes whole groups of tiles: subtrees of the sum, which lie within one slot.
  u64 tiles_, tiles_per_group_, groups_;
  bool backwards_ = false;
  std::vector<Worker> workers_;
  std::vector<std::byte*> columns_;
  std::vector<double> group_results_;  // [fold][group]
  std::vector<double> subtree_roots_;  // [subtree][fold]
  std::vector<Combine> kinds_;         // of each fold
};

}  // namespace gcmap::cpu
