// Launches the batched and the resident kernel (kernels/on_chip.cuh), once for each chunk of steps. If members may
// stop, it cuts the chunk into several launches, and leaves those that have stopped out of the later ones.
#include <algorithm>
#include <array>
#include <utility>

#include "gpu/launcher.hpp"
#include "gpu/shared_tables.hpp"
#include "kernels/shared/edges.hpp"

namespace gcmap::gpu {
namespace {

using BlockExchange = KernelShape::BlockExchange;

constexpr const char* kStartKernel = "start_on_chip";
constexpr const char* kFirstStepKernel = "first_step_on_chip";
constexpr const char* kStepKernel = "step_on_chip";

// A member that stops leaves its place idle for half a launch on average. So a launch takes a small fraction of the
// steps that have passed, but enough of them to be worth loading and storing the maps.
u64 steps_between_lists(u64 steps_so_far) { return std::clamp<u64>(steps_so_far / 8, 64, 4096); }

cuda::Grid on_chip_grid(const Program& program, u64 members) {
  const KernelShape& shape = program.shape;
  cuda::Grid grid{.blocks = shape.all_blocks(members),
                  .threads = u64(shape.threads()),
                  .shared_bytes = SharedTables(program.model, KernelProfile(program.model), shape).end};
  if (shape.block_exchange == BlockExchange::cluster) grid.cluster = shape.blocks;
  if (shape.block_exchange == BlockExchange::grid) {
    const u64 teams = std::clamp<u64>(program.hardware.processors / shape.blocks, 1, members);
    grid.blocks = teams * shape.blocks;
    grid.cooperative = true;
  }
  return grid;
}

class OnChipLauncher final : public Launcher {
 public:
  OnChipLauncher(const Program& program, std::span<const PieceLevel> piece_levels, BatchView& view,
                 const cuda::Stream& stream)
      : stream_(stream),
        view_(view),
        start_(program.library.kernel(kStartKernel)),
        first_step_(program.library.kernel(kFirstStepKernel)),
        step_(program.library.kernel(kStepKernel)),
        launch_{.blocks_per_team = static_cast<u32>(program.shape.blocks)},
        grid_(on_chip_grid(program, view.members)) {
    launch_.piece_level_count = u32(piece_levels.size());
    std::ranges::copy(piece_levels, launch_.piece_levels);
    if (program.model.stop && view.systems > 1) {
      list_running_ = program.library.kernel("list_running");
      running_ = cuda::DeviceBuffer<u32>(1 + view.members);
      next_list_t_ = view.transient;
    }
    if (program.shape.qr.is_fused) {
      step_with_qr_ = program.library.kernel("step_with_qr");
      fused_grid_ = {.blocks = view.systems,
                     .threads = grid_.threads,
                     .shared_bytes = std::max(grid_.shared_bytes, program.shape.qr.shared_bytes)};
      cuda::allow_shared_memory(step_with_qr_, fused_grid_.shared_bytes);
    }
    if (program.shape.kernel == engine::Kernel::resident) allocate_mailboxes(program);
  }

  void begin(const Chunk& chunk) override { launch_.chunk = chunk; }
  void start() override {
    launch_.running = nullptr;
    if (list_running_ != nullptr) next_list_t_ = view_.transient;
    launch(start_, 0, 0);
    launch(first_step_, 0, 0);
  }
  // There is nothing to prepare, because every launch reads the arrays and the scalar state afresh.
  void resume(u64 /*t*/) override {}
  void advance(u64 t, u64 end) override {
    while (t < end) {
      if (t >= next_list_t_) list_running(t);
      const u64 stop = std::min(end, next_list_t_);
      launch(step_, std::exchange(t, stop), stop);
      view_.orbit_buffer ^= 1;
    }
  }
  void advance_with_qr(u64 t, u64 end, const qr::Launch& qr) override {
    const qr::Fused<OnChipLaunch> launch{launch_for(t, end), qr};
    stream_.launch(step_with_qr_, fused_grid_, &launch);
    // The orbit changes its buffer at each decomposition before `end`, and at `end`.
    view_.orbit_buffer ^= (1 + Schedule(qr.times.next_due(t + 1), qr.times.every).rows_before(end)) % 2;
  }
  void flush_arrays(u64 /*t*/) override {}

 private:
  // A cluster needs them only for the pieces of its populations.
  void allocate_mailboxes(const Program& program) {
    const Model& model = program.model;
    const KernelShape& shape = program.shape;
    const u64 blocks = shape.block_exchange == BlockExchange::grid ? grid_.blocks : 0;
    const u64 of_reductions = blocks * 2 * mailbox_words(shape.nodes() * max_kernel_reductions(model));
    const u64 of_edges = blocks * 2 * mailbox_words(model.halo_values.size() * 2 * model.halo_width);
    const u64 of_pieces = grid_.blocks / shape.blocks * 2 *
                          mailbox_words(model.most_reductions_by_population() * launch_.piece_levels[0].slots);
    mailboxes_ = cuda::DeviceBuffer<u64>(of_reductions + of_edges + of_pieces);
    launch_.mailboxes = mailboxes_.get();
    launch_.edge_mailboxes = launch_.mailboxes + of_reductions;
    launch_.piece_mailboxes = launch_.edge_mailboxes + of_edges;
  }

  const OnChipLaunch& launch_for(u64 t, u64 end) {
    launch_.batch = view_;
    launch_.chunk.t = t;
    launch_.chunk.end = end;
    return launch_;
  }

  void list_running(u64 t) {
    constexpr u64 kThreads = 256;
    launch_.running = running_.get();
    stream_.zero(running_.get(), sizeof(u32));
    stream_.launch(list_running_, {.blocks = divide_up(view_.members, kThreads), .threads = kThreads},
                   &launch_for(t, t));
    next_list_t_ = t + steps_between_lists(t - view_.transient);
  }

  void launch(cudaKernel_t kernel, u64 t, u64 end) {
    stream_.zero(mailboxes_.get(), mailboxes_.bytes());
    stream_.launch(kernel, grid_, &launch_for(t, end));
  }

  const cuda::Stream& stream_;
  BatchView& view_;
  cudaKernel_t start_;
  cudaKernel_t first_step_;
  cudaKernel_t step_;
  cudaKernel_t step_with_qr_ = nullptr;
  cudaKernel_t list_running_ = nullptr;
  cuda::DeviceBuffer<u32> running_;
  u64 next_list_t_ = kNever;
  OnChipLaunch launch_;
  cuda::Grid grid_, fused_grid_;
  cuda::DeviceBuffer<u64> mailboxes_;
};

}  // namespace

bool prepare_on_chip_launch(const Program& program, u64 members) {
  const cuda::Grid grid = on_chip_grid(program, members);
  return std::ranges::all_of(std::array{kStartKernel, kFirstStepKernel, kStepKernel}, [&](const char* name) {
    return cuda::prepare_launch(program.library.kernel(name), grid, program.hardware.processors);
  });
}

std::unique_ptr<Launcher> make_on_chip_launcher(const Program& program, std::span<const PieceLevel> piece_levels,
                                                BatchView& view, const cuda::Stream& stream) {
  return std::make_unique<OnChipLauncher>(program, piece_levels, view, stream);
}

}  // namespace gcmap::gpu
