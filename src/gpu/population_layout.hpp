// The table in which the kernels keep the values of a member's populations, and the phases that compute them (see
// kernels/population_step.cuh).
//
// The table is [row][population]. Its rows are the fields, then the results of the reductions, and then the uniforms of
// each of some recent substeps. A uniform here is a value of the populations that a map's formula reads.
#pragma once

#include <vector>

#include "model/model.hpp"

namespace gcmap::gpu {

class PopulationLayout {
 public:
  explicit PopulationLayout(const Model& model);

  std::vector<u32> fields;
  std::vector<u32> reductions;  // in the order of the passes
  std::vector<NodeId> uniforms;
  std::vector<NodeId> start_uniforms;  // those of the start pass, which take the rows of the others

  [[nodiscard]] int row_of_field(u32 field) const;  // -1 for a field of the whole system
  [[nodiscard]] int row_of_reduction(u32 reduction) const;
  [[nodiscard]] int first_uniform_row() const { return int(fields.size() + reductions.size()); }
  [[nodiscard]] int uniform_rows() const { return int(std::max(uniforms.size(), start_uniforms.size())); }
  [[nodiscard]] u64 rows(int substeps) const { return first_uniform_row() + substeps * uniform_rows(); }

  [[nodiscard]] int phase_of(u32 field) const { return phase_of_[field]; }
  // It is 0 for a pass that is tied to a schedule, and in a model without populations.
  [[nodiscard]] int phases_of(size_t pass) const { return phases_[pass]; }

 private:
  void find_phases(const Model& model);

  std::vector<int> phase_of_, phases_;
};

}  // namespace gcmap::gpu
