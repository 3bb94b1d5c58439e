// Launches the streaming kernels (kernels/streaming.cuh). Each pass of a step takes one kernel over the maps, then any
// kernels that reduce levels of the reduction tree, an allreduce if the batch is split, and one kernel that computes
// the fields. Long sequences of steps are launched as CUDA graphs.
#include <algorithm>
#include <map>
#include <utility>

#include "gpu/tree_launcher.hpp"

namespace gcmap::gpu {
namespace {

constexpr int kMinGraphSteps = 16;
// A graph is made for each different sequence of steps, up to this many. Others are launched kernel by kernel.
constexpr u64 kMaxGraphs = 64;

// Which of the passes that are not always the same run in a step, and how. Equal steps launch the same kernels.
struct StepKind {
  bool observes = false;
  bool counts_in_update = false;
  bool counts_later = false;
  bool records_formulas = false;

  auto operator<=>(const StepKind&) const = default;
};

struct PassKernels {
  cudaKernel_t pass;
  cudaKernel_t counting_pass;  // null if it has no histograms
  TreeKernels tree;
  When when;
};

class StreamingLauncher final : public Launcher {
 public:
  StreamingLauncher(const Program& program, const engine::Batch& batch, BatchView& view, const cuda::Stream& stream)
      : program_(program),
        stream_(stream),
        view_(view),
        trajectory_times_(batch.record_times.trajectories),
        warps_(std::min<u64>(program.shape.warps, batch.partition.tiles_per_subtree())),
        init_step_states_(program.library.kernel("init_step_states")),
        chunk_(1),
        step_states_(view.members * program.step_state_bytes),
        tree_(program_, batch, max_kernel_reductions(program.model), warps_, stream) {
    for (size_t p = 0; p < program.model.passes.size(); ++p) {
      const auto kernel = [&](const std::string& kind) { return program.library.kernel(kind + std::to_string(p)); };
      passes_.push_back({kernel("pass_"),
                         program.model.passes[p].histograms.empty() ? nullptr : kernel("counting_pass_"),
                         {kernel("reduce_"), kernel("finalize_"), u64(kernel_reductions(program.model, p))},
                         program.model.passes[p].when});
    }
    if (program.shape.qr.is_fused) {
      fused_tree_.emplace(program_, batch, max_kernel_reductions(program.model), 1, stream);
      step_with_qr_ = program.library.kernel("step_with_qr");
      cuda::allow_shared_memory(step_with_qr_, program.shape.qr.shared_bytes);
    }
    if (batch.selection.count > 0)
      recorded_nodes_ = batch.selection.map(batch.selection.count - 1) / (warps_ * kTile) + 1;
    if (batch.split && !program.model.halo_values.empty())
      halo_ = batch.partition.halo_of(batch.rank, program.model.halo_width);
  }

  void begin(const Chunk& chunk) override { stream_.copy(chunk_.get(), &chunk, sizeof chunk); }

  void start() override {
    stale_steps_ = 0;
    const StreamingLaunch launch = launch_at(0);
    launch_pass(passes_[kStartPass].pass, launch, false);
    tree_.enqueue(passes_[kStartPass].tree, launch, true);
    init_step_states(0);
    enqueue_step(0, false);
  }

  void resume(u64 t) override {
    stale_steps_ = 0;
    init_step_states(t + 1);
    if (program_.model.halo_values.empty()) return;
    store_arrays_at(t);
    fill_ghosts(t);
  }

  void advance(u64 begin, u64 end) override {
    const u64 phases = program_.shape.phases();
    const u64 period = phases * divide_up(kMinGraphSteps, phases);
    // A graph would fix which buffer of the orbit each step reads.
    const bool in_graphs =
        program_.model.copies == 1 && (program_.exchange == nullptr || program_.exchange->can_be_captured());
    bool is_graph_running = false;
    for (u64 t = begin; t < end;) {
      // A graph can be used once the kernels' arguments repeat, which needs `stale_steps_` to have reached the replay
      // depth. This tests t instead, because all ranks must decide alike, and `stale_steps_` is reset only on those
      // whose arrays were read.
      const bool is_periodic = t - begin >= u64(program_.shape.replay) && t % phases == 0 && t + period <= end;
      if (const cuda::Graph* graph = in_graphs && is_periodic ? graph_for({t + 1, t + period + 1}) : nullptr) {
        stream_.launch(*graph);
        is_graph_running = true;
        t += period;
      } else {
        // With NCCL_GRAPH_MIXING_SUPPORT=0, a plain call to NCCL may not be made while a graph that uses it is running.
        if (std::exchange(is_graph_running, false) && program_.exchange != nullptr) stream_.wait();
        stale_steps_ = std::min(stale_steps_ + 1, program_.shape.replay);
        ++t;
        enqueue_step(t, t > begin + 1);
      }
    }
  }

  void advance_with_qr(u64 /*t*/, u64 end, const qr::Launch& qr) override {
    stale_steps_ = 1;
    enqueue_step(end, false, &qr);
  }

  void flush_arrays(u64 t) override {
    if (stale_steps_ > 0 && program_.shape.replay > 1) store_arrays_at(t);
    stale_steps_ = 0;
  }

 private:
  [[nodiscard]] StreamingLaunch launch_at(u64 t) const {
    const int phase = static_cast<int>(t % program_.shape.phases());
    return {.batch = view_,
            .chunk = chunk_.get(),
            .step_states = step_states_.get(),
            .phase = phase,
            .stale_steps = stale_steps_};
  }

  // Repeats the update pass of t, so that all blocks store their arrays and halo values at t.
  void store_arrays_at(u64 t) {
    StreamingLaunch launch = launch_at(t);
    launch.is_step_taken = true;
    launch_pass(passes_[kUpdatePass].pass, launch, false);
    view_.orbit_buffer ^= 1;
  }

  [[nodiscard]] StepKind kind_of_step(u64 t) const {
    const auto is_due = [&](const Schedule& times) { return times.first_from(t) == t; };
    StepKind kind;
    for (const model::Pass& pass : program_.model.passes) {
      kind.observes |= pass.when == When::after_transient && t >= view_.transient;
      kind.records_formulas |= pass.when == When::trajectories_due && is_due(trajectory_times_);
      bool& counts = pass.when == When::histograms_due ? kind.counts_later : kind.counts_in_update;
      for (const u32 h : pass.histograms) counts |= is_due(program_.model.histograms[h].times);
    }
    return kind;
  }

  // The graph that runs the steps `times`, or null if there are too many graphs already.
  const cuda::Graph* graph_for(Range times) {
    std::vector<StepKind> kinds(times.size());
    for (u64 k = 0; k < kinds.size(); ++k) kinds[k] = kind_of_step(times.begin + k);
    if (const auto known = graphs_.find(kinds); known != graphs_.end()) return &known->second;
    if (graphs_.size() == kMaxGraphs) return nullptr;
    if (program_.exchange != nullptr) stream_.wait();  // Capturing calls NCCL, and another graph may be running.
    cuda::Graph graph = stream_.capture([&] {
      for (u64 t = times.begin; t < times.end; ++t) enqueue_step(t, true);
    });
    return &graphs_.emplace(std::move(kinds), std::move(graph)).first->second;
  }

  // `follows_step` says that the last kernel in the stream is the one that ended the step before, so that this step's
  // first may overlap with it. With `qr`, the update pass is the fused kernel.
  void enqueue_step(u64 t, bool follows_step, const qr::Launch* qr = nullptr) {
    const StepKind kind = kind_of_step(t);
    const auto reduces = [&](size_t p) { return p < passes_.size() && runs_in_step(passes_[p].when, kind.observes); };
    StreamingLaunch launch = launch_at(t);
    for (size_t p = kUpdatePass; p < passes_.size(); ++p) {
      const PassKernels& kernels = passes_[p];
      launch.is_step_taken = p > kUpdatePass;
      launch.ends_step = !reduces(p + 1);
      const bool is_fused = p == kUpdatePass && qr != nullptr;
      if (is_fused) {
        launch_fused_pass({launch, *qr});
      } else if (kernels.counting_pass != nullptr && (p == kUpdatePass ? kind.counts_in_update : kind.counts_later)) {
        launch_counting_pass(kernels.counting_pass, launch, follows_step);
      } else if (reduces(p)) {
        launch_pass(kernels.pass, launch, follows_step);
      } else if (kernels.when == When::trajectories_due && kind.records_formulas && recorded_nodes_ > 0) {
        launch.out_count = recorded_nodes_;
        stream_.launch(kernels.pass, grid(recorded_nodes_, 32 * warps_, follows_step), &launch);
      }
      if (p == kUpdatePass) {
        launch.batch.orbit_buffer = view_.orbit_buffer ^= 1;
        fill_ghosts(t);
      }
      if (reduces(p)) (is_fused ? fused_tree_.value() : tree_).enqueue(kernels.tree, launch, halo_.sends.empty());
    }
  }

  [[nodiscard]] cuda::Grid grid(u64 blocks, u64 threads, bool overlaps) const {
    return {.blocks = blocks * view_.members,
            .threads = threads,
            .overlaps = overlaps && program_.hardware.architecture >= 90};
  }

  void launch_pass(cudaKernel_t kernel, StreamingLaunch launch, bool overlaps) const {
    tree_.set_output(launch);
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

  void fill_ghosts(u64 t) const {
    if (halo_.sends.empty()) return;
    const u64 values = program_.model.halo_values.size();
    const u64 length = view_.own_maps + 2UL * program_.model.halo_width;
    std::vector<double*> rows;
    for (u64 member = 0; member < view_.members; ++member) {
      for (u64 h = 0; h < values; ++h) rows.push_back(view_.halo_values + ((member * 2 + t % 2) * values + h) * length);
    }
    program_.exchange->fill_ghosts(halo_, rows, stream_);
  }

  void init_step_states(u64 t) const {
    StreamingLaunch launch = launch_at(0);
    launch.t = t;
    stream_.launch(init_step_states_, {.blocks = divide_up(view_.members, 32), .threads = 32}, &launch);
  }

  Program program_;
  const cuda::Stream& stream_;
  BatchView& view_;
  Schedule trajectory_times_;
  u64 recorded_nodes_ = 0;  // of the first level, up to the last that has a selected map
  u64 warps_;               // warps per block of a pass, limited so that a block's tiles lie within one subtree
  std::vector<PassKernels> passes_;
  cudaKernel_t init_step_states_;
  cudaKernel_t step_with_qr_ = nullptr;
  cuda::DeviceBuffer<Chunk> chunk_;
  cuda::DeviceBuffer<char> step_states_;
  TreeLauncher tree_;
  std::optional<TreeLauncher> fused_tree_;  // for `step_with_qr_`, which writes a leaf for each tile
  comm::Halo halo_;
  std::map<std::vector<StepKind>, cuda::Graph> graphs_;
  int stale_steps_ = 0;  // see StreamingLaunch
};

}  // namespace

std::unique_ptr<Launcher> make_streaming_launcher(const Program& program, const engine::Batch& batch, BatchView& view,
                                                  const cuda::Stream& stream) {
  return std::make_unique<StreamingLauncher>(program, batch, view, stream);
}

}  // namespace gcmap::gpu
