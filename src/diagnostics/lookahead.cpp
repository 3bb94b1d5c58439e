// run.lookahead: adds the predictions to the model, and reports how accurate they were.
#include "model/lookahead.hpp"

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "diagnostics/diagnostic.hpp"

namespace gcmap::diagnostics::lookahead {
namespace {

using model::Accuracy;

constexpr const char* kError = "lookahead_error";
constexpr u64 kFirstLook = 64;  // in true sums

class LookaheadError final : public Diagnostic {
 public:
  LookaheadError(const Study& study, const study::Value& /*table*/)
      : study_(study), lookahead_(model::lookahead_of(study)) {}

  void transform(Model& model) override {
    accuracies_ = model::add_lookahead(model, study_);
    for (const Accuracy& accuracy : accuracies_) fields_.push_back({model.fields[accuracy.field].name});
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override {
    if (lookahead_ == 1) return {};
    return {{kError, {}, io::h5::Type::real, "estimate of the largest error of a predicted field"}};
  }

  // A few looks at ever longer intervals let a long run warn at its first checkpoint.
  [[nodiscard]] u64 next_due(u64 t) const override {
    if (accuracies_.empty()) return kNever;
    u64 due = kFirstLook * lookahead_;
    while (due < t) due *= kFirstLook;
    return due;
  }

  void sample(const engine::ActiveBatch& active, std::span<double> /*state*/, RecordOutput& /*records*/) override {
    read_errors(active);
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& output) override {
    if (lookahead_ > 1) output.write(kError, read_errors(active));
  }

  void warn_during_run(const comm::World& world) override {
    if (fields_.empty() || has_warned_) return;
    std::vector<u64> is_inaccurate(fields_.size());
    std::ranges::transform(fields_, is_inaccurate.begin(), &PredictedField::is_inaccurate);
    world.max(is_inaccurate);
    const size_t first = std::ranges::find(is_inaccurate, 1) - is_inaccurate.begin();
    if (first == fields_.size()) return;
    has_warned_ = true;
    static_assert(Accuracy::kTolerance == 1e-9);
    warn(
        "with run.lookahead = {}, the predictions of the field '{}' may be wrong by more than 1e-9 of its size, and "
        "large errors can make a system diverge. The dataset {} has the estimates. Lower run.lookahead, or shift the "
        "variables so that their values lie around 0",
        lookahead_, fields_[first].name, kError);
  }

 private:
  struct PredictedField {
    std::string name;
    bool is_inaccurate = false;  // in any system of this rank
  };

  // Returns the estimate for each system, and notes the fields that are inaccurate.
  std::vector<double> read_errors(const engine::ActiveBatch& active) {
    std::vector<double> errors(active.systems());
    active.for_each_scalar_state([&](u64 system, engine::ScalarState state) {
      const auto value_of = [&](u32 field) { return state.field(field, state.time_reached(active.t)); };
      for (size_t k = 0; k < accuracies_.size(); ++k) {
        const Accuracy& accuracy = accuracies_[k];
        const double error = Accuracy::kRounding * value_of(accuracy.predicted_size);
        // The field may have grown since its last true sum.
        const double size = larger(value_of(accuracy.true_size), std::abs(value_of(accuracy.field)));
        errors[system] = larger(errors[system], error);
        fields_[k].is_inaccurate |=
            state.has_diverged() ? value_of(accuracy.was_exceeded) != 0 : error > Accuracy::kTolerance * size;
      }
    });
    return errors;
  }

  const Study& study_;
  u32 lookahead_;
  std::vector<Accuracy> accuracies_;
  std::vector<PredictedField> fields_;  // for each of those
  bool has_warned_ = false;
};

}  // namespace

Module definition() { return {.make = make<LookaheadError>}; }

}  // namespace gcmap::diagnostics::lookahead
