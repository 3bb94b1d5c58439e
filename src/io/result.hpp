// Creates, writes and reads result files. Systems are addressed by their positions (see plan/system_order.hpp).
#pragma once

#include <cmath>
#include <map>

#include "comm/round_robin.hpp"
#include "io/files.hpp"
#include "io/layout.hpp"
#include "io/write_combiner.hpp"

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

// Throws InputError if the file is not a gcmap result or has a later format, and SystemError if it cannot be read.
ResultHeader read_header(const std::filesystem::path& path);

struct Divergence {
  u64 systems = 0;  // how many have diverged
  u64 t = 0;        // the latest time at which one of them diverged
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

// Creates a result file with all its datasets and attributes, but does not write the datasets' values. Only one process
// may call it.
void create_result(const std::filesystem::path& path, const ResultLayout& layout, const std::string& input_hashes,
                   const h5::Attributes& provenance);

// Adds `timings` to those in the file, and sets the attribute `complete`. Only one process may call it, and no other
// may have the file open.
void update_result_status(const std::filesystem::path& path, Timings timings, bool complete);

// Each `box` consists of a range of positions within one group, followed by a range for each of the dataset's own
// dimensions. `chain_index` says which system of the chain at each position is meant.
class ResultFile {
 public:
  // Collective if the ranks share the file. The result of a shorter run may lack the records that begin after its end.
  ResultFile(h5::File file, const ResultLayout& layout);

  [[nodiscard]] const ResultLayout& layout() const { return layout_; }

  // These two initialise a new file before it is published. The ranks divide the work through `round_robin`.
  void write_coordinates(comm::RoundRobin round_robin) const;
  void prefill(comm::RoundRobin round_robin) const;

  // `values` must have the dataset's type. This replaces every NaN by the same bit pattern, also in the caller's
  // `values`, so that results can be compared bit for bit. In a study with chains, it may hold them back until `flush`.
  template <class T>
  void write(const std::string& name, const Box& box, u64 chain_index, T* values) const {
    static_assert(sizeof(T) == sizeof(h5::Word));
    if constexpr (std::is_same_v<T, double>) {
      std::replace_if(
          values, values + volume(box), [](double value) { return std::isnan(value); }, ieee::nan());
    }
    const h5::Dataset& dataset = datasets_.at(name);
    for (const Box& piece : layout_.locate(box, chain_index)) {
      combiner_ ? combiner_->write(dataset, piece, reinterpret_cast<const h5::Word*>(values))
                : dataset.write(piece, values);
      values += volume(piece);
    }
  }
  void flush() const;

  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const Box& box, u64 chain_index) const {
    std::vector<T> values(volume(box));
    u64 done = 0;
    for (const Box& piece : layout_.locate(box, chain_index)) {
      datasets_.at(name).read(piece, &values[done]);
      done += volume(piece);
    }
    return values;
  }

  // Copies all datasets of one part of the sweep into this file.
  void copy_part(const ResultFile& part, const std::function<void()>& between_pieces) const;
  // For lengthening a run: copies `committed_t`, and the records that this file keeps, from a result of the same study
  // with fewer steps.
  void copy_records(const std::filesystem::path& shorter, comm::RoundRobin round_robin) const;

  void sync() const { file_.sync(); }  // call `flush` first
  void close();

 private:
  const ResultLayout& layout_;
  h5::File file_;
  std::map<std::string, h5::Dataset> datasets_;
  mutable std::optional<WriteCombiner> combiner_;
};

}  // namespace gcmap::io
