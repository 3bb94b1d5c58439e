"""The studies in inputs/validation against their known answers. With -s it prints the figures of docs/validation.md."""
import cmath
from math import acosh, atan, ceil, exp, factorial, log, pi, sqrt, tan

import numpy as np
import pytest


@pytest.fixture
def result(gcmap, request):
    """Runs the validation study that has the same name as the test, and returns its result."""
    return gcmap.run(study_of(gcmap, request.node.name.removeprefix("test_")))


def study_of(gcmap, name):
    return gcmap.root / "inputs/validation" / f"{name}.toml"


def near(what, measured, expected, tolerance):
    measured, expected = (np.ravel(each) for each in np.broadcast_arrays(measured, expected))
    worst = np.argmax(np.abs(measured - expected))
    print(f"{what}: expected {expected[worst]:.12g} +- {tolerance:g}, measured {measured[worst]:.12g}",
          f"(off by {abs(measured - expected)[worst]:.1e})")
    np.testing.assert_allclose(measured, expected, rtol=0, atol=tolerance, err_msg=what)


def above(what, measured, bound):
    print(f"{what}: expected above {bound:g}, measured {float(measured):.4g}")
    assert measured > bound, what


def test_uncoupled(result):
    near("mean A", result.A_mean, 0, 8e-4)
    near("N Var A", 1000 * result.A_var, 0.5, 0.025)
    near("mean ln |f'|", result.stretching_mean, log(2), 1e-4)


def test_fixed_point(gcmap, result):
    x = sqrt(3) - 1
    near("x", result.x, x, 1e-14)
    for run in result, gcmap.run(study_of(gcmap, "fixed_point"), "run.steps=7"):
        near("exponents", run.lyapunov, [log(x)] + 7 * [log(0.7 * x)], 1e-10)


def test_two_clusters(result):
    assert result.clusters.item() == 2
    assert result.cluster_sizes[0, :3].values.tolist() == [500, 500, 0]
    near("A", result.A, 25 / 64, 1e-12)
    near("split exponent", result.split_mean, -0.3505896761, 1e-10)


def test_tent_threshold(result):
    above("std x below the threshold", result.spread_min.sel(eps=0.40), 1e-12)
    near("std x above it", result.spread_max.sel(eps=0.42), 0, 1e-12)


def test_tent_volume(result):
    near("sum of exponents", result.lyapunov.sum(), 16 * log(1.7) + 15 * log(0.9), 1e-9)


def test_carried_state(result):
    near("last m", result.m[-1, -1], 85.654886394, 1e-9)


def test_hysteresis(result):
    m = result.m.squeeze("t")
    near("first h with m > 0, there", m.h[m.sel(direction=0) > 0].min(), 0.268, 1e-12)
    near("first h with m < 0, back", m.h[m.sel(direction=1) < 0].max(), -0.268, 1e-12)
    near("m at h = 0", m.sel(h=0), [-0.957504024077, 0.957504024077], 1e-12)


def test_nudge(gcmap, result):
    near("first eps at which the maps part", result.eps[result.width_max > 1e-6].max(), 0.40, 0)
    assert (result.width_max.sel(eps=slice(0.40, 0.30)) > 1e-6).all()
    near("width without a nudge", gcmap.run(study_of(gcmap, "nudge"), "continuation.nudge=0").width_max, 0, 0)
    assert "all equal" in gcmap.jobs[-1].output and "all equal" not in gcmap.jobs[0].output


def test_escape(gcmap, result):
    near("mean time, s = 2.5", result.escaped_at.mean(), 5, 0.06)
    near("its variance", result.escaped_at.var(), 20, 0.7)
    ten = gcmap.run(study_of(gcmap, "escape"), "parameters.s=2.02", "run.N=10")
    near("mean time, s = 2.02 and N = 10", ten.escaped_at.mean(), 1 / (1 - (2 / 2.02)**10), 0.13)


def test_finite_time(gcmap, result):
    p = 0.3
    longer = gcmap.run(study_of(gcmap, "finite_time"), "lyapunov.interval=50")
    for n, exponents in (5, result.lyapunov_series), (50, longer.lyapunov_series):
        assert exponents.size * n == 5_000_000
        near(f"mean, n = {n}", exponents.mean(), -p * log(p) - (1 - p) * log(1 - p), 7e-4)
        near(f"n Var, n = {n}", n * exponents.var(), p * (1 - p) * log((1 - p) / p) ** 2, 0.003)


def test_linear_vectors(result):
    near("exponents", result.lyapunov, np.log([0.9, 0.6, 0.3]), 1e-12)
    near("finite-time exponents", result.lyapunov_series, np.log([0.9, 0.6, 0.3]), 1e-12)
    first = result.x_vector[0]
    near("first vector", first * np.sign(first[0]), np.array([5, 2, 2]) / sqrt(33), 1e-12)
    near("its localisation", result.localisation[:, 0], (5**4 + 2 * 2**4) / 33**2, 1e-12)


def test_extreme_map(result):
    near("exponent", result.lyapunov, log(0.8), 1e-6)


def test_linear_noise(result):
    near("N Var m, own noise", 100 * result.m_var.sel(common=0), 1 / 36, 1e-3)
    near("Var m, common noise", result.m_var.sel(common=1), 1 / 36, 1e-3)
    near("std x, common noise", result.spread_max.sel(common=1), 0, 1e-15)


def test_delay(result):
    for delay, expected in (2, 2.0), (3, 2.5), (4, 3.0):
        near(f"N Var m, delay {delay}", 100 * result.m_var.sel(delay=delay), expected, 0.1)


def test_hidden_coherence(result):
    near("ratio of Var A", result.A_var[1] / result.A_var[0], 1, 0.2)
    near("Var A", result.A_var, 1.97e-3, 2e-4)
    near("mean A", result.A_mean, 0.3064, 5e-4)


def test_hidden_coherence_with_lookahead(gcmap):
    study = study_of(gcmap, "hidden_coherence"), "sweep.N=[2e4]", "run.replicas=8"
    plain = gcmap.run(*study)
    ahead = gcmap.run(*study, "run.lookahead=4")
    assert abs(plain.A - ahead.A).max() > 0.05  # the orbits have long parted

    def statistics(result):
        field = result.A.values[0] - result.A_mean.values[0][:, None]
        variance = result.A_var.values[0]
        return {"mean A": result.A_mean.values[0], "Var A": variance, "skewness": (field**3).mean(1) / variance**1.5,
                **{f"correlation at lag {k}": (field[:, k:] * field[:, :-k]).mean(1) / variance for k in (1, 4)}}

    for (what, expected), measured in zip(statistics(plain).items(), statistics(ahead).values()):
        standard_error = sqrt((expected.var(ddof=1) + measured.var(ddof=1)) / 8)
        near(f"{what} with lookahead", measured.mean(), expected.mean(), 4 * standard_error)
    near("lookahead_error", ahead.lookahead_error, 0, 1e-13)


def test_noisy_logistic(result):
    near("mean A", result.A_mean[1], 0.347356, 2e-4)
    near("log10 of the ratio of Var A", np.log10(result.A_var[0] / result.A_var[1]), 1, 0.2)


def test_kuramoto(result):
    near("R at k = 0.5", result.R_mean.sel(k=0.5), sqrt((1.5 * exp(-0.2) - 1) / 0.5), 0.003)
    near("R at k = 0.15", result.R_mean.sel(k=0.15), 0, 0.04)


def test_rotor_instability(result):
    near("growth rate", np.log(result.R.sel(t=60) / result.R.sel(t=40)) / 20, acosh(1.025), 1e-5)
    near("mean p", result.P, 0, 1e-13)


def test_rulkov_feedback(result):
    near("mean X", result.X_mean.sel(g=0), -1, 0.01)
    above("std X without feedback over that with it", np.sqrt(result.X_var[0] / result.X_var[1]), 5)


def test_phases(result):
    for phase, (fewest, most) in enumerate([(1, 1), (2, 5), (199, 200)]):
        counts = result.clusters.sel(phase=phase)
        above(f"replicas with {fewest} to {most} clusters", ((counts >= fewest) & (counts <= most)).sum(), 94)


def test_false_synchrony(result):
    locked = result.distinct_states == 1
    exact = result.split_mean.sel(noise=0).where(locked.sel(noise=0)).mean()
    near("split exponent of the locked pairs", exact, log(1 - 0.455) - 0.7 * log(0.7) - 0.3 * log(0.3), 2e-3)
    above("locked pairs", locked.sel(noise=0).sum(), 100)
    near("locked pairs with noise", locked.sel(noise=1e-14).sum(), 0, 5)


def test_phase_pair(gcmap):
    for method, order in ("rk4", 4), ("heun", 2), ("euler", 1):
        runs = [gcmap.run(study_of(gcmap, "phase_pair"), f"run.method={method}", f"run.dt={2 / n}", f"run.steps={n}")
                for n in (40, 80)]
        coarse, fine = (run.d[-1] - 2 * atan(tan(1) * exp(-2)) for run in runs)
        near(f"order of {method}", np.log2(coarse / fine), order, 0.1)


def test_linear_flow(result):
    near("last m", result.m[-1], 1.5 * sum((-0.25)**n / factorial(n) for n in range(5))**10, 1e-14)


def test_ott_antonsen(result):
    near("R against time", result.R, (2 - np.exp(-0.01 * result.t))**-0.5, 0.01)
    near("mean R of the last half", result.R[1000:].mean(), sqrt(0.5), 0.001)


@pytest.mark.parametrize("steps, tolerance", [(1e5, 0.03), pytest.param(1e6, 0.01, marks=pytest.mark.long)])
def test_lorenz(gcmap, steps, tolerance):
    result = gcmap.run(study_of(gcmap, "lorenz"), f"run.steps={steps}")
    near("exponents", result.lyapunov, [0.906, 0, -14.572], tolerance)
    near("their sum", result.lyapunov.sum(), -41 / 3, 3e-4)


def test_additive_noise(gcmap):
    # With z = -2 dt, euler has a = 1 + z and b = sqrt(dt); heun has a = 1 + z + z^2/2 and b = (1 + z/2) sqrt(dt).
    for method, a, b in ("euler", 0.8, sqrt(0.1)), ("heun", 0.82, 0.9 * sqrt(0.1)):
        result = gcmap.run(study_of(gcmap, "additive_noise"), f"run.method={method}")
        near(f"variance, {method}", result.variance_mean, (1 - 1e-4) * b**2 / (1 - a**2), 8e-4)


def test_multiplicative_noise(gcmap):
    for method, expected in ("euler", -0.125), ("heun", 0), ("rk4", 0):
        result = gcmap.run(study_of(gcmap, "multiplicative_noise"), f"run.method={method}")
        near(f"mean ln x, {method}", result.logarithm[-1], expected, 0.005)


def test_bottleneck(result):
    near("step", result.through_at, ceil(20 * atan(10) / 0.01), 0)


def delayed_decay(time):
    """The solution of dx/dt = -x(time - 1) with x = 1 up to time 0."""
    return sum((-1)**n * np.maximum(time - n + 1, 0)**n / factorial(n) for n in range(10))


@pytest.mark.parametrize("method, before, order", [("rk4", 1, 4), ("rk4", 0, 4), ("heun", 1, 2), ("heun", 0, 2)])
def test_delayed_flow(gcmap, method, before, order):
    errors = []
    for delay in 20, 40:
        result = gcmap.run(study_of(gcmap, "delayed_flow"), f"initial.m={before}", f"parameters.delay={delay}",
                           f"run.method={method}", f"run.dt={1 / delay}", f"run.steps={8 * delay}")
        errors.append(abs(result.m - delayed_decay(result.t / delay - 1 + before)).max().item())
    near(f"x by {method}, m = {before} before the start", errors[0], 0, 0.25 * 0.05**order)
    above("its order", np.log2(errors[0] / errors[1]), order - 0.1)


def test_delays_within_delays_keep_the_order(gcmap):
    """m jumps at the times 0 and 0.5. x is 1 up to time 1, 2 - time up to 1.5, and then 2.75 - 1.5 time."""
    result = gcmap.run(study_of(gcmap, "delayed_flow"), "initial.m=0", "fields.q=mean(x)", "run.steps=40",
                       "fields.m=mean(x) + 0.5*past(q, delay/2)")
    near("x", result.q, np.minimum(1, np.minimum(2 - result.time, 2.75 - 1.5 * result.time)), 1e-14)


def lambert_w(z, branch):
    """The solution of w exp(w) = z on that branch, by Newton's method."""
    w = cmath.log(z) + 2j * pi * branch
    w -= cmath.log(w)
    for _ in range(20):
        w -= (w - z * cmath.exp(-w)) / (w + 1)
    return w


def test_delayed_flow_exponents(gcmap):
    result = gcmap.run(study_of(gcmap, "delayed_flow"), "lyapunov={count=4, every=10}", "run.transient=1000",
                       "run.steps=3e4")
    near("exponents", result.lyapunov, [lambert_w(-1, branch).real for branch in (0, -1, 1, -2)], 3e-3)


def state_of(result):
    return np.column_stack([result.x, result.s])


def test_common_medium(gcmap, result):
    matrix = [[-0.5, 0, 0, 1], [0, -1, 0, 1], [0, 0, -1.5, 1], [1 / 3, 1 / 3, 1 / 3, -2]]
    rates, modes = np.linalg.eig(matrix)
    amplitudes = np.linalg.solve(modes, [0, 1, 2, 2]) * np.exp(np.outer(0.01 * result.t, rates))
    near("x and s", state_of(result), amplitudes @ modes.T, 1e-8)
    spectrum = gcmap.run(study_of(gcmap, "common_medium"), "lyapunov.count=all", "run.transient=5000").lyapunov
    near("exponents", spectrum, np.sort(rates)[::-1], 1e-7)


@pytest.mark.parametrize("lookahead", [1, 4])
def test_common_load(gcmap, lookahead):
    matrix = np.block([[0.5 * np.eye(3) + 0.1 / 3, np.full((3, 1), 0.2)], [np.full(3, 0.1), -0.1]])
    study = study_of(gcmap, "common_load"), f"run.lookahead={lookahead}"
    near("x and s", state_of(gcmap.run(*study)), [np.linalg.matrix_power(matrix, t) @ [0, 1, 2, 2] for t in range(31)],
         1e-14)
    spectrum = gcmap.run(*study, "lyapunov.count=all", "run.transient=200").lyapunov
    near("exponents", spectrum, np.log(np.sort(abs(np.linalg.eigvals(matrix))))[::-1], 1e-12)


def test_window_spectrum(result):
    gaps = (result.lyapunov - result.lyapunov[0]).values
    near("second and third exponent, less the first", gaps[1:3], -0.961264662721, 1e-9)
    near("fourth exponent, less the first", gaps[3], -1.31700147923, 1e-9)
    modes = 0.2 + 0.8 * np.cos(2 * pi / 32 * np.outer(range(32), range(1, 13))).mean(axis=1)
    near("all seven", gaps, np.sort(np.log(abs(modes)))[::-1][:7], 1e-9)


def test_coherent_profile(result):
    fall = result.jump_max.sel(N=1600) / result.jump_max.sel(N=6400)
    near("fall of the largest jump, smooth", fall.sel(eps=0.43), 4, 0.3)
    near("fall of the largest jump, broken", fall.sel(eps=0.37), 1, 0.2)


def test_consensus(result):
    near("x", result.x, 2.25, 1e-13)


def test_two_populations(result):
    first, second = (result.C + 1j * result.S).values.ravel()
    near("R of the first", result.R[0], 1, 1e-4)
    near("R of the second", result.R[1], 0.729147, 1e-4)
    near("difference of the phases", cmath.phase(second / first), 0.209408, 1e-4)
