"""The functions, draws and comments of formulas, as a whole run shows them."""
import math

import h5py
import numpy as np
import pytest

ERF = np.vectorize(math.erf)
FUNCTIONS = {"asin(x)": np.arcsin, "acos(x)": np.arccos, "sinh(x)": np.sinh, "cosh(x)": np.cosh, "asinh(x)": np.arcsinh,
             "atanh(x)": np.arctanh, "log1p(x)": np.log1p, "expm1(x)": np.expm1, "erf(x)": ERF,
             "erf(erfinv(x))": lambda x: np.where(abs(x) <= 1, x, np.nan), "round(x)": np.round,
             "hypot(x, -0.75)": lambda x: np.hypot(x, -0.75), "clip(x, -0.5, 2)": lambda x: np.clip(x, -0.5, 2)}


@pytest.mark.parametrize("precision, dtype", [("double", np.float64), ("single", np.float32)])
def test_functions_are_those_of_numpy(gcmap, precision, dtype):
    names = [f"f{k}" for k in range(len(FUNCTIONS))]
    study = gcmap.write("a.toml", f"""
        initial.x = "where(i < 500, (i - 250)/100, where(i < 600, -0.0, 1)*cauchy()^3)"
        update.x = "x"
        run = {{ N = 1500, steps = 1, precision = "{precision}" }}
        trajectories.variables = {["x", *names]}
    """)
    result = gcmap.run(study, *(f"define.{name}={call}" for name, call in zip(names, FUNCTIONS)))
    x = result.x.values.astype(np.float64)
    for name, (call, reference) in zip(names, FUNCTIONS.items()):
        with np.errstate(all="ignore"):
            expected = reference(x).astype(dtype)
        np.testing.assert_allclose(result[name], expected, rtol=8 * np.finfo(dtype).eps, err_msg=call)
        assert (np.signbit(result[name].values) == np.signbit(expected))[expected == 0].all(), call


@pytest.mark.parametrize("call, cumulative", [("normal(3, 0.5)", lambda x: (1 + ERF((x - 3) / 0.5 / 2**0.5)) / 2),
                                              ("exponential()", lambda x: -np.expm1(-x))])
def test_a_draw_has_its_distribution_and_is_new_for_each_map_and_step(gcmap, call, cumulative):
    """A Kolmogorov-Smirnov test at the significance level 0.001, and rank correlations within 4 standard deviations."""
    study = gcmap.write("a.toml", f"""
        initial.x = "{call}"
        update.x = "{call}"
        run = {{ N = 50_000, steps = 1 }}
        trajectories = {{}}
    """)
    ranks = cumulative(gcmap.run(study).x.values)
    assert 0 < ranks.min() and ranks.max() < 1
    assert abs(np.sort(ranks.ravel()) - np.arange(ranks.size) / ranks.size).max() * np.sqrt(ranks.size) < 1.95
    for one, other in ((ranks[0], ranks[1]), (ranks[0, 32:], ranks[0, :-32])):
        assert abs(np.corrcoef(one, other)[0, 1]) < 4 / np.sqrt(one.size)


def test_comments_change_nothing_and_a_path_has_none(gcmap):
    def write(name, comment, steps):
        return gcmap.write(name, f"""
            model = "logistic"
            parameters.a = "1.8 {comment}"
            initial.x = {{ file = "start#1.h5", dataset = "x#" }}
            update.x = '''
                (1 - eps)*f {comment}
                + eps*A {comment}'''
            run = {{ N = 10, steps = {steps} }}
            checkpoint.keep = true
        """)

    with h5py.File(gcmap.folder / "start#1.h5", "w") as file:
        file["x#"] = np.linspace(-0.9, 0.8, 10)
    gcmap("run", write("a.toml", "# one note", 20))
    gcmap("run", write("a.toml", "# another, + 2*x", 40), "--resume")
    gcmap.assert_same(gcmap.open("a.h5"), gcmap.run(write("b.toml", "", 40)))
