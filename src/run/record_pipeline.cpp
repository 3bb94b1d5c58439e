#include "run/record_pipeline.hpp"

#include "run/records.hpp"

namespace gcmap::run {
namespace {

// A task gets a copy of the ends, because the main thread goes on updating them.
std::vector<engine::SystemEnd> current_ends(engine::ActiveBatch& active) {
  active.update_ends();
  return {active.ends().begin(), active.ends().end()};
}

}  // namespace

void RecordPipeline::submit(engine::ActiveBatch& active, const engine::Records& records) {
  tickets_ = {tickets_[1], 0};
  if (records.series_rows.empty() && records.trajectory_rows.empty()) return;
  tickets_[1] = writer_.post(
      [file = file_, &active, records, ends = current_ends(active)] { write_records(file, active, records, ends); });
}

void RecordPipeline::collect(const engine::Records& records) {
  tickets_ = {tickets_[1], 0};
  series_.add(records.series_rows, records.series);
  population_series_.add(records.series_rows, records.population_series);
  trajectories_.add(records.trajectory_rows, records.trajectories);
}

void RecordPipeline::flush(engine::ActiveBatch& active) {
  if (series_.rows.empty() && trajectories_.rows.empty()) return;
  writer_.await(flush_ticket_);
  flush_ticket_ = writer_.post([file = file_, &active, series = std::exchange(series_, {}),
                                of_populations = std::exchange(population_series_, {}),
                                trajectories = std::exchange(trajectories_, {}), ends = current_ends(active)] {
    write_records(file, active,
                  {series.rows, series.joined(1), of_populations.joined(1), trajectories.rows,
                   trajectories.joined(active.batch.selection.count)},
                  ends);
  });
}

void RecordPipeline::Collected::add(Range more_rows, std::span<const double> more_values) {
  if (more_rows.empty()) return;
  rows = {rows.empty() ? more_rows.begin : rows.begin, more_rows.end};
  chunk_rows.push_back(more_rows.size());
  values.insert(values.end(), more_values.begin(), more_values.end());
}

std::vector<double> RecordPipeline::Collected::joined(u64 width) const {
  std::vector<double> all(values.size());
  const double* in = values.data();
  u64 rows_before = 0;
  for (const u64 count : chunk_rows) {
    for (u64 at = rows_before * width; at < all.size(); at += rows.size() * width, in += count * width)
      std::copy_n(in, count * width, &all[at]);
    rows_before += count;
  }
  return all;
}

}  // namespace gcmap::run
