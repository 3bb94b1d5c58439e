// Collects the records that diagnostics take row by row, so that the writer thread writes them in large pieces.
#pragma once

#include "diagnostics/diagnostic.hpp"
#include "run/async_writer.hpp"

namespace gcmap::run {

class RecordBuffer final : public diagnostics::RecordOutput {
 public:
  RecordBuffer(AsyncWriter& writer, const BatchFile& file) : writer_(writer), file_(file) {}

  void write(const std::string& dataset, Range rows, diagnostics::Values values) override;

  // Hands all rows to the writer thread, once it has written the previous ones. Call it before `mark_written`.
  void flush(engine::ActiveBatch& active);
  void flush_if_full(engine::ActiveBatch& active);

 private:
  // What one call of `write` has given.
  struct Portion {
    Range rows;
    diagnostics::Values values;  // [system][row][the other own dimensions]
  };
  // Consecutive rows of one dataset.
  struct Block {
    const io::ResultDataset* dataset;
    Range rows;
    std::vector<Portion> portions;
  };

  template <class T>
  static void write_block(const BatchFile& file, const Block& block, std::span<const engine::SystemEnd> ends);

  AsyncWriter& writer_;
  const BatchFile& file_;  // always that of the present batch
  std::vector<Block> blocks_;
  u64 values_per_system_ = 0;  // in all blocks
  AsyncWriter::Ticket ticket_ = 0;
};

}  // namespace gcmap::run
