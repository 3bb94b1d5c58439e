// TOML 1.1, nesting, overrides in the syntax of a file, and files that are not TOML.
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "typed.hpp"

namespace gcmap {
namespace {

// The text of each case is appended to kLogistic.
void expect_texts_refused(const std::vector<Refusal<std::string>>& cases) {
  for (const auto& [text, part] : cases) expect_part(message_of(kLogistic + text), part);
}

TEST(Toml, InlineTablesMayHaveSeveralLinesAndATrailingComma) {
  const std::string clean = logistic({"sweep.a={from=1.4, to=2, count=7}"}).text;
  for (const char* text : {"[sweep]\na = { from = 1.4, to = 2, count = 7, }",
                           "[sweep]\na = {\n  from = 1.4,  # it's \u03b1 {\n\n  to = 2\n  , count = 7,\n}",
                           "[sweep]\r\na = {\r\n  from = 1.4,\r\n  to = 2, count = 7\r\n}\r\n"})
    EXPECT_EQ(study_of(kLogistic + text).text, clean) << text;
  EXPECT_EQ(logistic({"sweep.a={from=1.4,\n to=2, count=7,}"}).text, clean);
}

TEST(Toml, NewEscapesAreStoredAsToml10) {
  const Study study = study_of(kLogistic + R"([initial]
x = { file = "/a\x41\xe9.h5", dataset = "\e\x7f", })");
  expect_part(study.text, "x = { file = \"/aA\u00e9.h5\", dataset = \"\\u001b\\u007f\" }\n");
  EXPECT_EQ(study_of(study.text).text, study.text);
}

TEST(Toml, NonStandardExtensionsOfTheParserAreRefused) {
  expect_texts_refused({
      {"[parameters]\na = 0x1.999999999999ap-4", "study.toml:6:5: parameters.a is a hexadecimal floating-point number"},
      {"[sweep]\na = [1.0, -0x1p3]", "study.toml:6:11: sweep.a is a hexadecimal floating-point number"},
      {"[parameters]\nb\u03b8 = 1", "study.toml:6:2: a character that is not ASCII"},
      {"[update]\nx = \"\"\"\\\u03b8\"\"\"", "study.toml:6:9: a character that is not ASCII"},
      {"[update]\nx = 2.'\u03b8'", "study.toml:6:8: a character that is not ASCII"},
      {"[s\u00e9ries]", "study.toml:5:3: a character that is not ASCII"},
      {"[update]\nx = 2*f'(\u03b8)", "study.toml:6:10: a character that is not ASCII"},
      {"[parameters]\n\ufeffa = 1", "byte-order mark"},
      {"[parameters]\na\u00b2 = 1", "superscript"},
      {"[parameters]\na+b = 1", "'a+b' is not a valid name"},
      {"[checkpoint]\nevery = 01:30", "reads as a date or time\n  put it in quotes"},
      {"[.a]", "study.toml:5:2: not valid TOML"},
  });
  EXPECT_EQ(logistic({"run.seed=0x10"}).seed, 16);
}

TEST(Toml, LocationsAreRightInInlineTables) {
  const std::string start = "model = 'logistic'\nrun = { N = 1, steps = 1 }\n";
  const Refusal<std::string> cases[] = {
      {"sweep.a = {\n  from = 1,\n  too = 2,\n}", "study.toml:5:3: unknown key 'too'"},
      {"sweep.a = { from = 1, to = 2, # \u03b1\n  count = 0,\n}", "study.toml:4:11: sweep.a.count must be"},
      {"update = {\n  x = 'f + epz',\n}", "study.toml:4:12: in update.x"},
      {"update = {\r\n  x = '''\r\n f + epz''',\r\n}", "study.toml:5:6: in update.x"},
      {"update.x = \"\"\"\\\n   f + epz\"\"\"", "study.toml:4:8: in update.x"},
      {R"(update.x = "epz\x20+\tf")", "study.toml:3:13: in update.x"},
  };
  for (const auto& [text, part] : cases) expect_part(message_of(start + text), part);
}

TEST(Toml, ATypoBetweenBracketsPointsToTheBracket) {
  expect_texts_refused({
      {"[sweep]\na = {\n  from = 1\n  to = 2\n}", "the { of line 6 is still open here; write { key = value, key"},
      {"[sweep]\na = {\n  count = 2^3,\n}", "powers in quotes"},
      {"[sweep]\na = { from = 1, to = 2, count = 3\n[series]", "the { of line 6 is still open"},
      {"[sweep]\na = [\n  0.1\n  0.2\n]", "the [ of line 6 is still open here; write [0.5, 1.0]"},
      {"[sweep]\na = [" + repeated("0.5 ", 40) + "]", "with commas"},
      {"[initial]\nx = { file = \"C:\\my.h5\" }", "several lines or a \\ goes between"},
      {"[my table]", "a line is [table]"},
  });
}

TEST(Nesting, ListsOfListsAndOfTablesAreNamed) {
  expect_texts_refused({
      {"[sweep]\na = [[1, 2], [3, 4]]",
       "study.toml:6:5: sweep.a must be a flat list, not a list of lists\n  write all"},
      {"[trajectories]\nmaps = [1, [2]]", "not a list of lists"},
      {"[trajectories]\nvariables = [['x']]", "not a list of lists"},
      {"[clusters]\ntolerances = [[[1e-6]]]", "not a list of lists"},
      {"[parameters]\na = [[1, 2], [3, 4]]", "a formula in quotes, not a list of lists"},
      {"[[sweep]]\na = [1, 2]", "study.toml:5:1: sweep is a list of tables, as written by [[sweep]]"},
      {"[[sweep]]\na = { from = 1, to = 2, count = 3 }", "write [sweep] once with single brackets"},
      {"[[histogram.x]]\nbins = 3", "write [histogram.x] once"},
      {"[sweep]\na = [{ from = 1, to = 2, count = 3 }]", "one { ... } without [ ]"},
      {"[[sweeps]]\na = [1, 2]", "unknown table [sweeps]"},
      {"[sweep]\na = { from = [1], to = 2, count = 3 }", "sweep.a.from must be a finite number, not [1]"},
      {"[sweep.parameters]\na = [1, 2]", "study.toml:5:8: "},
  });
  expect_refused({{{"sweep.a=[[1,2],[3,4]]"}, "not a list of lists"}});
}

TEST(Nesting, WhatIsReallyDeepIsRefused) {
  const std::string key = repeated("a.", 4000) + "a";
  for (const std::string& value : {repeated("[", 100) + repeated("]", 100), repeated("{a=", 50'000),
                                   repeated("{" + key + "=", 100) + "1" + repeated("}", 100)}) {
    const std::string message = message_of(fmt::format("{}a = {}", kLogistic, value));
    expect_part(message, "study.toml:5:");
    expect_part(message, "nested too deeply");
    expect_part(message_of(kLogistic, {"sweep.a=" + value}), "nested too deeply");
  }
  expect_part(message_of(kLogistic + "[" + key + "]"), "nested too deeply");
  expect_part(message_of(kLogistic, {key + "=1"}), "not a valid override");
  expect_part(message_of(kLogistic, {"run.N=1\n" + key + "=1"}), "whole number");
}

TEST(Nesting, StringsCommentsAndFormulasDoNotCount) {
  const std::string noise = repeated("[{.", 20) + "=";
  for (const char* quotes : {"\"", "'", R"(""")", "'''"}) {
    const std::string entry = fmt::format(R"(x = {{ file = "a\"#", dataset = {0}{1}{0} }} # {1})", quotes, noise);
    EXPECT_EQ(message_of(fmt::format("{}[initial]\n{}", kLogistic, entry)), "accepted");
  }
  EXPECT_EQ(message_of(kLogistic, {"update.x=f" + repeated("+0.1", 40) + "==A*eps"}), "accepted");
}

TEST(Override, MeansWhatItWouldInAFile) {
  for (const std::string text :
       {"clusters={tolerances=[1e-6]}", "sweep={a=[1.8, 1.9], eps={from=0, to=1, count=3}}",
        "histogram={x={from=-1, to=1, bins=4}}", "initial={x={file='/a.h5', dataset='x'}}",
        "trajectories={maps=[1, 2], variables=['x']}", "parameters.'a'=1.8", "\"parameters\" . a = 1.8 # why",
        "[lyapunov]", "sweep.a.from=1\nsweep.a.to=2\nsweep.a.count=3"}) {
    const std::string in_file = "model = 'logistic'\nrun = { N = 100, steps = 10 }\n" + text;
    EXPECT_EQ(logistic({text}).text, study_of(in_file).text) << text;
  }
}

TEST(Override, MayStartWithADot) { EXPECT_EQ(logistic({".run.N=5"}).maps, 5); }

TEST(Override, BracesReplaceAnEntryAndDotsChangeItsKeys) {
  const std::string first = "sweep.a={from=1, to=4, count=9, log=true}";
  EXPECT_EQ(logistic({first, "sweep={a={from=1, to=4, count=3}}"}).sweep.at(0).values.at(1), 2.5);
  EXPECT_EQ(logistic({first, "sweep={a.to=9, a.count=3}"}).sweep.at(0).values.at(1), 3);
  EXPECT_TRUE(logistic({first, "parameters={a=1}"}).sweep.empty());
}

TEST(Override, AValueThatIsNotUsableTomlIsAString) {
  EXPECT_EQ(logistic({"checkpoint.every=01:30:00"}).checkpoint.every_seconds, 5400);
  EXPECT_EQ(logistic({"'update'.x=f + A*eps"}).text, logistic({"update.x='f + A*eps'"}).text);
  for (const std::string name : {"12:30", "0x1p3", "\u03b8"})
    expect_part(logistic({"initial.x.file=a.h5", "initial.x.dataset=" + name}).text, "dataset = \"" + name + '"');
}

TEST(Toml, AnHdf5FileIsRecognisedAsStudyAndAsModel) {
  const std::string file = testing::TempDir() + "gcmap-result-" + std::to_string(getpid()) + ".h5";
  for (const size_t user_block : {0, 512, 2048}) {
    std::ofstream(file) << std::string(user_block, ' ') << "\x89HDF\r\n\x1a\n" << std::string(2 << 20, '\0');
    std::string as_study;
    try {
      load(file, {});
    } catch (const InputError& error) {
      as_study = error.what();
    }
    const std::string as_model = message_of("\nmodel = '" + file + "'");
    expect_part(as_model, "study.toml:2:10: ");
    for (const std::string& message : {as_study, as_model}) {
      for (const char* part : {"is an HDF5 file, probably a result", "gcmap info /", "gcmap plot /", "--resume"})
        expect_part(message, part);
    }
  }
  std::filesystem::remove(file);
}

// Any other exception, or a crash, fails the test.
TEST(Toml, RandomTextIsRefusedWithALocation) {
  const std::vector<std::string> pieces = {"[", "]",  "{", "}",    "=",      ",",      ".",     "\n",     " ",   "\"",
                                           "'", "\\", "#", "a",    "1",      "0x1p",   "12:30", "\r\n",   "+",   "\\x",
                                           "e", "-",  "_", "a = ", "\u03b8", "\u3042", "'''",   "\"\"\"", "\xe9"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text = trial % 2 == 0 ? "a = " : "";
    for (int k = 0; k < 8; ++k) text += pieces[random() % pieces.size()];
    EXPECT_TRUE(message_of(text).starts_with("study.toml:")) << text;
  }
}

}  // namespace
}  // namespace gcmap
