// The tangent model against finite differences of the model itself.
#include "model/tangent.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "cpu/cpu_device.hpp"
#include "model/passes.hpp"
#include "tests/read_study.hpp"

namespace gcmap {
namespace {

constexpr u64 kMaps = 70;
constexpr u64 kSteps = 9;
constexpr Range kMember{0, 1};

// The values of all maps, for each of some arrays.
using Values = std::vector<std::vector<double>>;

class Linearisation {
 public:
  // `tables` define the update of x and y. The vector starts 2^`exponent` times its usual size.
  Linearisation(const std::string& tables, int exponent, const std::vector<std::string>& overrides)
      : study_(parse(tables + "\n[initial]\nx = 0\ny = 0\n[lyapunov]\n[run]\nsteps = 100\nN = " + std::to_string(kMaps),
                     "test.toml", overrides)),
        model_(build(study_)),
        tangent_(model_.tangent.value()),
        exponent_(exponent) {
    for (u32 a = 0; a < model_.arrays.size(); ++a) {
      if (model_.arrays[a].role == model::Array::Role::state) state_.push_back(a);
      if (model_.arrays[a].role != model::Array::Role::quenched) model_.arrays[a].initial.reset();
    }
    // Only the maps are displaced.
    for (const model::Tangent::Part& part : tangent_.fields)
      model_.fields[part.field].before = model_.graph.constant(0);
    model_.passes = model::build_passes(model_);
  }

  // Returns the state and the tangent vector after kSteps steps. The initial state is displaced by `distance` along the
  // initial tangent vector.
  std::pair<Values, Values> run(double distance) {
    const u64 system = 0;
    const auto engine = device_->make_engine(model_, engine::make_batch(study_, model_, {&system, 1}, {}));
    std::vector<double> state(kMaps);
    std::vector<double> vector(kMaps);
    for (u64 v = 0; v < state_.size(); ++v) {
      for (u64 i = 0; i < kMaps; ++i) {
        const double direction = std::cos(double(3 * i * i + v));
        state[i] = 0.8 * std::sin(double(i * i + 7 * v + 1)) + distance * direction;
        vector[i] = std::ldexp(direction, exponent_);
      }
      engine->write_array(state_[v], kMember, {0, kMaps}, state);
      engine->write_array(tangent_.arrays[v], kMember, {0, kMaps}, vector);
    }
    engine->set_parameters(engine::parameters_of(study_, model_, {&system, 1}), 0);
    engine->start();
    engine->advance(kSteps);

    const engine::ScalarLayout layout(model_);
    engine::ScalarStates states(layout);
    states.read(*engine, kMember);
    const double exponent = states[0].field(tangent_.exponent, kSteps - 1);
    return {read(*engine, state_, 0), read(*engine, tangent_.arrays, int(exponent) - exponent_)};
  }

 private:
  static Values read(Engine& engine, const std::vector<u32>& arrays, int exponent) {
    Values values;
    for (const u32 array : arrays) {
      engine.read_array(array, kMember, {0, kMaps}, values.emplace_back(kMaps));
      for (double& value : values.back()) value = std::ldexp(value, exponent);
    }
    return values;
  }

  Study study_;
  Model model_;
  model::Tangent tangent_;
  int exponent_;
  std::vector<u32> state_;
  std::unique_ptr<engine::Device> device_ = cpu::make_cpu_device(comm::World::everyone(), 1);
};

void expect_finite_differences(const std::string& tables, const std::vector<std::string>& overrides = {}) {
  constexpr double kDistance = 1e-7;
  for (const int exponent : {0, 200, -200}) {
    Linearisation system(tables, exponent, overrides);
    const Values tangent = system.run(0).second;
    const Values above = system.run(kDistance).first;
    const Values below = system.run(-kDistance).first;
    double squared_error = 0;
    double squares = 0;
    for (size_t v = 0; v < tangent.size(); ++v) {
      for (u64 i = 0; i < kMaps; ++i) {
        const double difference = (above[v][i] - below[v][i]) / (2 * kDistance);
        squared_error += std::pow(tangent[v][i] - difference, 2);
        squares += difference * difference;
      }
    }
    EXPECT_LT(std::sqrt(squared_error / squares), 1e-5) << "from a vector of size 2^" << exponent;
  }
}

TEST(Tangent, FollowsSumsAndFieldsOfFields) {
  expect_finite_differences(R"toml(
    fields = { A = "mean(x*y)", B = "sum(sin(x), where=i < 20)/20", C = "tanh(A + B^2)" }
    update = { x = "1 - 1.2*x^2 + 0.3*C", y = "0.5*y + A*x + 0.1*B" })toml");
}

TEST(Tangent, FollowsExtremes) {
  expect_finite_differences(R"toml(
    fields = { high = "max(x + y)", low = "min(x^3, where=i >= 5)" }
    update = { x = "sin(1.5*x) + 0.3*high*y", y = "0.9*y + 0.2*low" })toml");
}

TEST(Tangent, FollowsDelaysAndRecursiveFields) {
  expect_finite_differences(R"toml(
    parameters = { none = 0 }
    fields = { A = "mean(x*past(B, 2) + y)", B = "0.7*past(B, 1) + sin(A) + 1" }
    update = { x = "cos(x + past(A, 3)) + 0.3*past(A, none)", y = "0.8*y + x*past(B, 4)" })toml");
}

TEST(Tangent, FollowsNeighboursAndNext) {
  expect_finite_differences(R"toml(
    fields = { A = "mean(y)" }
    update = { x = "0.5*x + 0.3*shift(x*y, 1) - 0.4*shift(sin(x), -32)", y = "atan(y + next(x) + A)" })toml");
}

TEST(Tangent, TreatsNoiseAndDisorderAsConstant) {
  expect_finite_differences(R"toml(
    quenched = { a = "uniform(0.5, 1.5)" }
    fields = { common = "normal()", A = "mean(a*x)" }
    update = { x = "sin(a*x + 0.1*normal()) + 0.2*A*common", y = "where(x > 0, y*x, 0.5*y) + 0.1*cos(t)*x" })toml");
}

TEST(Tangent, FollowsCommonVariables) {
  expect_finite_differences(R"toml(
    common = { s = 0.3, u = 0 }
    fields = { A = "mean(x*y*s + x)" }
    update = { x = "sin(x + s) + next(u)", y = "0.7*y + x*past(s, 2)", s = "cos(s + 5*A) + u", u = "0.5*s*A" })toml");
}

TEST(Tangent, FollowsTheStagesOfEachMethod) {
  for (const std::string method : {"rk4", "heun", "euler"}) {
    SCOPED_TRACE(method);
    expect_finite_differences(R"toml(
      common = { s = 0.3 }
      fields = { A = "mean(x*y*s + x + past(B, 2)*y)", B = "max(x) + mean(y)" }
      reset = { x = "mod(x + 3, 6) - 3", y = "0.9*y + 0.1*x*s", s = "tanh(s)" }
      [flow]
      x = "sin(y + 3*A) + s*past(A, 1) + 0.3*x*noise() + shift(x*y, 1)"
      y = "B*x - y^3 + cos(time)*past(s, 3)"
      s = "4*A - s^2")toml",
                              {"run.dt=0.08", "run.method=" + method});
  }
}

}  // namespace
}  // namespace gcmap

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const gcmap::comm::MpiSession session;
  return RUN_ALL_TESTS();
}
