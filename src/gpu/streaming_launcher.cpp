// Launches the streaming kernels (kernels/streaming.cuh). Each pass of a step takes one kernel over the maps, then any
// kernels that reduce levels of the reduction tree, an allreduce if the batch is split, and one kernel that computes
// the fields. Long sequences of steps are launched as CUDA graphs.
#include <algorithm>
#include <utility>

#include "gpu/edge_layout.hpp"
#include "gpu/launch_choice.hpp"
#include "gpu/pass_sequence.hpp"
#include "gpu/population_launcher.hpp"
#include "gpu/tree_launcher.hpp"
#include "gpu/window_launcher.hpp"

namespace gcmap::gpu {
namespace {

constexpr u64 kMinGraphSteps = 16;
// Kernels of successive graphs do not overlap, which costs about 2 µs. So in a chunk that is long enough to repay the
// longer capture, a graph holds several periods, if they are all the same.
constexpr u64 kLongChunkSteps = 4096;
constexpr u64 kPeriodsInLongGraph = 4;
// A graph is made for each different sequence of passes, up to this many. Others are launched kernel by kernel.
constexpr u64 kMaxGraphs = 64;

// A deferred pass has none.
struct PassKernels {
  cudaKernel_t pass = nullptr;
  cudaKernel_t counting_pass = nullptr;  // only if it has histograms
  TreeKernels tree{};
};

struct CapturedPasses {
  std::vector<PlannedPass> passes;
  cuda::Graph graph;
};

class StreamingLauncher final : public Launcher {
 public:
  StreamingLauncher(const Program& program, const engine::Batch& batch, std::span<const PieceLevel> piece_levels,
                    BatchView& view, const cuda::Stream& stream)
      : program_(program),
        stream_(stream),
        view_(view),
        sequence_(program_.model, program_.shape, batch.transient, batch.record_times.trajectories),
        warps_(std::min<u64>(program.shape.warps, batch.partition.tiles_per_subtree())),
        init_step_states_(program.library.kernel("init_step_states")),
        predict_(program.library.kernel("predict")),
        store_arrays_(program.library.kernel("store_arrays")),
        chunk_(1),
        step_states_(cuda::zeros<char>(view.members * program.step_state_bytes, stream)),
        tree_(program_, batch,
              std::max(max_kernel_reductions(program.model), reductions_of_update(program.shape, program.model)),
              warps_, stream),
        edges_(program.model, program.shape, view.own_maps) {
    for (size_t p = 0; p < program.model.passes.size(); ++p) passes_.push_back(kernels_of(p));
    if (!program.model.windows.empty()) windows_.emplace(program_, batch, warps_ * kTile, stream);
    if (program.model.populations > 0) populations_.emplace(program_, view.members, piece_levels, stream);
    if (program.shape.qr.is_fused) {
      fused_tree_.emplace(program_, batch, max_kernel_reductions(program.model), 1, stream);
      step_with_qr_ = program.library.kernel("step_with_qr");
      cuda::allow_shared_memory(step_with_qr_, program.shape.qr.shared_bytes);
    }
    if (batch.selection.count > 0)
      recorded_nodes_ = batch.selection.map(batch.selection.count - 1) / (warps_ * kTile) + 1;
    if (batch.split && !program.model.halo_values.empty())
      halo_ = edges_.in_rows(batch.partition.halo_of(batch.rank, program.model.halo_width));
  }

  // A graph has fixed the messages of the windows.
  void set_parameters(std::span<const double> values) override {
    if (windows_ && windows_->set_parameters(values)) graphs_.clear();
  }

  void begin(const Chunk& chunk) override { stream_.copy(chunk_.get(), &chunk, sizeof chunk); }

  void start() override {
    StreamingLaunch launch = launch_with({});
    if (populations_) populations_->begin_start(launch);
    for (u32 round = 1; round <= program_.model.start_rounds; ++round) {
      launch.ends_step = round == program_.model.start_rounds;
      launch_pass(passes_[kStartPass].pass, launch, false);
      finish_pass(kStartPass, tree_, launch, true);
    }
    init_step_states(0);
    enqueue(sequence_.start(), false);
    advance(0, 0);
  }

  void resume(u64 t) override {
    sequence_.restart(t);
    init_step_states(t + 1);
    if (program_.model.halo_values.empty() && !windows_) return;
    store_arrays();
    share_between_maps(sequence_.present().phase);
  }

  void advance(u64 begin, u64 end) override {
    const u64 phases = program_.shape.phases();
    const u64 stages = program_.shape.stages;
    const u64 period = round_up(kMinGraphSteps * stages, phases) / stages;
    bool is_graph_running = false;
    while (!sequence_.has_finished(end)) {
      // A graph can be used once the kernels' arguments repeat, which needs `stale_steps` to have reached its limit.
      // This tests t instead, because all ranks must decide alike, and `stale_steps` is reset only on those whose
      // arrays were read.
      const u64 t = sequence_.time();
      const bool arguments_repeat = (t - begin) * stages >= u64(program_.shape.oldest_store()) &&
                                    sequence_.substep() % phases == 0 && t + period <= end;
      // A graph would fix which buffer of the orbit each step reads.
      const bool suits_graph = arguments_repeat && program_.model.copies == 1;
      const bool suits_long_graph = end - begin >= kLongChunkSteps && t + kPeriodsInLongGraph * period <= end;
      if (suits_graph && choice_.wants_graphs() && launch_graph(period, suits_long_graph, end)) {
        is_graph_running = true;
        continue;
      }
      // With NCCL_GRAPH_MIXING_SUPPORT=0, a plain call to NCCL may not be made while a graph that uses it is running.
      if (std::exchange(is_graph_running, false) && program_.exchange != nullptr) stream_.wait();
      // As long as such a graph exists, NCCL may give plain calls a host function too.
      if (!choice_.wants_graphs()) graphs_.clear();
      const auto enqueue_pass = [&] {
        const bool follows_step = sequence_.substep() > begin * stages;
        enqueue(sequence_.next(end), follows_step);
      };
      if (suits_graph && choice_.is_in_trial()) {
        choice_.run(period, [&] {
          while (sequence_.time() < t + period) enqueue_pass();
        });
      } else {
        enqueue_pass();
      }
    }
  }

  void advance_with_qr(u64 /*t*/, u64 end, const qr::Launch& qr) override { enqueue(sequence_.next(end), false, &qr); }

  void flush_arrays(u64 t) override {
    if (sequence_.present().stale_steps > 0 && program_.shape.oldest_store() > 1) store_arrays();
    sequence_.restart(t);
  }

  [[nodiscard]] std::optional<engine::LaunchTimes> launch_times() const override { return choice_.times(); }

 private:
  [[nodiscard]] PassKernels kernels_of(size_t p) const {
    if (program_.shape.defers(p)) return {};
    const Model& model = program_.model;
    const auto kernel = [&](const std::string& kind) { return program_.library.kernel(kind + std::to_string(p)); };
    const int reductions = p == kUpdatePass ? reductions_of_update(program_.shape, model) : kernel_reductions(model, p);
    const bool is_only_by_population = std::ssize(model.reductions_by_population(model.passes[p])) == reductions;
    return {kernel("pass_"),
            model.passes[p].histograms.empty() ? nullptr : kernel("counting_pass_"),
            {kernel("reduce_"), kernel("finalize_"), is_only_by_population ? 0 : u64(reductions)}};
  }

  [[nodiscard]] StreamingLaunch launch_with(const PassSteps& steps) const {
    return {.batch = view_, .chunk = chunk_.get(), .step_states = step_states_.get(), .steps = steps};
  }

  void store_arrays() {
    launch_pass(store_arrays_, launch_with(sequence_.present()), false);
    view_.orbit_buffer ^= 1;
  }

  // Runs the passes of one or more periods as a graph. Returns false, and does nothing, if that would be one too many.
  bool launch_graph(u64 period, bool may_be_long, u64 end) {
    const auto plan = [&](PassSequence& sequence, u64 steps, std::vector<PlannedPass>& planned) {
      for (const u64 until = sequence.time() + steps; sequence.time() < until;) planned.push_back(sequence.next(end));
    };
    PassSequence after = sequence_;
    std::vector<PlannedPass> passes;
    plan(after, period, passes);
    if (may_be_long) {
      PassSequence later = after;
      std::vector<PlannedPass> longer = passes;
      plan(later, (kPeriodsInLongGraph - 1) * period, longer);
      if (std::equal(longer.begin() + std::ssize(passes), longer.end(), longer.begin())) {
        after = later;
        passes = std::move(longer);
      }
    }
    auto captured = std::ranges::find(graphs_, passes, &CapturedPasses::passes);
    const bool is_new = captured == graphs_.end();
    if (is_new) {
      if (graphs_.size() == kMaxGraphs) return false;
      if (program_.exchange != nullptr) stream_.wait();  // Capturing calls NCCL, and another graph may be running.
      cuda::Graph graph = stream_.capture([&] {
        for (const PlannedPass& pass : passes) enqueue(pass, true);
      });
      captured = graphs_.insert(graphs_.end(), {std::move(passes), std::move(graph)});
    }
    // The first launch of a graph also uploads it, so it is no fair sample.
    const auto launch = [&] { stream_.launch(captured->graph); };
    is_new ? launch() : choice_.run(after.time() - sequence_.time(), launch);
    sequence_ = after;
    return true;
  }

  // `follows_step` says that the last kernel in the stream is the one that ended the step before, so that the first
  // kernel here may overlap with it. With `qr`, the update pass is the fused kernel.
  void enqueue(const PlannedPass& planned, bool follows_step, const qr::Launch* qr = nullptr) {
    const std::vector<model::Pass>& passes = program_.model.passes;
    const auto reduces = [&](size_t p) { return p < passes.size() && runs_in_step(passes[p].when, planned.observes); };
    StreamingLaunch launch = launch_with(planned.steps);
    launch.ends_step = !reduces(kUpdatePass + 1);
    enqueue_update(launch, planned.counts, follows_step, qr);

    launch.batch = view_;
    launch.steps.stored_age = launch.steps.storable_age;
    for (size_t p = kUpdatePass + 1; p < passes.size(); ++p) {
      if (reduces(p)) {
        launch.ends_step = !reduces(p + 1);
        launch_pass(passes_[p].pass, launch, follows_step);
        finish_pass(p, tree_, launch, true);
      } else if (passes[p].when == When::histograms_due && planned.counts_later) {
        launch_counting_pass(passes_[p].counting_pass, launch, follows_step);
      } else if (passes[p].when == When::trajectories_due && planned.records_formulas && recorded_nodes_ > 0) {
        launch.out_count = recorded_nodes_;
        stream_.launch(passes_[p].pass, grid(recorded_nodes_, 32 * warps_, follows_step), &launch);
      }
    }
  }

  void enqueue_update(const StreamingLaunch& launch, bool counts, bool follows_step, const qr::Launch* qr) {
    const PassKernels& kernels = passes_[kUpdatePass];
    const int new_steps = launch.steps.count[0];
    if (new_steps > 1) launch_for_each_member(predict_, launch, std::exchange(follows_step, true));
    if (qr != nullptr) {
      launch_fused_pass({launch, *qr});
    } else if (counts) {
      launch_counting_pass(kernels.counting_pass, launch, follows_step);
    } else {
      launch_pass(kernels.pass, launch, follows_step);
    }
    view_.orbit_buffer ^= 1;
    const bool follows_kernel = new_steps == 0 || share_between_maps(launch.steps.phase);
    finish_pass(kUpdatePass, qr != nullptr ? fused_tree_.value() : tree_, launch, follows_kernel);
  }

  void finish_pass(size_t pass, const TreeLauncher& tree, const StreamingLaunch& launch, bool follows_kernel) const {
    tree.enqueue(passes_[pass].tree, launch, follows_kernel);
    if (populations_) populations_->finish_pass(pass, launch);
  }

  [[nodiscard]] cuda::Grid grid(u64 blocks, u64 threads, bool overlaps) const {
    return {.blocks = blocks * view_.members,
            .threads = threads,
            .overlaps = overlaps && program_.hardware.architecture >= 90};
  }

  // With one thread for each member.
  void launch_for_each_member(cudaKernel_t kernel, const StreamingLaunch& launch, bool overlaps) const {
    cuda::Grid blocks = grid(1, 32, overlaps);
    blocks.blocks = divide_up(view_.members, 32);
    stream_.launch(kernel, blocks, &launch);
  }

  void launch_pass(cudaKernel_t kernel, StreamingLaunch launch, bool overlaps) const {
    tree_.set_output(launch);
    if (windows_) launch.node_order = windows_->node_order();
    stream_.launch(kernel, grid(launch.out_count, 32 * warps_, overlaps), &launch);
  }

  void launch_counting_pass(cudaKernel_t kernel, StreamingLaunch launch, bool overlaps) const {
    tree_.set_output(launch);
    launch.nodes_per_block =
        nodes_per_counting_block(program_.shape, program_.hardware, launch.out_count * view_.members);
    cuda::Grid blocks = grid(divide_up(launch.out_count, launch.nodes_per_block), 32 * warps_, overlaps);
    blocks.shared_bytes = program_.shape.shared_count_bytes();
    stream_.launch(kernel, blocks, &launch);
  }

  void launch_fused_pass(qr::Fused<StreamingLaunch> launch) const {
    const QrShape& shape = program_.shape.qr;
    fused_tree_.value().set_output(launch.step);
    stream_.launch(step_with_qr_,
                   {.blocks = view_.systems * launch.step.out_count,
                    .threads = u64(shape.threads),
                    .shared_bytes = shape.shared_bytes},
                   &launch);
  }

  // Gives the maps what the update pass has computed for each other. Returns false if the last thing in the stream is
  // then an exchange between ranks, with which no kernel can overlap.
  bool share_between_maps(int phase) const {
    if (windows_) windows_->enqueue(view_, phase % 2);
    if (!halo_.sends.empty())
      program_.exchange->fill_ghosts(halo_, edges_.rows_at(phase, view_.edges, view_.members), stream_);
    return halo_.sends.empty() && !(windows_ && view_.split);
  }

  void init_step_states(u64 t) const {
    StreamingLaunch launch = launch_with({});
    launch.t = t;
    launch_for_each_member(init_step_states_, launch, false);
    if (populations_) populations_->restore(launch);
  }

  Program program_;
  const cuda::Stream& stream_;
  BatchView& view_;
  PassSequence sequence_;
  u64 recorded_nodes_ = 0;  // of the first level, up to the last that has a selected map
  u64 warps_;               // warps per block of a pass, limited so that a block's tiles lie within one subtree
  std::vector<PassKernels> passes_;
  cudaKernel_t init_step_states_, predict_, store_arrays_;
  cudaKernel_t step_with_qr_ = nullptr;
  cuda::DeviceBuffer<Chunk> chunk_;
  cuda::DeviceBuffer<char> step_states_;
  TreeLauncher tree_;
  std::optional<TreeLauncher> fused_tree_;  // for `step_with_qr_`, which writes a leaf for each tile
  std::optional<WindowLauncher> windows_;
  std::optional<PopulationLauncher> populations_;
  EdgeLayout edges_;
  comm::Halo halo_;
  LaunchChoice choice_{program_.exchange, stream_};
  std::vector<CapturedPasses> graphs_;
};

}  // namespace

std::unique_ptr<Launcher> make_streaming_launcher(const Program& program, const engine::Batch& batch,
                                                  std::span<const PieceLevel> piece_levels, BatchView& view,
                                                  const cuda::Stream& stream) {
  return std::make_unique<StreamingLauncher>(program, batch, piece_levels, view, stream);
}

}  // namespace gcmap::gpu
