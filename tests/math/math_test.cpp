// Tests the elementary functions against MPFR. GCMAP_LONG_TESTS=1 uses a hundred times as many points.
#include "kernels/shared/math.hpp"

#include <gtest/gtest.h>
#include <mpfr.h>

#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <numbers>
#include <random>

namespace gcmap {
namespace {

class Exact {
 public:
  explicit Exact(double x = 0) {
    mpfr_init2(value_, 128);
    mpfr_set_d(value_, x, MPFR_RNDN);
  }
  ~Exact() { mpfr_clear(value_); }
  Exact(const Exact&) = delete;
  Exact& operator=(const Exact&) = delete;

  operator mpfr_ptr() { return value_; }

 private:
  mpfr_t value_;
};

// The error in ulp. It is infinite unless the sign is right, and NaN, infinity and exact zero are matched exactly.
double error_of(double found, mpfr_ptr truth) {
  const double rounded = mpfr_get_d(truth, MPFR_RNDN);
  if (std::isnan(rounded) || std::isnan(found)) return std::isnan(rounded) == std::isnan(found) ? 0 : INFINITY;
  if (std::signbit(rounded) != std::signbit(found)) return INFINITY;
  if (std::isinf(rounded) || mpfr_regular_p(truth) == 0) return found == rounded ? 0 : INFINITY;
  const long last_place = std::max(mpfr_get_exp(truth) - 53, -1074L);
  mpfr_sub_d(truth, truth, found, MPFR_RNDN);
  mpfr_mul_2si(truth, truth, -last_place, MPFR_RNDN);
  return std::abs(mpfr_get_d(truth, MPFR_RNDN));
}

std::vector<double> special_values() {
  std::vector<double> values{NAN};
  for (const double x : {0.0,
                         DBL_TRUE_MIN,
                         2 * DBL_TRUE_MIN,
                         3 * DBL_TRUE_MIN,
                         DBL_MIN,
                         0x1p-54,
                         0.5,
                         0.5625,
                         1 - 0x1p-53,
                         1.0,
                         1 + 0x1p-52,
                         2.0,
                         2.5,
                         3.0,
                         6.0,
                         19.0,
                         709.78,
                         709.79,
                         710.47,
                         710.48,
                         745.1,
                         745.2,
                         1024.0,
                         0x1p40 - 1,
                         0x1p40,
                         0x1p52 + 1,
                         0x1p53,
                         6381956970095103 * 0x1p797 /* nearest of all to a multiple of pi/2 */,
                         0x1.8p1023,
                         DBL_MAX,
                         HUGE_VAL}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

// MPFR has no erfinv. Newton's method on its erf converges from ours, and so does not inherit an error of ours.
int exact_erfinv(mpfr_ptr result, mpfr_srcptr argument, mpfr_rnd_t rounding) {
  const double x = mpfr_get_d(argument, rounding);
  if (!(std::abs(x) < 1)) return mpfr_set_d(result, std::abs(x) == 1 ? x * INFINITY : NAN, rounding);
  if (x == 0) return mpfr_set_d(result, x, rounding);
  mpfr_set_d(result, math::erfinv(x), rounding);
  for (int iteration = 0; iteration < 2; ++iteration) {
    const double y = mpfr_get_d(result, rounding);
    Exact step;
    mpfr_erf(step, result, rounding);
    mpfr_sub_d(step, step, x, rounding);
    mpfr_div_d(step, step, 2 * std::numbers::inv_sqrtpi * std::exp(-y * y), rounding);
    mpfr_sub(result, result, step, rounding);
  }
  return 0;
}

class Accuracy : public testing::Test {
 protected:
  using Source = std::function<double()>;
  using Unary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
  using Binary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

  Source between(double low, double high) {
    return [=, this] { return std::uniform_real_distribution(low, high)(generator_); };
  }
  // Random numbers of either sign, with binary exponents distributed uniformly from `low` to `high`.
  Source log_uniform(int low, int high) {
    return [=, this] {
      return std::ldexp(between(1, 2)(), int(std::floor(between(low, high)()))) * (generator_() % 2 == 0 ? 1 : -1);
    };
  }
  Source quarter_turns(int largest_exponent) {
    return [=, this] { return std::round(log_uniform(0, largest_exponent)()) * (std::numbers::pi / 2); };
  }
  // Random numbers of either sign, whose distance below 1 has a uniformly distributed binary exponent.
  Source near_one() {
    return [this] {
      const double distance = log_uniform(-54, -1)();
      return std::copysign(1.0, distance) - distance;
    };
  }
  std::vector<Source> up_to_one() {
    return {between(-1, 1), near_one(), log_uniform(-30, 0), log_uniform(-1074, 1024)};
  }
  std::vector<Source> up_to_overflow() {
    return {between(-2, 2), between(-45, 45), between(-712, 712), log_uniform(-60, 0), log_uniform(-1074, 1024)};
  }
  std::vector<Source> angles() {
    return {between(-1, 1),     between(-100, 100),    log_uniform(-1074, 0),
            log_uniform(0, 42), log_uniform(38, 1024), quarter_turns(45)};
  }

  void check(const std::function<double(double)>& ours, Unary theirs, const std::vector<Source>& sources) {
    const auto at = [&](double x) {
      Exact truth(x);
      theirs(truth, truth, MPFR_RNDN);
      note(error_of(ours(x), truth), x, 0);
    };
    for (const double x : special_values()) at(x);
    for (const Source& source : sources) {
      for (int k = 0; k < points_; ++k) at(source());
    }
  }

  void check(const std::function<double(double, double)>& ours, Binary theirs,
             const std::vector<std::function<std::pair<double, double>()>>& sources) {
    const auto at = [&](std::pair<double, double> x) {
      Exact truth(x.first);
      theirs(truth, truth, Exact(x.second), MPFR_RNDN);
      note(error_of(ours(x.first, x.second), truth), x.first, x.second);
    };
    for (const double a : special_values()) {
      for (const double b : special_values()) at({a, b});
    }
    for (const auto& source : sources) {
      for (int k = 0; k < points_; ++k) at(source());
    }
  }

  static std::function<std::pair<double, double>()> both(const Source& a, const Source& b) {
    return [=] { return std::pair{a(), b()}; };
  }

  void TearDown() override {
    std::printf("largest error %.3f ulp, at %a, %a\n", worst_, where_.first, where_.second);
    EXPECT_LT(worst_, limit_);
  }

  double limit_ = 2;  // in ulp

 private:
  void note(double error, double a, double b) {
    if (error <= worst_) return;
    worst_ = error;
    where_ = {a, b};
  }

  std::mt19937_64 generator_{1};
  int points_ = std::getenv("GCMAP_LONG_TESTS") != nullptr ? 500'000 : 5'000;
  double worst_ = 0;
  std::pair<double, double> where_;
};

TEST_F(Accuracy, Exp) {
  check([](double x) { return math::exp(x); }, mpfr_exp,
        {between(-2, 2), between(-750, 712), between(-746, -705), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Log) {
  check([](double x) { return math::log(x); }, mpfr_log,
        {between(0.25, 4), between(0.6, 0.75), between(1.3, 1.7), between(0.999, 1.001), between(0, 1e-307),
         log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Tanh) {
  check([](double x) { return math::tanh(x); }, mpfr_tanh,
        {between(-0.6, 0.6), between(-25, 25), log_uniform(-30, 2), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Sin) {
  check([](double x) { return math::sin_cos(x).sin; }, mpfr_sin, angles());
}
TEST_F(Accuracy, Cos) {
  check([](double x) { return math::sin_cos(x).cos; }, mpfr_cos, angles());
}
TEST_F(Accuracy, Tan) {
  check([](double x) { return math::tan(x); }, mpfr_tan, angles());
}
TEST_F(Accuracy, Atan) {
  check([](double x) { return math::atan(x); }, mpfr_atan,
        {between(-3, 3), log_uniform(-30, 60), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Asin) {
  limit_ = 3;
  check([](double x) { return math::asin(x); }, mpfr_asin, up_to_one());
}
TEST_F(Accuracy, Acos) {
  check([](double x) { return math::acos(x); }, mpfr_acos, up_to_one());
}
TEST_F(Accuracy, Sinh) {
  limit_ = 3;
  check([](double x) { return math::sinh(x); }, mpfr_sinh, up_to_overflow());
}
TEST_F(Accuracy, Cosh) {
  check([](double x) { return math::cosh(x); }, mpfr_cosh, up_to_overflow());
}
TEST_F(Accuracy, Expm1) {
  check([](double x) { return math::expm1(x); }, mpfr_expm1, up_to_overflow());
}
TEST_F(Accuracy, Asinh) {
  limit_ = 3;
  check([](double x) { return math::asinh(x); }, mpfr_asinh,
        {between(-1, 1), between(-10, 10), log_uniform(-60, 70), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Atanh) {
  limit_ = 3;
  check([](double x) { return math::atanh(x); }, mpfr_atanh, up_to_one());
}
TEST_F(Accuracy, Log1p) {
  check([](double x) { return math::log1p(x); }, mpfr_log1p,
        {between(-1, 3), near_one(), log_uniform(-60, 0), log_uniform(0, 60), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Erf) {
  check([](double x) { return math::erf(x); }, mpfr_erf,
        {between(-1.5, 1.5), between(-7, 7), log_uniform(-30, 0), log_uniform(-1074, 1024)});
}
TEST_F(Accuracy, Erfinv) {
  limit_ = 3;
  check([](double x) { return math::erfinv(x); }, exact_erfinv, up_to_one());
}

TEST_F(Accuracy, Hypot) {
  const auto alike = [&](const Source& source) { return both(source, source); };
  check([](double a, double b) { return math::hypot(a, b); }, mpfr_hypot,
        {alike(between(-3, 3)), alike(log_uniform(-1074, 1024)), alike(log_uniform(-1074, -1010)),
         alike(log_uniform(1021, 1024)), alike(log_uniform(390, 410)), alike(log_uniform(-410, -390))});
}

TEST_F(Accuracy, Atan2) {
  const auto alike = [&](const Source& source) { return both(source, source); };
  check([](double y, double x) { return math::atan2(y, x); }, mpfr_atan2,
        {alike(between(-3, 3)), alike(log_uniform(-1074, 1024)), alike(log_uniform(-1074, -1068)),
         alike(log_uniform(1021, 1024))});
}

TEST_F(Accuracy, Pow) {
  // The hardest powers are those near overflow and underflow.
  const auto extreme = [&](const Source& base) {
    return [=, this] {
      const double x = std::abs(base());
      return std::pair(x, between(-750, 712)() / std::log(x));
    };
  };
  check([](double x, double y) { return math::pow(x, y); }, mpfr_pow,
        {both(between(0, 4), between(-8, 8)), both(between(-4, 0), [&] { return std::round(between(-40, 40)()); }),
         extreme(between(0.6, 1.6)), extreme(between(1 - 1e-9, 1 + 1e-9)), extreme(log_uniform(-1074, 1024))});
}

TEST(Pow, IsExactWhereTheResultIsADouble) {
  for (int k = -1080; k < 1030; ++k) EXPECT_EQ(math::pow(2, k), std::ldexp(1.0, k)) << k;
  for (int base = 1; base <= 100; ++base) {
    double power = 1;
    for (int k = 0; k < 53 && power < 0x1p53; ++k, power *= base)
      EXPECT_EQ(math::pow(base, k), power) << base << "^" << k;
    EXPECT_EQ(math::pow(base * base, 0.5), base);
  }
}

}  // namespace
}  // namespace gcmap
