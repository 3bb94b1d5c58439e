// Numbers and durations that were typed as text.
#pragma once

#include <optional>
#include <string_view>

namespace gcmap::study {

// 0.5, -1e6, 1_000_000 or 2^20.
std::optional<double> parse_number(std::string_view text);

// Seconds, from 90s, 30min, 2h, 1d or [d-]hh:mm:ss. A bare number is none.
std::optional<double> parse_duration(std::string_view text);

}  // namespace gcmap::study
