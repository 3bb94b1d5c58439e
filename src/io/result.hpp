// A result file, written and read by the positions of its systems.
#pragma once

#include <cmath>
#include <map>

#include "comm/round_robin.hpp"
#include "io/files.hpp"
#include "io/layout.hpp"

namespace gcmap::io {

// The root attributes that gcmap itself relies on.
struct ResultHeader {
  std::string input;
  std::string input_hashes;  // of the { file, dataset } inputs
  u64 last_t = 0;
  u64 part = 0;
  u64 parts = 1;
  bool complete = false;
};

// Throws InputError for a file that is no result or is of a later format, and SystemError if it cannot be read.
ResultHeader read_header(const std::filesystem::path& path);

struct Divergence {
  u64 systems = 0;
  u64 t = 0;  // of one of them
};

Divergence read_divergence(const h5::File& file);

struct Timings {
  double compiling = 0;
  double stepping = 0;
  double writing = 0;

  void operator+=(const Timings& more) {
    *this = {compiling + more.compiling, stepping + more.stepping, writing + more.writing};
  }
};

Timings read_timings(const h5::File& file);

// Lays out a file, with every object that it will ever have and none of their values. For one process.
void create_result(const std::filesystem::path& path, const ResultLayout& layout, const std::string& input_hashes,
                   const h5::Attributes& provenance);

// Adds to the file's timings, and says whether it is complete. For one process, when no other has the file open.
void update_result_status(const std::filesystem::path& path, Timings timings, bool complete);

// A box of a variable is a range of positions within one group, and then a range for each of its own dimensions.
class ResultFile {
 public:
  ResultFile(h5::File file, const ResultLayout& layout);  // collective if the ranks share the file

  [[nodiscard]] const ResultLayout& layout() const { return layout_; }

  // What a new file needs before it appears.
  void write_coordinates(comm::RoundRobin round_robin) const;
  void prefill(comm::RoundRobin round_robin) const;

  // Gives every NaN the same bits, in `values` too.
  template <class T>
  void write(const std::string& name, const Box& box, T* values) const {
    if constexpr (std::is_same_v<T, double>) {
      std::replace_if(
          values, values + volume(box), [](double value) { return std::isnan(value); }, ieee::nan());
    }
    for (const Box& piece : layout_.locate(box)) {
      datasets_.at(name).write(piece, values);
      values += volume(piece);
    }
  }
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const Box& box) const {
    std::vector<T> values(volume(box));
    u64 done = 0;
    for (const Box& piece : layout_.locate(box)) {
      datasets_.at(name).read(piece, &values[done]);
      done += volume(piece);
    }
    return values;
  }
  template <class T>
  void fill(const std::string& name, const Box& box, T value) const {
    std::vector<T> values(std::min(volume(box), kPieceValues), value);
    for_each_piece(box, [&](const Box& piece) { write(name, piece, values.data()); });
  }

  // All that a part holds.
  void copy_part(const ResultFile& part, const std::function<void()>& between_pieces) const;
  // The records of the same study with fewer steps, as far as this file keeps them, and how far they are committed.
  void copy_records(const std::filesystem::path& shorter, comm::RoundRobin round_robin) const;

  void sync() const { file_.sync(); }
  void close();

 private:
  const ResultLayout& layout_;
  h5::File file_;
  std::map<std::string, h5::Dataset> datasets_;
};

}  // namespace gcmap::io
