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

// Ranks that arrive together never leave the core. A longer wait hands it to whoever shares it, which may be the very
// rank that is late, and naps are so short that they add only a few percent to the wait.
void pause_after(Clock::duration waited) {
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
    pause_after(waited);
    const auto now = Clock::now();
    waited += std::min<Clock::duration>(now - before, 1s);  // a suspended job has not been waiting
    before = now;
  }
}

}  // namespace gcmap::comm
