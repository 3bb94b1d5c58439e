// The messages that bring each rank of a split system the prefix sums at the ends of its maps' windows. A rank receives
// about twice as many values as it has maps, whatever the radius.
#pragma once

#include "engine/batch.hpp"
#include "kernels/shared/window.hpp"

namespace gcmap::engine {

// The radius of each window, for one system's values of Model::parameters.
std::vector<u64> radii_of(const Model& model, const Batch& batch, std::span<const double> parameters);

// Adds the messages for one window of one member, whose WindowLayout begins at the index `first`. `buffer` is the one
// that has the running sums.
void add_window_messages(comm::Halo& messages, const Batch& batch, u64 radius, u64 first, u64 buffer);

}  // namespace gcmap::engine
