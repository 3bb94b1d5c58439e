// [lyapunov]: the Lyapunov exponents. model/tangent.hpp gives the model its tangent vectors, and
// analysis/growth_rates.hpp measures their growth.
#include "analysis/exponent_warnings.hpp"
#include "analysis/growth_rates.hpp"
#include "base/log.hpp"
#include "comm/gather.hpp"
#include "diagnostics/diagnostic.hpp"
#include "model/tangent.hpp"
#include "study/kinds.hpp"
#include "study/limits.hpp"
#include "study/names.hpp"

namespace gcmap::diagnostics::lyapunov {
namespace {

void perturbed_names(study::Value& value) {
  study::kind::names(value);
  if (value.items.empty()) study::kind::refuse(value, "at least one name", "leave it out to perturb the whole state");
}

constexpr study::Key kKeys[] = {
    {"count", study::kind::count_or_all<1, study::limits::kExponents>, "1"},
    {"variables", perturbed_names, study::kOptional},
    {"every", study::kind::count<1, study::limits::kSteps>, "1"},
};

constexpr const char* kExponents = "lyapunov";
constexpr const char* kErrors = "lyapunov_error";
constexpr const char* kExponentAxis = "exponent";

analysis::NonFiniteExponents count_non_finite_exponents(const io::h5::File& result) {
  const io::h5::Dataset diverged_at = result.dataset(io::names::kDivergedAt);
  const io::h5::Dataset exponents = result.dataset(kExponents);
  analysis::NonFiniteExponents count;
  io::for_each_piece(diverged_at.box(), [&](io::Box piece) {
    const std::vector<i64> times = diverged_at.read<i64>(piece);
    piece.push_back({0, 1});
    const std::vector<double> largest = exponents.read<double>(piece);
    for (size_t s = 0; s < times.size(); ++s) {
      count.undefined += times[s] < 0 && !(largest[s] < ieee::infinity());
      count.minus_infinity += times[s] < 0 && largest[s] == -ieee::infinity();
    }
  });
  return count;
}

class LyapunovExponents final : public Diagnostic {
 public:
  LyapunovExponents(const Study& study, const study::Value& table)
      : study_(study), table_(table), every_(table["every"].whole) {
    for (const study::Value& name : table["variables"].items) study::require_state_variable(study, name);
  }

  void transform(Model& model) override {
    const study::Value& count = table_["count"];
    const bool is_all = count.is(study::Value::Type::text);
    model::add_tangent(
        model, study_,
        {is_all ? std::nullopt : std::optional(count.whole), table_["variables"].texts(), count.location, every_});
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    const io::Dimension exponent{kExponentAxis, model.copies};
    return {{kExponents, {exponent}, io::h5::Type::real, "Lyapunov exponents, per step"},
            {kErrors, {exponent}, io::h5::Type::real, "standard error of each exponent"}};
  }

  [[nodiscard]] u64 state_size(const Model& model) const override { return analysis::GrowthRates::state_size(model); }
  [[nodiscard]] u64 host_bytes(const Model& model, u64 own_maps) const override {
    return analysis::TangentVectors::host_bytes(model, own_maps);
  }

  void begin(const engine::ActiveBatch& active) override {
    earlier_qrs_ = own_qr_report();
    rates_.emplace(active, every_);
    reports_batch_ = active.is_first_rank();
  }

  [[nodiscard]] u64 next_due(u64 t) const override { return rates_->next_due(t); }

  void sample(const engine::ActiveBatch& active, std::span<double> state, RecordOutput& /*records*/) override {
    rates_->sample(*active.engine, active.t, state);
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> state, Output& output) override {
    if (active.all_diverged()) return;  // The datasets keep their fill values.
    analysis::Spectrum spectrum = rates_->exponents(*active.engine, active.t, state);
    output.write(kExponents, std::move(spectrum.exponents));
    output.write(kErrors, std::move(spectrum.errors));
  }

  // It warns a second time only if it can then advise a smaller `every`.
  void warn_during_run(const comm::World& world) override {
    analysis::QrReport report;
    for (const analysis::QrReport& of_rank : comm::gather_all(world, std::vector{own_qr_report()})) report += of_rank;
    if (report.safe_every >= advised_every_) return;
    warn_line(analysis::parallel_vectors_warning(study_, every_, report));
    advised_every_ = report.safe_every;
  }

  [[nodiscard]] std::vector<std::string> review(const io::h5::File& result, const Model& model) const override {
    if (study_.steps == 0) return {};  // Without a step, every exponent is NaN for an obvious reason.
    return analysis::non_finite_exponent_warnings(study_, model, count_non_finite_exponents(result));
  }

 private:
  [[nodiscard]] analysis::QrReport own_qr_report() const {
    analysis::QrReport report = earlier_qrs_;
    if (reports_batch_) report += rates_->qr_report();
    return report;
  }

  const Study& study_;
  const study::Value& table_;
  u64 every_;
  std::optional<analysis::GrowthRates> rates_;  // of the latest batch
  bool reports_batch_ = false;                  // Only one rank counts the QR decompositions of a split batch.
  analysis::QrReport earlier_qrs_;
  u64 advised_every_ = analysis::QrReport().safe_every;
};

}  // namespace

Module definition() {
  return {.table = {"lyapunov", kKeys},
          .make = make<LyapunovExponents>,
          .reserved_names = {kExponents, kErrors, kExponentAxis},
          .is_in_every_checkpoint = true};
}

}  // namespace gcmap::diagnostics::lyapunov
