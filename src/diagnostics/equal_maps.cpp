// Warns if a chain carries over maps that are all equal, and has no nudge that could part them. They then stay equal
// also where that state is unstable, which looks like hysteresis.
#include <algorithm>

#include "base/log.hpp"
#include "diagnostics/diagnostic.hpp"

namespace gcmap::diagnostics::equal_maps {
namespace {

// A smaller nudge is lost in the rounding of a variable of order 1.
double least_nudge(const Study& study) { return study.single_precision ? 1e-7 : 1e-16; }

class EqualMapsWarning final : public Diagnostic {
 public:
  EqualMapsWarning(const Study& study, const study::Value& /*table*/)
      : study_(study), is_watching_(study.continuation && study.continuation->nudge < least_nudge(study)) {}

  [[nodiscard]] std::vector<io::ResultDataset> datasets(const Model& /*model*/) const override { return {}; }

  // The ranks of a split batch find the same, and they run their whole systems only after the split ones. So they agree
  // on whether to look.
  void finish(const engine::ActiveBatch& active, std::span<const double> /*state*/, Output& /*output*/) override {
    if (!is_watching_ || has_found_ || active.batch.maps() == 1 || active.chain_index() + 1 == study_.chain_length())
      return;
    const std::vector<u64> differ = active.find_unequal_maps();
    for (u64 system = 0; system < differ.size(); ++system)
      has_found_ |= differ[system] == 0 && !active.ends()[system].has_diverged();
  }

  void warn_during_run(const comm::World& world) override {
    if (!is_watching_) return;
    u64 has_found = has_found_ ? 1 : 0;
    world.max({&has_found, 1});
    if (has_found == 0) return;
    is_watching_ = false;
    warn(
        "a chain has carried over maps that are all equal. Unless noise or quenched values make them differ, they "
        "never part again, even where that state is unstable, which looks like hysteresis. "
        "Set continuation.nudge, such as {}",
        study_.single_precision ? "1e-5" : "1e-9");
  }

 private:
  const Study& study_;
  bool is_watching_;
  bool has_found_ = false;  // on this rank
};

}  // namespace

Module definition() { return {.make = make<EqualMapsWarning>}; }

}  // namespace gcmap::diagnostics::equal_maps
