// Reads studies and builds their models as the program does, with all diagnostics.
#pragma once

#include "diagnostics/prepared_study.hpp"
#include "io/input_files.hpp"

namespace gcmap {

inline Study parse(std::string_view text, const std::filesystem::path& origin, std::span<const std::string> overrides) {
  return study::parse_study(diagnostics::schema(), text, origin, overrides, io::read_values);
}

inline Study load(const std::filesystem::path& file, std::span<const std::string> overrides) {
  return study::load_study(diagnostics::schema(), file, overrides, io::read_values);
}

inline Model build(const Study& study) { return diagnostics::PreparedStudy(study).model; }

}  // namespace gcmap
