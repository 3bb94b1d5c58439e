// A deadline for collective calls that block inside a library, where no one can poll them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace gcmap::comm {

// Ends the job, with a message that names `what`, if it lives longer than World::timeout(); or as soon as `probe`,
// which it calls from its own thread, tells of a failure.
class Watchdog {
 public:
  using Probe = std::function<std::optional<std::string>()>;

  explicit Watchdog(std::string what, Probe probe = {});

 private:
  std::jthread thread_;
};

// Why a rank gave up waiting in `what`, and what the user can do.
std::string timeout_message(std::string_view what);

}  // namespace gcmap::comm
