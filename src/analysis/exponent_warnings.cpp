#include "analysis/exponent_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/log.hpp"

namespace gcmap::analysis {
namespace {

std::string of_systems(const Study& study, u64 systems) {
  return study::system_count(study) == 1 ? "" : " of " + counted(systems, "system");
}

std::string undefined_exponents_warning(const Study& study, const Model& model, u64 systems) {
  std::vector<std::string> updates;
  updates.reserve(study.update.size());
  for (const study::Entry& update : study.update)
    updates.push_back(fmt::format("{}.{}", study::dynamics_table(study.document), update.name));
  const std::vector<std::string>& singularities = model.tangent.value().singularities;
  const std::string cause =
      singularities.empty()
          ? fmt::format("The slope of {} is too large for floating point", fmt::join(updates, " or "))
          : fmt::format(
                "A slope is infinite or undefined on the orbit, most likely that of {}. Keep a divisor or the "
                "argument of a root away from 0, as in sqrt(u + 1e-30), that of asin, acos, atanh or erfinv away from "
                "-1 and 1, and that of exp far below overflow",
                fmt::join(singularities, ", or of "));
  return fmt::format("the Lyapunov exponents{} are NaN or infinite although the orbit is finite. {}",
                     of_systems(study, systems), cause);
}

std::string zero_slope_warning(const Study& study, const Model& model, u64 systems) {
  const std::vector<std::string>& saturations = model.tangent.value().saturations;
  return fmt::format(
      "the largest Lyapunov exponent{} is -inf. The true one may be finite, because the slope of {} rounds to 0 where "
      "it is very flat",
      of_systems(study, systems), fmt::join(saturations, ", or of "));
}

}  // namespace

std::vector<std::string> non_finite_exponent_warnings(const Study& study, const Model& model,
                                                      NonFiniteExponents systems) {
  std::vector<std::string> warnings;
  if (systems.undefined > 0) warnings.push_back(undefined_exponents_warning(study, model, systems.undefined));
  // In a model whose slopes cannot round to 0, -inf is the true exponent of a superstable orbit.
  if (systems.minus_infinity > 0 && !model.tangent.value().saturations.empty())
    warnings.push_back(zero_slope_warning(study, model, systems.minus_infinity));
  return warnings;
}

std::string jump_warning(const Model& model) {
  return fmt::format(
      "{} may make a variable jump, and the Lyapunov exponents leave out how a perturbation shifts the time of a jump. "
      "They are right only for a reset that wraps a phase with mod, by a period of the rates",
      fmt::join(model.jumps, " and "));
}

std::string parallel_vectors_warning(const Study& study, u64 every, const QrReport& report) {
  const std::string remedy =
      every > 1 ? fmt::format("Set lyapunov.every = {}", report.safe_every)
                : fmt::format("A single step contracts one direction almost to zero, so ask for fewer exponents{}",
                              study.single_precision ? " or for double precision" : "");
  return fmt::format(
      "the tangent vectors were too nearly parallel to trust in {} of {}, so the lowest Lyapunov exponents may be "
      "wrong. {}",
      format_count(report.unreliable), counted(report.count, "QR decomposition"), remedy);
}

}  // namespace gcmap::analysis
