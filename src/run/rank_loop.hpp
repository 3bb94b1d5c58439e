// Takes one rank's systems through their steps, batch after batch and chunk after chunk.
// docs/architecture.md lists the collective calls that this makes.
#pragma once

#include "diagnostics/prepared_study.hpp"
#include "io/input_files.hpp"
#include "run/checkpoints.hpp"
#include "run/chunk_sizer.hpp"
#include "run/record_pipeline.hpp"
#include "run/work_queue.hpp"

namespace gcmap::run {

// The map updates that this rank has made, and the time that it spent in the engine and the diagnostics' samples.
struct SteppingTotals {
  double updates = 0;
  double seconds = 0;
};

// What lasts as long as the run.
struct RunContext {
  diagnostics::PreparedStudy& prepared;
  engine::Device& device;
  comm::World world;
  int threads;  // for the diagnostics
  const io::InputFiles& input_files;
  const io::ResultFile& result;
  Checkpoints& checkpoints;
  ProgressMeter& meter;
};

class RankLoop {
 public:
  RankLoop(RunContext context, WorkQueue queue);

  // Works through one checkpoint interval, and returns whether this rank has finished all its systems. It takes at
  // least one chunk, so that a run gets on however short its intervals are.
  bool work(AsyncWriter& writer);
  // Between two intervals. Collective.
  void write_checkpoint();

  [[nodiscard]] SteppingTotals totals() const { return totals_; }

 private:
  [[nodiscard]] comm::Workers workers_for(bool split) const;
  [[nodiscard]] bool agree_to_pause(AsyncWriter& writer) const;
  void make_batch(AsyncWriter& writer, const plan::WorkItem& item);
  bool load_state(AsyncWriter& writer, bool is_stored);
  bool open_batch(AsyncWriter& writer, RecordPipeline& records);
  u64 step_chunk(RecordPipeline& records, u64 most_steps);
  void write_final_values(AsyncWriter& writer, RecordPipeline& records);
  void close_batch(AsyncWriter& writer);
  [[nodiscard]] double updates_in(u64 steps) const;

  RunContext context_;
  const Study& study_;
  const Model& model_;
  diagnostics::DiagnosticList& diagnostics_;
  WorkQueue queue_;
  ChunkSizer sizer_;
  SteppingTotals totals_;

  std::unique_ptr<engine::ActiveBatch> active_;
  // The batch before, which stays until the writer is done with its records.
  std::unique_ptr<engine::ActiveBatch> previous_;
  AsyncWriter::Ticket previous_ticket_ = 0;
};

}  // namespace gcmap::run
