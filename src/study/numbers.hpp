// Numbers and durations that were typed as text.
#pragma once

#include <optional>
#include <string_view>

namespace gcmap::study {

// Parses a number such as 0.5, -1e6, 1_000_000 or 2^20.
std::optional<double> parse_number(std::string_view text);

// Parses a duration such as 90s, 30min, 2h, 1d or [d-]hh:mm:ss into seconds. A number without a unit is not accepted.
std::optional<double> parse_duration(std::string_view text);

}  // namespace gcmap::study
