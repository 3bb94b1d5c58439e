#include "run/run.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "io/gather.hpp"
#include "io/sources.hpp"
#include "run/exponent_warnings.hpp"
#include "run/forecast.hpp"
#include "run/opening.hpp"
#include "run/schedule.hpp"
#include "run/snapshot.hpp"
#include "run/stepper.hpp"

namespace gcmap {
namespace {

constexpr double kShortestShiftSeconds = 1;
constexpr double kSecondsBetweenLookups = 2;  // of the result's name, since each is work for a cluster's file server

// Every rank must make the same plan, so all plan for rank 0's device with the least memory that any has.
Resources agreed_resources(const Study& study, const Model& model, const RunOptions& options, const Device& device,
                           const World& world) {
  Resources resources = resources_for(study, model, options, device.hardware(), world.size());
  Hardware& own = resources.hardware;
  const auto take_least = [&](auto&... figures) {
    ((figures = std::ranges::min(gather_all(world, std::vector{figures}))), ...);
  };
  take_least(resources.host_memory, own.memory, own.processors, own.operation_rate, own.bandwidth, own.architecture,
             own.shared_memory, own.cache);
  return resources;
}

// What a complete result says of its systems.
struct Findings {
  Divergence diverged;
  NonFiniteExponents exponents;
};

class Driver {
 public:
  Driver(const Study& study, const Model& model, const RunOptions& options, Device& device, World world)
      : study_(study),
        model_(model),
        options_(options),
        device_(device),
        world_(std::move(world)),
        inventory_(inventory_of(study, model)),
        deadline_(options.deadline),
        result_name_(options.output) {}

  Outcome run() {
    const Opening opening = look_around();
    if (opening == Opening::complete) {
      Findings findings;
      world_.on_first_rank([&] { findings = read_findings(options_.output); });
      say("{} is complete: nothing to do", options_.output.string());
      return conclude(findings);
    }
    Checkpoints checkpoints(inventory_, options_.output, layout_->share(), input_hashes_, world_,
                            lock_ ? &*lock_ : nullptr);
    const std::vector<Standing> ledger =
        opening == Opening::fresh ? unstarted(layout_->share()) : checkpoints.recover(*layout_);
    const Forecast forecast = announce(opening, ledger);
    const Stopwatch watch;
    if (opening != Opening::resumed) publish_new_result(opening, *layout_, options_, input_hashes_, world_, lock_);
    timings_.writing += watch.seconds();

    if (opening != Opening::fresh) say_where(ledger);
    const Verdict verdict = work(checkpoints, ledger, forecast);
    timings_.compiling = device_.seconds_compiling();
    Findings findings;
    world_.on_first_rank([&] { findings = close_result(verdict.finished); });
    summarise();
    if (!verdict.finished) {
      say("stopped {} with a checkpoint: go on with --resume",
          verdict.signalled ? "on a signal" : "before the time limit");
      return Outcome::stopped;
    }
    say("done: {} in {}", result_name_.string(), format_duration(watch_.seconds()));
    return conclude(findings);
  }

 private:
  Opening look_around() {
    world_.together([&] {
      world_.require_threads();
      layout_ = std::make_unique<ResultLayout>(study_, model_, options_.part, options_.parts);
      sources_.emplace(study_);
      if (world_.rank() == 0) sources_->warn_of_pitfalls(model_);
    });
    input_hashes_ = sources_->hash(world_);
    return choose_opening(*layout_, options_, input_hashes_, world_, lock_);
  }

  // Tells the plan, and refuses a run that cannot fit.
  Forecast announce(Opening opening, std::span<const Standing> ledger) const {
    const Resources resources = agreed_resources(study_, model_, options_, device_, world_);
    std::optional<Forecast> forecast;
    world_.together([&] {
      forecast.emplace(*layout_, model_, ledger, resources);
      if (world_.rank() != 0) return;
      say_line(describe_plan(*layout_, model_, *forecast));
      warn_of_precision(study_);
      check_room_for_checkpoints(options_.output, opening == Opening::resumed ? 0 : layout_->bytes(),
                                 forecast->checkpoint_bytes,
                                 expects_checkpoint(study_, forecast->division.seconds, deadline_));
    });
    return std::move(*forecast);
  }

  // Brings `result_name_` up to date. Throws if the result is gone, or its name belongs to another job. For rank 0.
  void follow_result() {
    const std::filesystem::path name = lock_->find_result();
    if (name != std::exchange(result_name_, name) && name != options_.output) {
      warn("{} has been renamed to {}. The run goes on there, but its checkpoints keep the old name",
           options_.output.string(), name.string());
    }
  }

  // Ends a run early whose result is gone. A failed lookup does not, as the next is made before anything depends on it.
  void watch_result() {
    if (watch_.seconds() < next_lookup_) return;
    next_lookup_ = watch_.seconds() + kSecondsBetweenLookups;
    try {
      follow_result();
    } catch (const SystemError&) {
    } catch (const std::filesystem::filesystem_error&) {
    }
  }

  Verdict work(Checkpoints& checkpoints, std::span<const Standing> ledger, const Forecast& forecast) {
    world_.on_first_rank([&] { follow_result(); });
    const std::string name = world_.broadcast(result_name_);
    world_.together([&] {
      if (world_.local_rank() == 0) page_cache_.emplace(name, O_RDONLY);
    });
    ResultFile result(h5::File::update(name, &world_), *layout_);
    Progress progress(maps() * double(study_.last_t()), updates_behind(ledger));
    Stepper stepper({study_, model_, device_, world_, options_.threads, *sources_, result, checkpoints, progress},
                    forecast.division, ledger);

    const Verdict verdict = work_in_shifts(stepper, result, checkpoints, progress, forecast.checkpoint_bytes);
    result.close();
    for (const Tally tally : gather_all(world_, std::vector{stepper.tally()})) {
      updates_ += tally.updates;
      timings_.stepping = std::max(timings_.stepping, tally.seconds);
    }
    timings_.writing = std::ranges::max(gather_all(world_, std::vector{timings_.writing}));
    return verdict;
  }

  // A checkpoint ends each shift but the last.
  Verdict work_in_shifts(Stepper& stepper, const ResultFile& result, Checkpoints& checkpoints, Progress& progress,
                         u64 checkpoint_bytes) {
    const World clerks = world_.duplicate();
    const CheckpointRule& rule = study_.checkpoint;
    const auto seconds_to_step = [&] { return deadline_.seconds_to_step(checkpoints.seconds_for(checkpoint_bytes)); };
    const auto upkeep = [&] {
      if (lock_) watch_result();
      if (page_cache_) page_cache_->start_writeback();
    };
    for (;;) {
      checkpoints.prepare();
      Clerk clerk(result, clerks, {seconds_to_step(), rule.every_steps > 0 ? kNever : rule.every_seconds}, progress,
                  upkeep);
      const Verdict verdict = clerk.finish(stepper.work(clerk));
      const Stopwatch watch;
      if (!verdict.finished || rule.keep) stepper.write_checkpoint();
      timings_.writing += clerk.seconds_writing() + watch.seconds();

      if (model_.copies > 1) review_qrs(stepper);

      // A checkpoint that was quicker than feared leaves time for another shift.
      u64 is_late = verdict.out_of_time && seconds_to_step() < std::max(kShortestShiftSeconds, watch.seconds());
      world_.max({&is_late, 1});
      if (verdict.finished || verdict.signalled || is_late != 0) return verdict;
    }
  }

  // After each shift, so that a long run warns early. It warns again only to name a smaller `every`.
  void review_qrs(const Stepper& stepper) {
    QrReport report;
    for (const QrReport& of_rank : gather_all(world_, std::vector{stepper.qr_report()})) report += of_rank;
    if (report.safe_every < advised_every_) warn_of_parallel_vectors(study_, report);
    advised_every_ = std::min(advised_every_, report.safe_every);
  }

  [[nodiscard]] Findings read_findings(const std::filesystem::path& result) const {
    const bool has_exponents = study_.lyapunov && study_.steps > 0;
    return {read_divergence(result), has_exponents ? count_non_finite_exponents(result) : NonFiniteExponents()};
  }

  // The checkpoints go last, when nothing is left that could fail. For rank 0.
  Findings close_result(bool is_finished) {
    follow_result();
    check_not_copied_over(result_name_, *layout_, input_hashes_);
    const Findings findings = is_finished ? read_findings(result_name_) : Findings();
    follow_result();
    stamp_result(result_name_, timings_, is_finished);
    if (!is_finished && result_name_ != options_.output) {
      // With exit 75 a job script would resume at once, find no result, and start from t = 0.
      throw MachineError(
          fmt::format("stopped with a checkpoint, which has the old name of the result\n"
                      "  Rename {} back to {}, and go on with --resume.",
                      result_name_.string(), options_.output.string()));
    }
    if (is_finished && !study_.checkpoint.keep) CheckpointPaths(options_.output).remove();
    return findings;
  }

  [[nodiscard]] double maps_at(Range positions) const {
    return double(positions.size()) * double(layout_->order().maps_at(positions.begin));
  }

  [[nodiscard]] double maps() const {
    double maps = 0;
    for (const Range positions : layout_->share()) maps += maps_at(positions);
    return maps;
  }

  [[nodiscard]] double updates_behind(std::span<const Standing> ledger) const {
    double updates = 0;
    for (const Standing& each : ledger)
      updates += maps_at(each.positions) * double(each.done ? study_.last_t() : each.t);
    return updates;
  }

  void say_where(std::span<const Standing> ledger) const {
    const double behind = updates_behind(ledger);
    if (behind == 0) {
      say("no checkpoint: starting from t = 0");
    } else if (system_count(study_) == 1) {
      say("resuming at t = {}", format_count(ledger.front().t));
    } else {
      say("resuming with {:.1f}% of the steps done", 100 * behind / (maps() * double(study_.last_t())));
    }
  }

  void summarise() const {
    if (updates_ > 0) {
      say("speed: {} updates/s, {} a step", format_rate(updates_ / timings_.stepping),
          format_duration(timings_.stepping * maps() / updates_));
    }
    say("time: {:.3f} s compiling, {:.3f} s stepping, {:.3f} s writing", timings_.compiling, timings_.stepping,
        timings_.writing);
  }

  // Only rank 0 has the findings.
  [[nodiscard]] Outcome conclude(Findings findings) const {
    warn_of_non_finite_exponents(study_, model_, findings.exponents);
    Divergence& diverged = findings.diverged;
    world_.max({&diverged.systems, 1});
    if (diverged.systems == 0) return Outcome::done;
    if (system_count(study_) > 1) {
      say("diverged: {} of {}; diverged_at says which and when", format_count(diverged.systems),
          counted(total_size(layout_->share()), "system"));
      return Outcome::done;
    }
    warn("the system diverged at t = {}; {} holds it up to there", format_count(diverged.t), result_name_.string());
    return Outcome::diverged;
  }

  const Study& study_;
  const Model& model_;
  const RunOptions& options_;
  Device& device_;
  World world_;
  Inventory inventory_;
  Deadline deadline_;
  Stopwatch watch_;

  std::unique_ptr<ResultLayout> layout_;
  std::optional<Sources> sources_;
  std::string input_hashes_;
  std::optional<ResultLock> lock_;      // on rank 0
  std::filesystem::path result_name_;   // on rank 0, as last seen
  std::optional<OpenFile> page_cache_;  // on one rank of each node: the result, to start that node's writeback
  double next_lookup_ = 0;
  u64 advised_every_ = QrReport().safe_every;
  Timings timings_;
  double updates_ = 0;
};

}  // namespace

Outcome run_study(const Study& study, const Model& model, const RunOptions& options, Device& device,
                  const World& world) {
  set_quiet(options.quiet);
  return Driver(study, model, options, device, world).run();
}

}  // namespace gcmap
