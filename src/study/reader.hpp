// Converts files, TOML text and overrides to `Value`s. All functions throw InputError for invalid input.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "study/value.hpp"

namespace gcmap::study {

// Returns the text of a study or a model file. `named_at` is where the file's name was typed.
std::string read_file(const std::filesystem::path& file, const Location& named_at);

// Parses TOML 1.1. `file` names the text in locations and messages.
Value read_toml(std::string_view text, const std::string& file);

// Parses a single TOML value, as if it had been typed at `location`.
Value read_value(std::string_view text, const std::string& path, const Location& location);

// Converts "table.key=value" to a document with only that entry. A value that is not valid TOML is taken as a string.
Value read_override(std::string_view argument);

}  // namespace gcmap::study
