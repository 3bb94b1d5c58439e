#include "io/write_combiner.hpp"

#include <algorithm>
#include <utility>

namespace gcmap::io {
namespace {

constexpr u64 kLongRun = 512;  // consecutive values that are worth a system call
constexpr u64 kMaxHeldValues = 8UL << 20;

}  // namespace

u64 WriteCombiner::values_after_axis(const Box& box) const { return volume({box.begin() + i64(axis_) + 1, box.end()}); }

void WriteCombiner::write(const h5::Dataset& dataset, Box box, const h5::Word* values) {
  const u64 count = volume(box);
  if (values_after_axis(box) >= std::min(count, kLongRun)) return dataset.write(box, values);
  const u64 index = std::exchange(box[axis_], {}).begin;
  std::vector<u64> bounds;
  for (const Range range : box) bounds.insert(bounds.end(), {range.begin, range.end});
  Held& held = held_[{&dataset, std::move(bounds)}];
  held.box = std::move(box);
  held.slices[index].assign(values, values + count);
  held_values_ += count;
  if (held_values_ > kMaxHeldValues) flush();
}

void WriteCombiner::flush() {
  held_values_ = 0;
  for (auto& [key, held] : std::exchange(held_, {})) write_held(*key.first, held);
}

// Writes each run of consecutive slices as one box.
void WriteCombiner::write_held(const h5::Dataset& dataset, Held& held) const {
  const u64 inner = values_after_axis(held.box);
  std::vector<h5::Word> joined;
  for (auto next = held.slices.begin(); next != held.slices.end();) {
    Range& indices = held.box[axis_] = {next->first, next->first};
    std::vector<const h5::Word*> run;
    for (; next != held.slices.end() && next->first == indices.end; ++next, ++indices.end)
      run.push_back(next->second.data());
    joined.resize(volume(held.box));
    for (h5::Word* out = joined.data(); out != joined.data() + joined.size();) {
      for (const h5::Word*& slice : run) {
        for (u64 k = 0; k < inner; ++k) *out++ = *slice++;
      }
    }
    dataset.write(held.box, joined.data());
  }
}

}  // namespace gcmap::io
