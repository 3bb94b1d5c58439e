// `gcmap selftest`: runs small studies with every engine, kernel and exchange that this machine supports, and compares
// the results bit for bit with known values.
#include <unistd.h>

#include <bit>
#include <chrono>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cli/commands.hpp"
#include "cpu/cpu_device.hpp"
#include "gpu/gpu_device.hpp"
#include "io/inspect.hpp"

namespace gcmap::cli {
namespace {

// This model is chaotic, so one wrong bit anywhere spreads to every map. It uses only basic arithmetic, so numpy can
// reproduce its result exactly.
constexpr std::string_view kRing = R"toml(
initial.x = "2*(i + 0.5)/N - 1"
define.f = "1 - 1.99*x^2"
fields.A = "mean(f)"
update.x = "0.9*f + 0.02*shift(f, 1) + 0.08*A"
run.steps = 100
trajectories.last = 1
)toml";

// This model tests the elementary functions and the random numbers. The GPU's result is compared with the CPU's.
constexpr std::string_view kNoisy = R"toml(
initial.x = "uniform(-1, 1)"
fields.A = "mean(exp(-x^2))"
update.x = "3*sin(2*x) + atan2(x, A) + 0.01*normal()"
run.steps = 100
trajectories.last = 1
)toml";

// One allreduce of this model carries the sums of several steps, and the run is long enough for CUDA graphs. Its result
// is compared with the CPU's too.
constexpr std::string_view kLookahead = R"toml(
model = "logistic"
observe.spread = "std(x)"
run.steps = 2000
run.lookahead = 4
trajectories.last = 1
)toml";

struct Case {
  std::string_view study;
  u64 maps = 0;
  bool split = false;  // over all ranks; otherwise each rank has a system of its own
  u64 checksum = 0;
  bool is_timed = false;
};

// tests/system/test_selftest.py computes these checksums with numpy.
constexpr Case kWhole{kRing, 2003, false, 0x831e8a7b326c136c};
constexpr Case kSplit{kRing, 1'000'003, true, 0xada0e46fa6635574, true};

// Sums the bit patterns of the values modulo 2^64. Each is multiplied by a different odd number, so that their order
// matters.
u64 checksum_of(std::span<const double> state) {
  u64 sum = 0;
  for (u64 i = 0; i < state.size(); ++i) sum += std::bit_cast<u64>(state[i]) * (2 * i + 1);
  return sum;
}

// Runs `work`, which does `count` operations, a few times, and returns the shortest time per operation in seconds.
double time_each(u64 count, const comm::World& world, const std::function<void()>& work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 3; ++round) {
    world.barrier();
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / double(count);
}

class Selftest {
 public:
  Selftest(const std::filesystem::path& folder, const comm::World& world)
      : world_(world), file_(folder / world.broadcast(fmt::format("gcmap-selftest-{}.h5", getpid()))) {}

  void check_mpi() {
    constexpr u64 kSums = 200;
    const u64 ranks = world_.size();
    if (ranks == 1) return skip("MPI between ranks", "there is one rank: start several with mpirun");
    u64 wrong = 0;
    const double seconds = time_each(kSums, world_, [&] {
      for (u64 k = 0; k < kSums; ++k) {
        u64 total = k << 32 | world_.rank();
        world_.sum({&total, 1});
        wrong += total != (k << 32) * ranks + ranks * (ranks - 1) / 2;
      }
    });
    world_.max({&wrong, 1});
    report("MPI, sums over " + counted(ranks, "rank"), wrong == 0, "one exchange takes " + format_duration(seconds));
  }

  void check_against(std::string_view name, Case unknown, engine::Device& device, engine::Device& reference) {
    unknown.checksum = run(unknown, reference);
    check(name, unknown, device);
  }

  void check(std::string_view name, const Case& known, engine::Device& device) {
    const u64 found = run(known, device);
    if (found != known.checksum) return report(name, false, fmt::format("{:016x}, not {:016x}", found, known.checksum));
    report(name, true, known.is_timed ? time_split_step(device) : fmt::format("{:016x}", found));
  }

  // Runs the case, and returns a checksum over all its systems. If they are identical, that is the checksum of one.
  u64 run(const Case& known, engine::Device& device) {
    diagnostics::PreparedStudy prepared(study_of(known.study, known.maps, known.split ? 1 : world_.size()));
    set_quiet(true);
    run::run_study(prepared, {.output = file_, .quiet = true, .always_split = known.split}, device, world_);
    set_quiet(false);
    u64 found = 0;
    world_.collective_try([&] {
      if (world_.rank() != 0) return;
      const std::vector<double> states = io::read_dataset(file_, "x");
      std::filesystem::remove(file_);
      const u64 first = found = checksum_of(std::span(states).first(known.maps));
      for (u64 at = 0; at < states.size(); at += known.maps) {
        found += checksum_of(std::span(states).subspan(at, known.maps)) - first;
      }
    });
    world_.max({&found, 1});
    return found;
  }

  static void skip(std::string_view name, std::string_view reason) { say("skipped {:<44} {}", name, reason); }

  [[nodiscard]] u64 failures() const { return failures_; }

 private:
  static Study study_of(std::string_view text, u64 maps, u64 replicas) {
    const std::vector overrides{fmt::format("run.N={}", maps), fmt::format("run.replicas={}", replicas)};
    return study::parse_study(diagnostics::schema(), text, "selftest", overrides);
  }

  // With one tile per rank and no neighbours, nearly all the time of a step is spent in the allreduce.
  std::string time_split_step(engine::Device& device) const {
    constexpr u64 kSteps = 256;
    const std::vector overrides{fmt::format("run.N={}", kTile * world_.size()), std::string("run.steps=10000")};
    const diagnostics::PreparedStudy prepared(
        study::parse_study(diagnostics::schema(), "model = 'logistic'", "selftest", overrides));
    const engine::ActiveBatch active(prepared.study, prepared.model, {0}, 0, {.world = world_}, device);
    active.engine->start();
    const double seconds = time_each(kSteps, world_, [&] { active.engine->advance(kSteps); });
    const std::optional<engine::LaunchTimes> times = active.engine->launch_times();
    return "a step with its exchange takes " +
           (times ? fmt::format("{} in a CUDA graph, {} with plain launches", format_duration(times->in_graphs),
                                format_duration(times->plain))
                  : format_duration(seconds));
  }

  void report(std::string_view name, bool passed, std::string_view detail) {
    say("{:<7} {:<44} {}", passed ? "ok" : "FAILED", name, detail);
    failures_ += passed ? 0 : 1;
  }

  comm::World world_;
  std::filesystem::path file_;
  u64 failures_ = 0;
};

void check_gpus(Selftest& test, engine::Device& cpu, const comm::World& world) {
  const OpenDevice opened = open_device({.kind = DeviceKind::gpu}, world);
  test.check_against("GPU, functions and random numbers", {kNoisy, 2003, false}, *opened.device, cpu);

  using Named = std::pair<const char*, engine::Kernel>;
  for (const auto& [name, kernel] :
       {Named{"batched", engine::Kernel::batched}, Named{"resident", engine::Kernel::resident},
        Named{"streaming", engine::Kernel::streaming}}) {
    test.check(fmt::format("GPU, {} kernel", name), kWhole, *gpu::bind_gpu(world, {.kernel = kernel}).device);
  }
  test.check("GPU, one system through MPI", kSplit, *gpu::bind_gpu(world, {.exchange = engine::Exchange::mpi}).device);
  if (opened.shared) return Selftest::skip("GPU, one system through NCCL", "some ranks share a GPU");
  const auto with_nccl = gpu::bind_gpu(world, {.exchange = engine::Exchange::nccl}).device;
  test.check("GPU, one system through NCCL", kSplit, *with_nccl);
  test.check_against("GPU, NCCL with lookahead", {kLookahead, 100'003, true}, *with_nccl, cpu);
}

}  // namespace

Exit execute(const SelftestCommand& command, Job& job) {
  comm::MpiSession::choose_io_for(command.folder.native());
  const comm::World world = job.world();
  const std::string reason = why_on_cpus(command.device, world);
  Selftest test(command.folder, world);
  test.check_mpi();
  const std::unique_ptr<engine::Device> cpu = cpu::make_cpu_device(world, command.device.threads);
  test.check("CPU, a system for each rank", kWhole, *cpu);
  test.check("CPU, one system through MPI, written by all", kSplit, *cpu);
  reason.empty() ? check_gpus(test, *cpu, world) : Selftest::skip("GPU and NCCL", reason);
  if (test.failures() > 0) throw Agreed<MachineError>(counted(test.failures(), "check") + " failed");
  say("all checks passed");
  return Exit::done;
}

}  // namespace gcmap::cli
