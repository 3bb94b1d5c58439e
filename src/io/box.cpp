#include "io/box.hpp"

namespace gcmap::io {
namespace {

void cut(Box& box, size_t axis, const std::function<void(const Box&)>& visit, u64 most) {
  const u64 values = volume(box);
  if (values <= most) return visit(box);
  const Range whole = box[axis];
  const u64 step = std::max<u64>(1, most / (values / whole.size()));
  for (u64 at = whole.begin; at < whole.end; at += step) {
    box[axis] = {at, std::min(whole.end, at + step)};
    cut(box, axis + 1, visit, most);
  }
  box[axis] = whole;
}

}  // namespace

u64 volume(const Box& box) {
  u64 values = 1;
  for (const Range range : box) values *= range.size();
  return values;
}

Box whole_box(std::span<const u64> shape) {
  Box box;
  for (const u64 size : shape) box.push_back({0, size});
  return box;
}

void for_each_piece(const Box& box, const std::function<void(const Box&)>& visit, u64 most) {
  Box piece = box;
  if (volume(box) > 0) cut(piece, 0, visit, most);
}

std::vector<Box> boxes_of(Range flat, std::span<const u64> shape) {
  std::vector<Box> boxes;
  while (!flat.empty()) {
    // Starting from the fastest-varying axis, extend the box as far as possible. An axis can take more than one index
    // only if the box covers all faster axes completely.
    Box box(shape.size());
    u64 stride = 1;
    u64 values = 1;
    for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
      const u64 index = flat.begin / stride % shape[axis];
      const u64 count = values == stride ? std::clamp<u64>(flat.size() / stride, 1, shape[axis] - index) : 1;
      box[axis] = {index, index + count};
      values *= count;
    }
    boxes.push_back(std::move(box));
    flat.begin += values;
  }
  return boxes;
}

}  // namespace gcmap::io
