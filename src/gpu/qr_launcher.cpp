#include "gpu/qr_launcher.hpp"

#include <algorithm>

#include "gpu/node_sums.hpp"
#include "gpu/qr_source.hpp"

namespace gcmap::gpu {
namespace {

// The argument of the kernels, with the device memory that all of them need.
class QrArgument {
 public:
  QrArgument(const engine::Batch& batch, const qr::Layout& layout, qr::TangentArrays arrays, double* scalar_state,
             const cuda::Stream& stream)
      : histories_(cuda::uploaded(std::vector(layout.field, layout.field + layout.fields), stream)),
        delays_(cuda::uploaded(batch.tangent_delays, stream)),
        outcomes_(batch.members),
        launch_{.layout = layout,
                .systems = batch.systems,
                .first_map = batch.own_maps().begin,
                .arrays = arrays,
                .scalar_state = scalar_state,
                .outcomes = outcomes_.get()} {
    launch_.layout.field = histories_.get();
    launch_.layout.delays = delays_.get();
  }

  [[nodiscard]] const qr::Launch& launch() const { return launch_; }
  [[nodiscard]] std::vector<qr::Outcome> read_outcomes(const cuda::Stream& stream) const {
    std::vector<qr::Outcome> outcomes(outcomes_.size());
    stream.copy(outcomes.data(), outcomes_.get(), outcomes_.bytes());
    return outcomes;
  }

 private:
  cuda::DeviceBuffer<qr::History> histories_;
  cuda::DeviceBuffer<u64> delays_;
  cuda::DeviceBuffer<qr::Outcome> outcomes_;
  qr::Launch launch_;
};

// For kernels/qr/in_block.cuh.
class BlockQrLauncher final : public QrLauncher {
 public:
  BlockQrLauncher(QrArgument argument, qr::BlockLayout layout, cudaKernel_t kernel, cuda::Grid grid,
                  const cuda::Stream& stream)
      : argument_(std::move(argument)), launch_(argument_.launch()), kernel_(kernel), grid_(grid), stream_(stream) {
    launch_.block = layout;
  }

  void enqueue(const qr::Request& request) override {
    launch_.request = request;
    stream_.launch(kernel_, grid_, &launch_);
  }
  [[nodiscard]] std::vector<qr::Outcome> read_outcomes() const override { return argument_.read_outcomes(stream_); }

 private:
  QrArgument argument_;
  qr::Launch launch_;
  cudaKernel_t kernel_;
  cuda::Grid grid_;
  const cuda::Stream& stream_;
};

// For kernels/qr/in_memory.cuh, which lists the launches.
class MemoryQrLauncher final : public QrLauncher {
 public:
  MemoryQrLauncher(QrArgument argument, const Program& program, const engine::Batch& batch, const cuda::Stream& stream)
      : argument_(std::move(argument)),
        launch_(argument_.launch()),
        shape_{int(launch_.layout.copies)},
        library_(program.load(qr_source(program.model, std::nullopt))),
        stream_(stream),
        all_maps_{.blocks = 8UL * program.hardware.processors, .threads = qr::kSystemThreads},
        each_system_{.blocks = batch.systems, .threads = qr::kSystemThreads},
        columns_(launch_.layout.variables * launch_.arrays.own_maps + launch_.layout.field_columns()),
        squares_at_once_(squares_at_once(batch)),
        node_sums_(program, library_, batch, squares_at_once_, square_elements(), qr::kNodesPerThread, stream),
        widened_(program.model.precision == Precision::f64 ? 0
                                                           : launch_.layout.variables * launch_.arrays.variable_pitch),
        field_columns_(batch.members * launch_.layout.field_columns()),
        upper_(cuda::zeros<double>(batch.systems * shape_.gram_rows() * shape_.gram_rows(), stream)),
        delayed_parts_(
            cuda::zeros<double>(launch_.layout.delayed_columns > 0 ? squares_at_once_ * square_elements() : 0, stream)),
        pivots_(cuda::zeros<qr::Pivot>(batch.members, stream)),
        progress_(batch.systems),
        panels_done_(shape_.is_one_square() ? 0 : 1 + batch.systems * strips(qr::Kind::regular)),
        needs_iteration_(1) {
    launch_.doubles = launch_.arrays;
    if (is_single()) launch_.doubles.values = widened_.get();
    launch_.field_columns = field_columns_.get();
    launch_.upper = upper_.get();
    launch_.pivots = pivots_.get();
    launch_.progress = progress_.get();
    launch_.panels_done = panels_done_.get();
    launch_.needs_iteration = needs_iteration_.get();
    launch_.delayed_parts = delayed_parts_.get();
  }

  void enqueue(const qr::Request& request) override {
    launch_.request = request;
    if (is_single()) launch("qr_widen", all_maps_);
    launch("qr_begin", each_system_);
    for (launch_.iteration = 1; launch_.iteration <= qr::kMaxIterations && iterate(); ++launch_.iteration)
      launch("qr_replace", all_maps_);
    if (request.kind == qr::Kind::trial) return;
    launch("qr_end", each_system_);
    if (is_single()) launch("qr_narrow", all_maps_);
  }
  [[nodiscard]] std::vector<qr::Outcome> read_outcomes() const override { return argument_.read_outcomes(stream_); }

 private:
  [[nodiscard]] bool is_single() const { return launch_.layout.digits == formula::digits_of(Precision::f32); }
  [[nodiscard]] u32 square_elements() const { return shape_.square_rows() * shape_.square_rows(); }
  [[nodiscard]] u64 strips(qr::Kind kind) const {
    return shape_.panels() + (kind == qr::Kind::trial ? 0 : divide_up(columns_, shape_.square_rows()));
  }

  // All ranks must choose the same number, since they exchange these squares together.
  [[nodiscard]] u64 squares_at_once(const engine::Batch& batch) const {
    const u64 nodes = divide_up(batch.workload().maps, kTile) + 2 * batch.partition.subtrees();
    return std::clamp<u64>(kGramScratchBytes / (nodes * square_elements() * sizeof(double)), 1,
                           batch.systems * shape_.squares());
  }

  void launch(const char* name, const cuda::Grid& grid) const { stream_.launch(library_.kernel(name), grid, &launch_); }

  // Returns whether another iteration is needed. With few vectors the host learns that while the solve is still
  // running, so the device does not wait for it.
  bool iterate() {
    *needs_iteration_.get() = 0;
    if (shape_.is_one_square()) {
      compute_gram("qr_factorise");
      stream_.record(assessed_);
      const u64 blocks = launch_.request.kind == qr::Kind::trial ? 0 : divide_up(columns_, qr::kSystemThreads);
      launch("qr_solve", {.blocks = launch_.systems * blocks, .threads = qr::kSystemThreads});
    } else {
      stream_.zero(panels_done_.get(), panels_done_.bytes());
      compute_gram("qr_assemble");
      const u64 blocks = shape_.panels() * strips(launch_.request.kind);
      launch("qr_eliminate", {.blocks = launch_.systems * blocks, .threads = qr::kPanelThreads});
      launch("qr_assess", each_system_);
      stream_.record(assessed_);
    }
    assessed_.wait();
    return *needs_iteration_.get() != 0;
  }

  // The kernel `last` gets the top of the reduction tree, with a block for each square.
  void compute_gram(const char* last) {
    const u64 squares = launch_.systems * shape_.squares();
    const auto use = [&](NodeSums::Nodes nodes) {
      launch_.nodes = nodes.values;
      launch_.node_count = nodes.count;
    };
    for (launch_.first_square = 0; launch_.first_square < squares; launch_.first_square += squares_at_once_) {
      launch_.squares = std::min(squares_at_once_, squares - launch_.first_square);
      use(node_sums_.tiles());
      const u64 parts = launch_.node_count + (launch_.layout.delayed_columns > 0 ? 1 : 0);
      launch("qr_gram", {.blocks = launch_.squares * parts, .threads = u64(shape_.gram_threads())});
      use(node_sums_.enqueue(launch_.squares));
      launch(last, {.blocks = launch_.squares, .threads = qr::kSystemThreads});
    }
  }

  QrArgument argument_;
  qr::Launch launch_;
  qr::Shape shape_;
  const cuda::Library& library_;
  const cuda::Stream& stream_;
  cuda::Grid all_maps_, each_system_;
  u64 columns_;
  u64 squares_at_once_;
  NodeSums node_sums_;
  cuda::DeviceBuffer<double> widened_, field_columns_, upper_, delayed_parts_;
  cuda::DeviceBuffer<qr::Pivot> pivots_;
  cuda::DeviceBuffer<qr::Progress> progress_;
  cuda::DeviceBuffer<u32> panels_done_;
  cuda::PinnedBuffer<u32> needs_iteration_;
  cuda::Event assessed_;
};

}  // namespace

std::unique_ptr<QrLauncher> make_qr_launcher(const Program& program, const engine::Batch& batch,
                                             const qr::Layout& layout, qr::TangentArrays arrays, double* scalar_state,
                                             const cuda::Stream& stream) {
  QrArgument argument(batch, layout, arrays, scalar_state, stream);
  if (const std::optional<BlockQrShape> shape = batch.split ? std::nullopt : block_qr_shape(layout, program.hardware)) {
    cudaKernel_t kernel = program.load(qr_source(program.model, shape)).kernel("qr_in_block");
    const cuda::Grid grid{.blocks = batch.systems, .threads = u64(shape->threads), .shared_bytes = shape->shared_bytes};
    if (cuda::prepare_launch(kernel, grid, program.hardware.processors))
      return std::make_unique<BlockQrLauncher>(std::move(argument), shape->layout, kernel, grid, stream);
  }
  return std::make_unique<MemoryQrLauncher>(std::move(argument), program, batch, stream);
}

}  // namespace gcmap::gpu
