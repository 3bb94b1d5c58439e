#include "by_hand.hpp"

#include <cmath>

#include "kernels/shared/operations.hpp"
#include "tree_sum.hpp"

namespace gcmap::conformance {
namespace {

template <class T>
std::vector<T> initial_state(u64 maps) {
  std::vector<T> x(maps);
  for (u64 i = 0; i < maps; ++i) {
    const double turn = double(i) * 0.618034;
    const double rest = turn - 1.8 * std::floor(turn / 1.8);
    x[i] = T((rest < 0 || rest >= 1.8 ? 0.0 : rest) - 0.9);
  }
  return x;
}

template <class T>
std::vector<T> parabola(std::vector<T> x, T a) {
  for (T& value : x) value = 1 - a * (value * value);
  return x;
}

template <class T>
void add_output(Outputs& outputs, const Job& job, u64 t, double field, const std::vector<T>& x) {
  const Range own = job.batch.own_maps();
  if (t >= job.study.transient) outputs[{t, 0, "series A"}] = {field};
  if (t == job.study.last_t()) outputs[{t, 0, "array x"}].assign(x.data() + own.begin, x.data() + own.end);
}

}  // namespace

template <class T>
Outputs logistic_by_hand(const Job& job) {
  const u64 n = job.study.maps;
  const double eps = 0.1;
  Outputs outputs;
  std::vector<T> x = initial_state<T>(n);
  for (u64 t = 0; t <= job.study.last_t(); ++t) {
    const std::vector<T> f = parabola(x, T(1.99));
    const double field = tree_sum(f) / double(n);
    add_output(outputs, job, t, field, x);
    for (u64 i = 0; i < n; ++i) x[i] = T(1 - eps) * f[i] + T(eps * field);
  }
  return outputs;
}
template Outputs logistic_by_hand<double>(const Job&);
template Outputs logistic_by_hand<float>(const Job&);

Outputs ring_by_hand(const Job& job) {
  const u64 n = job.study.maps;
  Outputs outputs;
  std::vector<double> x = initial_state<double>(n);
  std::vector<double> history{0, 0};  // from t = -2
  for (u64 t = 0; t <= job.study.last_t(); ++t) {
    const std::vector<double> f = parabola(x, 1.8);
    history.push_back(tree_sum(f) / double(n));
    add_output(outputs, job, t, history.back(), x);
    for (u64 i = 0; i < n; ++i) x[i] = 0.7 * f[i] + 0.1 * (f[(i + 1) % n] + f[(i + n - 1) % n]) + 0.1 * history[t];
  }
  return outputs;
}

// The classical Runge-Kutta method, as a textbook writes it.
Outputs oscillators_by_hand(const Job& job) {
  using Values = std::vector<double>;
  const u64 n = job.study.maps;
  const double dt = 0.05;
  const auto each = [n](const auto& value_of) {
    Values values(n);
    for (u64 i = 0; i < n; ++i) values[i] = value_of(i);
    return values;
  };
  const auto rates = [&](const Values& theta) {
    const Values cosine = each([&](u64 i) { return op::cos(theta[i]); });
    const Values sine = each([&](u64 i) { return op::sin(theta[i]); });
    const double c = tree_sum(cosine) / double(n);
    const double s = tree_sum(sine) / double(n);
    return each([&](u64 i) { return (3 * (double(i) / double(n)) - 1) + 1.5 * (s * cosine[i] - c * sine[i]); });
  };
  Values theta = initial_state<double>(n);
  for (u64 t = 0; t < job.study.last_t(); ++t) {
    const Values k1 = rates(theta);
    const Values k2 = rates(each([&](u64 i) { return theta[i] + dt / 2 * k1[i]; }));
    const Values k3 = rates(each([&](u64 i) { return theta[i] + dt / 2 * k2[i]; }));
    const Values k4 = rates(each([&](u64 i) { return theta[i] + dt * k3[i]; }));
    theta = each([&](u64 i) { return op::mod(theta[i] + dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]), 8.0); });
  }
  const Range own = job.batch.own_maps();
  return {{{job.study.last_t(), 0, "array theta"}, Values(theta.data() + own.begin, theta.data() + own.end)}};
}

Outputs ones_by_hand(const Job& job) {
  const u64 t = job.study.last_t();
  const auto n = double(job.study.maps);
  return {{{t, 0, "series total"}, {n}}, {{t, 0, "series highest"}, {n - 1}}};
}

}  // namespace gcmap::conformance
