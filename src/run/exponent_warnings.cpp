#include "run/exponent_warnings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/log.hpp"

namespace gcmap {

void warn_of_undefined_exponents(const Study& study, const Model& model, u64 systems) {
  const std::string which = system_count(study) == 1 ? "" : " of " + counted(systems, "system");
  std::vector<std::string> updates;
  updates.reserve(study.update.size());
  for (const Entry& update : study.update) updates.push_back("update." + update.name);
  const std::vector<std::string>& singularities = model.tangent.value().singularities;
  const std::string cause =
      singularities.empty()
          ? fmt::format("The slope of {} is too large for floating point", fmt::join(updates, " or "))
          : fmt::format(
                "A slope is infinite or undefined on the orbit, most likely that of {}. Keep a divisor or the "
                "argument of a root away from 0, as in sqrt(u + 1e-30), and that of exp far below overflow",
                fmt::join(singularities, ", or of "));
  warn("the Lyapunov exponents{} are NaN or infinite although the orbit is finite. {}", which, cause);
}

void warn_of_parallel_vectors(const Study& study, const QrReport& report) {
  const std::string cure =
      study.lyapunov.value().every > 1
          ? fmt::format("Set lyapunov.every = {}", report.safe_every)
          : fmt::format("A single step all but wipes out a direction, so ask for fewer exponents{}",
                        study.single_precision ? " or for double precision" : "");
  warn(
      "the tangent vectors were too nearly parallel to trust in {} of {}, so the lowest Lyapunov exponents may be "
      "wrong. {}",
      format_count(report.unreliable), counted(report.count, "QR decomposition"), cure);
}

}  // namespace gcmap
