// run.lookahead: adds the predictions to the model, and reports how accurate they were.
#include "model/lookahead.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "diagnostics/diagnostic.hpp"

namespace gcmap::diagnostics::lookahead {
namespace {

constexpr const char* kError = "lookahead_error";
// The error of a prediction, as a fraction of the terms that were added up to give it.
constexpr double kRounding = 0x1p-51;
constexpr double kLargestQuietError = 1e-9;  // as a fraction of the field's size

class LookaheadError final : public Diagnostic {
 public:
  LookaheadError(const Study& study, const study::Value& /*table*/) : study_(study) {}

  void transform(Model& model) override { accuracies_ = model::add_lookahead(model, study_); }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override {
    if (model::lookahead_of(study_) == 1) return {};
    return {{kError, {}, io::h5::Type::real, "estimate of the largest error of a predicted field"}};
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    if (model::lookahead_of(study_) == 1) return;
    std::vector<double> errors(active.systems());
    active.for_each_scalar_state([&](u64 system, engine::ScalarState state) {
      if (state.has_diverged()) return;
      for (const model::Accuracy& accuracy : accuracies_) {
        const double error = kRounding * state.field(accuracy.predicted_size, active.t);
        errors[system] = std::max(errors[system], error);
      }
    });
    output.write(kError, std::move(errors));
  }

 private:
  const Study& study_;
  std::vector<model::Accuracy> accuracies_;
};

}  // namespace

Module definition() { return {.make = make<LookaheadError>}; }

}  // namespace gcmap::diagnostics::lookahead
