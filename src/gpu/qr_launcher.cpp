#include "gpu/qr_launcher.hpp"

#include <algorithm>
#include <utility>

#include "comm/sections.hpp"
#include "gpu/node_sums.hpp"

namespace gcmap::gpu {
namespace {

// For many vectors, the tiles' parts of the Gram matrices take at most this much, unless those of one square need more.
constexpr u64 kGramScratchBytes = 64UL << 20;

// What the two methods have in common.
class QrLauncherBase : public QrLauncher {
 public:
  explicit QrLauncherBase(const QrContext& context)
      : context_(context),
        delays_(cuda::uploaded(context.batch.tangent_delays, context.stream)),
        outcomes_(context.batch.members) {
    launch_ = {.maps = context.batch.maps(),
               .delays = delays_.get(),
               .times = engine::QrPlan(context.program.model, context.batch).times(),
               .systems = context.batch.systems,
               .first_map = context.batch.own_maps().begin,
               .arrays = context.arrays,
               .scalar_state = context.scalar_state,
               .outcomes = outcomes_.get()};
  }

  // The kernels stop at each decomposition, but the host need not wait for them there. A model with several copies does
  // not replay, so its arrays are always up to date.
  void advance(u64 t, u64 end) override {
    if (context_.program.shape.qr.is_fused) return advance_fused(t, end);
    while (t < end) {
      const u64 qr_t = launch_.times.next_due(t + 1);
      const u64 stop = std::min(end, qr_t);
      context_.steps.advance(std::exchange(t, stop), stop);
      if (t == qr_t) orthonormalise(launch_.times.request_at(t));
    }
  }

  [[nodiscard]] std::vector<qr::Outcome> read_outcomes() const override {
    std::vector<qr::Outcome> outcomes(outcomes_.size());
    context_.stream.copy(outcomes.data(), outcomes_.get(), outcomes_.bytes());
    return outcomes;
  }

 protected:
  virtual void advance_fused(u64 t, u64 end) = 0;

  void launch(const char* kernel, const cuda::Grid& grid) const {
    context_.stream.launch(context_.program.library.kernel(kernel), grid, &launch_);
  }

  QrContext context_;
  qr::Launch launch_{};

 private:
  cuda::DeviceBuffer<u64> delays_;
  cuda::DeviceBuffer<qr::Outcome> outcomes_;
};

// For kernels/qr/in_block.cuh.
class BlockQrLauncher final : public QrLauncherBase {
 public:
  explicit BlockQrLauncher(const QrContext& context)
      : QrLauncherBase(context),
        grid_{.blocks = launch_.systems,
              .threads = u64(context.program.shape.qr.threads),
              .shared_bytes = context.program.shape.qr.shared_bytes} {
    cuda::allow_shared_memory(context.program.library.kernel("qr_in_block"), grid_.shared_bytes);
  }

  void orthonormalise(const qr::Request& request) override {
    launch_.request = request;
    launch("qr_in_block", grid_);
    context_.steps.resume(request.t);
  }

 private:
  void advance_fused(u64 t, u64 end) override { context_.steps.advance_with_qr(t, end, launch_); }

  cuda::Grid grid_;
};

// For kernels/qr/in_memory.cuh, which lists the launches.
class MemoryQrLauncher final : public QrLauncherBase {
 public:
  explicit MemoryQrLauncher(const QrContext& context)
      : QrLauncherBase(context),
        plan_(context.program.model),
        shape_{int(plan_.layout().copies)},
        all_maps_{.blocks = 8UL * context.program.hardware.processors, .threads = qr::kSystemThreads},
        each_system_{.blocks = launch_.systems,
                     .threads = std::min<u64>(qr::kMaxRowThreads,
                                              round_up(shape_.vectors * (1UL + plan_.layout().delayed_columns), 32))},
        maps_{0, plan_.layout().variables * launch_.arrays.own_maps},
        all_columns_{0, maps_.end + plan_.layout().field_columns()},
        squares_at_once_(squares_at_once()),
        node_sums_(context.program, context.batch, squares_at_once_, square_elements(), qr::kNodesPerThread,
                   context.stream),
        widened_(is_single() ? plan_.layout().variables * launch_.arrays.variable_pitch : 0),
        field_columns_(context.batch.members * plan_.layout().field_columns()),
        upper_(cuda::zeros<double>(launch_.systems * shape_.gram_rows() * shape_.gram_rows(), context.stream)),
        delayed_parts_(cuda::zeros<double>(has_delays() ? squares_at_once_ * square_elements() : 0, context.stream)),
        pivots_(cuda::zeros<qr::Pivot>(context.batch.members, context.stream)),
        progress_(launch_.systems),
        panels_done_(shape_.is_one_square() ? 0 : 1 + launch_.systems * strips(all_columns_)),
        needs_iteration_(1) {
    launch_.doubles = launch_.arrays;
    if (is_single()) launch_.doubles.values = widened_.get();
    launch_.field_columns = field_columns_.get();
    launch_.upper = upper_.get();
    launch_.pivots = pivots_.get();
    launch_.progress = progress_.get();
    launch_.panels_done = panels_done_.get();
    launch_.needs_iteration = needs_iteration_.get();
    launch_.nodes = node_sums_.tiles().values;
    launch_.node_count = node_sums_.tiles().count;
    launch_.delayed_parts = delayed_parts_.get();
  }

  void orthonormalise(const qr::Request& request) override { decompose(request, {}); }

 private:
  // The parts of a decomposition that the fused kernel does in the steps before and after it.
  struct FusedParts {
    bool gram = false;
    bool solve = false;
  };

  // A decomposition leaves its solve to the next step, unless the chunk ends with it.
  void advance_fused(u64 t, u64 end) override {
    for (bool is_solve_due = false; t < end;) {
      const u64 qr_t = launch_.times.next_due(t + 1);
      if (const u64 stop = std::min(end, qr_t - 1); !is_solve_due && stop > t) {
        context_.steps.advance(std::exchange(t, stop), stop);
        continue;
      }
      launch_.is_solve_due = is_solve_due;
      launch_.is_gram_due = qr_t == t + 1;
      context_.steps.advance_with_qr(t, t + 1, launch_);
      ++t;
      is_solve_due = t == qr_t && decompose(launch_.times.request_at(t), {.gram = true, .solve = t < end});
    }
  }

  // Returns whether it has left the solve for the maps to the fused kernel, which it can only if one iteration is
  // enough.
  bool decompose(const qr::Request& request, FusedParts fused) {
    const bool is_trial = request.kind == qr::Kind::trial;
    launch_.request = request;
    if (is_single()) launch("qr_widen", all_maps_);
    launch("qr_begin", each_system_);
    launch_.iteration = 1;
    bool needs_another = iterate(is_trial ? Range() : Range{fused.solve ? maps_.end : 0, all_columns_.end}, fused);
    const bool leaves_solve = fused.solve && !needs_another;
    if (fused.solve && needs_another) solve(maps_);
    while (needs_another) {
      launch("qr_replace", all_maps_);
      if (launch_.iteration == qr::kMaxIterations) break;
      ++launch_.iteration;
      needs_another = iterate(all_columns_, {});
    }
    if (is_trial) return false;
    launch("qr_end", each_system_);
    if (is_single()) launch("qr_narrow", all_maps_);
    context_.steps.resume(request.t);
    return leaves_solve;
  }

  // Solves for `columns`, and returns whether another iteration is needed. With few vectors the host learns that while
  // the solve is still running, so the device does not wait for it.
  bool iterate(Range columns, FusedParts fused) {
    *needs_iteration_.get() = 0;
    if (shape_.is_one_square()) {
      compute_gram(fused, "qr_factorise");
      context_.stream.record(assessed_);
      solve(columns);
    } else {
      context_.stream.zero(panels_done_.get(), panels_done_.bytes());
      compute_gram(fused, "qr_assemble");
      launch("qr_eliminate",
             {.blocks = launch_.systems * shape_.panels() * strips(columns), .threads = qr::kPanelThreads});
      launch("qr_assess", each_system_);
      context_.stream.record(assessed_);
    }
    assessed_.wait();
    return *needs_iteration_.get() != 0;
  }

  // The kernel `last` gets the top of the reduction tree, with a block for each square.
  void compute_gram(FusedParts fused, const char* last) {
    const u64 squares = launch_.systems * shape_.squares();
    for (launch_.first_square = 0; launch_.first_square < squares; launch_.first_square += squares_at_once_) {
      launch_.squares = std::min(squares_at_once_, squares - launch_.first_square);
      launch_.first_part = fused.gram ? launch_.node_count : 0;
      const u64 parts = launch_.node_count + (has_delays() ? 1 : 0) - launch_.first_part;
      launch("qr_gram", {.blocks = launch_.squares * parts, .threads = u64(shape_.gram_threads())});
      launch_.top = node_sums_.enqueue(launch_.squares);
      launch(last, {.blocks = launch_.squares, .threads = qr::kSystemThreads});
    }
  }

  void solve(Range columns) {
    launch_.first_column = columns.begin;
    launch_.end_column = columns.end;
    launch("qr_solve",
           {.blocks = launch_.systems * divide_up(columns.size(), qr::kSystemThreads), .threads = qr::kSystemThreads});
  }

  [[nodiscard]] bool is_single() const { return context_.program.model.precision == Precision::f32; }
  [[nodiscard]] bool has_delays() const { return plan_.layout().delayed_columns > 0; }
  [[nodiscard]] u32 square_elements() const { return shape_.square_rows() * shape_.square_rows(); }
  [[nodiscard]] u64 strips(Range columns) const {
    return shape_.panels() + divide_up(columns.size(), shape_.square_rows());
  }

  // All ranks must choose the same number, since they exchange these squares together.
  [[nodiscard]] u64 squares_at_once() const {
    const engine::Batch& batch = context_.batch;
    if (shape_.is_one_square()) return batch.systems;
    const u64 nodes = divide_up(batch.workload().maps, kTile) + 2 * comm::Sections(batch.partition, batch.rank).slots();
    return std::clamp<u64>(kGramScratchBytes / (nodes * square_elements() * sizeof(double)), 1,
                           batch.systems * shape_.squares());
  }

  engine::QrPlan plan_;  // of the model, as the kernels are compiled for it
  qr::Shape shape_;
  cuda::Grid all_maps_, each_system_;
  Range maps_, all_columns_;  // as Column in in_memory.cuh numbers them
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

std::unique_ptr<QrLauncher> make_qr_launcher(const QrContext& context) {
  if (context.program.shape.qr.method == QrShape::Method::in_block) return std::make_unique<BlockQrLauncher>(context);
  return std::make_unique<MemoryQrLauncher>(context);
}

}  // namespace gcmap::gpu
