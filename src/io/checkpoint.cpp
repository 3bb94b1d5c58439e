#include "io/checkpoint.hpp"

#include <array>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "io/gather.hpp"

namespace gcmap {
namespace {

namespace fs = std::filesystem;

constexpr i64 kCheckpointFormat = 1;

// The tables, with a row for each range of positions or of values.
struct Table {
  const char* name;
  u64 width;
  const char* columns;
};
constexpr Table kRoom{"room", 2, "begin end"};
constexpr Table kLedger{"ledger", 5, "begin end t stored done"};
constexpr Table kChecksums{"checksums", 4, "shelf offset count hash"};

i64 checksum(std::span<const u64> values) { return i64(hash(std::as_bytes(values))); }

void write_table(const h5::File& file, const Table& table, std::span<const u64> values) {
  const h5::Dataset dataset =
      file.add(table.name, std::array{values.size() / table.width, table.width}, h5::Type::integer);
  dataset.describe(table.columns);
  dataset.write(dataset.box(), values.data());
  file.set(fmt::format("{}_hash", table.name), checksum(values));
}

std::vector<u64> read_table(const h5::File& file, const Table& table) {
  const h5::Dataset dataset = file.dataset(table.name);
  std::vector<u64> values = dataset.read<u64>(dataset.box());
  if (checksum(values) != file.get<i64>(fmt::format("{}_hash", table.name))) {
    throw FormatError(fmt::format("the checksum of its {} is wrong", table.name));
  }
  return values;
}

std::vector<Range> read_room(const h5::File& file, const Inventory& inventory) {
  if (const i64 format = file.get<i64>("checkpoint_format"); format > kCheckpointFormat) {
    throw InputError(fmt::format("the checkpoint is of format {}, and this gcmap reads up to {}; use a later release",
                                 format, kCheckpointFormat));
  }
  if (file.get<std::string>("contents") != inventory.contents) throw FormatError("it holds another study's state");
  const std::vector<u64> rows = read_table(file, kRoom);
  std::vector<Range> room;
  for (size_t at = 0; at < rows.size(); at += kRoom.width) room.push_back({rows[at], rows[at + 1]});
  if (!room.empty() && room.back().end > system_count(inventory.study)) throw FormatError("it is of another sweep");
  return room;
}

std::vector<h5::Dataset> open_shelves(const h5::File& file, const Inventory& inventory) {
  std::vector<h5::Dataset> shelves;
  shelves.reserve(inventory.shelves.size());
  for (const Shelf& shelf : inventory.shelves) shelves.push_back(file.dataset(shelf.name));
  return shelves;
}

}  // namespace

void CheckpointPaths::remove() const {
  for (const fs::path& path : {Draft::path_for(latest), previous, latest}) fs::remove(path);
}

u64 Inventory::width(const Shelf& shelf, u64 position) const {
  return shelf.per_system + shelf.per_map * order.maps_at(position);
}

u64 Inventory::bytes(std::span<const Range> positions) const {
  u64 values = 0;
  for (const Range range : positions) {
    for (const Shelf& shelf : shelves) values += range.size() * width(shelf, range.begin);
  }
  return values * sizeof(double);
}

Room::Room(const Inventory& inventory, std::vector<Range> positions)
    : order_(inventory.order), positions_(std::move(positions)) {
  for (const Range range : positions_) {
    systems_before_.push_back(systems_before_.back() + range.size());
    maps_before_.push_back(maps_before_.back() + range.size() * order_.maps_at(range.begin));
  }
}

u64 Room::offset(const Shelf& shelf, u64 position) const {
  const size_t at = std::ranges::upper_bound(positions_, position, {}, &Range::begin) - positions_.begin() - 1;
  const u64 within = position - positions_[at].begin;
  return shelf.per_system * (systems_before_[at] + within) +
         shelf.per_map * (maps_before_[at] + within * order_.maps_at(position));
}

u64 Room::size(const Shelf& shelf) const {
  return shelf.per_system * systems_before_.back() + shelf.per_map * maps_before_.back();
}

Checkpoint::Checkpoint(const fs::path& path, const Inventory& inventory)
    : inventory_(inventory),
      file_(h5::File::read(path)),
      room_(inventory, read_room(file_, inventory)),
      shelves_(open_shelves(file_, inventory)) {}

std::vector<Standing> Checkpoint::ledger() const {
  const std::vector<u64> rows = read_table(file_, kLedger);
  std::vector<Standing> ledger;
  for (size_t at = 0; at < rows.size(); at += kLedger.width) {
    ledger.push_back({{rows[at], rows[at + 1]}, rows[at + 2], rows[at + 3] != 0, rows[at + 4] != 0});
  }
  return ledger;
}

void Checkpoint::verify(Turns turns) const {
  const std::vector<u64> rows = read_table(file_, kChecksums);
  for (size_t at = 0; at < rows.size(); at += kChecksums.width) {
    if (!turns.is_mine()) continue;
    const auto values = shelves_.at(rows[at]).read<h5::Word>({{rows[at + 1], rows[at + 1] + rows[at + 2]}});
    if (hash(std::as_bytes(std::span(values))) != rows[at + 3]) {
      throw FormatError(fmt::format("a checksum of {} is wrong", inventory_.shelves[rows[at]].name));
    }
  }
}

CheckpointWriter::CheckpointWriter(CheckpointPaths paths, const Inventory& inventory, std::vector<Range> room,
                                   World world, ResultLock* lock)
    : paths_(std::move(paths)),
      inventory_(inventory),
      room_(inventory, std::move(room)),
      world_(std::move(world)),
      lock_(lock) {
  world_.on_first_rank([&] { create(); });
  file_ = h5::File::update(Draft::path_for(paths_.latest), &world_);
  shelves_ = open_shelves(*file_, inventory_);
}

void CheckpointWriter::create() {
  lock_->find_result();
  const Draft& draft = draft_.emplace(paths_.latest, inventory_.bytes(room_.positions()));
  h5::File file = h5::File::create(draft.path());
  file.set("checkpoint_format", kCheckpointFormat);
  file.set("contents", inventory_.contents);
  file.set("input", inventory_.study.text);
  file.set("last_t", i64(inventory_.study.last_t()));
  std::vector<u64> rows;
  for (const Range range : room_.positions()) rows.insert(rows.end(), {range.begin, range.end});
  write_table(file, kRoom, rows);
  for (const Shelf& shelf : inventory_.shelves) file.add(shelf.name, std::array{room_.size(shelf)}, shelf.type);
  file.close();
  draft.reserve();
}

void CheckpointWriter::note(size_t shelf, u64 offset, std::span<const std::byte> bytes) {
  if (!bytes.empty()) checksums_.insert(checksums_.end(), {shelf, offset, bytes.size() / sizeof(u64), hash(bytes)});
}

void CheckpointWriter::carry(const Checkpoint& last, Range positions, Turns& turns) {
  std::vector<h5::Word> values;
  for (size_t shelf = 0; shelf < shelves_.size(); ++shelf) {
    const u64 count = positions.size() * inventory_.width(inventory_.shelves[shelf], positions.begin);
    for_each_piece({{0, count}}, [&](const Box& piece) {
      if (!turns.is_mine()) return;
      values.resize(volume(piece));
      last.read(shelf, positions.begin, piece[0].begin, std::span(values));
      write(shelf, positions.begin, piece[0].begin, std::span(values));
    });
  }
}

void CheckpointWriter::publish(std::span<const Standing> ledger, const std::string& input_hashes) {
  shelves_.clear();
  file_.value().close();
  const std::vector<u64> checksums = gather_all(world_, checksums_);
  world_.together([&] {
    if (!draft_) return;
    lock_->find_result();
    std::vector<u64> rows;
    for (const auto& [positions, t, stored, done] : ledger) {
      rows.insert(rows.end(), {positions.begin, positions.end, t, stored, done});
    }
    h5::File file = h5::File::update(draft_->path());
    write_table(file, kLedger, rows);
    write_table(file, kChecksums, checksums);
    file.set("input_hashes", input_hashes);
    file.close();
    if (fs::exists(paths_.latest)) fs::rename(paths_.latest, paths_.previous);
    draft_->publish();
  });
}

}  // namespace gcmap
