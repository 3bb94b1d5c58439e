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

TEST(Schedule, AgreesWithTheListOfItsTimes) {
  const Schedule schedule(5, 3, 4);
  const std::vector<u64> times{5, 8, 11, 14};
  ASSERT_EQ(times_of(schedule), times);
  ScheduleCursor cursor(schedule, 0);
  for (u64 t = 0; t < 20; ++t) {
    const auto next = std::ranges::lower_bound(times, t);
    EXPECT_EQ(schedule.first_from(t), next == times.end() ? kNever : *next);
    EXPECT_EQ(cursor.row_at(schedule, t), next != times.end() && *next == t ? next - times.begin() : -1);
    EXPECT_EQ(times_of(schedule.between(t, t + 7)), std::vector(next, std::ranges::lower_bound(times, t + 7)));
  }
  EXPECT_EQ(times_of(schedule.last(2)), (std::vector<u64>{11, 14}));
  EXPECT_EQ(times_of(schedule.last(9)), times);
}

TEST(Schedule, MayBeEmptyOrEndless) {
  EXPECT_EQ(Schedule().first_from(0), kNever);
  EXPECT_EQ(Schedule(1, 10).first_from(1'000'000'000'002), 1'000'000'000'011);
}

}  // namespace
}  // namespace gcmap
