// Hands an engine's records to the writer thread, which writes them while the engine takes its next steps.
#pragma once

#include <array>

#include "engine/active_batch.hpp"
#include "run/async_writer.hpp"

namespace gcmap::run {

// An engine has two buffers for records, which it fills in turn. So before each call, the records of the call before
// the last must have been written.
class RecordPipeline {
 public:
  RecordPipeline(AsyncWriter& writer, const io::ResultFile& result) : writer_(writer), result_(result) {}

  // For a new engine, whose buffers are both free.
  void begin() { tickets_ = {}; }
  void await_free_buffer() { writer_.await(tickets_[0]); }
  // To be called after each call of the engine. The batch must live until the writer has done its task.
  void submit(engine::ActiveBatch& active, const engine::Records& records);

 private:
  AsyncWriter& writer_;
  const io::ResultFile& result_;
  std::array<AsyncWriter::Ticket, 2> tickets_{};  // of the last two calls, the older first
};

}  // namespace gcmap::run
