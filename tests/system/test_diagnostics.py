"""Lyapunov exponents and clusters: against numpy and mathematics, and the same bits however a run is divided."""
import numpy as np
import pytest

LOGISTIC = 'model = "logistic"\n[run]\nN = 12\ntransient = 600\nsteps = 2000\n'

# This model is linear, so its exponents are the logarithms of the moduli of its eigenvalues. Without renormalisation
# its tangent vectors would overflow or underflow.
DELAYED = """
    parameters = { a = 0.5, g = -0.9, delay = 3 }
    initial = { x = 0 }
    fields = { m = "mean(x)" }
    update = { x = "a*x + g*past(m, delay)" }
    run = { N = 3, transient = 500, steps = 3000 }
    """

# The tangent vector passes through every kind of coupling here (mean, maximum, neighbour and delay), over three tiles.
EVERYTHING = """
    parameters = { a = 1.7, delay = 3 }
    initial = { x = "uniform(-0.5, 0.5)", y = 0 }
    fields = { A = "mean(x)", top = "max(y, where=i > 5)" }
    run = { N = 1300, transient = 21, steps = 150 }
    clusters = { tolerances = [1e-4, 1e-2], variable = "x" }
    histogram = { x = { from = -1, to = 1, bins = 8 } }
    average = { energy = "x^2" }
    [update]
    x = "0.8*(1 - a*x^2) + 0.05*shift(x, 1) + 0.05*past(A, delay) + 0.02*(y + top)"
    y = "0.3*x + 0.01*normal()"
    """


@pytest.fixture(autouse=True)
def threads_that_yield(gcmap):
    """Makes waiting OpenMP threads sleep instead of spin, because there may be more threads than cores."""
    gcmap.env["OMP_WAIT_POLICY"] = "passive"


def delayed_exponents(maps, delay, a=0.5, g=-0.9):
    roots = np.roots([1, -a] + (delay - 1) * [0] + [-g])
    return np.sort(np.log(np.abs([*roots] + (maps - 1) * [a])))[::-1]


def test_the_spectrum_is_that_of_numpy_along_the_same_orbit(gcmap):
    study = gcmap.write("a.toml", LOGISTIC + '[trajectories]\n[lyapunov]\ncount = "all"')
    orbit = gcmap.run(study, "run.transient=0", "run.steps=2600").x.values
    frame, logs = np.eye(12), []
    for x in orbit[:-1]:
        frame, triangle = np.linalg.qr((0.9 * np.eye(12) + 0.1 / 12) * (-2 * 1.99 * x) @ frame)
        logs.append(np.log(np.abs(np.diag(triangle))))
    expected = np.sort(np.mean(logs[600:], axis=0))[::-1]
    full = gcmap.run(study).lyapunov
    np.testing.assert_allclose(full, expected, atol=2e-3)
    assert full.sum() == pytest.approx(expected.sum(), abs=1e-10)
    np.testing.assert_allclose(gcmap.run(study, "lyapunov.every=7").lyapunov, full, atol=1e-8)
    assert gcmap.run(study, "lyapunov.count=1").lyapunov.item() == pytest.approx(full[0].item(), abs=1e-10)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_derivative_of_a_minimum_is_right_in_any_unit(gcmap, unit):
    study = gcmap.write("a.toml", LOGISTIC + f'[fields]\nA = "min(f*{unit}, where=i > 0)/{unit}"\n[trajectories]')
    orbit = gcmap.run(study, "run.transient=0", "run.steps=2600").x.values[600:-1]
    jacobians = [(0.9 * np.eye(12) + 0.1 * np.eye(12)[1 + np.argmax(x[1:] ** 2)]) * (-2 * 1.99 * x) for x in orbit]
    volume = np.mean(np.linalg.slogdet(jacobians)[1])
    assert gcmap.run(study, "lyapunov.count=all").lyapunov.sum() == pytest.approx(volume, abs=1e-5)


def test_the_dimension_of_a_huge_sweep_is_found_without_visiting_every_system(gcmap):
    study = gcmap.write("a.toml", LOGISTIC + """[lyapunov]
        count = 12
        [sweep]
        a = { from = 1, to = 2, count = 4e4 }
        N = [12, 11]
        eps = { from = 0, to = 1, count = 4e4 }""")
    assert "has only 11 dimensions" in gcmap("check", study, expect=2, timeout=20).stderr


@pytest.mark.parametrize("precision", ["double", "single"])
def test_delayed_fields_are_part_of_the_state(gcmap, precision):
    study = gcmap.write("a.toml", DELAYED)
    settings = f"run.precision={precision}", "sweep.delay=[2,40]", "sweep.N=[1,3]", "lyapunov.every=4"
    every = gcmap.run(study, *settings, "lyapunov.count=all")
    largest = gcmap.run(study, *settings, "lyapunov.count=1")
    for delay, maps in (2, 1), (2, 3), (40, 1), (40, 3):
        expected = delayed_exponents(maps, delay)
        found = every.lyapunov.sel(delay=delay, N=maps).values
        np.testing.assert_allclose(found[:maps + delay], expected, atol=2e-3)
        assert np.isnan(found[maps + delay:]).all()
        assert largest.lyapunov.sel(delay=delay, N=maps).item() == pytest.approx(expected[0], abs=2e-3)


@pytest.mark.parametrize("slope", [1e-30, 1e30])
def test_extreme_slopes_stay_in_range(gcmap, slope):
    result = gcmap.run(gcmap.write("a.toml", DELAYED), f"update.x={slope}*x", "lyapunov.count=1")
    assert result.lyapunov.item() == pytest.approx(np.log(slope), abs=1e-10)


def test_a_maximum_couples_the_tangent_vectors_of_the_maps(gcmap):
    result = gcmap.run(gcmap.write("a.toml", DELAYED), "initial.x=i", "fields.m=max(x)",
                       "update.x=0.5*x + 0.3*m + i", "lyapunov.count=all", "run.steps=100")
    np.testing.assert_allclose(result.lyapunov, np.log([0.8, 0.5, 0.5]), atol=1e-6)


def test_lost_directions_give_minus_infinity_or_rounding_noise(gcmap):
    study = gcmap.write("a.toml", DELAYED)
    found = gcmap.run(study, "parameters.g=0", "lyapunov.count=all", "run.steps=100").lyapunov.values
    np.testing.assert_allclose(found[:3], np.log(0.5), atol=1e-12)
    assert (found[3:] < -25 / 3).all()  # a rounding error of about e^-25 or less in each delay of 3 steps
    assert gcmap.run(study, "parameters.a=0", "parameters.g=0", "lyapunov.count=1").lyapunov.item() == -np.inf


@pytest.mark.parametrize("count", [1, 3])
def test_a_start_on_the_critical_point_loses_no_vector(gcmap, count):
    """On two ranks, of which one has no maps."""
    result = gcmap.run(gcmap.write("a.toml", LOGISTIC), "initial.x=0", f"lyapunov.count={count}", "run.steps=50",
                       "observe.stretching=mean(log(abs(diff(f, x))))", "--exchange", "mpi", ranks=2)
    expected = result.stretching[:-1].mean().item() + np.log([1, 0.9, 0.9])
    np.testing.assert_allclose(result.lyapunov, expected[:count], atol=1e-10)


def test_variables_give_conditional_exponents(gcmap):
    result = gcmap.run(gcmap.write("a.toml", DELAYED), "initial.y=0", "update.y=0.25*y + x", "run.steps=20",
                       "lyapunov.count=all", 'lyapunov.variables=["y"]')
    np.testing.assert_allclose(result.lyapunov, np.log(3 * [0.25]), atol=1e-12)


def test_errors_match_the_scatter_of_replicas(gcmap):
    result = gcmap.run(gcmap.write("a.toml", LOGISTIC), "run.N=1", "parameters.a=1.9", "run.replicas=400",
                       "series.last=0", "lyapunov.count=1", "run.steps=10000")
    for value, error in (result.lyapunov, result.lyapunov_error), (result.A_mean, result.A_error):
        assert np.sqrt((error**2).mean()) == pytest.approx(value.std().item(), rel=0.2)


@pytest.mark.parametrize("settings, words", [
    (["lyapunov.count=7"], "only 6 dimensions"),
    (["lyapunov.count=5", "sweep.delay=[1,3]"], "smallest system of the sweep has only 4"),
    (["lyapunov.count=all", "run.N=1e6"], "the limit is 4096"),
])
def test_too_many_exponents_are_refused(gcmap, settings, words):
    assert words in gcmap("check", gcmap.write("a.toml", DELAYED), *settings, expect=2).output


@pytest.mark.parametrize("count", [1, 5])
def test_the_same_bits_however_the_run_is_divided(gcmap, count):
    study = gcmap.write("a.toml", EVERYTHING + f"[lyapunov]\ncount = {count}\nevery = 4")
    whole = gcmap.run(study)
    assert np.isfinite(whole.lyapunov).all() and np.isfinite(whole.lyapunov_error).all()
    gcmap.assert_same(whole.drop_vars(["lyapunov", "lyapunov_error", "exponent"], errors="ignore"),
                      gcmap.run(gcmap.write("plain.toml", EVERYTHING)))
    gcmap.assert_same(whole, gcmap.run(study, "--threads", 2))
    gcmap.assert_same(whole, gcmap.run(study, "--exchange", "mpi", ranks=3))

    sweep = gcmap.run(study, "sweep.a=[1.6,1.7]", "sweep.delay=[3,20]", "run.replicas=2", "--threads", 2)
    gcmap.assert_same(whole, sweep.sel(a=1.7, delay=3, replica=0, drop=True))

    for steps, ranks in (37, 2), (64, 1), (150, 3):
        resumed = gcmap.run(study, f"run.steps={steps}", "checkpoint.keep=true", "--resume", "--exchange", "mpi",
                            output="resumed.h5", ranks=ranks)
    gcmap.assert_same(whole, resumed)


@pytest.mark.parametrize("start, low, high, bins", [("i", 0, 98, 2), ("i/10 - 3", -3, 4.1, 71), ("i/49", 0, 1, 49),
                                                    ("1e9 + 0.1*i", 1e9, 1e9 + 9, 30)])
def test_a_value_on_an_edge_counts_where_numpy_counts_it(gcmap, start, low, high, bins):
    study = gcmap.write("a.toml", f"""
        initial.x = "{start}"
        update.x = "x"
        fields.A = "{start.replace('i', 't')}"
        run = {{ N = 98, steps = 97 }}
        trajectories.last = 1
        histogram.x = {{ from = {low}, to = {high}, bins = {bins} }}
        histogram.A = {{ from = {low}, to = {high}, bins = {bins} }}
    """)
    result = gcmap.run(study)
    expected = np.histogram(result.x, bins, (low, high))[0]
    np.testing.assert_array_equal(result.x_histogram, 98 * expected)
    np.testing.assert_array_equal(result.A_histogram, expected)
