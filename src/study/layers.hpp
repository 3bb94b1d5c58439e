// Lays a study over its model, and the overrides over both.
#pragma once

#include <filesystem>

#include "study/schema.hpp"

namespace gcmap::study {

// The tables whose names formulas share: a name stands in only one of them.
inline constexpr std::string_view kNamingTables[] = {"parameters", "quenched", "define", "fields", "observe"};

// The one document that they amount to, with no `model` and only absolute paths.
Value merge_layers(const Schema& schema, std::string_view text, const std::filesystem::path& origin,
                   std::span<const std::string> overrides);

}  // namespace gcmap::study
