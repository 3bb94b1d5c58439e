// The latencies and factors in this file are empirical: they were fitted to the kernels' times on an H200.
#include "gpu/qr_shape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/qr_plan.hpp"

namespace gcmap::gpu {
namespace {

constexpr u64 kMaxQrThreads = 512;
// An upper bound on the kernels' static shared memory, apart from what they keep for each row.
constexpr u64 kOtherSharedBytes = 4096;

u64 columns_of(const qr::Layout& layout, u64 maps) { return layout.variables * maps + layout.field_columns(); }

// The shape of in_block.cuh with as many threads and blocks as it can use, if a system fits.
std::optional<QrShape> widest_block(const Model& model, const engine::Hardware& hardware,
                                    const engine::Workload& load) {
  constexpr u64 kMaxBlocks = 16;
  const engine::QrPlan plan(model);
  if (load.ranks > 0 || model.copies * columns_of(plan.layout(), load.maps) * sizeof(double) > hardware.shared_memory)
    return std::nullopt;
  const qr::BlockLayout block(plan.layout(), int(load.maps));
  const u64 dynamic_bytes = block.size * sizeof(double);
  const u64 bytes = dynamic_bytes + model.copies * (sizeof(qr::Outcome) + sizeof(qr::Pivot)) + kOtherSharedBytes;
  if (bytes > hardware.shared_memory) return std::nullopt;

  // Enough threads for all squares of the Gram matrix, or all columns, at once.
  const int half_warps = block.parts * qr::Shape::triangle(block.side / qr::Shape{int(model.copies)}.half_warp_rows());
  const u32 threads = std::bit_ceil(u32(std::max(half_warps * qr::Shape::kHalfWarp, block.columns)));
  const u64 systems_each = divide_up(load.members / model.copies, hardware.processors);
  return QrShape{.method = QrShape::Method::in_block,
                 .threads = int(std::clamp<u64>(threads, 32, kMaxQrThreads)),
                 .blocks_per_processor =
                     int(std::clamp<u64>(std::min(systems_each, hardware.shared_memory / bytes), 1, kMaxBlocks)),
                 .shared_bytes = dynamic_bytes,
                 .static_shared_bytes = bytes - dynamic_bytes,
                 .maps = int(load.maps)};
}

}  // namespace

QrShape separate_qr(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  if (model.copies == 1) return {};
  std::optional<QrShape> shape = widest_block(model, hardware, load);
  if (!shape) return {QrShape::Method::in_memory};
  // A thread needs 64 registers for up to 16 vectors, and otherwise 128.
  const int most_threads = qr::Shape{int(model.copies)}.thread_rows() == 2 ? 1024 : 512;
  shape->blocks_per_processor = std::min(shape->blocks_per_processor, most_threads / shape->threads);
  return *shape;
}

// The step needs more registers than the decomposition, so blocks that share a multiprocessor get fewer threads. If
// there are many, a single warp is fastest, because it does not wait at barriers.
std::optional<QrShape> qr_in_batched_kernel(const Model& model, const engine::Hardware& hardware,
                                            const engine::Workload& load) {
  std::optional<QrShape> shape = widest_block(model, hardware, load);
  if (!shape) return std::nullopt;
  const u32 blocks = shape->blocks_per_processor;
  shape->threads = blocks >= 8 ? 32 : std::min<int>(shape->threads, int(std::bit_floor(kMaxQrThreads / blocks)));
  shape->is_fused = true;
  return shape;
}

// The neighbours of a map would need its vectors after the solve, which happens in another block. In single precision
// the decomposition works on a copy. Histograms have a kernel of their own for the update pass.
std::optional<QrShape> qr_in_update_pass(const Model& model, const engine::Hardware& hardware,
                                         const engine::Workload& load) {
  constexpr int kThreads = 256;
  constexpr u64 kMostBlocks = 3;
  const qr::Shape shape{int(model.copies)};
  if (model.copies == 1 || !shape.is_one_square() || load.maps < model.copies) return std::nullopt;
  if (model.stop) return std::nullopt;        // The solve would wait for a step that a stopped system never takes.
  if (model.stages > 1) return std::nullopt;  // The pass before the Gram matrix is not the one after the solve.
  if (!model.halo_values.empty() || model.precision != Precision::f64 || !model.passes[kUpdatePass].histograms.empty())
    return std::nullopt;
  const u64 bytes = shape.padded_vectors() * shape.pitch(model.tangent.value().arrays.size() * kTile) * sizeof(double);
  // A block loads and computes in turn, so it takes two to keep a multiprocessor busy.
  const u64 blocks = std::min(kMostBlocks, hardware.shared_memory / (bytes + 2 * kOtherSharedBytes));
  if (blocks < 2) return std::nullopt;
  return QrShape{QrShape::Method::in_memory, true, kThreads, int(blocks), bytes};
}

double qr_seconds(const QrShape& shape, const Model& model, const engine::Hardware& hardware,
                  const engine::Workload& load) {
  constexpr double kPivotSeconds = 0.3e-6;
  constexpr double kSlowdown = 1.7;  // of the arithmetic, against its peak
  if (shape.method == QrShape::Method::none) return 0;
  const auto vectors = double(model.copies);
  const double systems = double(load.members) / vectors;
  const auto columns = double(columns_of(engine::QrPlan(model).layout(), load.maps));
  const double arithmetic = kSlowdown * vectors * vectors * (2 * columns + vectors / 3) / hardware.operation_rate;

  // The delayed fields of a system are loaded, multiplied and stored by a single block.
  const double delayed = engine::QrPlan(model).layout().delayed_columns;
  const double block_threads = shape.method == QrShape::Method::in_block ? shape.threads : qr::kMaxRowThreads;
  const double of_delays = delayed * (2e-9 + 1.5e-6 * vectors / block_threads);
  if (shape.method == QrShape::Method::in_block) {
    const double each = std::ceil(systems / hardware.processors);
    const double busy = arithmetic * hardware.processors;
    const double alone = (shape.is_fused ? 1e-6 : 4e-6) + vectors * kPivotSeconds + busy + of_delays;
    const double issuing = 0.1e-6 + 0.06e-6 * vectors + busy;
    return std::max(std::ceil(each / shape.blocks_per_processor) * alone, each * issuing);
  }
  const double one_pass = systems * vectors * columns * sizeof(double) / hardware.bandwidth;
  const double converting = model.precision == Precision::f64 ? 0 : 4 * one_pass;
  const double small_kernels = 25e-6 + of_delays * std::ceil(systems / hardware.processors);
  if (shape.is_fused) return small_kernels + 0.7 * systems * arithmetic;
  if (qr::Shape{int(model.copies)}.is_one_square())
    return small_kernels + converting + std::max(4 * one_pass, systems * arithmetic);
  return small_kernels + converting + 1.5 * vectors * kPivotSeconds + 4 * one_pass + systems * arithmetic;
}

}  // namespace gcmap::gpu
