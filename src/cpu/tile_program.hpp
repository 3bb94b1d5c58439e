// The instructions that one pass runs on each tile, and the scalars that they need.
#pragma once

#include <vector>

#include "cpu/instruction.hpp"
#include "cpu/scalars.hpp"

namespace gcmap::cpu {

constexpr size_t kRegisterBytes = kTile * sizeof(double);

struct TileProgram {
  // The scalar that is the scale or the shift of one of an instruction's affine steps.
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
  u32 registers = 0;            // of scratch, each of kRegisterBytes
  std::vector<Column> columns;  // that they read or write
  u64 bytes_per_map = 0;        // in those

  ScalarProgram scalar_program;
  std::vector<AffineBinding> affines;
  std::vector<DrawBinding> draws;
  std::vector<Broadcast> broadcasts;
  std::vector<Row> rows;  // one for each broadcast

  // Works out the scalars at their present time, and puts them where the instructions look.
  void bind(Scalars& scalars);

  void run(const Tile& tile) {
    tile.bases[Operand::kBroadcasts] = reinterpret_cast<std::byte*>(rows.data());
    for (const Instruction& instruction : instructions) instruction.run(instruction, tile);
  }
  // The same, but between instructions it asks for maps that come later, so that memory works while the core does.
  // `upcoming` is a group of tiles like the tile's own, each of whose tiles asks for its share.
  void run_and_prefetch(const Tile& tile, Range upcoming);
};

}  // namespace gcmap::cpu
