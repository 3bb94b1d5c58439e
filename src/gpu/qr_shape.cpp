// The latencies and factors in this file are empirical: they were fitted to the kernels' times on an H200.
#include "gpu/qr_shape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "engine/qr_plan.hpp"

namespace gcmap::gpu {
namespace {

constexpr u64 kMaxQrThreads = 512;
constexpr u64 kOtherSharedBytes =
    4096;  // an upper bound on the kernels' static shared memory, apart from the rows' outcomes

// The most that any system of the workload can have.
qr::Layout largest_layout(const Model& model, const engine::Workload& load) {
  const model::Tangent& tangent = model.tangent.value();
  return {.maps = load.maps,
          .copies = u32(model.copies),
          .variables = u32(tangent.arrays.size()),
          .fields = u32(tangent.fields.size()),
          .delayed_columns = u32(engine::most_delayed_columns(model))};
}

u64 columns_of(const qr::Layout& layout) {
  return layout.variables * round_up(layout.maps, qr::kDotLanes) + layout.field_columns();
}

}  // namespace

// clang-format off
int tune(const char* name, int value) { const char* text = std::getenv(name); return text ? std::atoi(text) : value; } // TUNE
// clang-format on

qr::BlockLayout block_layout(const qr::Layout& layout) {
  const qr::Shape shape{int(layout.copies)};
  const int side = shape.padded_vectors();
  const int tiles = int(divide_up(layout.maps, kTile));
  const int parts = tiles + (layout.delayed_columns > 0 ? 1 : 0);
  // The last of several panels may reach beyond the last row of U.
  const int spare_rows = shape.vectors > qr::BlockLayout::kPanel ? qr::BlockLayout::kPanel : 0;
  const int columns = int(columns_of(layout));
  return {.tiles = tiles,
          .parts = parts,
          .first_row = (parts * side + spare_rows) * side,
          .pitch = int(shape.pitch(columns)),
          .padded_maps = int(round_up(layout.maps, qr::kDotLanes)),
          .first_field_column = columns - int(layout.field_columns()),
          .columns = columns};
}

QrShape separate_qr(const Model& model, const engine::Hardware& hardware, const engine::Workload& load) {
  if (model.copies == 1) return {};
  const QrShape in_memory{QrShape::Method::in_memory};
  const qr::Layout layout = largest_layout(model, load);
  const qr::Shape shape{int(model.copies)};
  if (load.ranks > 0 || model.copies * columns_of(layout) * sizeof(double) > hardware.shared_memory) return in_memory;
  const qr::BlockLayout block = block_layout(layout);
  const u64 dynamic_bytes = (block.first_row + u64(shape.padded_vectors()) * block.pitch) * sizeof(double);
  const u64 bytes = dynamic_bytes + model.copies * (sizeof(qr::Outcome) + sizeof(qr::Pivot)) + kOtherSharedBytes;
  if (bytes > hardware.shared_memory) return in_memory;

  // Enough threads for all squares of the Gram matrix, or all columns, at once.
  const int groups = block.parts * qr::Shape::triangle(shape.padded_vectors() / shape.group_rows());
  const u64 wanted = std::max(groups * qr::Shape::kGroupThreads, block.columns);
  const u64 threads = tune("QT", std::clamp<u64>(std::bit_ceil(wanted), 32, kMaxQrThreads));
  // A thread needs 64 registers for up to 16 vectors, and otherwise 128. A block that is alone may have more.
  const u64 with_registers = (shape.thread_rows() == 2 ? 1024 : 512) / threads;
  const u64 with_systems = std::bit_ceil(divide_up(load.members / model.copies, hardware.processors));
  const u64 blocks = tune("QB", std::min({with_registers, with_systems, hardware.shared_memory / bytes}));
  return {QrShape::Method::in_block, false, int(threads), int(blocks), dynamic_bytes};
}

// The neighbours of a map would need its vectors after the solve, which happens in another block. In single precision
// the decomposition works on a copy. Histograms have a kernel of their own for the update pass.
std::optional<QrShape> qr_in_update_pass(const Model& model, const engine::Hardware& hardware,
                                         const engine::Workload& load) {
  constexpr int kThreads = 256;
  constexpr u64 kMostBlocks = 3;
  const qr::Shape shape{int(model.copies)};
  if (model.copies == 1 || !shape.is_one_square() || load.maps < model.copies) return std::nullopt;
  if (!model.halo_values.empty() || model.precision != Precision::f64 || !model.passes[kUpdatePass].histograms.empty())
    return std::nullopt;
  const u64 bytes = shape.padded_vectors() * shape.pitch(model.tangent.value().arrays.size() * kTile) * sizeof(double);
  // A block loads and computes in turn, so it takes two to keep a multiprocessor busy.
  const u64 blocks = std::min(kMostBlocks, hardware.shared_memory / (bytes + 2 * kOtherSharedBytes));
  if (blocks < 2) return std::nullopt;
  return QrShape{QrShape::Method::in_memory, true, tune("QT", kThreads), tune("QB", int(blocks)), bytes};
}

double qr_seconds(const QrShape& shape, const Model& model, const engine::Hardware& hardware,
                  const engine::Workload& load) {
  constexpr double kPivotSeconds = 0.3e-6;
  constexpr double kSlowdown = 1.7;  // of the arithmetic, against its peak
  if (shape.method == QrShape::Method::none) return 0;
  const auto vectors = double(model.copies);
  const double systems = double(load.members) / vectors;
  const auto columns = double(columns_of(largest_layout(model, load)));
  const double arithmetic = kSlowdown * vectors * vectors * (2 * columns + vectors / 3) / hardware.operation_rate;

  if (shape.method == QrShape::Method::in_block) {
    const double each = std::ceil(systems / hardware.processors);
    const double busy = arithmetic * hardware.processors;
    const double alone = (shape.is_fused ? 2e-6 : 5e-6) + vectors * kPivotSeconds + busy;
    const double issuing = 0.4e-6 + 0.06e-6 * vectors + busy;
    return std::max(std::ceil(each / shape.blocks_per_processor) * alone, each * issuing);
  }
  const double one_pass = systems * vectors * columns * sizeof(double) / hardware.bandwidth;
  const double converting = model.precision == Precision::f64 ? 0 : 4 * one_pass;
  if (shape.is_fused) return 25e-6 + 0.7 * systems * arithmetic;
  if (qr::Shape{int(model.copies)}.is_one_square())
    return 25e-6 + converting + std::max(4 * one_pass, systems * arithmetic);
  return 35e-6 + converting + 1.5 * vectors * kPivotSeconds + 4 * one_pass + systems * arithmetic;
}

}  // namespace gcmap::gpu
