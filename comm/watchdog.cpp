#include "comm/watchdog.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/log.hpp"
#include "comm/world.hpp"

namespace gcmap::comm {
namespace {

void watch(const std::stop_token& stop, const std::string& what, const Watchdog::Probe& probe, double timeout) {
  // Counting ticks, instead of reading a clock, keeps time spent suspended from triggering the timeout.
  constexpr std::chrono::duration<double> kTick(0.25);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  std::optional<std::string> failure;
  for (u64 ticks = 0; !failure && double(ticks) * kTick.count() < timeout; ++ticks) {
    if (stopped.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) return;
    if (probe) failure = probe();
  }
  fmt::print(stderr, "gcmap: {}\n", failure.value_or(timeout_message(what)));
  // MPI_Abort is not safe here, because MPI itself may be stuck. The launcher then ends the other ranks.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

Watchdog::Watchdog(std::string what, Probe probe)
    : thread_(watch, std::move(what), std::move(probe), World::timeout()) {}

std::string timeout_message(std::string_view what) {
  return fmt::format(
      "gave up on {} after {}: another rank is stuck or lost. If it is only slow, set GCMAP_TIMEOUT to more seconds",
      what, format_duration(World::timeout()));
}

}  // namespace gcmap::comm
