#include "run/progress_meter.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>

#include "base/log.hpp"
#include "comm/world.hpp"

namespace gcmap::run {
namespace {

constexpr double kFixedPointScale = 0x1p60;
constexpr double kFirstLineSeconds = 5;
constexpr double kMaxSecondsBetweenLines = 600;
constexpr int kBarWidth = 24;

// mpirun connects every rank to a pseudo-terminal, so under mpirun this checks the output of the parent process
// instead.
bool writes_to_terminal() {
  if (!comm::MpiSession::is_launched()) return isatty(STDOUT_FILENO) == 1;
  const auto is_terminal = [](int stream) {
    std::error_code unreadable;
    const std::string device =
        std::filesystem::read_symlink(fmt::format("/proc/{}/fd/{}", getppid(), stream), unreadable);
    return device.starts_with("/dev/pts/") || device.starts_with("/dev/tty");
  };
  return is_terminal(STDOUT_FILENO) && is_terminal(STDERR_FILENO);
}

void redraw(const std::string& line) {
  std::fputs(("\r" + line + "\033[K").c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

ProgressMeter::ProgressMeter(double total, double before, std::optional<Bounds> most)
    : total_(std::max(total, 1.0)),
      before_(before),
      most_(most),
      on_terminal_(writes_to_terminal()),
      next_line_(kFirstLineSeconds) {}

ProgressMeter::~ProgressMeter() { clear(); }

ProgressMeter::Counts ProgressMeter::own_counts() const {
  return {u64(updates_ / total_ * kFixedPointScale), u64(saved_ / total_ * kFixedPointScale), ended_systems_};
}

void ProgressMeter::show(Counts summed) {
  const double seconds = watch_.seconds();
  const double updates = double(summed.updates) / kFixedPointScale * total_;
  const double saved = double(summed.saved_updates) / kFixedPointScale * total_;
  if (!prints_on_this_rank() || updates == 0 || (!on_terminal_ && seconds < next_line_)) return;
  // The plan's bound comes from a sample, so it is used only until the run has passed it.
  double left = std::max(0.0, total_ - before_ - updates - saved);
  double done = 1 - left / total_;
  if (most_ && most_->updates > updates && most_->updates - updates < left) {
    left = most_->updates - updates;
    done = updates / most_->updates;
  }
  const std::string bound = most_ ? counted(most_->systems - summed.ended_systems, "system") + " and up to " : "";
  const double rate = updates / seconds;
  const std::string figures = fmt::format("{:.1f}%, {} updates/s, {}{} left", std::floor(1000 * done) / 10,
                                          format_rate(rate), bound, format_duration(left / rate));
  if (on_terminal_) {
    redraw(fmt::format("[{:.<{}}] {}", std::string(size_t(done * kBarWidth), '#'), kBarWidth, figures));
    drawn_ = true;
  } else {
    say("progress: {}", figures);
    next_line_ = seconds + std::min(seconds, kMaxSecondsBetweenLines);
  }
}

void ProgressMeter::clear() {
  if (drawn_) redraw("");
  drawn_ = false;
}

}  // namespace gcmap::run
