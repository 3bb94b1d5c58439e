// A timeout for collective calls that block inside a library, and so cannot be polled.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

namespace gcmap::comm {

// Create one on the stack around a blocking call. If it is not destroyed within World::timeout(), it ends the job with
// a message that names the operation `what`. Its thread also calls `probe` periodically, and ends the job as soon as
// that returns an error message.
class Watchdog {
 public:
  using Probe = std::function<std::optional<std::string>()>;

  explicit Watchdog(std::string what, Probe probe = {});

 private:
  std::jthread thread_;
};

// The message for a timeout in the operation `what`, with advice for the user.
std::string timeout_message(std::string_view what);

}  // namespace gcmap::comm
