#include "cpu/tile_program.hpp"

namespace gcmap::cpu {

void TileProgram::bind(Scalars& scalars) {
  scalars.run(scalar_program);
  for (const auto& [instruction, transform, part, scalar] : affines) {
    instructions[instruction].affine[transform].*part = scalars[scalar];
  }
  for (const auto& [instruction, draw] : draws) {
    instructions[instruction].key = scalars.key_of(draw);
    instructions[instruction].t = scalars.time_of(draw);
  }
  for (const auto& [instruction, node] : gathers)
    instructions[instruction].of_populations = scalars.of_populations(node);
  for (size_t b = 0; b < broadcasts.size(); ++b) {
    const double value = scalars[broadcasts[b].scalar];
    for (int k = 0; k < kRow; ++k) {
      if (broadcasts[b].precision == Precision::f64) {
        rows[b].f64[k] = value;
      } else {
        rows[b].f32[k] = float(value);
      }
    }
  }
}

// This prefetches from the four quarters of `upcoming` in turn. The hardware prefetcher runs ahead on each sequential
// stream by itself, so a core gets more memory bandwidth from four streams than from one.
void TileProgram::run_and_prefetch(const Tile& tile, Range upcoming) {
  constexpr u64 kPrefetchStreams = 4;
  constexpr u64 kLineBytes = 64;
  constexpr int kIntoL2 = 2;
  tile.bases[Operand::kBroadcasts] = reinterpret_cast<std::byte*>(rows.data());
  const u64 share = divide_up(kTile / kPrefetchStreams, instructions.size());
  u64 next = upcoming.begin + (tile.first & (upcoming.size() - 1)) / kPrefetchStreams;
  const u64 last = next + kTile / kPrefetchStreams;
  for (const Instruction& instruction : instructions) {
    const u64 end = std::min(next + share, last);
    for (const auto [column, bytes] : columns) {
      const u64 stream_bytes = upcoming.size() / kPrefetchStreams * bytes;
      for (u64 line = next * bytes / kLineBytes; line < end * bytes / kLineBytes; ++line) {
        const std::byte* address = tile.bases[column] + line * kLineBytes;
#pragma GCC unroll 4
        for (u64 stream = 0; stream < kPrefetchStreams; ++stream)
          __builtin_prefetch(address + stream * stream_bytes, 0, kIntoL2);
      }
    }
    next = end;
    instruction.run(instruction, tile);
  }
}

}  // namespace gcmap::cpu
