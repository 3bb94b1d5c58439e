// The main loop of one rank, which steps its systems batch by batch, and each batch in time slices. A batch of
// chains keeps its engine, and runs one system of each chain after the other.
// docs/architecture.md lists the collective calls that it makes.
#pragma once

#include "diagnostics/prepared_study.hpp"
#include "io/input_files.hpp"
#include "run/checkpoints.hpp"
#include "run/record_buffer.hpp"
#include "run/record_pipeline.hpp"
#include "run/slice_sizer.hpp"
#include "run/work_queue.hpp"

namespace gcmap::run {

// The map updates that this rank has made, and the time that it spent in the engine and the diagnostics' samples.
struct SteppingTotals {
  double updates = 0;
  double seconds = 0;
};

// The objects that the loop uses and that exist for the whole run.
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

  // Runs one checkpoint interval, and returns whether this rank has finished all its systems. It steps at least one
  // slice, so that a run makes progress however short its intervals are.
  bool work(AsyncWriter& writer);
  // Call this between two checkpoint intervals, while no writer thread is running. Collective.
  void write_checkpoint();

  [[nodiscard]] SteppingTotals totals() const { return totals_; }

 private:
  [[nodiscard]] comm::Workers workers_for(bool split) const;
  [[nodiscard]] bool agree_to_pause(AsyncWriter& writer) const;
  // The steps of the batch's present systems, summed over them.
  struct StepCount {
    double taken = 0;
    double saved = 0;  // up to the last t, by those that have ended
    u64 ended_systems = 0;
  };

  void make_batch(AsyncWriter& writer, const plan::WorkItem& item);
  bool load_state(AsyncWriter& writer, bool is_stored);
  bool open_batch(AsyncWriter& writer, RecordPipeline& records, RecordBuffer& samples);
  void start_systems(RecordPipeline& records, RecordBuffer& samples);
  void continue_chains(AsyncWriter& writer, RecordPipeline& records, RecordBuffer& samples);
  u64 step_slice(RecordPipeline& records, RecordBuffer& samples, u64 most_steps);
  void write_so_far(AsyncWriter& writer);
  void write_final_values(AsyncWriter& writer, RecordPipeline& records);
  void close_batch(AsyncWriter& writer);
  [[nodiscard]] bool is_at_last_of_chains() const { return active_->chain_index() + 1 == study_.chain_length(); }
  [[nodiscard]] StepCount count_steps(u64 horizon) const;
  void report_steps(StepCount count);

  RunContext context_;
  const Study& study_;
  const Model& model_;
  diagnostics::DiagnosticList& diagnostics_;
  WorkQueue queue_;
  SliceSizer sizer_;
  SteppingTotals totals_;

  std::unique_ptr<engine::ActiveBatch> active_;
  BatchFile file_;      // of that batch
  StepCount reported_;  // likewise
  // The previous batch, which must live until the writer thread has written its records.
  std::unique_ptr<engine::ActiveBatch> previous_;
  AsyncWriter::Ticket previous_ticket_ = 0;
  AsyncWriter::Ticket chain_ticket_ = 0;  // of the last task for the systems before the present ones of the chains
};

}  // namespace gcmap::run
