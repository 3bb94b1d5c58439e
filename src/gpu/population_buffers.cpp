#include "gpu/population_buffers.hpp"

namespace gcmap::gpu {

PopulationBuffers::PopulationBuffers(const Program& program, const engine::Batch& batch, const cuda::Stream& stream)
    : stream_(stream),
      tree_(batch, program.shape.kernel == engine::Kernel::resident ? std::optional(program.shape.node_tiles())
                                                                    : std::nullopt),
      matrices_(program.model, batch, program.shape.transposes_matrices(program.model.populations)),
      bounds_(cuda::uploaded(batch.population_bounds, stream)),
      tiles_(cuda::uploaded(tree_.tiles, stream)),
      mixed_populations_(cuda::uploaded(tree_.mixed_populations, stream)),
      tasks_(cuda::uploaded(tree_.tasks, stream)),
      first_task_of_node_(cuda::uploaded(tree_.first_task_of_node, stream)),
      entries_(matrices_.entries().size()) {
  if (program.shape.kernel != engine::Kernel::streaming) return;
  const Model& model = program.model;
  const auto for_each_member = [&](u64 size) { return cuda::zeros<double>(batch.members * size, stream); };
  mixed_terms_ = for_each_member(model.most_reductions_by_population() * tree_.mixed_populations.size());
  leaves_ = for_each_member(model.most_reductions_by_population() * tree_.leaf_slots);
  tables_ = for_each_member(PopulationLayout(model).rows(program.shape.phases()) * model.populations);
}

void PopulationBuffers::update_matrices(std::span<const double> parameters) {
  if (matrices_.set_parameters(parameters)) stream_.copy(entries_.get(), matrices_.entries().data(), entries_.bytes());
}

PopulationView PopulationBuffers::view() const {
  return {.bounds = bounds_.get(),
          .tiles = tiles_.get(),
          .mixed_populations = mixed_populations_.get(),
          .tasks = tasks_.get(),
          .first_task_of_node = first_task_of_node_.get(),
          .first_root_task = u32(tree_.first_root_task),
          .mixed_tiles = u32(tree_.mixed_populations.size() / kTile),
          .leaf_slots = tree_.leaf_slots,
          .mixed_terms = mixed_terms_.get(),
          .leaves = leaves_.get(),
          .tables = tables_.get(),
          .matrices = entries_.get()};
}

}  // namespace gcmap::gpu
