#include "diagnostics/prepared_study.hpp"

#include "io/result_names.hpp"
#include "model/lookahead.hpp"

namespace gcmap::diagnostics {

PreparedStudy::PreparedStudy(Study parsed)
    : study(std::move(parsed)),
      diagnostics(study),
      model(model::build_model(study, diagnostics)),
      datasets(diagnostics.datasets(model)) {
  std::vector<std::string_view> reserved;
  for (const Module& module : modules()) std::ranges::copy(module.reserved_names, std::back_inserter(reserved));
  io::check_result_names(study, model, datasets, reserved);
}

std::vector<Model> PreparedStudy::models_with_lookahead() const {
  return model::lookahead_of(study) == 1 && !study.flow ? model::with_modest_lookaheads(model) : std::vector<Model>();
}

}  // namespace gcmap::diagnostics
