"""[lyapunov] interval and vectors, against a tangent loop in numpy along the recorded orbit."""
import numpy as np
import pytest

from fault_helpers import committed, stop

LOGISTIC = """
    model = "logistic"
    parameters = { a = 1.9, eps = 0.1 }
    run = { N = 4, transient = 2000, steps = 200 }
    lyapunov = { count = 3, every = 2, interval = 20, vectors = true }
"""
HENON = """
    initial = { x = "uniform(0, 0.1)", y = "uniform(0, 0.1)" }
    define = { f = "1 - 1.4*x^2" }
    fields = { A = "mean(f)" }
    update = { x = "0.95*f + 0.05*A + y", y = "0.3*x" }
    run = { N = 2, transient = 2000, steps = 200 }
    lyapunov = { count = 3, every = 2, interval = 20, vectors = true }
"""


def logistic_jacobian(x):
    return (0.9 * np.eye(len(x)) + 0.1 / len(x)) * -2 * 1.9 * x


def henon_jacobian(x):
    one = np.eye(len(x))
    return np.block([[(0.95 * one + 0.05 / len(x)) * -2.8 * x, one], [0.3 * one, 0 * one]])


def whole_orbit(gcmap, study, *arguments):
    """x at every step from t = 0, so that numpy's vectors have the whole transient to converge."""
    return gcmap.run(study, "run.transient=0", "run.steps=2200", "trajectories.maps=all", *arguments).x.values


def tangent_loop(orbit, jacobian, count):
    """The finite-time exponents of the last 10 intervals of 20 steps, and the vectors, as rows, at their ends."""
    vectors = np.random.default_rng(0).normal(size=(len(jacobian(orbit[0])), count))
    growths, history = [], []
    for x in orbit[:-1]:
        vectors, r = np.linalg.qr(jacobian(x) @ vectors)
        growths.append(np.log(np.abs(r.diagonal())))
        history.append(vectors.T)
    return np.reshape(growths[-200:], (10, 20, count)).mean(axis=1), np.array(history[-181::20])


def assert_matches(result, variables, exponents, history):
    np.testing.assert_allclose(result.lyapunov_series, exponents, rtol=0, atol=1e-9)
    np.testing.assert_allclose(np.sort(result.lyapunov_series.mean("t_lyapunov"))[::-1], result.lyapunov, atol=1e-12)
    vectors = np.hstack([result[f"{name}_vector"] for name in variables])
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(vectors)), atol=1e-12)
    signs = np.sign(np.sum(vectors * history[-1], axis=1, keepdims=True))
    np.testing.assert_allclose(signs * vectors, history[-1], rtol=0, atol=1e-8)
    shares = np.sum(history.reshape(10, len(vectors), len(variables), -1) ** 2, axis=2)
    np.testing.assert_allclose(result.localisation, np.sum(shares**2, axis=-1), rtol=0, atol=1e-8)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("text, variables, jacobian", [(LOGISTIC, "x", logistic_jacobian),
                                                       (HENON, "xy", henon_jacobian)], ids=["logistic", "henon"])
def test_the_records_match_numpy(gcmap, text, variables, jacobian, count):
    study = gcmap.write("study.toml", text)
    result = gcmap.run(study, f"lyapunov.count={count}")
    assert result.t_lyapunov.values.tolist() == list(range(2020, 2201, 20))
    assert_matches(result, variables, *tangent_loop(whole_orbit(gcmap, study), jacobian, count))


def test_a_sweep_over_n_is_padded(gcmap):
    study = gcmap.write("study.toml", LOGISTIC)
    sweep = gcmap.run(study, "sweep.N=[2, 3]", "lyapunov.count=all")
    for maps in (2, 3):
        result = sweep.sel(N=maps)
        orbit = whole_orbit(gcmap, study, f"run.N={maps}", "lyapunov.count=1")
        expected = tangent_loop(orbit, logistic_jacobian, maps)
        assert_matches(result.isel(exponent=slice(maps), map=slice(maps)), "x", *expected)
    small = sweep.sel(N=2)
    for padding in small.lyapunov_series[:, 2], small.localisation[:, 2], small.x_vector[2], small.x_vector[:, 2]:
        assert padding.isnull().all()


def test_an_incomplete_last_interval_is_left_out(gcmap):
    study = gcmap.write("study.toml", LOGISTIC)
    longer = gcmap.run(study, "run.steps=213")
    np.testing.assert_array_equal(longer.lyapunov_series, gcmap.run(study).lyapunov_series)
    np.testing.assert_allclose(longer.x_vector.values @ longer.x_vector.values.T, np.eye(3), atol=1e-12)


@pytest.mark.parametrize("count", [1, 3])
def test_ranks_and_lengthening_change_no_bit(gcmap, count):
    """The first run ends within an interval, and between two QR decompositions."""
    study = [gcmap.write("study.toml", HENON), "run.N=2100", "run.transient=31", f"lyapunov.count={count}"]
    whole = gcmap.run(*study)
    gcmap.assert_same(whole, gcmap.run(*study, ranks=3))
    gcmap.run(*study, "run.steps=73", "checkpoint.keep=true", output="a.h5")
    gcmap.assert_same(whole, gcmap.run(*study, "checkpoint.keep=true", "--resume", output="a.h5"))


@pytest.mark.parametrize("count", [1, 3])
def test_a_stopped_run_resumes_to_the_same_bits(gcmap, count):
    study = [gcmap.write("study.toml", HENON), "run.N=1600", "run.transient=31", f"lyapunov.count={count}"]
    stop(gcmap, *study, "checkpoint.every=67", "-o", "a.h5")
    assert 51 < committed(gcmap, "a.h5") < 231
    gcmap.assert_same(gcmap.run(*study), gcmap.run(*study, "--resume", output="a.h5", ranks=2))


def test_a_diverging_system_has_records_only_until_it_diverges(gcmap):
    study = [gcmap.write("study.toml", LOGISTIC), "run.transient=0"]
    sweep = gcmap.run(*study, "sweep.a=[1.8, 1.9]", "update.x=(1 - eps)*f + eps*A + 5*(t > 90 and a > 1.85)")
    calm, kicked = sweep.sel(a=1.8), sweep.sel(a=1.9)
    assert calm.diverged_at == -1 and 90 < kicked.diverged_at < 120
    for name in ("lyapunov_series", "localisation"):
        assert np.isfinite(calm[name]).all() and np.isfinite(kicked[name][:4]).all()
        assert kicked[name].sel(t_lyapunov=slice(int(kicked.diverged_at) + 1, None)).isnull().all()
    assert np.isfinite(calm.x_vector).all() and kicked.x_vector.isnull().all()


def test_several_exponents_have_no_record_of_the_step_that_diverges(gcmap):
    result = gcmap.run(gcmap.write("study.toml", LOGISTIC), "run.transient=0", "lyapunov.every=1",
                       "lyapunov.interval=1", "update.x=(1 - eps)*f + eps*A + 5*(t > 90)", expect=3)
    assert np.isfinite(result.lyapunov_series[:90]).all()
    assert result.lyapunov_series.sel(t_lyapunov=int(result.diverged_at)).isnull().all()


def test_an_interval_must_be_a_multiple_of_every(gcmap):
    refusal = gcmap("run", gcmap.write("study.toml", LOGISTIC), "lyapunov.every=3", expect=2).output
    assert "a multiple of lyapunov.every, which is 3" in refusal and "write 21" in refusal
    assert not (gcmap.folder / "study.h5").exists()


def test_the_name_localisation_is_free_unless_it_is_recorded(gcmap):
    study = [gcmap.write("study.toml", HENON + "    parameters = { localisation = 0.3 }"), "update.y=localisation*x",
             "sweep.localisation=[0.1, 0.2]"]
    result = gcmap.run(*study, "lyapunov.vectors=false")
    assert result.localisation.values.tolist() == [0.1, 0.2] and np.isfinite(result.lyapunov_series).all()
    assert "localisation" in gcmap("check", *study, expect=2).output
