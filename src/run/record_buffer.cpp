#include "run/record_buffer.hpp"

#include <fmt/format.h>

namespace gcmap::run {
namespace {

// Appends `values`, which is [system][row][width], to `block`, which is [row][system][width].
template <class T>
void append_rows(std::vector<T>& block, const std::vector<T>& values, u64 rows, u64 width) {
  for (u64 row = 0; row < rows; ++row) {
    for (u64 at = row * width; at < values.size(); at += rows * width)
      block.insert(block.end(), &values[at], &values[at] + width);
  }
}

// `block` is [row][system][width]. The rows after a system's end get the fill value.
template <class T>
void write_block(const io::ResultFile& result, const io::ResultDataset& dataset, Range positions, Range rows,
                 const std::vector<T>& block, std::span<const engine::SystemEnd> ends) {
  const u64 width = dataset.row_size();
  io::Box box = dataset.box(positions);
  box[1] = rows;
  if (block.size() != io::volume(box))
    throw std::logic_error(fmt::format("a diagnostic gave '{}' no record for some systems", dataset.name));
  std::vector<T> values(block.size(), io::fill_value<T>());
  for (u64 s = 0; s < ends.size(); ++s) {
    const u64 valid = intersection(rows, {0, dataset.schedule()->rows_before(ends[s].t + 1)}).size();
    for (u64 row = 0; row < valid; ++row)
      std::copy_n(&block[(row * ends.size() + s) * width], width, &values[(s * rows.size() + row) * width]);
  }
  result.write_in_pieces(dataset.name, box, values.data());
}

}  // namespace

void RecordBuffer::write(const std::string& dataset, Range rows, diagnostics::Values values) {
  if (rows.empty()) return;
  const auto is_continued = [&](const Block& each) {
    return each.dataset->name == dataset && each.rows.end == rows.begin;
  };
  std::visit(
      [&]<class T>(const std::vector<T>& given) {
        auto block = std::ranges::find_if(blocks_, is_continued);
        if (block == blocks_.end())
          block = blocks_.insert(block, {&result_.layout().dataset(dataset), rows, std::vector<T>()});
        const io::ResultDataset& declared = *block->dataset;
        const u64 of_system = rows.size() * declared.row_size();
        if (!declared.schedule() || rows.end > declared.schedule()->rows() || io::h5::kTypeOf<T> != declared.type ||
            given.size() % of_system != 0) {
          throw std::logic_error(fmt::format("a diagnostic gave '{}' records that it did not declare", dataset));
        }
        append_rows(std::get<std::vector<T>>(block->values), given, rows.size(), declared.row_size());
        block->rows.end = rows.end;
        values_per_system_ += of_system;
      },
      values);
}

// All ranks of a split batch update the ends, although only the first writes. They decide when the batch ends.
void RecordBuffer::flush(engine::ActiveBatch& active) {
  if (blocks_.empty()) return;
  std::vector<Block> blocks = std::exchange(blocks_, {});
  values_per_system_ = 0;
  active.update_ends();
  if (!active.is_first_rank()) return;
  writer_.await(ticket_);
  ticket_ = writer_.post([&result = result_, positions = active.positions, blocks = std::move(blocks),
                          ends = std::vector(active.ends().begin(), active.ends().end())] {
    for (const Block& block : blocks) {
      std::visit([&](const auto& values) { write_block(result, *block.dataset, positions, block.rows, values, ends); },
                 block.values);
    }
  });
}

// The writer thread holds the previous rows twice while it transposes them, so a quarter of the bytes is collected.
void RecordBuffer::flush_if_full(engine::ActiveBatch& active) {
  if (values_per_system_ * active.systems() * sizeof(double) >= engine::kRecordBytes / 4) flush(active);
}

}  // namespace gcmap::run
