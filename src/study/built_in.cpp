#include "study/built_in.hpp"

#include <algorithm>

#include "base/embedded.hpp"

namespace gcmap::study {

std::vector<BuiltInModel> built_in_models() {
  std::vector<BuiltInModel> models;
  for (const auto& [file, text] : model_files()) {
    const std::string_view summary = text.starts_with("# ") ? text.substr(2, text.find('\n') - 2) : "";
    models.push_back({std::string(file.substr(0, file.rfind('.'))), std::string(summary), text});
  }
  std::ranges::sort(models, {}, &BuiltInModel::name);
  return models;
}

std::vector<std::string> built_in_names() {
  std::vector<std::string> names;
  for (const BuiltInModel& model : built_in_models()) names.push_back(model.name);
  return names;
}

std::optional<BuiltInModel> find_built_in(std::string_view name) {
  for (const BuiltInModel& model : built_in_models()) {
    if (model.name == name) return model;
  }
  return std::nullopt;
}

}  // namespace gcmap::study
