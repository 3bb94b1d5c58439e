// Hands an engine's records to the writer thread, which writes them while the engine takes its next steps.
#pragma once

#include <array>

#include "engine/active_batch.hpp"
#include "run/async_writer.hpp"

namespace gcmap::run {

// An engine fills its two record buffers alternately (double buffering). So before call n of the engine, the records of
// call n - 2 must have been written or copied.
class RecordPipeline {
 public:
  RecordPipeline(AsyncWriter& writer, const BatchFile& file) : writer_(writer), file_(file) {}

  // Call this for each new engine, whose buffers are both free.
  void begin() { tickets_ = {}; }
  void await_free_buffer() { writer_.await(tickets_[0]); }
  // Call this or `collect` after each `start` or `advance` of the engine. The batch must live until its records are
  // written.
  void submit(engine::ActiveBatch& active, const engine::Records& records);
  // For a time slice of several chunks: keeps a copy of one chunk's records until `flush`. Writing them at once would
  // cost a system call for each system and chunk.
  void collect(const engine::Records& records);
  void flush(engine::ActiveBatch& active);

 private:
  // One kind of records, of consecutive chunks.
  struct Collected {
    Range rows;
    std::vector<u64> chunk_rows;  // the number of rows of each chunk
    std::vector<double> values;   // [chunk][line][row][width], where a line is one dataset of one system

    void add(Range more_rows, std::span<const double> more_values);
    [[nodiscard]] std::vector<double> joined(u64 width) const;  // [line][row][width]
  };

  AsyncWriter& writer_;
  const BatchFile& file_;                         // always that of the present batch
  std::array<AsyncWriter::Ticket, 2> tickets_{};  // of the last two calls, the older first
  Collected series_, population_series_, trajectories_;
  AsyncWriter::Ticket flush_ticket_ = 0;
};

}  // namespace gcmap::run
