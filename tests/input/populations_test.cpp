// The input of [populations] and [matrices].
#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <limits>

#include "study/limits.hpp"
#include "study/summary.hpp"
#include "typed.hpp"

namespace gcmap {
namespace {

using Bounds = std::vector<u64>;
using Reals = std::vector<double>;
using Keys = std::vector<std::string>;

// Six lines, so that what a test appends starts on line 7.
const std::string kTwoPopulations = kLogistic + "[populations]\ncount = 2\n";

Study with_two_populations(const Overrides& overrides) { return study_of(kTwoPopulations, overrides); }

void expect_refused_with_two_populations(const std::vector<Refusal<Overrides>>& cases) {
  for (const auto& [overrides, part] : cases) expect_part(message_of(kTwoPopulations, overrides), part);
}

const Reals& only_matrix(const Study& study) { return *study.listed_matrices.at(0).values; }

// Such as "[1,1,1]".
std::string list_of(const std::string& item, int count) { return "[" + repeated(item + ",", count - 1) + item + "]"; }

TEST(Populations, AreAbsentWithoutTheirTable) {
  const Study study = logistic({"parameters.population=1"});
  EXPECT_FALSE(study.populations);
  EXPECT_EQ(study.text.find("[populations]"), std::string::npos);
}

TEST(Populations, CountDividesTheMapsEvenly) {
  for (const u64 count : {1, 3, 7, 64, 100}) {
    const Bounds bounds = logistic({fmt::format("populations.count={}", count)}).populations->bounds(100);
    ASSERT_EQ(bounds.size(), count + 1);
    for (u64 i = 0; i < 100; ++i) {
      const u64 population = i * count / 100;
      EXPECT_TRUE(bounds[population] <= i && i < bounds[population + 1]) << count << " " << i;
    }
  }
  EXPECT_EQ(logistic({"run.N=1e4", "populations.count=1e3"}).populations->count, 1000);
  EXPECT_EQ(logistic({"populations.count='64'"}).populations->count, 64);
}

TEST(Populations, SizesEndAtTheNearestMap) {
  const study::Populations populations = *logistic({"populations.sizes=[3, 5, 8]"}).populations;
  EXPECT_EQ(populations.count, 3);
  EXPECT_EQ(populations.bounds(16), (Bounds{0, 3, 8, 16}));
  EXPECT_EQ(populations.bounds(100), (Bounds{0, 19, 50, 100}));  // 3/16 of 100 is 18.75
}

TEST(Populations, TheLaterOfCountAndSizesHolds) {
  EXPECT_EQ(with_two_populations({"populations.sizes=[1, 2, 3]"}).populations->weights, (Reals{1, 2, 3}));
  EXPECT_EQ(with_two_populations({"populations.sizes=[1, 2, 3]", "populations.count=8"}).text,
            logistic({"populations.count=8"}).text);
  expect_part(message_of(kTwoPopulations + "sizes = [1, 2]"), "are both set");
  expect_part(message_of(kLogistic + "[populations]"), "study.toml:5:1: [populations] has neither count nor sizes");
}

TEST(Populations, RefusesBadCountsAndSizes) {
  expect_refused({
      {{"populations.count=0"}, "at least 1"},
      {{"populations.count=4097"}, "at most 4096"},
      {{"populations.count=2.5"}, "a whole number"},
      {{"populations.sizes=4"}, "count = 4"},
      {{"populations.sizes=[]"}, "at least one number"},
      {{"populations.sizes=[1, 0]"}, "above 0"},
      {{"populations.sizes=[1, inf]"}, "a finite number"},
      {{"populations.sizes=[1e308, 1e308]"}, "only their ratios matter"},
      {{"populations.sizes=" + list_of("1", 4097)}, "the limit is 4096"},
  });
  EXPECT_EQ(logistic({"run.N=4096", "populations.sizes=" + list_of("1", 4096)}).populations->count, 4096);
}

TEST(Populations, NoneMayBeEmpty) {
  expect_part(message_of(kLogistic + "[populations]\nsizes = [500, 1, 499]"),
              "study.toml:6:15: population 1 (of 0 to 2) has no map at N = 100\n"
              "  give it a larger weight, or raise run.N (study.toml:3:5) to 1,000 or more");
  expect_refused({
      {{"populations.count=101"}, "population 100 (of 0 to 100) has no map at N = 100\n  lower populations.count"},
      {{"populations.count=8", "sweep.N=[100, 7, 50]"}, "at N = 7\n  lower populations.count, or raise sweep.N"},
      // A larger N can empty a population that a smaller one fills.
      {{"populations.sizes=[9, 2, 9]", "sweep.N=[3, 4]"}, "population 1 (of 0 to 2) has no map at N = 4"},
  });
}

TEST(Populations, TakeTheNamePopulation) {
  for (const char* table : {"parameters", "matrices", "quenched", "define", "fields", "observe", "update", "average"})
    expect_part(message_of(kTwoPopulations, {fmt::format("{}.population=1", table)}), "'population' is the index");
}

TEST(Populations, TyposGetHints) {
  expect_refused({
      {{"population.count=2"}, "did you mean 'populations'?"},
      {{"matrix.W=1"}, "did you mean 'matrices'?"},
      {{"populations.size=[1, 2]"}, "did you mean 'sizes'?"},
      {{"run.populations=2"}, "set populations.count"},
      {{"run.count=2"}, "[populations]"},
      {{"matrices.W=1"}, "[matrices] needs [populations]"},
  });
  expect_refused_with_two_populations({
      {{"sweep.count=[2, 4]"}, "the populations cannot be swept"},
      {{"sweep.populations.count=[2, 4]"}, "the populations cannot be swept"},
      {{"sweep.count=5", "sweep.from=1"}, "between the braces"},
      {{"matrices.W=1", "sweep.W=[1, 2]"}, "it belongs to [matrices]"},
  });
}

TEST(Populations, AreInTheSummary) {
  std::string summary;
  const Study study = logistic({"populations.sizes=[1, 3]", "matrices.W=[[1, 0], [0, 1]]"});
  for (const auto& [label, text] : study::summarise_study(study.text)) summary += fmt::format("{}: {}\n", label, text);
  expect_part(summary, "populations: 2, with sizes = [1.0, 3.0]\nmatrices: W = [[1, 0], [0, 1]]\n");
}

TEST(Matrices, AreFormulasOrLists) {
  const Study study =
      with_two_populations({"matrices.U=exp(-abs(row-column))", "matrices.V=0.5", "matrices.W=[[1,'1/4'],[-3,4.5]]"});
  ASSERT_EQ(study.matrices.size(), 2);
  EXPECT_EQ(std::get<std::string>(study.matrices[0].value), "exp(-abs(row-column))");
  EXPECT_EQ(std::get<double>(study.matrices[1].value), 0.5);
  EXPECT_EQ(only_matrix(study), (Reals{1, 0.25, -3, 4.5}));
}

TEST(Matrices, ShareTheNamesOfTheStudy) {
  expect_part(message_of(kTwoPopulations + "[matrices]\nW = 1\n[parameters]\nW = 2"), "'W' is also in [matrices]");
  expect_refused_with_two_populations({
      {{"matrices.x=1"}, "is a state variable, and is also in [matrices]"},
      {{"matrices.2W=1"}, "not a valid name"},
      {{"matrices.N=1"}, "the number of maps"},
  });
  EXPECT_TRUE(with_two_populations({"matrices.W=1", "parameters.W=2"}).matrices.empty());
  EXPECT_EQ(with_two_populations({"parameters.W=2", "matrices.W=1"}).text, with_two_populations({"matrices.W=1"}).text);
}

TEST(Matrices, RefusesBadLists) {
  expect_part(message_of(kTwoPopulations + "[matrices]\nW = [[1, 2],\n     [3]]"),
              "study.toml:9:6: row 1 of matrices.W has 1 number, and row 0 has 2");
  expect_refused_with_two_populations({
      {{"matrices.W=[1, 0, 0, 1]"}, "put each row in brackets"},
      {{"matrices.W=[]"}, "a list of rows"},
      {{"matrices.W=[[]]"}, "has the shape (1, 0)"},
      {{"matrices.W=[[1, 2, 3], [4, 5, 6]]"}, "has the shape (2, 3), and must have (2, 2)"},
      {{"matrices.W=[[1, 2], [nan, 4]]"}, "row 1, column 0 of matrices.W must be a finite number"},
      {{"matrices.W=[[1, -inf], [3, 4]]"}, "row 0, column 1 of matrices.W must be a finite number"},
      {{"matrices.W=[[1, [2]], [3, 4]]"}, "row 0, column 1"},
      {{"matrices.W=[[1, 'eps'], [3, 4]]"}, "where(row == column"},
      {{"matrices.W=[[1, 1/3], [3, 4]]"}, "quote each formula"},
      {{"matrices.W=inf"}, "a finite number"},
  });
}

TEST(Matrices, SurviveTheResolvedText) {
  const Study study = with_two_populations({"matrices.W=[[-0.0, '1/3'], [1e300, -9007199254740994.0]]"});
  const Study again = study_of(study.text);
  EXPECT_EQ(again.text, study.text);
  EXPECT_EQ(only_matrix(again), only_matrix(study));
  EXPECT_TRUE(std::signbit(only_matrix(again)[0]));

  const auto text = [](const std::string& matrix) { return with_two_populations({"matrices.W=" + matrix}).text; };
  EXPECT_EQ(text("[[1, 0], [0, 1]]"), text("[[1.0, 0.0], ['0', 1e0]]"));
  EXPECT_EQ(study::differing_keys(text("[[1, 0], [0, 1]]"), text("[[1, 0], [0, 2]]")), Keys{"matrices.W"});
}

TEST(Matrices, MayFillTheStudyFile) {
  constexpr int kSize = 720;
  const std::string text = kTwoPopulations + "[matrices]\nW = " + list_of(list_of("1", kSize), kSize);
  ASSERT_GT(text.size(), study::limits::kFileBytes / 100 * 98);
  // This also parses the resolved text.
  const Study study = study_of(text, {"run.N=1000", fmt::format("populations.count={}", kSize)});
  EXPECT_EQ(only_matrix(study), Reals(size_t{kSize} * kSize, 1));
}

class MatrixFiles : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(file); }

  void save(const std::vector<u64>& shape, const Reals& values) const {
    std::filesystem::remove(file);  // after a refusal, HDF5 still has the old one open
    io::h5::File saved = io::h5::File::create(file);
    {
      const io::h5::Dataset dataset = saved.add("W", shape, io::h5::Type::real);
      dataset.write(dataset.box(), values.data());
    }
    saved.close();
  }

  const std::filesystem::path file = testing::TempDir() + fmt::format("gcmap-matrix-{}.h5", getpid());
  const std::string from_file = fmt::format("matrices.W={{ file = '{}', dataset = 'W' }}", file.string());
};

TEST_F(MatrixFiles, AreReadRowByRowFromBesideTheStudy) {
  save({2, 2}, {1, 2, 3, 4});
  const std::string text =
      kTwoPopulations + fmt::format("[matrices]\nW = {{ file = '{}', dataset = 'W' }}", file.filename().string());
  EXPECT_EQ(only_matrix(parse(text, file.parent_path() / "study.toml", {})), (Reals{1, 2, 3, 4}));
}

TEST_F(MatrixFiles, AnyFormReplacesAnyOther) {
  save({2, 2}, {1, 2, 3, 4});
  const Overrides forms{from_file, "matrices.W=[[1,0],[0,1]]", "matrices.W=row + column", "matrices.W=2"};
  for (const std::string& earlier : forms) {
    for (const std::string& later : forms)
      EXPECT_EQ(with_two_populations({earlier, later}).text, with_two_populations({later}).text);
  }
}

TEST_F(MatrixFiles, RefusesBadShapesAndValues) {
  const auto message = [&](const std::vector<u64>& shape, const Reals& values) {
    save(shape, values);
    return message_of(kTwoPopulations, {from_file});
  };
  expect_part(message_of(kTwoPopulations, {from_file}), "matrices.W: there is no file");
  expect_part(message({4}, {1, 2, 3, 4}), "has the shape (4), and must have (2, 2)");
  expect_part(message({1, 2, 2}, {1, 2, 3, 4}), "has the shape (1, 2, 2), and must have (2, 2)");
  expect_part(message({2, 2}, {1, 2, std::nan(""), 4}), "is NaN at row 1, column 0");
  expect_part(message({2, 2}, {1, std::numeric_limits<double>::infinity(), 3, 4}), "is infinite at row 0, column 1");
}

TEST_F(MatrixFiles, CannotBeTheOutput) {
  save({2, 2}, {1, 2, 3, 4});
  EXPECT_THROW(io::InputFiles::refuse_as_output(with_two_populations({from_file}), file), InputError);
}

}  // namespace
}  // namespace gcmap
