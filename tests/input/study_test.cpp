// Studies: layers, defaults, sweeps, the resolved text, and files as people type them.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "study/built_in.hpp"
#include "study/numbers.hpp"
#include "typed.hpp"

namespace gcmap {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using Values = std::vector<double>;

const Overrides kEverything = {"sweep.eps=[0.1, 1e-300, -0.0]",
                               "sweep.a={from=1.4, to=2, count=7}",
                               "run.replicas=2",
                               "run.seed=18446744073709551615",
                               "run.precision=single",
                               "quenched.w={file='a \"b\"\\c.h5', dataset='w'}",
                               "observe.s=std(x*w)",
                               "average.x=x",
                               "series.last=3",
                               "trajectories.maps=[7, 3]",
                               "histogram.x={from=-1, to=1, bins=8}",
                               "lyapunov.count=2",
                               "clusters.tolerances=[1e-8, 0]",
                               "checkpoint.every=2h"};

Names names_of(const std::vector<study::Entry>& entries) {
  Names names(entries.size());
  std::ranges::transform(entries, names.begin(), &study::Entry::name);
  return names;
}

Values axis(const std::string& override) { return logistic({override}).sweep.at(0).values; }

TEST(Study, HasTheDocumentedDefaults) {
  const Study study = logistic({});
  EXPECT_EQ(std::tuple(study.maps, study.transient, study.steps, study.seed, study.replicas),
            std::tuple(100, 0, 10, 0, 1));
  EXPECT_EQ(std::tuple(study.series.time(0), study.series.time(1), study.series.rows()), std::tuple(0, 1, 11));
  EXPECT_FALSE(study.single_precision || study.trajectories || study.checkpoint.keep);
  EXPECT_EQ(study.document.find("lyapunov"), nullptr);
  EXPECT_EQ(study.checkpoint.every_seconds, 1800);
  EXPECT_EQ(study::system_count(study), 1);
}

TEST(Study, ReadsEveryTable) {
  const Study study = logistic(kEverything);
  EXPECT_EQ(study.seed, ~0UL);
  EXPECT_TRUE(study.single_precision);
  EXPECT_EQ(study.trajectories.value_or(study::Trajectories{}).listed_maps, (std::vector<u64>{7, 3}));
  const diagnostics::PreparedStudy prepared(study);
  EXPECT_EQ(prepared.model.histograms.at(0).bins.count, 8);
  EXPECT_EQ(prepared.model.copies, 2);
  const io::Dimension tolerances =
      std::ranges::find(prepared.datasets, "clusters", &io::ResultDataset::name)->own.at(0);
  EXPECT_EQ(std::tuple(tolerances.size, tolerances.value(0), tolerances.value(1)), std::tuple(2, 1e-8, 0));
  EXPECT_EQ(study.checkpoint.every_seconds, 7200);
  EXPECT_EQ(logistic({"checkpoint.every=1e5"}).checkpoint.every_steps, 100'000);
}

TEST(Study, KeepsTheLastRecords) {
  const Study study = logistic(
      {"run.transient=5", "series.every=3", "series.last=2", "trajectories.last=99", "trajectories.maps=1000"});
  EXPECT_EQ(std::tuple(study.histogram_times.time(0), study.histogram_times.rows()), std::tuple(5, 4));  // 5, 8, 11, 14
  EXPECT_EQ(std::tuple(study.series.time(0), study.series.time(1), study.series.rows()), std::tuple(11, 14, 2));
  EXPECT_EQ(study.trajectories.value_or(study::Trajectories{}).schedule.rows(), 11);
  EXPECT_EQ(study.trajectories.value_or(study::Trajectories{}).leading_map_count, 100);
  EXPECT_EQ(logistic({"series.last=0"}).series.rows(), 0);
}

std::vector<u64> series_times(const std::string& tables, const Overrides& overrides = {}) {
  const Study study = study_of(kLogistic + tables, overrides);
  EXPECT_EQ(study_of(study.text).text, study.text);
  std::vector<u64> times(study.series.rows());
  for (u64 row = 0; row < times.size(); ++row) times[row] = study.series.time(row);
  return times;
}

TEST(Study, RecordsAtListedTimes) {
  using Times = std::vector<u64>;
  EXPECT_EQ(series_times("[series]\nat = [7, 0, 1e1, 7, '2^2', 11]"), (Times{0, 4, 7, 10}));
  EXPECT_EQ(series_times("[series]\nat = 3"), Times{3});
  EXPECT_EQ(series_times("[series]\nat = [11]"), Times{});
  EXPECT_EQ(series_times("[series]\nat = [1, 3, 9, 27]\nlast = 2"), (Times{3, 9}));
  EXPECT_EQ(series_times("[series]\nat = { from = 10, to = 0, count = 4 }"), (Times{0, 3, 7, 10}));
  // 1, 1.41, 2, 2.83, 4, 5.66, 8, 11.3, 16
  EXPECT_EQ(series_times("[series]\nat = { from = 1, to = 16, count = 9, log = true }"), (Times{1, 2, 3, 4, 6, 8}));
}

TEST(Study, LetsAnOverrideChooseBetweenEveryAndAt) {
  using Times = std::vector<u64>;
  EXPECT_EQ(series_times("[series]\nevery = 5", {"series.at=[1,2]"}), (Times{1, 2}));
  EXPECT_EQ(series_times("[series]\nat = [1, 2]", {"series.every=5"}), (Times{0, 5, 10}));
  EXPECT_EQ(series_times("[series]\nat = { from = 0, to = 8, count = 2 }", {"series.at.count=3"}), (Times{0, 4, 8}));
}

TEST(Study, RefusesBadTimesAndQuantities) {
  expect_part(message_of(kLogistic + "[series]\nat = [1]\nevery = 2"),
              "study.toml:7:1: series.every and series.at are both set");
  expect_part(message_of(kLogistic + "transient = 5\n[trajectories]\nat = [9, 4]"),
              "study.toml:7:6: trajectories.at holds t = 4, which is within the transient");
  expect_refused({{{"series.at=[1.5]"}, "must be a whole number, not 1.5"},
                  {{"series.at=[-1]"}, "must be at least 0"},
                  {{"series.at=[]"}, "at least one number"},
                  {{"series.at=log"}, "a list or a range of times"},
                  {{"series.at={from=0,to=9,count=3,log=true}"}, "series.at.from must be above 0 with log = true"},
                  {{"series.at={from=-1,to=9,count=3}"}, "series.at.from must be between 0 and"},
                  {{"series.at={from=1,to=1e300,count=3}"}, "series.at.to must be between 0 and"},
                  {{"series.at={from=1,to=9}"}, "series.at.count is missing"},
                  {{"series.at={from=1,to=9,count=1000001}"}, "at most 1000000"},
                  {{"run.transient=2", "series.at={from=1,to=9,count=3}"}, "begin at 2 or later"},
                  {{"observe.spread=std(x)", "series.quantities=[sprad]"}, "did you mean 'spread'?"},
                  {{"series.quantities=[x]"}, "'x' is not a field or observable"},
                  {{"series.quantities=[A,A]"}, "twice"}});
}

TEST(Study, TakesACountHoweverItIsTyped) {
  for (const std::string typed : {"1048576", "1_048_576", "1.048576e6", "'2^20'", "2^20", "2**20", "' 1048576 '"})
    EXPECT_EQ(logistic({"run.N=" + typed}).maps, 1 << 20) << typed;
}

TEST(Study, ReadsDurations) {
  const std::pair<const char*, double> cases[] = {
      {"90s", 90}, {"30min", 1800}, {"1.5 h", 5400}, {"01:02:03", 3723}, {"2-00:00:01", 172801}};
  for (const auto& [text, seconds] : cases) EXPECT_EQ(study::parse_duration(text), seconds) << text;
  for (const char* text : {"", "90", "-1s", "10:00", "1:2:3:4", "h", "2-"})
    EXPECT_FALSE(study::parse_duration(text)) << text;
}

TEST(Layers, ANameReplacesTheSameNameInAnotherTable) {
  const Study study =
      study_of(kLogistic + "[quenched]\na = 'uniform(1.8, 1.9)'\n[initial]\nA = 1", {"parameters.A=0.3"});
  EXPECT_EQ(names_of(study.parameters), (Names{"eps", "A"}));
  EXPECT_EQ(names_of(study.quenched), Names{"a"});
  EXPECT_EQ(names_of(study.initial), Names{"x"});
  EXPECT_TRUE(study.fields.empty());
}

TEST(Layers, AValueOnTheCommandLinePicksOnePoint) {
  const std::string text = kLogistic + "[sweep]\nN = [10, 20]\neps = [0.1, 0.2]\na = { from = 1, to = 2, count = 9 }";
  const Study study = study_of(text, {"run.N=7", "parameters.eps=0.3", "sweep.a.count=3"});
  EXPECT_EQ(study.maps, 7);
  ASSERT_EQ(study.sweep.size(), 1);
  EXPECT_EQ(study.sweep[0].values, (Values{1, 1.5, 2}));
}

TEST(Layers, PathsStartFromTheFileThatHoldsThem) {
  const fs::path folder = fs::canonical(fs::temp_directory_path()) / ("gcmap-input-" + std::to_string(getpid()));
  fs::create_directories(folder / "models");
  std::ofstream(folder / "models/mine.toml") << "model = 'logistic'\nquenched.a = { file = 'a.h5', dataset = 'a' }";
  std::ofstream(folder / "study.toml") << "model = 'models/mine.toml'\nrun = { N = 1, steps = 1 }\n"
                                          "initial.x = { file = 'models/../x.h5', dataset = 'x' }";
  const Study study = load(fs::relative(folder / "study.toml"), {});
  EXPECT_EQ(std::get<study::FileInput>(study.quenched.at(0).value).file, folder / "models/a.h5");
  EXPECT_EQ(std::get<study::FileInput>(study.initial.at(0).value).file, folder / "x.h5");
  EXPECT_EQ(study.text, load(folder / "study.toml", {}).text);

  std::ofstream(folder / "loop.toml") << "model = 'loop.toml'";
  EXPECT_THROW(load(folder / "loop.toml", {}), InputError);
  EXPECT_THROW(load(folder / "missing.toml", {}), InputError);
  EXPECT_THROW(load(folder, {}), InputError);
  fs::remove_all(folder);
}

TEST(Sweep, PointsAreWhatOneWouldType) {
  const Values values = axis("sweep.a={from=1.4, to=2.0, count=61}");
  for (int k = 0; k < 61; ++k) EXPECT_EQ(values.at(k), std::stod(std::to_string(140 + k) + "e-2"));
  EXPECT_EQ(axis("sweep.a={from=0.3, to=-0.1, count=5}"), (Values{0.3, 0.2, 0.1, 0, -0.1}));
  EXPECT_EQ(axis("sweep.a={from=0, to=1, count=4}"), (Values{0, 0.3333333333333, 0.6666666666667, 1}));
  EXPECT_EQ(axis("sweep.a={from=0, to=1e20, count=4}"), (Values{0, 0.3333333333333e20, 0.6666666666667e20, 1e20}));
  EXPECT_EQ(axis("sweep.a={from=-1e-4, to=-1e-2, count=5, log=true}"),
            (Values{-1e-4, -3.1622776601684e-4, -1e-3, -3.1622776601684e-3, -1e-2}));
  EXPECT_EQ(axis("sweep.a={from=5.58e17, to=8.65e17, count=88}").at(55), 7.5208045977011e17);  // close to a tie
  EXPECT_EQ(axis("sweep.a={from=3, to=4, count=1}"), Values{3});
  EXPECT_EQ(axis("sweep.N={from=100, to=1e3, count=3, log=true}"), (Values{100, 316, 1000}));
  EXPECT_EQ(axis("sweep.N=[2^4, 1e2]"), (Values{16, 100}));
}

TEST(Sweep, SystemsAreRowMajorInTheOrderWritten) {
  const Study study = study_of(kLogistic + "replicas = 2\n[sweep]\neps = [0.1, 0.2]\nN = [30, 10, 20]");
  EXPECT_EQ(study::system_count(study), 12);
  EXPECT_EQ(study.maps, 30);
  const study::Point point = study::point_of(study, 9);  // (1*3 + 1)*2 + 1
  EXPECT_EQ(std::tuple(point.swept, point.maps, point.replica), std::tuple(Values{0.2, 10}, 10, 1));
}

TEST(ResolvedText, ReadsBackAsTheSameStudyFromAnywhere) {
  const Study study = logistic(kEverything);
  const Study again = parse(study.text, "/elsewhere/other.toml", {});
  EXPECT_EQ(again.text, study.text);
  EXPECT_EQ(again.seed, study.seed);
  EXPECT_EQ(again.sweep.at(0).values, study.sweep.at(0).values);
  EXPECT_TRUE(std::signbit(again.sweep.at(0).values.at(2)));
  EXPECT_EQ(std::get<study::FileInput>(again.quenched.at(0).value).file,
            std::get<study::FileInput>(study.quenched.at(0).value).file);
  EXPECT_EQ(build(again).graph.size(), build(study).graph.size());
}

TEST(ResolvedText, IgnoresHowTheStudyWasTyped) {
  const std::string clean = logistic({}).text;
  for (const char* text :
       {"\ufeffmodel = \"logistic\"\r\n[run]\r\nN = 100\r\nsteps = 10\r\n",
        "# \u03b5 \u2212 1\nmodel = 'logistic'\nrun = { steps = 1e1, seed = 0, N = '10^2' }\n[series]",
        "model = 'logistic'\nrun.N = 100.0\nrun.steps = '10'\nparameters.a = '1.99'\n"
        "update.x = '''\n(1 - eps)*f\n  + eps*A\n'''"})
    EXPECT_EQ(study_of(text).text, clean) << text;
}

TEST(ResolvedText, NamesTheKeysThatDiffer) {
  const auto differing = [](const Overrides& a, const Overrides& b) {
    return study::differing_keys(logistic(a).text, logistic(b).text);
  };
  EXPECT_EQ(differing(kEverything, kEverything), Names{});
  EXPECT_EQ(differing({"update.x=f+A"}, {"update.x=f + A", "run.seed=0"}), Names{});
  EXPECT_EQ(differing({"update.x=f # alone\n + A # coupled"}, {"update.x=f + A"}), Names{});
  EXPECT_EQ(differing({"update.x=f # alone\n + A"}, {"update.x=f # alone + A"}), Names{"update.x"});
  for (const char* commented : {"a='-1.5 # a*a'", "a='''# a note\n-1.50\n'''"})
    EXPECT_EQ(differing({std::string("parameters.") + commented}, {"parameters.a=-1.5"}), Names{}) << commented;
  EXPECT_EQ(differing({"observe.B=A"}, {"run.seed=1", "checkpoint.keep=true"}),
            (Names{"observe.B", "run.seed", "checkpoint.keep"}));
  EXPECT_EQ(differing({"sweep.a=[1]", "sweep.eps=[0]"}, {"sweep.eps=[0]", "sweep.a=[1]"}),
            Names{"the order in [sweep]"});
}

TEST(BuiltInModels, EachHasASummaryAndBuilds) {
  EXPECT_TRUE(study::find_built_in("logistic") && study::find_built_in("additive"));
  for (const study::BuiltInModel& model : study::built_in_models()) {
    EXPECT_FALSE(model.summary.empty()) << model.name;
    EXPECT_EQ(message_of(kLogistic, {"model=" + model.name}), "accepted");
  }
}

TEST(BadStudy, TypingErrorsAreExplained) {
  const Refusal<std::string> cases[] = {
      {"[Series]", "study.toml:5:2: unknown table [Series]\n  did you mean 'series'? Letter case matters"},
      {"transeint = 5", "study.toml:5:1: unknown key 'transeint' in [run]\n  did you mean 'transient'?"},
      {"last = 5", "it belongs in [series]"},
      {"model = 'tent'", "move it above the first table"},
      {"transient = 2^10", "go in quotes: \"2^10\""},
      {"seed = 18446744073709551615", "go in quotes"},
      {"seed: 4", "key = value"},
      {"seed = 2026-01-01", "date"},
      {"steps = 5", "only once"},
      {"# caf\xe9", "UTF-8"},
      {"[parameters]\na = 1,5", "decimal point"},
      {"[parameters]\na = '1,5'", "decimal point"},
      {"[parameters]\na = .5", "a digit on each side"},
      {"[parameters]\na = \u22121.5", "study.toml:6:5: '\u2212' is a typographic minus"},
      {"[parameters]\na\u00a0= 1.5", "no-break space"},
      {"[parameters]\n\u03b8 = 1", "letters a to z"},
      {"[parameters]\na = [1, 2]", "belong in [sweep]"},
      {"[parameters]\na = nan", "must be a number"},
      {"[update]\nx = 1 - a*x^2", "go in quotes: \"1 - a*x^2\""},
      {"[update]\nx = \u201cf\u201d", "typographic quote"},
      {"[sweep]\na = [1,5, 2,5]", "decimal commas"},
      {"[sweep]\na = ['\u22121']", "typographic minus"},
      {"[define]\ng = 1\n[fields]\ng = 2", "'g' is also in [define] (study.toml:6:1)"},
      {repeated("a.", 100'000) + "a = 1", "nested too deeply"},
      {"a = " + repeated("[", 100'000), "not valid TOML"},
      {repeated("#", 1 << 20), "limit of 1 MiB"},
  };
  for (const auto& [text, part] : cases) expect_part(message_of(kLogistic + text), part);
  expect_part(message_of(std::string("\xff\xfem\0o\0", 6)), "UTF-16");
  expect_part(message_of("model = 'logistic'\r[run]\r"), "CR alone");
  expect_part(message_of("Model = 'logistic'"), "did you mean 'model'?");
  expect_part(message_of("model = 'logistic'\nrun.N = 5"), "run.steps is missing");
  expect_part(message_of("model = 'logistic'\nrun.steps = 5"), "run.N is missing");
  expect_part(message_of("run = { N = 1, steps = 1 }"), "no [update] table");
}

// Any other exception, or a crash, fails the test.
TEST(BadStudy, ARandomTypoIsAcceptedOrRefusedWithALocation) {
  const std::string clean = logistic(kEverything).text;
  const std::string keys = "0123456789.,-+*^()[]{}=\"' \nxAfit_e";
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = clean;
    const size_t at = random() % text.size();
    const size_t removed = random() % 3;
    text.replace(at, removed, random() % 4 == 0 ? 0 : 1, keys.at(trial % keys.size()));
    const std::string message = message_of(text);
    EXPECT_TRUE(message == "accepted" || message.starts_with("study.toml:")) << message << "\n" << text;
  }
}

TEST(BadStudy, ValuesAndNamesAreChecked) {
  expect_refused({
      {{"model=logstic"}, "did you mean 'logistic'?"},
      {{"a=1.8"}, "did you mean parameters.a?"},
      {{"run.N"}, "not a valid override"},
      {{"run.N=0"}, "at least 1"},
      {{"run.N=1.5"}, "whole number"},
      {{"run.N=2^49"}, "at most 281474976710656"},
      {{"run.steps=-1"}, "at least 0"},
      {{"run.steps=9007199254740993"}, "at most 9007199254740992"},
      {{"run.steps=2^53", "run.transient=1"}, "transient + steps"},
      {{"run.seed=18446744073709551616"}, "64 bits"},
      {{"run.precision=Single"}, "did you mean 'single'?"},
      {{"series.every=0"}, "at least 1"},
      {{"checkpoint.every=soon"}, "duration"},
      {{"sweep.a=from=1"}, "quote the override"},
      {{"sweep.a={from=1, to=2, count=2^3}"}, "quote the names and powers in it"},
      {{"initial.x={file=a.h5, dataset=x}"}, "quote the names and powers in it"},
      {{"initial.x=[0.1, 0.2]"}, "a formula of i"},
      {{"lyapunov.variables=[]"}, "at least one name"},
      {{"sweep.a=[]"}, "at least one number"},
      {{"sweep.a=[1, 2, 1.0]"}, "holds 1 twice"},
      {{"sweep.N={from=1, to=2, count=3}"}, "holds 2 twice"},
      {{"sweep.N=[0]"}, "between 1 and"},
      {{"sweep.a={from=0, to=1, count=3, log=true}"}, "spaced logarithmically"},
      {{"sweep.a={from=0, to=1}"}, "sweep.a.count is missing"},
      {{"sweep.a={from=0, to=1, count=1e7}"}, "at most 1000000"},
      {{"sweep.a={from=0, to=1, count=1e6}", "run.replicas=1e6"}, "systems; the limit"},
      {{"sweep.f=[1, 2]"}, "is swept, but is not a parameter"},
      {{"observe.A=1"}, "replaces only an observable"},
      {{"parameters.t=1"}, "'t' is the time"},
      {{"define.2f=1"}, "is not a valid name"},
      {{"fields.x=1"}, "'x' is a state variable"},
      {{"update.y=x"}, "'y' has no initial value"},
      {{"initial.X=0"}, "did you mean 'x'?"},
      {{"initial.A={file='a.h5', dataset='A'}"}, "cannot start from a file"},
      {{"trajectories.maps=[1, 100]"}, "there is no map 100"},
      {{"trajectories.maps=[1, 1]"}, "twice"},
      {{"trajectories.variables=[x, A]"}, "'A' is not a state variable"},
      {{"lyapunov.variables=y"}, "'y' is not a state variable"},
      {{"clusters.tolerances=-1"}, "0 or more"},
      {{"histogram.x={from=1, to=1, bins=2}"}, "above 'from'"},
      {{"histogram.a={from=0, to=1, bins=2}"}, "in [histogram]"},
  });
}

}  // namespace
}  // namespace gcmap
