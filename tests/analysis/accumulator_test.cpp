// What a diagnostic can add to the model, run on the CPU engine.
#include "model/accumulator.hpp"

#include <gtest/gtest.h>

#include <limits>

#include "cpu/cpu_device.hpp"
#include "engine/active_batch.hpp"
#include "model/lowering.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

using AddFormulas = std::function<void(model::Lowering&)>;

class Adding final : public model::Extension {
 public:
  explicit Adding(AddFormulas add) : add_(std::move(add)) {}
  void add_formulas(model::Lowering& lowering) override { add_(lowering); }

 private:
  AddFormulas add_;
};

Model build_with(const Study& study, AddFormulas add) {
  Adding extension(std::move(add));
  return model::build_model(study, extension);
}

// Map i holds i + t + 1.
Study counting_study() {
  return parse("initial.x = 'i + 1'\nupdate.x = 'x + 1'\nrun = { N = 3, transient = 2, steps = 10 }", "test.toml", {});
}

TEST(Accumulator, CombinesTheValuesFromTheTransientToThePreviousStep) {
  const Study study = counting_study();
  const Model model = build_with(study, [](model::Lowering& lowering) {
    const NodeId x = lowering.value_of("x");
    model::add_accumulator(lowering.model(), "least", x, Op::min, std::numeric_limits<double>::infinity());
    model::add_accumulator(lowering.model(), "product", x, Op::multiply, 1);
  });
  const auto device = cpu::make_cpu_device(comm::World::everyone(), 1);
  const engine::ActiveBatch active(study, model, {0}, 0, {}, *device);
  active.engine->start();
  active.engine->advance(5);

  const auto values_of = [&](const std::string& name) {
    return active.read_array(model.array_index(name, model::Array::Role::accumulator), {0, 1}, {0, 3});
  };
  EXPECT_EQ(values_of("least"), (std::vector<double>{3, 4, 5}));
  EXPECT_EQ(values_of("product"), (std::vector<double>{3 * 4 * 5, 4 * 5 * 6, 5 * 6 * 7}));
}

TEST(Accumulator, ASecondOneOfTheSameNameIsRefused) {
  const auto add_twice = [](model::Lowering& lowering) {
    for (const Op op : {Op::min, Op::max}) model::add_accumulator(lowering.model(), "x", lowering.value_of("x"), op, 0);
  };
  EXPECT_THROW(build_with(counting_study(), add_twice), std::logic_error);
}

TEST(Accumulator, ANameThatTheStudyLacksIsRefused) {
  const auto ask_for_y = [](model::Lowering& lowering) { lowering.value_of("y"); };
  EXPECT_THROW(build_with(counting_study(), ask_for_y), std::logic_error);
}

}  // namespace
}  // namespace gcmap
