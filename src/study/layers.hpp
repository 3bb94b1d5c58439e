// Merges the layers of the input: the study's entries replace those of its model, and the overrides replace both.
#pragma once

#include <filesystem>

#include "study/schema.hpp"

namespace gcmap::study {

// The tables that define names for use in formulas. A name may appear in only one of them.
inline constexpr std::string_view kNamingTables[] = {"parameters", "matrices", "quenched",
                                                     "define",     "fields",   "observe"};

struct MergedLayers {
  Value document;  // it has only tables, and all paths in it are absolute
  std::string title;
};

MergedLayers merge_layers(const Schema& schema, std::string_view text, const std::filesystem::path& origin,
                          std::span<const std::string> overrides);

}  // namespace gcmap::study
