// Joins the writes of consecutive systems of chains.
//
// A batch ends one system of each of its chains at a time. Unless the chains go along the first axis of the sweep,
// those values are scattered over a dataset, and writing them takes a system call for every few. So they are held back,
// and written together with their neighbours along that axis.
#pragma once

#include <map>

#include "io/hdf5.hpp"

namespace gcmap::io {

class WriteCombiner {
 public:
  // `axis` is the dimension of the datasets along which the chains go.
  explicit WriteCombiner(size_t axis) : axis_(axis) {}

  // `box` has a single index on that axis. The dataset must live until the next `flush`.
  void write(const h5::Dataset& dataset, Box box, const h5::Word* values);
  void flush();

 private:
  struct Held {
    Box box;
    std::map<u64, std::vector<h5::Word>> slices;  // by their index on the axis
  };

  [[nodiscard]] u64 values_after_axis(const Box& box) const;
  void write_held(const h5::Dataset& dataset, Held& held) const;

  size_t axis_;
  std::map<std::pair<const h5::Dataset*, std::vector<u64>>, Held> held_;  // by the bounds of the box on the other axes
  u64 held_values_ = 0;
};

}  // namespace gcmap::io
