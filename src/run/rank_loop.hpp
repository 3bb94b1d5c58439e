// Takes one rank's systems through their steps, wave after wave, and hands what they give to the clerk.
#pragma once

#include <array>
#include <deque>

#include "io/input_files.hpp"
#include "plan/work_division.hpp"
#include "run/async_writer.hpp"
#include "run/checkpoints.hpp"
#include "run/chunk_sizer.hpp"

namespace gcmap::run {

// Of the stepping alone.
struct SteppingTotals {
  double updates = 0;
  double seconds = 0;
};

// What lasts as long as the run.
struct RunContext {
  const Study& study;
  const Model& model;
  engine::Device& device;
  comm::World world;
  int threads;  // for the analysis
  const io::InputFiles& input_files;
  const io::ResultFile& result;
  Checkpoints& checkpoints;
  ProgressMeter& meter;
};

class RankLoop {
 public:
  // `progress_table` is what the division was made from.
  RankLoop(RunContext context, const plan::WorkDivision& division, std::span<const plan::RangeProgress> progress_table);

  // Until all is done, which it returns, or until a pause or a checkpoint is due. It always gets somewhere.
  bool work(AsyncWriter& writer);
  // Between shifts. Collective.
  void write_checkpoint();

  [[nodiscard]] SteppingTotals totals() const { return totals_; }
  // Of the systems that this rank leads.
  [[nodiscard]] analysis::QrReport qr_report() const;

 private:
  bool agree_to_pause(AsyncWriter& writer);
  bool open_batch(AsyncWriter& writer);
  bool load_batch(AsyncWriter& writer, bool is_stored);
  void step_chunk(AsyncWriter& writer);
  void deliver(AsyncWriter& writer, const engine::Records& records);
  void close_batch(AsyncWriter& writer);
  [[nodiscard]] double updates_in(u64 steps) const;

  RunContext context_;
  std::deque<plan::WorkItem> items_;           // what is yet to be opened
  std::vector<plan::RangeProgress> settled_;   // done by the last checkpoint
  std::vector<plan::RangeProgress> finished_;  // done since

  std::unique_ptr<ActiveBatch> active_;
  std::unique_ptr<ActiveBatch> previous_;  // the one before, whose records may still be on their way
  AsyncWriter::Ticket previous_ticket_ = 0;
  std::array<AsyncWriter::Ticket, 2> deliveries_{};  // of the engine's last two records, the older first

  std::array<ChunkSizer, 2> sizers_;  // for the transient, and for the steps after it
  engine::Workload timed_load_;       // what they have learnt from
  u64 steps_to_checkpoint_ = 0;
  SteppingTotals totals_;
  analysis::QrReport qr_report_;  // of the waves that are closed
};

}  // namespace gcmap::run
