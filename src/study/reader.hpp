// Files, TOML text and overrides as `Value`s. All of them throw InputError.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "study/value.hpp"

namespace gcmap::study {

// A study or a model. `named_at` is where the file's name was typed.
std::string read_file(const std::filesystem::path& file, const Location& named_at);

// TOML 1.1.
Value read_toml(std::string_view text, const std::string& file);

// One TOML value, as if it had been typed at `location`.
Value read_value(std::string_view text, const std::string& path, const Location& location);

// "table.key=value" as the document that holds just that. A value that is no TOML is a text.
Value read_override(std::string_view argument);

}  // namespace gcmap::study
