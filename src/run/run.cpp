#include "run/run.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "comm/gather.hpp"
#include "io/input_files.hpp"
#include "run/batch_state.hpp"
#include "run/disk_space.hpp"
#include "run/rank_loop.hpp"
#include "run/run_plan.hpp"
#include "run/start_mode.hpp"

namespace gcmap::run {
namespace {

constexpr double kShortestIntervalSeconds = 1;
// The result's name is checked only this often, because each lookup loads a cluster's metadata server.
constexpr double kSecondsBetweenLookups = 2;

// Every rank must compute the same plan, so all of them use the minimum over the ranks of each hardware figure.
plan::Resources agreed_resources(const diagnostics::PreparedStudy& prepared, const RunOptions& options,
                                 const engine::Device& device, const comm::World& world) {
  plan::Resources resources = resources_for(prepared, options, device.hardware(), world.size());
  engine::Hardware& own = resources.hardware;
  const auto take_least = [&](auto&... figures) {
    ((figures = std::ranges::min(comm::gather_all(world, std::vector{figures}))), ...);
  };
  take_least(resources.host_memory, own.memory, own.processors, own.operation_rate, own.bandwidth, own.architecture,
             own.shared_memory, own.cache);
  return resources;
}

// What is reported to the user about a complete result.
struct ResultSummary {
  io::Divergence diverged;
  std::vector<std::string> lines, warnings;  // of the diagnostics
};

class Driver {
 public:
  Driver(diagnostics::PreparedStudy& prepared, const RunOptions& options, engine::Device& device, comm::World world)
      : prepared_(prepared),
        study_(prepared.study),
        model_(prepared.model),
        options_(options),
        device_(device),
        world_(std::move(world)),
        schema_(checkpoint_schema(prepared)),
        deadline_(options.deadline),
        result_name_(options.output) {}

  Outcome run() {
    const StartMode start_mode = inspect_files();
    if (start_mode == StartMode::complete) {
      ResultSummary summary;
      world_.on_first_rank([&] { summary = read_summary(options_.output); });
      say("{} is complete: nothing to do", options_.output.string());
      return report_outcome(summary);
    }
    Checkpoints checkpoints(schema_, options_.output, layout_->share(), input_hashes_, world_,
                            lock_ ? &*lock_ : nullptr);
    const std::vector<plan::RangeProgress> progress_table =
        start_mode == StartMode::fresh ? plan::unstarted(layout_->share()) : checkpoints.recover(*layout_);
    const RunPlan run_plan = make_plan(start_mode, progress_table);
    const Stopwatch watch;
    if (start_mode != StartMode::resumed)
      publish_new_result(start_mode, *layout_, options_, input_hashes_, world_, lock_);
    timings_.writing += watch.seconds();

    if (start_mode != StartMode::fresh) report_start(progress_table);
    const StopReason stop_reason = work(checkpoints, progress_table, run_plan);
    timings_.compiling = device_.seconds_compiling();
    ResultSummary summary;
    world_.on_first_rank([&] { summary = close_result(stop_reason.finished); });
    report_timings();
    if (!stop_reason.finished) {
      say("stopped {} with a checkpoint: continue with --resume",
          stop_reason.signalled ? "on a signal" : "before the time limit");
      return Outcome::stopped;
    }
    say("done: {} in {}", result_name_.string(), format_duration(watch_.seconds()));
    return report_outcome(summary);
  }

 private:
  StartMode inspect_files() {
    world_.collective_try([&] {
      world_.require_threads();
      layout_ = std::make_unique<io::ResultLayout>(study_, model_, prepared_.datasets, options_.part, options_.parts);
      input_files_.emplace(study_);
      if (world_.rank() == 0) input_files_->warn_of_pitfalls(model_);
    });
    input_hashes_ = input_files_->hash(world_);
    return choose_start_mode(*layout_, options_, input_hashes_, world_, lock_);
  }

  // Computes and prints the plan. Throws if the run does not fit in memory or on the disk.
  RunPlan make_plan(StartMode start_mode, std::span<const plan::RangeProgress> progress_table) const {
    const plan::Resources resources = agreed_resources(prepared_, options_, device_, world_);
    std::optional<RunPlan> run_plan;
    world_.collective_try([&] {
      run_plan.emplace(prepared_, *layout_, progress_table, resources);
      if (world_.rank() != 0) return;
      say_line(describe_plan(prepared_, *layout_, *run_plan));
      warn_of_precision(study_);
      prepared_.diagnostics.warn_before_run(model_);
      check_space_for_checkpoints(options_.output, start_mode == StartMode::resumed ? 0 : layout_->bytes(),
                                  run_plan->checkpoint_bytes,
                                  expects_checkpoint(study_, run_plan->division.seconds, deadline_));
    });
    return std::move(*run_plan);
  }

  // Updates `result_name_` if the user has renamed the result. Throws if the result is gone, or if its name now belongs
  // to another job. Only rank 0 calls this.
  void follow_result() {
    const std::filesystem::path name = lock_->find_result();
    if (name != std::exchange(result_name_, name) && name != options_.output) {
      warn("{} has been renamed to {}. The run continues in that file, but its checkpoints keep the old name",
           options_.output.string(), name.string());
    }
  }

  // Ends the run early if its result is gone. A lookup that fails is ignored, because the name is checked again before
  // anything depends on it.
  void watch_result() {
    if (watch_.seconds() < next_lookup_) return;
    next_lookup_ = watch_.seconds() + kSecondsBetweenLookups;
    try {
      follow_result();
    } catch (const SystemError&) {
    } catch (const std::filesystem::filesystem_error&) {
    }
  }

  StopReason work(Checkpoints& checkpoints, std::span<const plan::RangeProgress> progress_table,
                  const RunPlan& run_plan) {
    world_.on_first_rank([&] { follow_result(); });
    const std::string name = world_.broadcast(result_name_);
    world_.collective_try([&] {
      if (world_.local_rank() == 0) page_cache_.emplace(name, O_RDONLY);
    });
    io::ResultFile result(io::h5::File::update(name, &world_), *layout_);
    ProgressMeter meter(maps() * double(study_.chain_steps()), updates_done(progress_table),
                        study_.stops.empty() ? std::nullopt
                                             : std::optional(ProgressMeter::Bounds{run_plan.division.updates,
                                                                                   systems_left(progress_table)}));
    RankLoop loop({prepared_, device_, world_, options_.threads, *input_files_, result, checkpoints, meter},
                  WorkQueue(run_plan.division, progress_table, world_.rank(), study_.checkpoint.keep));

    const StopReason stop_reason = work_in_intervals(loop, result, checkpoints, meter, run_plan.checkpoint_bytes);
    result.close();
    for (const SteppingTotals totals : comm::gather_all(world_, std::vector{loop.totals()})) {
      updates_ += totals.updates;
      timings_.stepping = std::max(timings_.stepping, totals.seconds);
    }
    timings_.writing = std::ranges::max(comm::gather_all(world_, std::vector{timings_.writing}));
    return stop_reason;
  }

  // Runs checkpoint intervals until the run finishes or must stop. Each ends with a checkpoint, except that a finished
  // run writes one only with checkpoint.keep.
  StopReason work_in_intervals(RankLoop& loop, const io::ResultFile& result, Checkpoints& checkpoints,
                               ProgressMeter& meter, u64 checkpoint_bytes) {
    const comm::World writers = world_.duplicate();
    const study::CheckpointRule& rule = study_.checkpoint;
    const auto seconds_to_step = [&] { return deadline_.seconds_to_step(checkpoints.seconds_for(checkpoint_bytes)); };
    const auto periodic_task = [&] {
      if (lock_) watch_result();
      if (page_cache_) page_cache_->start_writeback();
    };
    for (;;) {
      checkpoints.prepare();
      AsyncWriter writer(result, writers, {seconds_to_step(), rule.every_steps > 0 ? kNoLimit : rule.every_seconds},
                         meter, periodic_task);
      const StopReason stop_reason = writer.finish(loop.work(writer));
      const Stopwatch watch;
      if (!stop_reason.finished || rule.keep) loop.write_checkpoint();
      timings_.writing += writer.seconds_writing() + watch.seconds();

      prepared_.diagnostics.warn_during_run(world_);

      // A checkpoint that took less time than estimated may leave time for another interval.
      u64 is_late = stop_reason.out_of_time && seconds_to_step() < std::max(kShortestIntervalSeconds, watch.seconds());
      world_.max({&is_late, 1});
      if (stop_reason.finished || stop_reason.signalled || is_late != 0) return stop_reason;
    }
  }

  [[nodiscard]] ResultSummary read_summary(const std::filesystem::path& result) const {
    const io::h5::File file = io::h5::File::read(result);
    return {io::read_divergence(file), prepared_.diagnostics.summarise(file),
            prepared_.diagnostics.review(file, model_)};
  }

  // The checkpoints are removed last, when nothing else can fail. Only rank 0 calls this.
  ResultSummary close_result(bool is_finished) {
    follow_result();
    check_not_copied_over(result_name_, *layout_, input_hashes_);
    ResultSummary summary = is_finished ? read_summary(result_name_) : ResultSummary();
    follow_result();
    io::update_result_status(result_name_, timings_, is_finished);
    if (!is_finished && result_name_ != options_.output) {
      // This must not exit with 75, because a job script would then resume at once, find no result, and start again
      // from t = 0.
      throw MachineError(
          fmt::format("stopped with a checkpoint, which has the old name of the result\n"
                      "  Rename {} back to {}, and continue with --resume.",
                      result_name_.string(), options_.output.string()));
    }
    if (is_finished && !study_.checkpoint.keep) io::CheckpointPaths(options_.output).remove();
    return summary;
  }

  [[nodiscard]] double maps_at(Range positions) const {
    return double(positions.size()) * double(layout_->order().maps_at(positions.begin));
  }

  [[nodiscard]] double maps() const {
    double maps = 0;
    for (const Range positions : layout_->share()) maps += maps_at(positions);
    return maps;
  }

  [[nodiscard]] double updates_done(std::span<const plan::RangeProgress> progress_table) const {
    double updates = 0;
    for (const plan::RangeProgress& each : progress_table)
      updates += maps_at(each.positions) * double(each.done ? study_.chain_steps() : each.t);
    return updates;
  }

  [[nodiscard]] u64 systems_left(std::span<const plan::RangeProgress> progress_table) const {
    u64 systems = 0;
    for (const plan::RangeProgress& each : progress_table)
      systems += each.done ? 0 : each.positions.size() * (study_.chain_length() - study_.chain_index_at(each.t));
    return systems;
  }

  void report_start(std::span<const plan::RangeProgress> progress_table) const {
    const double done_before = updates_done(progress_table);
    if (done_before == 0) {
      say("no checkpoint: starting from t = 0");
    } else if (study::system_count(study_) == 1) {
      say("resuming at t = {}", format_count(progress_table.front().t));
    } else {
      say("resuming with {:.1f}% of the steps done", 100 * done_before / (maps() * double(study_.chain_steps())));
    }
  }

  void report_timings() const {
    if (updates_ > 0) {
      // Once systems stop, the steps differ in their time.
      say("speed: {} updates/s{}", format_rate(updates_ / timings_.stepping),
          study_.stops.empty() ? fmt::format(", {} a step", format_duration(timings_.stepping * maps() / updates_))
                               : "");
    }
    say("time: {:.3f} s compiling, {:.3f} s stepping, {:.3f} s writing", timings_.compiling, timings_.stepping,
        timings_.writing);
  }

  // `summary` is filled on rank 0 only. Collective.
  [[nodiscard]] Outcome report_outcome(ResultSummary summary) const {
    std::ranges::for_each(summary.lines, say_line);
    std::ranges::for_each(summary.warnings, warn_line);
    io::Divergence& diverged = summary.diverged;
    world_.max({&diverged.systems, 1});
    if (diverged.systems == 0) return Outcome::done;
    const bool is_sweep = study::system_count(study_) > 1;
    std::string advice;
    if (diverged.t == 0) {
      advice =
          ". A value is not finite at the start: is it a mean over no maps, or a log or root of a negative number?";
    } else if (study_.flow) {
      advice = fmt::format(". dt = {} may be too large: try half of it, with twice the steps", study_.flow->dt);
    }
    if (is_sweep) {
      say("diverged: {} of {}; diverged_at says which and when{}", format_count(diverged.systems),
          counted(total_size(layout_->share()) * study_.chain_length(), "system"), advice);
      return Outcome::done;
    }
    // Only fields are watched at every step, and the maps only at the last.
    warn("the system diverged at t = {}{}; {} holds the records up to that step{}", format_count(diverged.t),
         diverged.t > 0 && diverged.t == study_.last_t() ? " or earlier" : "", result_name_.string(), advice);
    return Outcome::diverged;
  }

  diagnostics::PreparedStudy& prepared_;
  const Study& study_;
  const Model& model_;
  const RunOptions& options_;
  engine::Device& device_;
  comm::World world_;
  io::CheckpointSchema schema_;
  Deadline deadline_;
  Stopwatch watch_;

  std::unique_ptr<io::ResultLayout> layout_;
  std::optional<io::InputFiles> input_files_;
  std::string input_hashes_;
  std::optional<io::ResultLock> lock_;  // on rank 0
  std::filesystem::path result_name_;   // on rank 0, as last seen
  // One rank of each node keeps the result open here, to start the writeback of that node's page cache.
  std::optional<io::OpenFile> page_cache_;
  double next_lookup_ = 0;
  io::Timings timings_;
  double updates_ = 0;
};

}  // namespace

Outcome run_study(diagnostics::PreparedStudy& prepared, const RunOptions& options, engine::Device& device,
                  const comm::World& world) {
  set_quiet(options.quiet);
  return Driver(prepared, options, device, world).run();
}

}  // namespace gcmap::run
