// Building a model from a study: passes, delays, random streams, precision, and what each table may use.
#include <fmt/format.h>

#include <algorithm>

#include "base/hash.hpp"
#include "typed.hpp"

namespace gcmap {
namespace {

// Formats a node as text, such as "add(x, 1)". A single-precision constant ends in f.
std::string shown(const Model& model, NodeId id) {
  const Node& node = model.graph[id];
  if (node.op == Op::constant)
    return testing::PrintToString(node.value) + (node.precision == Precision::f32 ? "f" : "");
  if (node.op == Op::parameter) return model.parameters[node.index].name;
  if (node.op == Op::array) return model.arrays[node.index].name;
  if (node.op == Op::field) return model.fields[node.index].name;
  std::string text(formula::name_of(node.op));
  if (node.op >= Op::past && formula::is_input(node.op)) text += std::to_string(node.index);
  for (size_t k = 0; k < node.operands().size(); ++k) text += (k == 0 ? "(" : ", ") + shown(model, node.operand[k]);
  return node.operands().empty() ? text : text + ")";
}

std::string next_of(const Model& model, const std::string& name) {
  return shown(model, std::ranges::find(model.arrays, name, &model::Array::name)->next.value_or(0));
}

// The number of reductions in each pass, from the start pass on.
std::vector<int> reductions_by_pass(const Overrides& overrides) {
  std::vector<int> counts;
  for (const model::Pass& pass : logistic_model(overrides).passes) counts.push_back(int(pass.reductions.size()));
  return counts;
}

TEST(Model, IsTheFormulasAsWritten) {
  const Model model = logistic_model({});
  const std::string f = "subtract(1, multiply(a, multiply(x, x)))";
  EXPECT_EQ(next_of(model, "x"), "add(multiply(subtract(1, eps), " + f + "), multiply(eps, A))");
  EXPECT_EQ(shown(model, model.arrays.at(0).initial.value_or(0)), "add(-1, multiply(2, uniform0))");
  EXPECT_EQ(shown(model, model.reductions.at(0).term), f);
  EXPECT_EQ(shown(model, model.fields.at(0).value), "divide(reduced0, size)");
  EXPECT_EQ(shown(model, model.fields.at(0).before), "0");
}

TEST(Model, RoundsToSingleWhereAValueMeetsTheState) {
  const Model model =
      logistic_model({"run.precision=single", "update.x=(1 - eps)*x + i/N*A + 0.5", "fields.A=sum(i)", "average.x2=x"});
  EXPECT_EQ(next_of(model, "x"),
            "add(add(multiply(narrow(subtract(1, eps)), x), narrow(multiply(divide(map_index, size), A))), 0.5f)");
  EXPECT_EQ(shown(model, model.reductions.at(0).term), "narrow(map_index)");
  EXPECT_EQ(next_of(model, "x2"), "add(x2, where(less_equal(transient, time), widen(x), 0))");
}

TEST(Model, ReductionsAreSharedAndAsEarlyAsCanBe) {
  EXPECT_EQ(reductions_by_pass({"observe.s=sum(f)"}), (std::vector{0, 1}));
  EXPECT_EQ(reductions_by_pass({"observe.s=std(f)"}), (std::vector{0, 1, 1}));
  EXPECT_EQ(reductions_by_pass({"observe.s=max(shift(x, 1))"}), (std::vector{0, 1, 1}));
  EXPECT_EQ(reductions_by_pass({"observe.s=var(next(x))"}), (std::vector{0, 1, 1, 1}));
  EXPECT_EQ(reductions_by_pass({"observe.s=mean(((f - A)/std(f))^3)"}), (std::vector{0, 1, 1, 1}));
  EXPECT_EQ(reductions_by_pass({"initial.A=mean(f)"}), (std::vector{1, 1}));
}

TEST(Model, OnlyThePassesOfTheDynamicsRunAtEveryStep) {
  const Model model = logistic_model({"observe.s=std(f)", "define.d=x - A", "trajectories.variables=[d]",
                                      "histogram.x={from=0, to=1, bins=2}", "histogram.d={from=0, to=1, bins=2}"});
  std::vector<When> whens(model.passes.size());
  std::ranges::transform(model.passes, whens.begin(), &model::Pass::when);
  EXPECT_EQ(whens, (std::vector{When::start, When::every_step, When::after_transient, When::histograms_due,
                                When::trajectories_due}));
  EXPECT_EQ(model.passes[kUpdatePass].histograms, std::vector<u32>{0});
  EXPECT_EQ(model.passes[3].histograms, std::vector<u32>{1});
}

TEST(Model, AConditionMasksTheTermAndIsCounted) {
  const Model model = logistic_model({"fields.A=mean(x, where=i)", "fields.B=min(x, where=i)"});
  ASSERT_EQ(model.reductions.size(), 3);
  EXPECT_EQ(shown(model, model.reductions[0].term), "where(not_equal(map_index, 0), x, 0)");
  EXPECT_EQ(shown(model, model.reductions[1].term), "not_equal(map_index, 0)");
  EXPECT_EQ(shown(model, model.reductions[2].term), "where(not_equal(map_index, 0), x, inf)");
  EXPECT_EQ(shown(model, model.fields[0].value), "divide(reduced0, reduced1)");
  EXPECT_EQ(shown(model, model.fields[1].value), "where(reduced1, reduced2, nan)");
}

TEST(Model, FieldsAndArraysComeAfterTheirDependencies) {
  const Model model = logistic_model({"fields.A=B + past(A, 4)", "fields.B=mean(f)", "initial.x=y*q", "initial.y=1",
                                      "update.y=x", "quenched.q=i", "trajectories.variables=[x, q]"});
  EXPECT_EQ(model.fields.at(0).name, "B");
  EXPECT_EQ(shown(model, model.fields.at(1).value), "add(B, past1(4))");
  EXPECT_EQ(model.fields.at(1).history, 8);
  EXPECT_EQ(shown(model, model.series.at(0).value), "A");
  EXPECT_EQ(model.arrays.at(2).name, "x");
  ASSERT_EQ(model.trajectories.size(), 1);
  EXPECT_EQ(model.trajectories[0].array, 2);
}

TEST(Model, ADelayMayBeZeroAtSomePoints) {
  EXPECT_EQ(next_of(logistic_model({"update.x=past(A, 0)"}), "x"), "A");
  EXPECT_EQ(next_of(logistic_model({"update.x=past(A, a)", "sweep.a=[1, 2]"}), "x"), "past0(a)");
  const Model model = logistic_model(
      {"update.x=eps*past(A, a)", "sweep.a=[7, 0]", "sweep.eps={from=0, to=1, count=1000}", "run.replicas=1e6"});
  EXPECT_EQ(next_of(model, "x"), "multiply(eps, where(a, past0(a), A))");
  EXPECT_EQ(model.fields.at(0).history, 8);
  EXPECT_EQ(logistic_model({"update.x=past(A, N/2)", "sweep.N=[32, 4]"}).fields.at(0).history, 32);
}

TEST(Model, ShiftsOfOneValueShareItsHalo) {
  const Model model = logistic_model({"update.x=shift(f, -3) + shift(f, 1) + shift(x, 0) + shift(a, 9)"});
  EXPECT_EQ(next_of(model, "x"), "add(add(add(neighbour0, neighbour0), x), a)");
  EXPECT_EQ(model.halo_values.size(), 1);
  EXPECT_EQ(model.halo_width, 3);
}

TEST(Model, DiffTreatsFieldsAndNeighboursAsConstant) {
  const Model model = logistic_model({"quenched.q=normal()", "update.x=diff(a*x + A + shift(x, 2) + q + normal(), x)"});
  EXPECT_EQ(next_of(model, "x"), "a");
  EXPECT_EQ(std::tuple(model.arrays.size(), model.streams.size(), model.halo_values.size(), model.halo_width),
            std::tuple(1, 1, 0, 0));
}

TEST(Model, EachCallIsAStreamNamedByItsEntry) {
  const Model model = logistic_model(
      {"define.xi=normal()", "define.idle=cauchy()", "fields.C=normal()", "update.x=uniform(0, cauchy()) + xi - xi"});
  std::vector<std::pair<u64, bool>> streams(model.streams.size());
  std::ranges::transform(model.streams, streams.begin(),
                         [](const model::RandomStream& s) { return std::pair(s.id, s.at_start); });
  EXPECT_EQ(streams, (decltype(streams){{hash("x", 0), true},
                                        {hash("C", 0), false},
                                        {hash("x", 0), false},
                                        {hash("x", 1), false},
                                        {hash("xi", 0), false}}));
  EXPECT_EQ(model.graph[model.fields.at(1).value].scope, Scope::step);
}

TEST(Model, ADrawWithArgumentsIsItsFormula) {
  const Model called = logistic_model({"update.x=normal(f, 2*eps) + exponential() + normal()"});
  const Model written = logistic_model({"update.x=(f + 2*eps*normal()) + -log(uniform(0, 1)) + normal()"});
  EXPECT_EQ(next_of(called, "x"),
            "add(add(add(subtract(1, multiply(a, multiply(x, x))), multiply(multiply(2, eps), normal1)), "
            "negate(log(uniform2))), normal3)");
  EXPECT_TRUE(
      std::ranges::equal(called.streams, written.streams, {}, &model::RandomStream::id, &model::RandomStream::id));
}

// Only a bracket makes a name a call, so a study keeps its meaning when gcmap gains a function.
TEST(Model, AnEntryMayHaveTheNameOfAFunction) {
  for (const std::string name : {"asin", "acos", "sinh", "cosh", "asinh", "atanh", "log1p", "expm1", "erf", "erfinv",
                                 "hypot", "round", "clip", "exponential"}) {
    const std::string update = fmt::format("update.x={0}^2*({0} + normal())", name);
    for (const std::string table : {"parameters", "fields", "quenched", "update"}) {
      Overrides overrides{update, fmt::format("{}.{}=2", table, name)};
      if (table == "update") overrides.push_back(fmt::format("initial.{}=0", name));
      const Model model = logistic_model(overrides);
      EXPECT_EQ(next_of(model, "x"), fmt::format("multiply(multiply({0}, {0}), add({0}, normal1))", name)) << table;
      EXPECT_EQ(model.streams.at(1).id, hash("x", 0)) << table << "." << name;
    }
  }
  EXPECT_EQ(next_of(logistic_model({"parameters.erf=2", "update.x=erf*erf(x)"}), "x"), "multiply(erf, erf(x))");
}

TEST(Model, NumericParametersAreInputsAndDerivedOnesAreRecorded) {
  const Study study =
      logistic({"parameters.eps=b/N", "parameters.b=2*a", "sweep.a=[1, 3]", "parameters.c=0.5*4", "update.x=c*eps"});
  const Model model = build(study);
  ASSERT_EQ(model.parameters.size(), 1);
  EXPECT_EQ(model.parameters[0].swept.value().axis, 0);
  ASSERT_EQ(model.derived.size(), 2);
  EXPECT_EQ(model::value_at(model, model.derived[0].value, study::point_of(study, 1)), 0.06);
}

Overrides chain_of_names(int length, const std::string& before, const std::string& between) {
  Overrides overrides{"define.g0=x", "update.x=g" + std::to_string(length)};
  for (int k = 1; k <= length; ++k) {
    const std::string previous = "g" + std::to_string(k - 1);
    std::string entry = "define.g" + std::to_string(k) + "=";
    overrides.push_back(entry.append(before).append(previous).append(between).append(previous).append(")"));
  }
  return overrides;
}

TEST(Model, ChainsOfNamesNeitherBlowUpNorOverflow) {
  EXPECT_LT(logistic_model(chain_of_names(200, "(", "*")).graph.size(), 250);
  expect_part(message_of(kLogistic, chain_of_names(1000, "(", "*")), "nested more than 512 deep");
  expect_part(message_of(kLogistic, {"update.x=" + repeated("diff(", 60) + "tan(x^x)" + repeated(", x)", 60)}),
              "limit of 4096");
  expect_part(message_of(kLogistic, {"update.x=x" + repeated("+x", 4500)}), "the limit is 4096");
}

TEST(BadModel, EachTableUsesOnlyWhatItMay) {
  expect_refused({
      {{"parameters.a=i"}, "'i' cannot be used in a parameter"},
      {{"parameters.a=uniform(1, 2)"}, "[quenched]"},
      {{"quenched.a=x"}, "the state variable 'x' cannot be used in a quenched value"},
      {{"initial.x=t"}, "before the first step"},
      {{"parameters.a=mean(1)"}, "mean() cannot be used in a parameter"},
      {{"initial.A=x"}, "mean(...)"},
      {{"fields.A=f"}, "in define.f, used by fields.A: the state variable 'x'"},
      {{"fields.B=mean(x*A)"}, "past(A, 1)"},
      {{"fields.B=mean(x*past(A, a))", "sweep.a=[1, 0]"}, "must be at least 1"},
      {{"fields.B=mean(x - mean(x))"}, "one pass"},
      {{"fields.B=mean(shift(x, 1))"}, "shift() cannot be used in a field's reduction"},
      {{"fields.B=mean(next(x))"}, "next() cannot"},
      {{"fields.B=var(x)"}, "belong in [observe]"},
      {{"fields.B=var(x, where=x > 0)"}, "where= or by= in both means"},
      {{"update.x=mean(x)"}, "[fields]"},
      {{"update.x=s", "observe.s=A"}, "an observable is only recorded"},
      {{"update.x=shift(x*A, 1)"}, "the field 'A' cannot be used in the first argument of shift()"},
      {{"update.x=shift(shift(x, 1), 1)"}, "shift() cannot"},
      {{"update.x=shift(x, 33)"}, "from -32 to 32"},
      {{"update.x=shift(x, 0.5)"}, "the offset is 0.5"},
      {{"update.x=shift(x, a)", "sweep.a=[1, 2]"}, "cannot be swept"},
      {{"update.x=past(A, a)", "sweep.a=[1, 2.5]"}, "the delay is 2.5 at a = 2.5"},
      {{"update.x=past(A, -1)"}, "the delay is -1"},
      {{"update.x=past(A, 2e6)"}, "from 0 to 1048576"},
      {{"update.x=past(A, t)"}, "'t' cannot be used in the delay"},
      {{"update.x=past(x, 1)"}, "add a state variable"},
      {{"update.x=past(2*A, 1)"}, "needs the name of a field"},
      {{"update.x=next(f)"}, "needs a state variable"},
      {{"update.x=diff(f, a)"}, "needs a state variable"},
      {{"observe.s=x"}, "outside a reduction"},
      {{"observe.s=mean(x - mean(x - mean(x)))"}, "two deep"},
      {{"observe.s=var(x - var(x))"}, "too many passes"},
      {{"define.xi=normal()", "fields.C=xi", "update.x=xi"}, "both for each map and once"},
  });
}

TEST(BadModel, CyclesAreShown) {
  expect_refused({
      {{"define.f=g", "define.g=f"}, "define.f depends on itself: f -> g -> f"},
      {{"define.idle=idle"}, "idle -> idle"},
      {{"parameters.a=eps", "parameters.eps=a"}, "depends on itself"},
      {{"fields.A=A + 1"}, "past(A, 1)"},
      {{"fields.A=past(A, a)", "sweep.a=[0, 1]"}, "A -> A"},
      {{"update.x=next(x)"}, "not next(x)"},
      {{"initial.x=x"}, "initial.x depends on itself"},
  });
}

TEST(BadModel, UnusedParametersAreLikelyMisspelt) {
  expect_refused({
      {{"parameters.epsilon=0.2"}, "'epsilon' is set, but nothing uses it\n  did you mean 'eps'?"},
      {{"update.x=f", "sweep.eps=[0, 1]"}, "'eps' is swept, but nothing uses it"},
      {{"parameters.k=1", "define.idle=k"}, "nothing uses it"},
      {{"define.idle=epz"}, "unknown name 'epz'"},
  });
  EXPECT_EQ(message_of(kLogistic, {"update.x=f"}), "accepted");
}

TEST(BadModel, NamesMustNotClashInTheResult) {
  expect_refused({
      {{"observe.A_mean=A"}, "would both write 'A_mean'"},
      {{"fields.A_error=1"}, "would both write 'A_error'"},
      {{"observe.clusters=A"}, "the name 'clusters' is reserved"},
      {{"observe.system=A"}, "the name 'system' is reserved"},
      {{"observe.x_average=A", "average.x=x"}, "'x_average'"},
      {{"observe.x_bin=A", "histogram.x={from=0, to=1, bins=2}"}, "'x_bin'"},
      {{"parameters.a=map", "parameters.map=2*eps", "sweep.eps=[0, 1]"}, "the name 'map' is reserved"},
      {{"quenched.A_min=i", "trajectories.variables=A_min"}, "'A_min'"},
  });
  EXPECT_EQ(message_of(kLogistic, {"parameters.a=exponent", "parameters.exponent=2", "observe.std=std(x)"}),
            "accepted");
}

TEST(TangentSpace, HasTheExtremeDimensionsOfAllPointsOfTheSweep) {
  const Overrides sweep{"sweep.N=[3, 9, 5]", "sweep.k=[4, 0, 7]", "sweep.m=[1, 2, 6]", "fields.B=mean(x)",
                        "update.x=f + past(A, 10 - N + k) + past(A, m) + past(B, mod(k*m + 3, 5))"};
  const std::string study = kLogistic + "[parameters]\nk = 1\nm = 1";
  const auto with_count = [&](const std::string& count) {
    Overrides overrides = sweep;
    overrides.push_back("lyapunov.count=" + count);
    return overrides;
  };
  std::vector<int> dimensions;
  for (const int maps : {3, 9, 5}) {
    for (const int k : {4, 0, 7}) {
      for (const int m : {1, 2, 6}) dimensions.push_back(maps + std::max(10 - maps + k, m) + (k * m + 3) % 5);
    }
  }
  EXPECT_EQ(build(study_of(study, with_count("all"))).copies, std::ranges::max(dimensions));
  expect_part(message_of(study, with_count("99")),
              "only " + std::to_string(std::ranges::min(dimensions)) + " dimensions");
}

}  // namespace
}  // namespace gcmap
