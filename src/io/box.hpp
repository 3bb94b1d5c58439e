// Rectangular regions (hyperslabs) of arrays with any number of dimensions.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/range.hpp"

namespace gcmap::io {

// An index range for each dimension, the slowest-varying first. A box with no dimensions is a single value.
using Box = std::vector<Range>;

// The largest number of values in one read or write. It is small enough for the buffer to stay in the cache.
constexpr u64 kPieceValues = 1UL << 18;

u64 volume(const Box& box);
Box whole_box(std::span<const u64> shape);

// Cuts `box` into pieces of at most `most` values that follow each other in row-major order.
void for_each_piece(const Box& box, const std::function<void(const Box&)>& visit, u64 most = kPieceValues);

// Converts the range `flat` of row-major indices into a short list of boxes that cover it, in the same order.
std::vector<Box> boxes_of(Range flat, std::span<const u64> shape);

}  // namespace gcmap::io
