// The instructions that one pass runs on each tile, and the scalars that they need.
#pragma once

#include <vector>

#include "cpu/instruction.hpp"
#include "cpu/scalars.hpp"

namespace gcmap::cpu {

constexpr size_t kRegisterBytes = kTile * sizeof(double);

struct TileProgram {
  // The scalar that is the scale or the shift of one of an instruction's affine transforms.
  struct AffineBinding {
    u32 instruction;
    int transform;
    double Affine::*part;
    NodeId scalar;
  };
  struct DrawBinding {
    u32 instruction;
    Node draw;
  };
  struct GatherBinding {
    u32 instruction;
    NodeId node;
  };
  struct Broadcast {
    NodeId scalar;
    Precision precision;
  };
  struct Column {
    u32 number;
    int value_bytes;
  };
  union alignas(64) Row {
    double f64[kRow];
    float f32[kRow];
  };

  std::vector<Instruction> instructions;
  u32 registers = 0;            // the number that it uses, each of kRegisterBytes
  std::vector<Column> columns;  // those that the instructions read or write
  u64 bytes_per_map = 0;        // in all those columns together

  ScalarProgram scalar_program;
  std::vector<AffineBinding> affines;
  std::vector<DrawBinding> draws;
  std::vector<GatherBinding> gathers;
  std::vector<Broadcast> broadcasts;
  std::vector<Row> rows;  // one for each broadcast

  // Computes the scalars at their current t, and copies them into the instructions and the broadcast rows.
  void bind(Scalars& scalars);

  void run(const Tile& tile) {
    tile.bases[Operand::kBroadcasts] = reinterpret_cast<std::byte*>(rows.data());
    for (const Instruction& instruction : instructions) instruction.run(instruction, tile);
  }
  // Like `run`, but it prefetches between instructions, so that memory accesses overlap with the arithmetic. `upcoming`
  // holds the maps of the thread's next group of tiles. Each tile of the current group prefetches an equal share of it.
  void run_and_prefetch(const Tile& tile, Range upcoming);
};

}  // namespace gcmap::cpu
