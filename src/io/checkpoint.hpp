// Checkpoint files: how far each system has got, and the state of those in flight. docs/checkpoints.md has the format.
#pragma once

#include <memory>

#include "io/hdf5.hpp"
#include "io/result_lock.hpp"
#include "plan/order.hpp"

namespace gcmap {

struct CheckpointPaths {
  explicit CheckpointPaths(const std::filesystem::path& result)
      : latest(beside(result, ".checkpoint")), previous(beside(latest, ".previous")) {}

  void remove() const;

  std::filesystem::path latest;
  std::filesystem::path previous;
};

// A flat dataset that holds one kind of state, system after system.
struct Shelf {
  std::string name;
  h5::Type type = h5::Type::real;
  u64 per_system = 0;
  u64 per_map = 0;  // further values for each map of the system
};

// What a study's checkpoints hold.
struct Inventory {
  const Study& study;
  Order order;
  std::vector<Shelf> shelves;
  std::string contents;  // in words; a checkpoint with others is of no use

  [[nodiscard]] u64 width(const Shelf& shelf, u64 position) const;  // the values of one system
  [[nodiscard]] u64 bytes(std::span<const Range> positions) const;
};

// Where on the shelves the systems lie that a file has room for.
class Room {
 public:
  Room(const Inventory& inventory, std::vector<Range> positions);

  [[nodiscard]] const std::vector<Range>& positions() const { return positions_; }
  [[nodiscard]] u64 offset(const Shelf& shelf, u64 position) const;
  [[nodiscard]] u64 size(const Shelf& shelf) const;

 private:
  const Order& order_;
  std::vector<Range> positions_;
  std::vector<u64> systems_before_{0};
  std::vector<u64> maps_before_{0};
};

// A published checkpoint, open on one rank. Throws FormatError if it is damaged, and SystemError if it cannot be read.
class Checkpoint {
 public:
  Checkpoint(const std::filesystem::path& path, const Inventory& inventory);

  [[nodiscard]] std::string input() const { return file_.get<std::string>("input"); }
  [[nodiscard]] std::string input_hashes() const { return file_.get<std::string>("input_hashes"); }
  [[nodiscard]] u64 last_t() const { return file_.get<i64>("last_t"); }
  [[nodiscard]] std::vector<Standing> ledger() const;

  // Reads this rank's turns of all the state, against their checksums.
  void verify(Turns turns) const;

  // From `skip` values past the first of the system at `position`.
  template <class T>
  void read(size_t shelf, u64 position, u64 skip, std::span<T> values) const {
    const u64 offset = room_.offset(inventory_.shelves[shelf], position) + skip;
    shelves_[shelf].read({{offset, offset + values.size()}}, values.data());
  }

 private:
  const Inventory& inventory_;
  h5::File file_;
  Room room_;
  std::vector<h5::Dataset> shelves_;
};

// The next checkpoint. Each rank writes by itself, and it counts only once `publish` has renamed it.
class CheckpointWriter {
 public:
  // Collective. `room` is ascending, each range within one group. Only rank 0 has the `lock`.
  CheckpointWriter(CheckpointPaths paths, const Inventory& inventory, std::vector<Range> room, World world,
                   ResultLock* lock);

  template <class T>
  void write(size_t shelf, u64 position, u64 skip, std::span<T> values) {
    const u64 offset = room_.offset(inventory_.shelves[shelf], position) + skip;
    shelves_[shelf].write({{offset, offset + values.size()}}, values.data());
    note(shelf, offset, std::as_bytes(values));
  }
  // Takes over the state of systems that have not moved since the last checkpoint.
  void carry(const Checkpoint& last, Range positions, Turns& turns);

  // Collective. The latest checkpoint becomes the previous one.
  void publish(std::span<const Standing> ledger, const std::string& input_hashes);

 private:
  void note(size_t shelf, u64 offset, std::span<const std::byte> bytes);
  void create();

  CheckpointPaths paths_;
  const Inventory& inventory_;
  Room room_;
  World world_;
  ResultLock* lock_;
  std::optional<Draft> draft_;  // on rank 0
  std::optional<h5::File> file_;
  std::vector<h5::Dataset> shelves_;
  std::vector<u64> checksums_;
};

}  // namespace gcmap
