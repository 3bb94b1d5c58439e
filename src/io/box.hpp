// Rectangular pieces of arrays of any rank.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/range.hpp"

namespace gcmap::io {

// A range for each dimension, the slowest first. Without any it is one value.
using Box = std::vector<Range>;

// The most values that pass between memory and a file at once: few enough to stay in the cache.
constexpr u64 kPieceValues = 1UL << 18;

u64 volume(const Box& box);
Box whole_box(std::span<const u64> shape);

// Cuts `box` into pieces of at most `most` values that follow each other in row-major order.
void for_each_piece(const Box& box, const std::function<void(const Box&)>& visit, u64 most = kPieceValues);

// The few boxes that make up the row-major indices `flat` of an array, in order.
std::vector<Box> boxes_of(Range flat, std::span<const u64> shape);

}  // namespace gcmap::io
