#include "run/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gcmap::run {
namespace {

std::atomic<int> received = 0;

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { received = number; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGTERM, SIGINT}) sigaction(number, &action, nullptr);
}

int stop_signal() { return received; }

}  // namespace gcmap::run
