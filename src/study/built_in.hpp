// The models that come with gcmap.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcmap::study {

struct BuiltInModel {
  std::string name;
  std::string summary;    // the comment on the file's first line
  std::string_view text;  // TOML
};

std::vector<BuiltInModel> built_in_models();  // sorted by name
std::vector<std::string> built_in_names();
std::optional<BuiltInModel> find_built_in(std::string_view name);

}  // namespace gcmap::study
