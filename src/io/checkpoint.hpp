// Reads and writes checkpoint files, which hold the progress of every system and the state of those that are running.
// docs/checkpoints.md describes the format.
#pragma once

#include <memory>

#include "comm/round_robin.hpp"
#include "io/hdf5.hpp"
#include "io/result_lock.hpp"
#include "plan/system_order.hpp"

namespace gcmap::io {

struct CheckpointPaths {
  explicit CheckpointPaths(const std::filesystem::path& result)
      : latest(with_suffix(result, ".checkpoint")), previous(with_suffix(latest, ".previous")) {}

  void remove() const;

  std::filesystem::path latest;
  std::filesystem::path previous;
};

// A one-dimensional dataset that holds one kind of state, for one system after another.
struct StateDataset {
  std::string name;
  h5::Type type = h5::Type::real;
  u64 per_system = 0;
  u64 per_map = 0;  // further values for each map of the system
};

// How to read a checkpoint of an earlier format, which has the same state datasets with other contents.
struct Migration {
  // Reads one system's values from a dataset as it is stored, after skipping `skip` of them.
  using ReadStored = std::function<void(std::string_view dataset, u64 skip, std::span<h5::Word> values)>;

  std::vector<StateDataset> datasets;  // as they are stored
  // Does the same in the present format, for a system whose state is that of step t.
  std::function<void(const ReadStored&, u64 t, std::string_view dataset, u64 skip, std::span<h5::Word> values)> read;
};

// What a study's checkpoints hold.
struct CheckpointSchema {
  const Study& study;
  plan::SystemOrder order;
  std::vector<StateDataset> datasets;
  std::string contents;  // describes the layout in words; a checkpoint with a different text is rejected
  // Is given the `contents` of a checkpoint of format 1. Returns nothing if the formats do not differ for this study.
  std::function<std::optional<Migration>(const CheckpointSchema&, const std::string& contents)> migration;

  [[nodiscard]] size_t index_of(std::string_view dataset) const;
  [[nodiscard]] u64 width(const StateDataset& dataset, u64 position) const;  // values per system
  [[nodiscard]] u64 bytes(std::span<const Range> positions) const;
};

// Finds the offset of a system in the state datasets, from the ranges of positions that a checkpoint stores.
class OffsetIndex {
 public:
  OffsetIndex(const CheckpointSchema& schema, std::vector<Range> positions);

  [[nodiscard]] const std::vector<Range>& positions() const { return positions_; }
  [[nodiscard]] u64 offset(const StateDataset& dataset, u64 position) const;
  [[nodiscard]] u64 size(const StateDataset& dataset) const;

 private:
  const plan::SystemOrder& order_;
  std::vector<Range> positions_;
  std::vector<u64> systems_before_{0};
  std::vector<u64> maps_before_{0};
};

// A published checkpoint, open on one rank. Throws FormatError if it is damaged, and SystemError if it cannot be read.
class Checkpoint {
 public:
  Checkpoint(const std::filesystem::path& path, const CheckpointSchema& schema);

  [[nodiscard]] std::string input() const { return file_.get<std::string>("input"); }
  [[nodiscard]] std::string input_hashes() const { return file_.get<std::string>("input_hashes"); }
  [[nodiscard]] u64 last_t() const { return file_.get<i64>("last_t"); }
  [[nodiscard]] const std::vector<plan::RangeProgress>& progress_table() const { return progress_table_; }

  // Checks the stored state against its checksums. The ranks divide this work, and each reads only its own share.
  void verify(comm::RoundRobin round_robin) const;

  // Reads from the dataset `name`, starting `skip` values after the first value of the system at `position`.
  template <class T>
  void read(std::string_view name, u64 position, u64 skip, std::span<T> values) const {
    static_assert(sizeof(T) == sizeof(h5::Word));
    const std::span words(reinterpret_cast<h5::Word*>(values.data()), values.size());
    migration_ ? read_migrated(name, position, skip, words) : read_stored(name, position, skip, words);
  }

 private:
  void read_stored(std::string_view name, u64 position, u64 skip, std::span<h5::Word> values) const;
  void read_migrated(std::string_view name, u64 position, u64 skip, std::span<h5::Word> values) const;

  const CheckpointSchema& schema_;
  h5::File file_;
  std::optional<Migration> migration_;
  OffsetIndex index_;
  std::vector<h5::Dataset> datasets_;
  std::vector<plan::RangeProgress> progress_table_;
};

// Writes the next checkpoint to a pending file. The ranks write independently, and the checkpoint becomes valid only
// when `publish` renames it.
class CheckpointWriter {
 public:
  // Collective. `stored` lists the systems whose state the file will hold, as ascending ranges that each lie within one
  // group. `lock` is null except on rank 0.
  CheckpointWriter(CheckpointPaths paths, const CheckpointSchema& schema, std::vector<Range> stored, comm::World world,
                   ResultLock* lock);

  template <class T>
  void write(std::string_view name, u64 position, u64 skip, std::span<T> values) {
    const size_t dataset = schema_.index_of(name);
    const u64 offset = index_.offset(schema_.datasets[dataset], position) + skip;
    datasets_[dataset].write({{offset, offset + values.size()}}, values.data());
    add_checksum(dataset, offset, std::as_bytes(values));
  }
  // Copies the state of systems that have not been stepped since the last checkpoint.
  void copy_from(const Checkpoint& last, Range positions, comm::RoundRobin& round_robin);

  // Collective. The latest checkpoint becomes the previous one.
  void publish(std::span<const plan::RangeProgress> progress_table, const std::string& input_hashes);

 private:
  void add_checksum(size_t dataset, u64 offset, std::span<const std::byte> bytes);
  void create();

  CheckpointPaths paths_;
  const CheckpointSchema& schema_;
  OffsetIndex index_;
  comm::World world_;
  ResultLock* lock_;
  std::optional<PendingFile> pending_;  // on rank 0
  std::optional<h5::File> file_;
  std::vector<h5::Dataset> datasets_;
  std::vector<u64> checksums_;
};

}  // namespace gcmap::io
