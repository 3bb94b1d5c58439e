// How much memory the engines give each array of a system.
#pragma once

#include "model/model.hpp"

namespace gcmap::engine {

// With several copies of a system, the first would overwrite the orbit that the others have yet to read. So the arrays
// of the orbit that change then have two buffers: all copies read one, and the first copy writes the other.
inline bool has_two_buffers(const Model& model, u32 array) {
  return model.copies > model.copies_of(array) && model.arrays[array].next;
}

// The number of values that an engine stores of the array for each map of a system.
inline u64 stored_per_map(const Model& model, u32 array) {
  return has_two_buffers(model, array) ? 2 : model.copies_of(array);
}

// The bytes for each map of a system, of all arrays before the array `end`.
inline u64 stored_bytes_before(const Model& model, size_t end) {
  u64 bytes = 0;
  for (u32 a = 0; a < end; ++a) bytes += stored_per_map(model, a) * formula::bytes_of(model.arrays[a].precision);
  return bytes;
}

}  // namespace gcmap::engine
