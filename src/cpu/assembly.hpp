// The second half of the tile compiler: assigns each value a column or a register, and each instruction its routine.
#pragma once

#include "cpu/selection.hpp"
#include "cpu/tile_program.hpp"

namespace gcmap::cpu {

// `known` marks the scalar nodes that will already be evaluated when the program is bound to a system. The scalars that
// this program evaluates are added to it.
TileProgram assemble(const Graph& graph, Selection selection, VectorWidth width, std::vector<bool>& known);

}  // namespace gcmap::cpu
