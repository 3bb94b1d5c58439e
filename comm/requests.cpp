#include "comm/requests.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "comm/watchdog.hpp"
#include "comm/world.hpp"

namespace gcmap::comm {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Backs off between polls. A short wait spins, for the lowest latency. A longer wait yields the core and then sleeps,
// because the late rank may be waiting for this same core. Each sleep is at most 1/64 of the time already waited, so
// sleeping lengthens the wait only slightly.
void back_off(Clock::duration waited) {
  if (waited < 20us) return;
  if (waited < 2ms) return std::this_thread::yield();
  std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, 1ms));
}

}  // namespace

void Requests::wait(std::string_view what) {
  const std::chrono::duration<double> timeout(World::timeout());
  Clock::duration waited{};
  for (auto before = Clock::now();;) {
    int done = 0;
    MPI_Testall(int(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
    if (done) return requests_.clear();
    if (waited > timeout) throw MachineError(timeout_message(what));
    back_off(waited);
    const auto now = Clock::now();
    // One poll counts for at most a second, so that time spent suspended does not trigger the timeout.
    waited += std::min<Clock::duration>(now - before, 1s);
    before = now;
  }
}

}  // namespace gcmap::comm
