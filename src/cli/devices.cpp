#include "cli/devices.hpp"

#include <map>

#include "base/error.hpp"
#include "base/log.hpp"
#include "cpu/cpu_device.hpp"
#include "gpu/gpu_device.hpp"

namespace gcmap::cli {
namespace {

// The given option that requires a GPU, or "" if there is none.
std::string_view option_for_gpus(const DeviceRequest& request) {
  if (request.kind == DeviceKind::gpu) return "--device gpu";
  if (request.kernel != engine::Kernel::automatic) return "--kernel";
  return request.exchange == engine::Exchange::nccl ? "--exchange nccl" : "";
}

// Counts the devices of all ranks, as in "8 x NVIDIA H100 80GB HBM3 on 2 nodes". Collective.
std::string summarise(const std::string& kind, const comm::World& world) {
  std::map<std::string, u64> counts;
  for (const std::string& each : world.gather(kind)) ++counts[each];
  u64 nodes = world.local_rank() == 0 ? 1 : 0;
  world.sum({&nodes, 1});
  if (world.size() == 1) return kind;
  std::string text;
  for (const auto& [name, count] : counts) text += fmt::format("{}{} x {}", text.empty() ? "" : " and ", count, name);
  return fmt::format("{} on {}", text, counted(nodes, "node"));
}

// Prints the host and device of each rank. A long list is shortened to the first few ranks and the last one.
void list_ranks(const std::string& identity, const comm::World& world) {
  constexpr size_t kMaxListedInFull = 16;
  constexpr size_t kHead = 8;
  const std::vector<std::string> lines = world.gather(fmt::format("{}, {}", comm::host_name(), identity));
  for (size_t rank = 0; rank < lines.size(); ++rank) {
    if (lines.size() <= kMaxListedInFull || rank < kHead || rank + 1 == lines.size()) {
      say("  rank {}: {}", rank, lines[rank]);
    } else if (rank == kHead) {
      say("  ...");
    }
  }
}

OpenDevice open_cpus(const DeviceRequest& request, const std::string& reason, const comm::World& world) {
  std::unique_ptr<engine::Device> device = cpu::make_cpu_device(world, request.threads);
  const engine::Hardware& cpu = device->hardware();
  std::string summary = summarise(fmt::format("{}, {}", cpu.name, counted(cpu.processors, "thread")), world);
  say("device: {} ({})", summary, reason);
  return {std::move(device), std::move(summary)};
}

OpenDevice open_gpus(const DeviceRequest& request, const comm::World& world) {
  gpu::GpuBinding binding = gpu::bind_gpu(world, {request.kernel, request.exchange});
  std::string summary = summarise(binding.device->hardware().name, world);
  say("device: {}{}", summary, request.kind == DeviceKind::automatic ? " (every rank has a GPU)" : "");
  list_ranks(binding.identity, world);
  if (binding.sharing == gpu::Sharing::card && binding.exchange == engine::Exchange::mpi) {
    say("some ranks have MIG slices of one card, which NCCL does not support, so the ranks communicate through MPI");
  }
  if (binding.sharing == gpu::Sharing::gpu) {
    warn("some ranks share a GPU, which is slower than one rank alone{}. Start one rank for each GPU",
         binding.exchange == engine::Exchange::mpi ? " and rules out NCCL" : "");
  }
  return {std::move(binding.device), std::move(summary), binding.sharing != gpu::Sharing::none};
}

}  // namespace

void validate(const DeviceRequest& request) {
  const std::string_view option = option_for_gpus(request);
  if (request.kind == DeviceKind::cpu && !option.empty()) {
    throw InputError(fmt::format("{} is for GPUs, and cannot be combined with --device cpu", option));
  }
}

std::string why_on_cpus(const DeviceRequest& request, const comm::World& world) {
  if (request.kind == DeviceKind::cpu) return "--device cpu";
  const std::string own = gpu::why_no_gpu();
  const std::vector<std::string> reasons = world.gather(own);
  const auto first = std::ranges::find_if(reasons, [](const std::string& reason) { return !reason.empty(); });
  if (first == reasons.end()) return {};

  std::string reason = "no GPU: " + *first;
  const bool some_have_one = std::ranges::count(reasons, "") > 0;
  if (some_have_one) {
    const int rank = int(first - reasons.begin());
    reason = fmt::format("no GPU for rank {} on {}: {}", rank, world.broadcast(comm::host_name(), rank), *first);
  }
  if (const std::string_view option = option_for_gpus(request); !option.empty()) {
    throw Agreed<MachineError>(fmt::format("{} was asked for, but there is {}", option, reason));
  }
  if (some_have_one) warn("the job's GPUs stay idle, since there is {}", reason);
  return reason;
}

OpenDevice open_device(const DeviceRequest& request, const comm::World& world) {
  const std::string reason = why_on_cpus(request, world);
  return reason.empty() ? open_gpus(request, world) : open_cpus(request, reason, world);
}

}  // namespace gcmap::cli
