#include "job.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gpu/kernel_shape.hpp"
#include "model/passes.hpp"
#include "plan/system_order.hpp"
#include "tests/read_study.hpp"

namespace gcmap::conformance {
namespace {

Study study_of(const Case& wanted) {
  std::vector<std::string> overrides = wanted.overrides;
  overrides.push_back(fmt::format("run.N={}", wanted.maps));
  return parse(wanted.study, wanted.name + ".toml", overrides);
}

Model model_of(const Study& study) {
  Model model = build(study);
  for (model::Array& array : model.arrays) {
    if (array.name == "given") array.initial.reset();
  }
  // No study can define a field that needs a later pass. To test one, a field called "second" is given the formula of
  // the observable "spread".
  for (model::Field& field : model.fields) {
    if (field.name == "second") field.value = std::ranges::find(model.series, "spread", &model::Scalar::name)->value;
  }
  model.passes = model::build_passes(model);
  return model;
}

std::vector<u64> all_systems(const Study& study, u64 chain_index) {
  return plan::SystemOrder(study).systems_at(plan::PositionList({0, study::chain_count(study)}), chain_index);
}

}  // namespace

Job::Job(const Case& wanted, engine::Distribution distribution)
    : study(study_of(wanted)),
      model(model_of(study)),
      batch(engine::make_batch(study, model, all_systems(study, 0), distribution)),
      parameters(parameters_at(0)),
      restart(wanted.restart),
      change_at(wanted.change_at),
      longest_chunk(wanted.is_long_enough_for_graphs ? 100 : 40) {}

bool Job::has_shape_on(engine::Hardware hardware, engine::Kernel kernel) const {
  hardware.kernel = kernel;
  return !gpu::possible_shapes(gpu::KernelProfile(model), model, hardware, batch.workload()).empty();
}

std::vector<double> Job::parameters_at(u64 chain_index) const {
  return engine::parameters_of(study, model, all_systems(study, chain_index));
}

std::vector<double> Job::changed_parameters(u64 chain_index) const {
  std::vector<double> changed = parameters_at(chain_index);
  for (double& value : changed) value *= value == std::floor(value) ? 1 : 0.98;
  return changed;
}

}  // namespace gcmap::conformance
