// Hands an engine's records to the writer thread, which writes them while the engine takes its next steps.
#pragma once

#include <array>

#include "engine/active_batch.hpp"
#include "run/async_writer.hpp"

namespace gcmap::run {

// An engine fills its two record buffers alternately (double buffering). So before call n of the engine, the records of
// call n - 2 must have been written.
class RecordPipeline {
 public:
  RecordPipeline(AsyncWriter& writer, const io::ResultFile& result) : writer_(writer), result_(result) {}

  // Call this for each new engine, whose buffers are both free.
  void begin() { tickets_ = {}; }
  void await_free_buffer() { writer_.await(tickets_[0]); }
  // Call this after each `start` or `advance` of the engine. The batch must live until its records are written.
  void submit(engine::ActiveBatch& active, const engine::Records& records);

 private:
  AsyncWriter& writer_;
  const io::ResultFile& result_;
  std::array<AsyncWriter::Ticket, 2> tickets_{};  // of the last two calls, the older first
};

}  // namespace gcmap::run
