// Writes the diagnostics' final values for one batch to the result file, on the writer thread.
#pragma once

#include "diagnostics/diagnostic.hpp"
#include "run/async_writer.hpp"

namespace gcmap::run {

class BatchOutput final : public diagnostics::Output {
 public:
  BatchOutput(AsyncWriter& writer, const BatchFile& file, const engine::ActiveBatch& active)
      : writer_(writer), file_(file), active_(active) {}

  void write(const std::string& dataset, diagnostics::Values values) override;
  void add_times(const std::string& dataset, std::vector<i64> times) override;
  void write_for_each_map(const std::string& dataset, const MapRows& values_of) override;

 private:
  AsyncWriter& writer_;
  const BatchFile& file_;
  const engine::ActiveBatch& active_;
};

}  // namespace gcmap::run
