// The part of the result file that belongs to the present systems of one batch.
#pragma once

#include "io/result.hpp"

namespace gcmap::run {

// Each `box` consists of a range of systems, counted from 0 within the batch, followed by a range for each of the
// dataset's own dimensions. It may have any size. A task of the writer thread takes a copy, because the batch may
// meanwhile move on along its chains.
struct BatchFile {
  const io::ResultFile* result = nullptr;
  plan::PositionList positions;
  u64 chain_index = 0;

  bool operator==(const BatchFile&) const = default;

  [[nodiscard]] const io::ResultLayout& layout() const { return result->layout(); }
  [[nodiscard]] Range systems() const { return {0, positions.size()}; }

  template <class T>
  void write(const std::string& dataset, const io::Box& box, T* values) const {
    for_each_piece(box, [&](const io::Box& piece) {
      result->write(dataset, piece, chain_index, std::exchange(values, values + io::volume(piece)));
    });
  }

  template <class T>
  void fill(const std::string& dataset, const io::Box& box, T value) const {
    std::vector<T> values(std::min(io::volume(box), io::kPieceValues), value);
    for_each_piece(box, [&](const io::Box& piece) { result->write(dataset, piece, chain_index, values.data()); });
  }

  // For a dataset with one t, or -1, for each system. A -1 keeps what the file has, because a resumed run may be
  // repeating steps after which that t was found.
  void add_times(const std::string& dataset, std::span<const i64> times) const {
    if (std::ranges::max(times) < 0) return;
    for_each_piece({systems()}, [&](const io::Box& piece) {
      std::vector<i64> merged = result->read<i64>(dataset, piece, chain_index);
      for (u64 k = 0; k < merged.size(); ++k) merged[k] = times[k] < 0 ? merged[k] : times[k];
      result->write(dataset, piece, chain_index, merged.data());
      times = times.subspan(merged.size());
    });
  }

 private:
  // The pieces have positions in place of systems.
  void for_each_piece(io::Box box, const std::function<void(const io::Box&)>& visit) const {
    positions.for_each(box.front(), [&](Range consecutive, u64 /*first*/) {
      box.front() = consecutive;
      io::for_each_piece(box, visit);
    });
  }
};

}  // namespace gcmap::run
