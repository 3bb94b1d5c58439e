// Runs tile programs over this rank's maps of one member, on threads, and finishes the reductions across ranks.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "comm/sections.hpp"
#include "cpu/pages.hpp"
#include "cpu/population_sums.hpp"
#include "cpu/programs.hpp"

namespace gcmap::cpu {

class PassRunner {
 public:
  // `world` is used only for a split batch.
  PassRunner(const Model& model, const engine::Batch& batch, const Programs& programs, int threads,
             const comm::World& world);

  // The address of this rank's first map in a column. The caller must set it for every column.
  [[nodiscard]] std::byte*& column(u32 number) { return columns_[number]; }

  void run(TileProgram& program, Scalars& scalars) { visit_tiles(program, {}, scalars); }
  // Runs the program, and stores the results of its reductions in `scalars`. Collective for a split batch.
  void reduce(TileProgram& program, std::span<const u32> reductions, Scalars& scalars);
  // Binds the program to the present scalars, but leaves it to the next `reduce`, which runs it first on each tile. So
  // several programs share one pass over memory, one wake-up of the threads and one allreduce. At most one of those
  // that are in the queue may have reductions.
  void enqueue(TileProgram& program, std::span<const u32> reductions, Scalars& scalars) {
    program.bind(scalars);
    queued_.push_back(&program);
    std::ranges::copy(reductions, std::back_inserter(queued_reductions_));
  }
  // Adds to `counts` what the threads have counted since the last call, in these of the bins of all histograms.
  void flush_counts(Range bins, u64* counts);
  // Runs a program with this many trajectories on the tiles that have selected maps. The values of the k-th trajectory
  // go to `records + k * stride`.
  void record(TileProgram& program, Scalars& scalars, u64 trajectories, double* records, u64 stride);

 private:
  struct Worker {
    Pages scratch, bases, folded, counts, recorded;
  };

  // Points the worker's bases at its registers and at the columns.
  void set_bases(const Worker& worker) const;
  [[nodiscard]] const PopulationTables* population_tables() const {
    return population_sums_ ? &population_sums_->tables() : nullptr;
  }
  void visit_tiles(TileProgram& program, std::span<const u32> reductions, Scalars& scalars);
  [[nodiscard]] Range maps_of(u64 group) const;  // the last group may end past the maps
  // Runs the program on each tile of a group, and meanwhile prefetches the maps in `upcoming`, which may be empty.
  void visit_group(const Worker& worker, u64 group, Range upcoming, TileProgram& program) const;
  void reduce_across_ranks(std::span<const u32> reductions, Scalars& scalars);

  const Model& model_;
  const engine::Batch& batch_;
  const comm::World& world_;
  comm::Sections sections_;
  Range maps_;
  // A thread takes whole groups of tiles. A group has 2^k tiles and lies within one of the rank's subtrees, so its
  // result is a node of the reduction tree.
  u64 tiles_, tiles_per_group_, groups_;
  bool backwards_ = false;
  std::vector<TileProgram*> queued_;
  std::vector<u32> queued_reductions_;
  u64 first_queued_result_ = 0;  // their results follow those of the program that they run with
  std::optional<PopulationSums> population_sums_;
  std::vector<Worker> workers_;
  std::vector<std::byte*> columns_;
  std::vector<double> group_results_;  // [reduction of the pass][group]
  std::vector<double> message_;        // [slot][reduction of the pass]
  std::vector<Combine> kinds_;         // [reduction of the pass]
};

}  // namespace gcmap::cpu
