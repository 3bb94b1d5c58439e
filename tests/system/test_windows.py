"""window(e, R) against exact sums, and its refusals. test_populations.py runs it through checkpoints and parts."""
from itertools import accumulate

import numpy as np
import pytest

# One step replaces x by its window. The radii run from 0 to the widest that fits, where 2R + 1 is N or N - 1.
ONE_STEP = """
    parameters = { radius = 1, R = "min(radius, floor((N - 1)/2))" }
    initial.x = "normal()"
    update.x = "window(x, R)"
    run = { N = 100, steps = 1 }
    [trajectories]
"""
RADII = "sweep.radius=[0, 1, 2, 15, 16, 31, 32, 255, 256, 511, 512, 700, 1e6]"
SIZES = "sweep.N=[1, 2, 3, 31, 32, 33, 65, 511, 512, 513, 1024, 1025, 1537, 2600]"


@pytest.fixture
def study(gcmap):
    return gcmap.write("study.toml", ONE_STEP)


def exact_window(values, radius):
    """The sums are formed in integers, so only the quotient is rounded."""
    scale, width = 2**200, 2 * radius + 1
    ring = np.take(values, range(-radius, len(values) + radius), mode="wrap")
    sums = [0, *accumulate(int(value) for value in ring * float(scale))]
    return np.array([(last - before) / (scale * width) for before, last in zip(sums, sums[width:])])


def each_system(result):
    """The radius, and x before and after the step, of each system of a sweep over radius and N."""
    for radii, systems in zip(result.R.values, result.x.values):
        for radius, maps, x in zip(radii, result.N.values, systems):
            yield int(radius), *x[:, :int(maps)]


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_window_is_the_mean_of_its_maps_at_awkward_sizes(gcmap, study, precision):
    for radius, before, after in each_system(gcmap.run(study, RADII, SIZES, f"run.precision={precision}")):
        exact = exact_window(before, radius)
        # In single precision only the mean is rounded to 24 bits, and none of the sums.
        bound = (radius > 0) * 1e-13 * abs(before).max() + (precision == "single") * 2.0**-24 * abs(exact)
        assert (abs(after - exact) <= bound).all(), f"N = {len(before)}, R = {radius}"


@pytest.mark.parametrize("start", ["uniform(0.999, 1)", "where(i < N/2, 1, -1)*uniform(0.999, 1)", "1 + 511*2^-52"])
def test_the_error_is_below_1e_13_where_the_prefix_sums_are_largest(gcmap, study, start):
    result = gcmap.run(study, f"initial.x={start}", "sweep.radius=[1, 300]", "sweep.N=[100_003]")
    for radius, before, after in each_system(result):
        error = abs(after - exact_window(before, radius)).max() / abs(before).max()
        print(f"{start}, R = {radius}: the error is {error:.1e} of the largest value")
        assert error < 1e-13


def test_the_error_does_not_grow_with_the_ring(gcmap, study):
    error = "observe.error=max(abs(window(x, R) - (shift(x, -1) + x + shift(x, 1))/3))"
    result = gcmap.run(study, "initial.x=uniform(0.999, 1)", "run.N=4_000_001", "trajectories.maps=0", error)
    print(f"the error is {result.error_max.item():.1e}")
    assert result.error_max < 1e-13


def test_each_rank_gets_the_ends_of_its_windows(gcmap, study):
    """Some ranks have no maps, and the ends of the wide windows lie on other ranks."""
    sweep = [study, RADII, SIZES, "run.steps=3"]
    gcmap.assert_same(gcmap.run(*sweep, "--exchange", "mpi", ranks=3), gcmap.run(*sweep))


def test_windows_of_several_formulas_in_an_update_an_observable_and_an_average(gcmap, study):
    result = gcmap.run(study, "run={N=600, steps=3}", "quenched.q=uniform(0, 1)", "fields.A=mean(x)", "initial.A=0.5",
                       "update.x=window(q*x + past(A, 1) + t, R) - window(x, 40) + window(i/N, 3) + window(2, 5)",
                       "observe.peak=max(window(x^2, 7))", "average.near=window(x, 40)",
                       "trajectories.variables=[x, q]")
    x, earlier = result.x.values, [0.5, *result.A.values]
    near = np.array([exact_window(row, 40) for row in x])
    for t in range(3):
        expected = exact_window(result.q.values * x[t] + earlier[t] + t, 1) - near[t]
        np.testing.assert_allclose(x[t + 1], expected + exact_window(np.arange(600) / 600, 3) + 2, rtol=0, atol=1e-12)
    np.testing.assert_allclose(result.peak, [exact_window(row**2, 7).max() for row in x], rtol=1e-12)
    np.testing.assert_allclose(result.near_average, near.mean(axis=0), rtol=0, atol=1e-12)


def test_a_window_of_noise_holds_the_draws_of_its_maps(gcmap, study):
    result = gcmap.run(study, "define.xi=normal()", "update.x=window(xi, R)", "trajectories.variables=[x, xi]")
    np.testing.assert_allclose(result.x[1], exact_window(result.xi[0].values, 1), rtol=0, atol=1e-13)


def test_the_exponents_of_a_linear_ring_are_those_of_its_matrix(gcmap, study):
    result = gcmap.run(study, "update.x=0.5*x + 0.4*window((1 + i/N)*x, R)/2", "sweep.radius=[0, 1, 3]", "run.N=7",
                       "run={transient=3000, steps=200}", "lyapunov.count=all")
    for radius, found in zip([0, 1, 3], result.lyapunov.values):
        window = np.array([exact_window(unit, radius) for unit in np.eye(7)])
        eigenvalues = np.linalg.eigvals(0.5 * np.eye(7) + 0.2 * window * (1 + np.arange(7) / 7))
        np.testing.assert_allclose(found, np.sort(np.log(abs(eigenvalues)))[::-1], rtol=0, atol=1e-9)


def test_a_flow_forms_the_window_at_each_stage(gcmap):
    """A wave is an eigenvector, and each step of rk4 multiplies it by the Taylor polynomial of its exponential."""
    result = gcmap.run(gcmap.write("flow.toml", """
        initial.x = "cos(6*pi*i/N)"
        flow.x = "window(x, 100) - x"
        run = { N = 1100, dt = 0.2, steps = 10 }
        trajectories.last = 1"""))
    z = 0.2 * (np.cos(6 * np.pi * np.arange(-100, 101) / 1100).mean() - 1)
    wave = (1 + z + z**2 / 2 + z**3 / 6 + z**4 / 24)**10 * np.cos(6 * np.pi * np.arange(1100) / 1100)
    np.testing.assert_allclose(result.x[0], wave, rtol=0, atol=1e-14)


def test_an_infinite_term_makes_the_system_diverge(gcmap, study):
    gcmap("run", study, "update.x=window(x/(i - 50), R)", expect=3)
    result = gcmap.open("study.h5")
    assert result.diverged_at == 1 and not np.isfinite(result.x[1, 49:52]).any()


@pytest.mark.parametrize("words, cause", [
    ("parameters.R=50", "the window has 101 maps and is wider than the ring of 100"),
    ("parameters.R=10 sweep.N=[21,20,30]", "at N = 20, so the window has 21 maps"),
    ("parameters.R=radius sweep.radius=[1,2.5]", "the radius is 2.5 at radius = 2.5"),
    ("parameters.R=-1", "a whole number from 0 up"),
    ("parameters.R=sqrt(-radius)", "the radius is NaN"),
    ("update.x=window(x,R+i)", "'i' cannot be used in the radius"),
    ("update.x=window(window(x,R),R)", "window() cannot be used in the first argument"),
    ("fields.A=mean(x) update.x=window(A*x,R)", "the field 'A' cannot be used in the first argument"),
    ("fields.A=mean(window(x,R))", "window() cannot be used in a field's reduction"),
    ("fields.A=mean(x) run.lookahead=2", "run.lookahead cannot be used with window()")])
def test_a_window_without_a_meaning_is_refused_before_any_work(gcmap, study, words, cause):
    assert cause in gcmap("run", study, *words.split(), expect=2).stderr
    assert list(gcmap.folder.iterdir()) == [study]
