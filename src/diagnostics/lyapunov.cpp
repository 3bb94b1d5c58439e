// [lyapunov]: the Lyapunov exponents, also in time, and their vectors. model/tangent.hpp gives the model its tangent
// vectors, and analysis/growth_rates.hpp measures their growth.
#include <cmath>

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
    {"interval", study::kind::count<1, study::limits::kSteps>, study::kOptional},
    {"vectors", study::kind::flag, study::kOptional},
};

constexpr const char* kExponents = "lyapunov";
constexpr const char* kErrors = "lyapunov_error";
constexpr const char* kFiniteTime = "lyapunov_series";
constexpr const char* kLocalisation = "localisation";
constexpr const char* kExponentAxis = "exponent";
constexpr const char* kTimeAxis = "t_lyapunov";

void check_variables(const Study& study, const study::Value& names) {
  for (const study::Value& name : names.items) study::require_any_variable(study, name);
  const auto is_common = [&](const study::Value& name) { return study.document["common"].find(name.text) != nullptr; };
  if (!names.items.empty() && std::ranges::all_of(names.items, is_common))
    study::kind::refuse(names, "a list with a variable of the maps", "common variables cannot be perturbed alone");
}

// The engines measure growth per step.
std::vector<double> per_unit_time(const Study& study, std::vector<double> rates) {
  for (double& rate : rates) rate /= study.flow ? study.flow->dt : 1;
  return rates;
}

std::string vector_dataset(const std::string& variable) { return variable + "_vector"; }

// Whether each system of the piece has taken a step after the transient, and has not diverged.
std::vector<bool> has_exponents(const Study& study, const io::h5::File& result, const io::Box& piece) {
  std::vector<bool> has;
  for (const i64 t : result.dataset(io::names::kDivergedAt).read<i64>(piece)) has.push_back(t < 0 && study.steps > 0);
  for (const study::Entry& stop : study.stops) {
    const std::vector<i64> times = result.dataset(io::names::first_time_of(stop)).read<i64>(piece);
    for (size_t s = 0; s < times.size(); ++s) has[s] = has[s] && times[s] != i64(study.transient);
  }
  return has;
}

analysis::NonFiniteExponents count_non_finite_exponents(const Study& study, const io::h5::File& result) {
  const io::h5::Dataset exponents = result.dataset(kExponents);
  analysis::NonFiniteExponents count;
  io::for_each_piece(result.dataset(io::names::kDivergedAt).box(), [&](io::Box piece) {
    const std::vector<bool> is_counted = has_exponents(study, result, piece);
    piece.push_back({0, 1});
    const std::vector<double> largest = exponents.read<double>(piece);
    for (size_t s = 0; s < largest.size(); ++s) {
      count.undefined += is_counted[s] && !(largest[s] < ieee::infinity());
      count.minus_infinity += is_counted[s] && largest[s] == -ieee::infinity();
    }
  });
  return count;
}

class LyapunovExponents final : public Diagnostic {
 public:
  LyapunovExponents(const Study& study, const study::Value& table)
      : study_(study), table_(table), every_(table["every"].whole), wants_vectors_(table["vectors"].whole != 0) {
    check_variables(study, table["variables"]);
    if (const study::Value* interval = table.find("interval")) {
      interval_ = interval->whole;
      interval_edges_ = Schedule(study.transient, interval_);
      if (interval_ % every_ != 0) {
        study::kind::refuse(
            *interval, fmt::format("a multiple of lyapunov.every, which is {}", every_),
            fmt::format("the growth is known only at a QR decomposition; write {}", round_up(interval_, every_)));
      }
    }
  }

  void transform(Model& model) override {
    const study::Value& count = table_["count"];
    const bool is_all = count.is(study::Value::Type::text);
    model::add_tangent(model, study_,
                       {is_all ? std::nullopt : std::optional(count.whole), table_["variables"].texts(), count.location,
                        every_, interval_});
  }

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& model) const override {
    const io::Dimension exponent{kExponentAxis, model.copies};
    using io::h5::Type;
    const std::string unit = study_.flow ? "unit of time" : "step";
    std::vector<io::ResultDataset> all{{kExponents, {exponent}, Type::real, "Lyapunov exponents, per " + unit},
                                       {kErrors, {exponent}, Type::real, "standard error of each exponent"}};
    if (interval_ > 0) {
      const io::Dimension t = io::time_dimension(study_, kTimeAxis, Schedule(study_.transient + interval_, interval_));
      all.push_back({kFiniteTime, {t, exponent}, Type::real, "finite-time exponents of the interval that ends at t"});
      if (wants_vectors_)
        all.push_back({kLocalisation, {t, exponent}, Type::real, "inverse participation ratio of each vector"});
    }
    for (u64 v = 0; wants_vectors_ && v < model.tangent.value().variables.size(); ++v) {
      all.push_back({vector_dataset(model.tangent.value().variables[v]),
                     {exponent, io::map_dimension(study_)},
                     Type::real,
                     "orthonormal tangent vectors at the last t"});
    }
    for (const model::Tangent::Part& part : model.tangent.value().fields) {
      if (wants_vectors_ && !part.common_variable.empty())
        all.push_back({vector_dataset(part.common_variable), {exponent}, Type::real, "its component of each vector"});
    }
    return all;
  }

  [[nodiscard]] u64 state_size(const Model& model) const override { return analysis::GrowthRates::state_size(model); }

  // The steps and the QR decompositions are the engine's.
  [[nodiscard]] double seconds(const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load) const override {
    const auto members = double(load.members);
    const double intervals = interval_ > 0 ? double(study_.steps) / double(interval_) : 0;
    const double reading = sample_seconds(hardware, 2 * members);
    const double components = members * double(load.maps * model.tangent.value().arrays.size());
    const double localisation =
        reading + components * (hardware.is_gpu ? sizeof(double) / hardware.bandwidth : 2e-9 / hardware.processors);
    return (analysis::GrowthRates::samples(study_.steps) + intervals) * reading +
           (wants_vectors_ ? intervals * localisation : 0);
  }

  void begin(const engine::ActiveBatch& active) override {
    earlier_qrs_ = own_qr_report();
    rates_.emplace(active);
    reports_batch_ = active.is_first_rank();
  }

  [[nodiscard]] u64 next_due(u64 t) const override {
    return std::min(rates_.value().next_due(t), interval_edges_.first_from(t));
  }

  void sample(const engine::ActiveBatch& active, std::span<double> state, RecordOutput& records) override {
    if (rates_.value().next_due(active.t) == active.t) rates_.value().sample(active, state);
    if (interval_edges_.first_from(active.t) == active.t) record_interval(active, state, records);
  }

  void finish(const engine::ActiveBatch& active, std::span<const double> state, Output& output) override {
    analysis::Spectrum spectrum = rates_.value().finish(active, state);
    output.write(kExponents, per_unit_time(study_, std::move(spectrum.exponents)));
    output.write(kErrors, per_unit_time(study_, std::move(spectrum.errors)));
    if (wants_vectors_) write_vectors(active, spectrum.vector_factors, output);
  }

  void warn_before_run(const Model& model) const override {
    if (!model.jumps.empty()) warn_line(analysis::jump_warning(model));
  }

  // It warns a second time only if it can then advise a smaller `every`.
  void warn_during_run(const comm::World& world) override {
    analysis::QrReport report;
    for (const analysis::QrReport& of_rank : comm::gather_all(world, std::vector{own_qr_report()})) report += of_rank;
    if (report.unreliable == 0) return;
    while (interval_ % report.safe_every != 0) --report.safe_every;  // The advice must be valid input.
    if (report.safe_every >= advised_every_) return;
    warn_line(analysis::parallel_vectors_warning(study_, every_, report));
    advised_every_ = report.safe_every;
  }

  [[nodiscard]] std::vector<std::string> review(const io::h5::File& result, const Model& model) const override {
    return analysis::non_finite_exponent_warnings(study_, model, count_non_finite_exponents(study_, result));
  }

 private:
  void record_interval(const engine::ActiveBatch& active, std::span<double> state, RecordOutput& records) const {
    std::vector<double> exponents = rates_.value().end_interval(active, state);
    if (exponents.empty()) return;
    const u64 row = interval_edges_.rows_before(active.t) - 1;
    if (wants_vectors_) {
      std::vector<double> localisation = active.engine->measure_localisation();
      for (u64 vector = 0; vector < exponents.size(); ++vector) {
        if (std::isnan(exponents[vector])) localisation[vector] = ieee::nan();
      }
      records.write(kLocalisation, row, std::move(localisation));
    }
    records.write(kFiniteTime, row, per_unit_time(study_, std::move(exponents)));
  }

  static void write_vectors(const engine::ActiveBatch& active, std::span<const double> factors, Output& output) {
    const model::Tangent& tangent = active.model.tangent.value();
    const u64 copies = active.model.copies;
    for (u64 v = 0; v < tangent.arrays.size(); ++v) {
      output.write_for_each_map(vector_dataset(tangent.variables[v]), [&](Range systems, Range vectors, Range maps) {
        // Several systems are asked for only with all their vectors, so the members are consecutive.
        const Range members{systems.begin * copies + vectors.begin, (systems.end - 1) * copies + vectors.end};
        std::vector<double> values(members.size() * maps.size());
        active.engine->read_array(tangent.arrays[v], members, maps, values);
        for (u64 k = 0; k < values.size(); ++k) values[k] *= factors[members.begin + k / maps.size()];
        return values;
      });
    }
    for (const model::Tangent::Part& part : tangent.fields) {
      if (part.common_variable.empty()) continue;
      std::vector<double> values(factors.size());
      active.for_each_member_state([&](u64 member, engine::ScalarState state) {
        values[member] = factors[member] * state.field(part.field, state.time_reached(active.t));
      });
      output.write(vector_dataset(part.common_variable), std::move(values));
    }
  }

  [[nodiscard]] analysis::QrReport own_qr_report() const {
    analysis::QrReport report = earlier_qrs_;
    if (reports_batch_) report += rates_->qr_report();
    return report;
  }

  const Study& study_;
  const study::Value& table_;
  u64 every_;
  bool wants_vectors_;
  u64 interval_ = 0;
  Schedule interval_edges_;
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
