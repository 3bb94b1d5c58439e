// The device memory that a batch needs for its populations.
#pragma once

#include "engine/matrices.hpp"
#include "engine/population_tree.hpp"
#include "gpu/launcher.hpp"

namespace gcmap::gpu {

class PopulationBuffers {
 public:
  PopulationBuffers(const Program& program, const engine::Batch& batch, const cuda::Stream& stream);

  // Takes the values of Engine::set_parameters.
  void update_matrices(std::span<const double> parameters);

  [[nodiscard]] PopulationView view() const;
  [[nodiscard]] std::span<const PieceLevel> levels() const { return tree_.levels; }

 private:
  const cuda::Stream& stream_;
  engine::PopulationTree tree_;
  engine::Matrices matrices_;
  cuda::DeviceBuffer<u64> bounds_;
  cuda::DeviceBuffer<PopulationTile> tiles_;
  cuda::DeviceBuffer<unsigned short> mixed_populations_;
  cuda::DeviceBuffer<PieceTask> tasks_;
  cuda::DeviceBuffer<u32> first_task_of_node_;
  cuda::DeviceBuffer<double> entries_, mixed_terms_, leaves_, tables_;
};

}  // namespace gcmap::gpu
