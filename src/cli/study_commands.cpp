// `gcmap run` and `gcmap check`: they read the study, and then call the driver or print its plan.
#include <array>
#include <ctime>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cli/slurm.hpp"
#include "cli/versions.hpp"
#include "cpu/host.hpp"
#include "gpu/gpu_device.hpp"
#include "io/files.hpp"
#include "io/input_files.hpp"
#include "run/run_plan.hpp"
#include "run/start_mode.hpp"
#include "study/numbers.hpp"

namespace gcmap::cli {
namespace {

using diagnostics::PreparedStudy;

std::unique_ptr<PreparedStudy> read_input(const RunCommand& command, Job& job) {
  std::unique_ptr<PreparedStudy> prepared;
  job.collective_try([&] {
    validate(command.device);
    prepared = std::make_unique<PreparedStudy>(
        study::load_study(diagnostics::schema(), command.input, command.overrides, io::read_values));
    const io::InputFiles opened(prepared->study);
  });
  return prepared;
}

void require_same_study(const Study& study, const comm::World& world) {
  const std::string first = world.broadcast(study.text);
  world.collective_try([&] {
    if (study.text == first) return;
    throw InputError("the study differs from the one that rank 0 read\n  Keep it where all nodes see the same file.");
  });
}

run::RunOptions options_of(const RunCommand& command) {
  run::RunOptions options = command.options;
  options.always_split = command.device.exchange != engine::Exchange::automatic;
  if (options.output.empty()) {
    options.output = command.input.stem();
    options.output += command.is_part ? fmt::format(".part{}.h5", options.part) : ".h5";
  }
  options.output = io::follow_links(options.output);
  return options;
}

void check_destination(const RunCommand& command, const PreparedStudy& prepared, const run::RunOptions& options) {
  if (std::error_code absent; std::filesystem::equivalent(command.input, options.output, absent)) {
    throw InputError(
        fmt::format("{} is the study itself\n  Give the result another name with -o.", options.output.string()));
  }
  run::check_output(prepared, options);
}

// The earlier of the --walltime limit and the end of the SLURM job, in seconds since the epoch. Rank 0 computes it.
std::optional<double> deadline_of(const RunCommand& command, const Job& job, const comm::World& world) {
  constexpr double kSecondsForTheScript = 30;  // leaves time for mpirun to exit and for the script to requeue the job
  std::vector<double> ends;
  if (world.rank() == 0) {
    const double start = std::chrono::duration<double>(job.start().time_since_epoch()).count();
    if (command.walltime) ends.push_back(start + *command.walltime);
    if (const auto end = slurm_end_time()) ends.push_back(*end - kSecondsForTheScript);
  }
  return study::parse_number(world.broadcast(ends.empty() ? "" : fmt::format("{}", std::ranges::min(ends))));
}

std::string iso_date(std::chrono::system_clock::time_point time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm utc{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &utc))};
}

// The result's attributes that record how it was produced. Every rank gets the values of rank 0. Collective.
decltype(run::RunOptions::provenance) provenance_of(const Job& job, const std::string& devices,
                                                    const comm::World& world) {
  decltype(run::RunOptions::provenance) entries{
      {"command", job.command_line()},         {"date", iso_date(job.start())},
      {"ranks", std::to_string(world.size())}, {"devices", devices},
      {"libraries", library_versions()},       {"job_id", slurm_job_id().value_or("")}};
  for (auto& [name, value] : entries) value = world.broadcast(value);
  std::erase_if(entries, [](const auto& entry) { return entry.second.empty(); });
  return entries;
}

engine::Hardware hardware_to_plan_for(const DeviceRequest& request, Job& job) {
  std::string reason = request.kind == DeviceKind::cpu ? "" : gpu::why_no_gpu();
  if (const auto ranks = job.several_ranks()) reason = ranks->broadcast(reason);
  if (reason.empty()) return open_device(request, job.world()).device->hardware();
  engine::Hardware hardware = gpu::h100();
  hardware.kernel = request.kernel;
  say("device: planning for {} (no GPU here: {})", hardware.name, reason);
  return hardware;
}

}  // namespace

Exit execute(const RunCommand& command, Job& job) {
  set_quiet(command.options.quiet);
  run::RunOptions options = options_of(command);
  comm::MpiSession::choose_io_for(options.output.native());
  const comm::World world = job.world();
  const std::unique_ptr<PreparedStudy> prepared = read_input(command, job);
  require_same_study(prepared->study, world);
  world.on_first_rank([&] { check_destination(command, *prepared, options); });
  options.deadline = deadline_of(command, job, world);
  const OpenDevice opened = open_device(command.device, world);
  const int cores = cpu::share_of_cores(world);
  options.threads = command.device.threads > 0 ? command.device.threads : cores;
  options.host_memory = cpu::free_memory() / world.local_size();
  options.provenance = provenance_of(job, opened.summary, world);
  switch (run::run_study(*prepared, options, *opened.device, world)) {
    case run::Outcome::diverged: return Exit::diverged;
    case run::Outcome::stopped: return Exit::stopped;
    case run::Outcome::done: break;
  }
  return Exit::done;
}

Exit execute(const CheckCommand& command, Job& job) {
  set_quiet(command.run.options.quiet);
  const std::unique_ptr<PreparedStudy> prepared = read_input(command.run, job);
  const engine::Hardware hardware = hardware_to_plan_for(command.run.device, job);
  const std::optional<comm::World> several_ranks = job.several_ranks();
  const int ranks = command.ranks.value_or(several_ranks ? several_ranks->size() : 1);
  job.collective_try([&] {
    const run::RunOptions options = options_of(command.run);
    const io::ResultLayout layout(prepared->study, prepared->model, prepared->datasets, options.part, options.parts);
    const run::RunPlan run_plan(*prepared, layout, plan::unstarted(layout.share()),
                                run::resources_for(*prepared, options, hardware, ranks));
    say_line(run::describe_plan(*prepared, layout, run_plan));
    io::InputFiles(prepared->study).warn_of_pitfalls(prepared->model);
  });
  run::warn_of_precision(prepared->study);
  prepared->diagnostics.warn_before_run(prepared->model);
  return Exit::done;
}

}  // namespace gcmap::cli
