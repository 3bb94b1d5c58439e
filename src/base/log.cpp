#include "base/log.hpp"

#include <array>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <span>

namespace gcmap {
namespace {

std::atomic<bool> is_first_rank = true;
std::atomic<bool> is_quiet = false;

// Writes the line in one call and flushes it, because under mpirun the stream is a buffered pipe and the job may be
// killed at any time. Write errors are ignored, so that a failing log does not end the run.
void write_line(std::FILE* stream, std::string line) {
  if (!line.ends_with('\n')) line += '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
  std::fflush(stream);
}

// Formats `value` with three digits, in the first of `units` in which it is below 1000. Each unit is `ratio` times the
// one before.
std::string with_unit(double value, double ratio, std::span<const char* const> units) {
  size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < units.size(); ++unit) value /= ratio;
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fmt::format("{:.{}f}{}", value, decimals, units[unit]);
}

}  // namespace

void set_log_rank(int rank) { is_first_rank = rank == 0; }

void set_quiet(bool quiet) { is_quiet = quiet; }

bool prints_on_this_rank() { return is_first_rank && !is_quiet; }

void say_line(std::string_view text) {
  if (prints_on_this_rank()) write_line(stdout, std::string(text));
}

void warn_line(std::string_view text) {
  if (is_first_rank) write_line(stderr, fmt::format("gcmap: warning: {}", text));
}

std::string format_bytes(u64 bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  return with_unit(double(bytes), 1024, std::array{" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"});
}

std::string format_count(u64 count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string counted(u64 count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_rate(double rate) { return with_unit(rate, 1000, std::array{"", " k", " M", " G", " T", " P"}); }

std::string format_duration(double seconds) {
  if (seconds < 59.95) return with_unit(seconds * 1e9, 1000, std::array{" ns", " µs", " ms", " s"});
  const auto split = [&](double unit, double ratio) {
    const double count = std::round(seconds / unit);
    return std::pair{std::floor(count / ratio), std::fmod(count, ratio)};
  };
  if (const auto [minutes, rest] = split(1, 60); minutes < 60)
    return fmt::format("{:.0f} min {:02.0f} s", minutes, rest);
  if (const auto [hours, rest] = split(60, 60); hours < 48) return fmt::format("{:.0f} h {:02.0f} min", hours, rest);
  const auto [days, hours] = split(3600, 24);
  return fmt::format("{:.0f} d {:.0f} h", days, hours);
}

}  // namespace gcmap
