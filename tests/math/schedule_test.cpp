// Schedules, against a plain list of their times.
#include "kernels/shared/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace gcmap {
namespace {

std::vector<u64> times_of(const Schedule& schedule) {
  std::vector<u64> times(schedule.rows());
  for (u64 row = 0; row < times.size(); ++row) times[row] = schedule.time(row);
  return times;
}

template <bool kMayBeListed>
void expect_times(const Schedule& schedule, const std::vector<u64>& times) {
  ASSERT_EQ(times_of(schedule), times);
  ScheduleCursor<kMayBeListed> cursor(schedule, 0);
  for (u64 t = 0; t < 20; ++t) {
    const auto next = std::ranges::lower_bound(times, t);
    EXPECT_EQ(schedule.first_from(t), next == times.end() ? kNever : *next);
    const auto row = next != times.end() && *next == t ? next - times.begin() : -1;
    EXPECT_EQ(cursor.row_at(schedule, t), row);
    EXPECT_EQ(ScheduleCursor<kMayBeListed>(schedule, t).row_at(schedule, t), row);
    EXPECT_EQ(times_of(schedule.between(t, t + 7)), std::vector(next, std::ranges::lower_bound(times, t + 7)));
  }
  EXPECT_EQ(times_of(schedule.last(2)), std::vector(times.end() - 2, times.end()));
  EXPECT_EQ(times_of(schedule.last(9)), times);
}

TEST(Schedule, AgreesWithTheListOfItsTimes) {
  expect_times<false>(Schedule(5, 3, 4), {5, 8, 11, 14});
  expect_times<true>(Schedule(5, 3, 4), {5, 8, 11, 14});
}

TEST(Schedule, MayBeListed) {
  const std::vector<u64> times{0, 1, 2, 4, 9, 10, 17};
  const Schedule schedule = Schedule::listed(times.data(), times.size());
  expect_times<true>(schedule, times);
  const Schedule some = schedule.between(2, 11);
  expect_times<true>(some, {2, 4, 9, 10});
  const std::vector<u64> copy(some.list(), some.list() + some.list_size());
  expect_times<true>(some.with_list(copy.data()), {2, 4, 9, 10});
}

TEST(Schedule, MayBeEmptyOrEndless) {
  EXPECT_EQ(Schedule().first_from(0), kNever);
  EXPECT_EQ(Schedule(1, 10).first_from(1'000'000'000'002), 1'000'000'000'011);
}

}  // namespace
}  // namespace gcmap
