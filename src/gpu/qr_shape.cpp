#include "gpu/qr_shape.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace gcmap::gpu {
namespace {

constexpr u64 kMaxBlockThreads = 512;

}  // namespace

std::optional<BlockQrShape> block_qr_shape(const qr::Layout& layout, const engine::Hardware& hardware) {
  const qr::Shape shape{int(layout.copies)};
  const u64 padded_maps = round_up(layout.maps, qr::kDotLanes);
  const u64 columns = layout.variables * padded_maps + layout.field_columns();
  const u64 tiles = divide_up(layout.maps, kTile);
  const u64 parts = tiles + (layout.delayed_columns > 0 ? 1 : 0);
  const u64 side = shape.padded_vectors();
  // The last of several panels may reach beyond the last row of U.
  const u64 first_row = (parts * side + (shape.vectors > qr::BlockLayout::kPanel ? qr::BlockLayout::kPanel : 0)) * side;
  const u64 dynamic_bytes = (first_row + side * shape.pitch(columns)) * sizeof(double);
  const u64 bytes = dynamic_bytes + layout.copies * (sizeof(qr::Outcome) + sizeof(qr::Pivot)) + 4096;
  if (bytes > hardware.shared_memory) return std::nullopt;
  // Enough threads for all squares of the Gram matrix, or all columns, at once.
  const u64 groups = parts * qr::Shape::triangle(shape.padded_vectors() / shape.group_rows());
  const u64 wanted = std::max(groups * qr::Shape::kGroupThreads, columns);
  const u64 threads = std::clamp<u64>(std::bit_ceil(wanted), 32, kMaxBlockThreads);
  // A thread needs 64 registers for up to 16 vectors, and otherwise 128.
  const u64 with_registers = (shape.thread_rows() == 2 ? 1024 : 512) / threads;
  const qr::BlockLayout block{.tiles = int(tiles),
                              .parts = int(parts),
                              .first_row = int(first_row),
                              .pitch = int(shape.pitch(columns)),
                              .padded_maps = int(padded_maps),
                              .first_field_column = int(layout.variables * padded_maps),
                              .columns = int(columns)};
  return BlockQrShape{block, int(threads),
                      int(std::bit_floor(std::min(with_registers, hardware.shared_memory / bytes))), dynamic_bytes};
}

double qr_seconds(const Model& /*model*/, const engine::Hardware& /*hardware*/, const engine::Workload& /*load*/) { return 0; }

}  // namespace gcmap::gpu
