#include "io/checkpoint.hpp"

#include <array>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/log.hpp"
#include "comm/gather.hpp"

namespace gcmap::io {
namespace {

namespace fs = std::filesystem;

constexpr i64 kCheckpointFormat = 2;

// A two-dimensional integer dataset of a checkpoint. The names and the column descriptions are part of the file format.
struct Table {
  const char* name;
  u64 width;
  const char* columns;
};
constexpr Table kStoredRanges{"room", 2, "begin end"};
constexpr Table kProgressTable{"ledger", 5, "begin end t stored done"};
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
    throw FormatError(fmt::format("the checksum of its table '{}' is wrong", table.name));
  }
  return values;
}

// Checks that the file holds what the schema describes, and returns how to read it if its format is an earlier one.
std::optional<Migration> check_format(const h5::File& file, const CheckpointSchema& schema) {
  const i64 format = file.get<i64>("checkpoint_format");
  if (format > kCheckpointFormat) {
    throw InputError(
        fmt::format("the checkpoint has format {}, and this gcmap reads formats up to {}; use a later release", format,
                    kCheckpointFormat));
  }
  const auto contents = file.get<std::string>("contents");
  std::optional<Migration> migration = format < kCheckpointFormat ? schema.migration(schema, contents) : std::nullopt;
  if (!migration && contents != schema.contents) throw FormatError("it holds another study's state");
  return migration;
}

std::vector<plan::RangeProgress> read_progress_table(const h5::File& file) {
  const std::vector<u64> rows = read_table(file, kProgressTable);
  std::vector<plan::RangeProgress> progress_table;
  for (size_t at = 0; at < rows.size(); at += kProgressTable.width) {
    progress_table.push_back({{rows[at], rows[at + 1]}, rows[at + 2], rows[at + 3] != 0, rows[at + 4] != 0});
  }
  return progress_table;
}

std::vector<Range> read_stored_ranges(const h5::File& file, const CheckpointSchema& schema) {
  const std::vector<u64> rows = read_table(file, kStoredRanges);
  std::vector<Range> stored;
  for (size_t at = 0; at < rows.size(); at += kStoredRanges.width) stored.push_back({rows[at], rows[at + 1]});
  if (!stored.empty() && stored.back().end > study::chain_count(schema.study))
    throw FormatError("it belongs to another sweep");
  return stored;
}

std::vector<h5::Dataset> open_datasets(const h5::File& file, const CheckpointSchema& schema) {
  std::vector<h5::Dataset> datasets;
  datasets.reserve(schema.datasets.size());
  for (const StateDataset& dataset : schema.datasets) datasets.push_back(file.dataset(dataset.name));
  return datasets;
}

}  // namespace

void CheckpointPaths::remove() const {
  for (const fs::path& path : {PendingFile::path_for(latest), previous, latest}) fs::remove(path);
}

size_t CheckpointSchema::index_of(std::string_view dataset) const {
  return std::ranges::find(datasets, dataset, &StateDataset::name) - datasets.begin();
}

u64 CheckpointSchema::width(const StateDataset& dataset, u64 position) const {
  return dataset.per_system + dataset.per_map * order.maps_at(position);
}

u64 CheckpointSchema::bytes(std::span<const Range> positions) const {
  u64 values = 0;
  for (const Range range : positions) {
    for (const StateDataset& dataset : datasets) values += range.size() * width(dataset, range.begin);
  }
  return values * sizeof(double);
}

OffsetIndex::OffsetIndex(const CheckpointSchema& schema, std::vector<Range> positions)
    : order_(schema.order), positions_(std::move(positions)) {
  for (const Range range : positions_) {
    systems_before_.push_back(systems_before_.back() + range.size());
    maps_before_.push_back(maps_before_.back() + range.size() * order_.maps_at(range.begin));
  }
}

u64 OffsetIndex::offset(const StateDataset& dataset, u64 position) const {
  const size_t at = std::ranges::upper_bound(positions_, position, {}, &Range::begin) - positions_.begin() - 1;
  const u64 within = position - positions_[at].begin;
  return dataset.per_system * (systems_before_[at] + within) +
         dataset.per_map * (maps_before_[at] + within * order_.maps_at(position));
}

u64 OffsetIndex::size(const StateDataset& dataset) const {
  return dataset.per_system * systems_before_.back() + dataset.per_map * maps_before_.back();
}

Checkpoint::Checkpoint(const fs::path& path, const CheckpointSchema& schema)
    : schema_(schema),
      file_(h5::File::read(path)),
      migration_(check_format(file_, schema)),
      index_(schema, read_stored_ranges(file_, schema)),
      datasets_(open_datasets(file_, schema)),
      progress_table_(read_progress_table(file_)) {}

void Checkpoint::read_stored(std::string_view name, u64 position, u64 skip, std::span<h5::Word> values) const {
  const size_t dataset = schema_.index_of(name);
  const u64 offset = index_.offset((migration_ ? migration_->datasets : schema_.datasets)[dataset], position) + skip;
  datasets_[dataset].read({{offset, offset + values.size()}}, values.data());
}

// The values may begin and end in the middle of a system, and a migration reads one system at a time.
void Checkpoint::read_migrated(std::string_view name, u64 position, u64 skip, std::span<h5::Word> values) const {
  const u64 width = schema_.width(schema_.datasets[schema_.index_of(name)], position);
  for (u64 done = 0; done < values.size();) {
    const u64 at = position + (skip + done) / width;
    const u64 within = (skip + done) % width;
    const u64 count = std::min(width - within, values.size() - done);
    const auto progress = std::ranges::upper_bound(progress_table_, at, {},
                                                   [](const plan::RangeProgress& each) { return each.positions.end; });
    const auto read_system = [&](std::string_view dataset, u64 first, std::span<h5::Word> stored) {
      read_stored(dataset, at, first, stored);
    };
    migration_.value().read(read_system, progress->t, name, within, values.subspan(done, count));
    done += count;
  }
}

void Checkpoint::verify(comm::RoundRobin round_robin) const {
  const std::vector<u64> rows = read_table(file_, kChecksums);
  for (size_t at = 0; at < rows.size(); at += kChecksums.width) {
    if (!round_robin.is_mine()) continue;
    const auto values = datasets_.at(rows[at]).read<h5::Word>({{rows[at + 1], rows[at + 1] + rows[at + 2]}});
    if (hash(std::as_bytes(std::span(values))) != rows[at + 3]) {
      throw FormatError(fmt::format("a checksum of {} is wrong", schema_.datasets[rows[at]].name));
    }
  }
}

CheckpointWriter::CheckpointWriter(CheckpointPaths paths, const CheckpointSchema& schema, std::vector<Range> stored,
                                   comm::World world, ResultLock* lock)
    : paths_(std::move(paths)),
      schema_(schema),
      index_(schema, std::move(stored)),
      world_(std::move(world)),
      lock_(lock) {
  world_.on_first_rank([&] { create(); });
  file_ = h5::File::update(PendingFile::path_for(paths_.latest), &world_);
  datasets_ = open_datasets(*file_, schema_);
}

void CheckpointWriter::create() {
  lock_->find_result();
  const PendingFile& pending = pending_.emplace(paths_.latest, schema_.bytes(index_.positions()));
  h5::File file = h5::File::create(pending.path());
  file.set("checkpoint_format", kCheckpointFormat);
  file.set("contents", schema_.contents);
  file.set("input", schema_.study.text);
  file.set("last_t", i64(schema_.study.last_t()));
  std::vector<u64> rows;
  for (const Range range : index_.positions()) rows.insert(rows.end(), {range.begin, range.end});
  write_table(file, kStoredRanges, rows);
  for (const StateDataset& dataset : schema_.datasets)
    file.add(dataset.name, std::array{index_.size(dataset)}, dataset.type);
  file.close();
  pending.reserve();
}

void CheckpointWriter::add_checksum(size_t dataset, u64 offset, std::span<const std::byte> bytes) {
  if (!bytes.empty()) checksums_.insert(checksums_.end(), {dataset, offset, bytes.size() / sizeof(u64), hash(bytes)});
}

void CheckpointWriter::copy_from(const Checkpoint& last, Range positions, comm::RoundRobin& round_robin) {
  std::vector<h5::Word> values;
  for (const StateDataset& dataset : schema_.datasets) {
    const u64 count = positions.size() * schema_.width(dataset, positions.begin);
    for_each_piece({{0, count}}, [&](const Box& piece) {
      if (!round_robin.is_mine()) return;
      values.resize(volume(piece));
      last.read(dataset.name, positions.begin, piece[0].begin, std::span(values));
      write(dataset.name, positions.begin, piece[0].begin, std::span(values));
    });
  }
}

void CheckpointWriter::publish(std::span<const plan::RangeProgress> progress_table, const std::string& input_hashes) {
  datasets_.clear();
  file_.value().close();
  const std::vector<u64> checksums = comm::gather_all(world_, checksums_);
  world_.collective_try([&] {
    if (!pending_) return;
    lock_->find_result();
    std::vector<u64> rows;
    for (const auto& [positions, t, is_stored, done] : progress_table) {
      rows.insert(rows.end(), {positions.begin, positions.end, t, is_stored, done});
    }
    h5::File file = h5::File::update(pending_->path());
    write_table(file, kProgressTable, rows);
    write_table(file, kChecksums, checksums);
    file.set("input_hashes", input_hashes);
    file.close();
    if (fs::exists(paths_.latest)) fs::rename(paths_.latest, paths_.previous);
    pending_->publish();
  });
}

}  // namespace gcmap::io
