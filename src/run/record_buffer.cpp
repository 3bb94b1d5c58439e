#include "run/record_buffer.hpp"

#include <fmt/format.h>

#include "run/records.hpp"

namespace gcmap::run {

// The portions are joined piece by piece, so that the rows are never in memory twice. The rows after a system's end get
// the fill value.
template <class T>
void RecordBuffer::write_block(const BatchFile& file, const Block& block, std::span<const engine::SystemEnd> ends) {
  const io::ResultDataset& dataset = *block.dataset;
  const u64 width = dataset.row_size();
  for (const Portion& portion : block.portions) {
    if (std::get<std::vector<T>>(portion.values).size() != ends.size() * portion.rows.size() * width)
      throw std::logic_error(fmt::format("a diagnostic gave '{}' no record for some systems", dataset.name));
  }
  std::vector<T> buffer;
  const auto write_piece = [&](const io::Box& piece) {
    const Range rows = piece[1];
    buffer.assign(io::volume(piece) * width, io::fill_value<T>());
    for (u64 k = 0; k < piece[0].size(); ++k) {
      const u64 system = piece[0].begin + k;
      const Range valid = intersection(rows, {0, dataset.schedule()->rows_before(ends[system].t + 1)});
      for (const auto& [given, values] : block.portions) {
        const Range common = intersection(given, valid);
        if (common.empty()) continue;
        const T* first =
            &std::get<std::vector<T>>(values)[(system * given.size() + common.begin - given.begin) * width];
        std::copy_n(first, common.size() * width, &buffer[(k * rows.size() + common.begin - rows.begin) * width]);
      }
    }
    io::Box box = dataset.box(piece[0]);
    box[1] = rows;
    file.write(dataset.name, box, buffer.data());
  };
  for (const Range systems : systems_to_write(dataset, block.rows.begin, ends))
    io::for_each_piece({systems, block.rows}, write_piece, std::max<u64>(1, io::kPieceValues / width));
}

void RecordBuffer::write(const std::string& dataset, Range rows, diagnostics::Values values) {
  if (rows.empty()) return;
  const auto is_continued = [&](const Block& each) {
    return each.dataset->name == dataset && each.rows.end == rows.begin;
  };
  std::visit(
      [&]<class T>(std::vector<T>& given) {
        auto block = std::ranges::find_if(blocks_, is_continued);
        if (block == blocks_.end()) block = blocks_.insert(block, {&file_.layout().dataset(dataset), rows});
        const io::ResultDataset& declared = *block->dataset;
        const u64 of_system = rows.size() * declared.row_size();
        if (!declared.schedule() || rows.end > declared.schedule()->rows() || io::h5::kTypeOf<T> != declared.type ||
            given.size() % of_system != 0) {
          throw std::logic_error(fmt::format("a diagnostic gave '{}' records that it did not declare", dataset));
        }
        block->portions.push_back({rows, std::move(given)});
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
  ticket_ = writer_.post(
      [file = file_, blocks = std::move(blocks), ends = std::vector(active.ends().begin(), active.ends().end())] {
        for (const Block& block : blocks) {
          std::visit([&]<class T>(const std::vector<T>&) { write_block<T>(file, block, ends); },
                     block.portions.front().values);
        }
      });
}

// The writer thread still holds the previous rows, and a small portion takes more memory than its values. So only a
// quarter of the bytes is collected.
void RecordBuffer::flush_if_full(engine::ActiveBatch& active) {
  if (values_per_system_ * active.systems() * sizeof(double) >= engine::kRecordBytes / 4) flush(active);
}

}  // namespace gcmap::run
