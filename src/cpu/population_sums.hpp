// Finishes the reductions by population, from the pieces of the tiles up to the roots, and across ranks.
#pragma once

#include "comm/world.hpp"
#include "cpu/instruction.hpp"
#include "cpu/scalars.hpp"
#include "engine/population_tree.hpp"

namespace gcmap::cpu {

class PopulationSums {
 public:
  // `world` is used only for a split batch.
  PopulationSums(const Model& model, const engine::Batch& batch, const comm::World& world);
  PopulationSums(const PopulationSums&) = delete;
  PopulationSums& operator=(const PopulationSums&) = delete;

  [[nodiscard]] const PopulationTables& tables() const { return tables_; }
  // Call it after a pass has written the leaves of these reductions. Collective for a split batch.
  void finish(std::span<const u32> reductions, Scalars& scalars);

 private:
  const Model& model_;
  const comm::World& world_;
  engine::PopulationTree tree_;
  std::vector<double> leaves_;
  std::vector<std::vector<double>> levels_;  // each is [reduction of the pass][slot]
  PopulationTables tables_;
};

}  // namespace gcmap::cpu
