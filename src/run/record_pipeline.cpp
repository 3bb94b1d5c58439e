#include "run/record_pipeline.hpp"

#include "run/records.hpp"

namespace gcmap::run {

void RecordPipeline::submit(engine::ActiveBatch& active, const engine::Records& records) {
  tickets_ = {tickets_[1], 0};
  if (records.series_rows.empty() && records.trajectory_rows.empty()) return;
  active.update_ends();
  // The task gets a copy of the ends, because this thread goes on updating them.
  std::vector<engine::SystemEnd> ends(active.ends().begin(), active.ends().end());
  tickets_[1] = writer_.post(
      [&result = result_, &active, records, ends = std::move(ends)] { write_records(result, active, records, ends); });
}

}  // namespace gcmap::run
