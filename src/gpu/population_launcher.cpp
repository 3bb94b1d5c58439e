#include "gpu/population_launcher.hpp"

#include <fmt/format.h>

#include <utility>

namespace gcmap::gpu {

PopulationLauncher::PopulationLauncher(const Program& program, u64 members, std::span<const PieceLevel> levels,
                                       const cuda::Stream& stream)
    : program_(program), stream_(stream) {
  const Model& model = program.model;
  for (const PieceLevel& level : levels) {
    const u64 size = members * model.most_reductions_by_population() * level.slots;
    levels_.push_back(
        {level, cuda::zeros<double>(size, stream), cuda::DeviceBuffer<double>(level.is_merged ? size : 0)});
  }
  const PopulationLayout layout(model);
  for (size_t p = 0; p < model.passes.size(); ++p) {
    PassKernels& kernels = passes_.emplace_back();
    if (!model.reductions_by_population(model.passes[p]).empty())
      kernels.level = program.library.kernel(fmt::format("combine_pieces_{}", p));
    for (int phase = 0; phase < layout.phases_of(p); ++phase)
      kernels.phases.push_back(program.library.kernel(fmt::format("populations_{}_{}", p, phase)));
  }
}

void PopulationLauncher::launch_for_each_population(const char* kernel, const StreamingLaunch& launch) const {
  const PopulationLaunch argument{.pass = launch};
  const u64 threads = launch.batch.members * program_.model.populations;
  stream_.launch(program_.library.kernel(kernel),
                 {.blocks = divide_up(threads, PopulationLaunch::kThreads), .threads = PopulationLaunch::kThreads},
                 &argument);
}

void PopulationLauncher::finish_pass(size_t pass, const StreamingLaunch& launch) const {
  PopulationLaunch argument{.pass = launch};
  bool follows_kernel = true;
  const auto launch_for = [&](cudaKernel_t kernel, u64 lanes) {
    const u64 threads = launch.batch.members * round_up(lanes, 32);
    if (threads == 0) return;
    stream_.launch(kernel,
                   {.blocks = divide_up(threads, PopulationLaunch::kThreads),
                    .threads = PopulationLaunch::kThreads,
                    .overlaps = std::exchange(follows_kernel, true) && program_.hardware.architecture >= 90},
                   &argument);
  };
  const PassKernels& kernels = passes_[pass];
  for (const auto& [tasks, own, merged] : std::span(levels_).first(kernels.level != nullptr ? levels_.size() : 0)) {
    argument.level = tasks;
    argument.above = {own.get(), tasks.slots};
    launch_for(kernels.level, u64(tasks.tasks) * PieceTask::kLanes);
    argument.below = argument.above;
    if (!tasks.is_merged) continue;
    program_.exchange->merge_sections(own.get(), merged.get(), own.size(), stream_);
    argument.below.values = merged.get();
    follows_kernel = false;
  }
  const u64 populations = program_.model.populations;
  for (cudaKernel_t phase : kernels.phases)
    launch_for(phase, populations * program_.shape.population_lanes(populations));
}

}  // namespace gcmap::gpu
