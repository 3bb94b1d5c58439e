#include "cpu/population_sums.hpp"

#include <algorithm>

#include "comm/sections.hpp"

namespace gcmap::cpu {
namespace {

// A node without a sibling moves up as it is.
double result_of(PieceTask task, Combine kind, const double* slots) {
  double nodes[PieceTask::kLeaves];
  const double* below = slots + task.first_slot;
  u32 begin = task.begin;
  for (u32 end = task.end; end - begin > 1; begin /= 2, end = (end + 1) / 2, below = nodes) {
    for (u32 left = begin / 2 * 2; left < end; left += 2) {
      nodes[left / 2] = left < begin      ? below[left + 1]
                        : left + 1 == end ? below[left]
                                          : combine(kind, below[left], below[left + 1]);
    }
  }
  return below[begin];
}

}  // namespace

PopulationSums::PopulationSums(const Model& model, const engine::Batch& batch, const comm::World& world)
    : model_(model),
      world_(world),
      tree_(batch),
      leaves_(model.most_reductions_by_population() * tree_.leaf_slots),
      levels_(tree_.levels.size()),
      tables_{tree_.tiles.data(), batch.population_bounds.data(), leaves_.data(), tree_.leaf_slots} {}

void PopulationSums::finish(std::span<const u32> reductions, Scalars& scalars) {
  const double* below = leaves_.data();
  u64 slots_below = tree_.leaf_slots;
  const auto run = [&](u64 first_task, u64 tasks, const auto& store) {
    for (size_t k = 0; k < reductions.size(); ++k) {
      const Combine kind = model_.reductions[reductions[k]].kind;
      for (const PieceTask& task : std::span(tree_.tasks).subspan(first_task, tasks))
        store(k, task.result_slot, kind, result_of(task, kind, below + k * slots_below));
    }
  };
  for (size_t l = 0; const PieceLevel& level : tree_.levels) {
    std::vector<double>& pieces = levels_[l++];
    pieces.assign(reductions.size() * level.slots, 0.0);
    run(level.first_task, level.tasks,
        [&](size_t k, u32 slot, Combine /*kind*/, double piece) { pieces[k * level.slots + slot] = piece; });
    if (level.is_merged) comm::merge_sections(world_, pieces);
    below = pieces.data();
    slots_below = level.slots;
  }
  run(tree_.first_root_task, model_.populations, [&](size_t k, u32 population, Combine kind, double root) {
    scalars.reduced(reductions[k], population) = finalize_root(kind, root);
  });
}

}  // namespace gcmap::cpu
