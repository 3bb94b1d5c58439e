#include "cpu/host.hpp"

#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

namespace gcmap::cpu {
namespace {

namespace fs = std::filesystem;

// The rest of the first line of `file` that starts with `start`.
std::optional<std::string> line_after(const fs::path& file, std::string_view start) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(start)) return line.substr(start.size());
  }
  return std::nullopt;
}

std::optional<u64> number_after(const fs::path& file, std::string_view start = "") {
  const std::string text = line_after(file, start).value_or("");
  char* end = nullptr;
  const u64 number = std::strtoul(text.c_str(), &end, 10);
  return end == text.c_str() ? std::nullopt : std::optional(number);
}

// The directories of this process's cgroups (version 1 or 2) for `controller`, and of all their ancestors.
std::vector<fs::path> control_groups(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& part : fs::path(path).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

// The names of the same memory figures in cgroup version 2 and version 1.
struct MemoryFiles {
  std::string_view limit, used, reclaimable;
};
constexpr std::array kMemoryFiles{
    MemoryFiles{"memory.max", "memory.current", "inactive_file "},
    MemoryFiles{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "}};

// The CPU quota of this process's cgroups, in cores. With more threads than that, throttled threads would make the
// others wait.
double core_quota() {
  double cores = CPU_SETSIZE;
  for (const fs::path& group : control_groups("cpu")) {
    double quota = 0;
    double period = 0;
    std::ifstream(group / "cpu.max") >> quota >> period;
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  }
  return cores;
}

// A string with '1' for each core that this process may use, and '0' for the others. If OpenMP places are set, the
// runtime has already bound this thread to one of them, so the cores of all places are added to its affinity mask.
std::string allowed_cores() {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof(allowed), &allowed);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cores(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data());
    for (const int core : cores) CPU_SET(core, &allowed);
  }
  std::string flags(CPU_SETSIZE, '0');
  for (int core = 0; core < CPU_SETSIZE; ++core) flags[core] = CPU_ISSET(core, &allowed) ? '1' : '0';
  return flags;
}

}  // namespace

std::string processor_name() { return line_after("/proc/cpuinfo", "model name\t: ").value_or("CPU"); }

VectorWidth widest_vectors() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    return VectorWidth::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    return VectorWidth::avx2;
  }
#endif
  return VectorWidth::baseline;
}

int share_of_cores(const comm::World& world) {
  const std::string host = comm::host_name();
  const std::string own = allowed_cores();
  std::vector<std::string> ranks = world.gather(own + host);
  std::erase_if(ranks, [&](const std::string& other) { return other.substr(CPU_SETSIZE) != host; });

  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (own[core] == '0') continue;
    share += 1.0 / double(std::ranges::count(ranks, '1', [&](const std::string& other) { return other[core]; }));
  }
  return std::clamp(int(std::min(share, core_quota() / world.local_size()) + 1e-6), 1, omp_get_max_threads());
}

u64 free_memory() {
  const std::optional<u64> kibibytes = number_after("/proc/meminfo", "MemAvailable:");
  u64 bytes = kibibytes ? *kibibytes << 10 : u64(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const fs::path& group : control_groups("memory")) {
    for (const MemoryFiles& files : kMemoryFiles) {
      const std::optional<u64> limit = number_after(group / files.limit);
      if (!limit) continue;
      const u64 most = *limit + number_after(group / "memory.stat", files.reclaimable).value_or(0);
      bytes = std::min({bytes, *limit, most - std::min(most, number_after(group / files.used).value_or(0))});
    }
  }
  return bytes;
}

}  // namespace gcmap::cpu
