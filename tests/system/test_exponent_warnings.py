"""Lyapunov exponents of models with flat or steep parts are right, or come with a warning."""
import re

import numpy as np
import pytest

ONE_MAP = """
    initial.x = -1
    run = { N = 3, transient = 50, steps = 200 }
    lyapunov = {}
"""
HENON = """
    model = "henon"
    run = { N = 1, transient = 100, steps = 4000 }
    lyapunov.count = 2
"""


@pytest.mark.parametrize("flat, arguments", [
    ("1/(1 + exp(-x/0.002))", []),
    ("1/(1 + exp(-x/0.002))", ["run.precision=single", "lyapunov.count=3"]),
    ("sqrt(max(x, 0))", []),
    ("diff(1/(1 + exp(-x/0.002)), x)", []),
    ("R*x", ["fields.R=sqrt(mean(max(x, 0)^2))"]),
    ("(x > 0)*R", ["fields.R=mean(sqrt(abs(x + 2)))", "initial.x=-2"]),
])
def test_a_flat_term_leaves_the_exponent_alone(gcmap, flat, arguments):
    said = gcmap("run", gcmap.write("a.toml", ONE_MAP), f"update.x=0.5*x - 1 + {flat}", *arguments)
    np.testing.assert_allclose(gcmap.open("a.h5").lyapunov, np.log(0.5), atol=1e-6)
    assert "Lyapunov" not in said.stderr


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_chaotic_neuron_with_a_steep_sigmoid_has_the_right_exponent(gcmap, precision):
    """The orbit includes arguments at which exp is still finite but its derivative overflows."""
    study = gcmap.write("a.toml", """
        initial.x = 0.1
        update.x = "0.7*x - 1/(1 + exp(-x/0.0005)) + 0.35 + 0.25*sin(t)"
        run = { N = 1, transient = 10, steps = 20000 }
        lyapunov = {}
        trajectories = {}
    """)
    result = gcmap.run(study, f"run.precision={precision}")
    u = result.x.values[:-1, 0] / 0.0005
    assert ((-709 < u) & (u < -704)).any() and ((-88 < u) & (u < -83)).any()
    slopes = 0.7 - np.exp(-abs(u)) / (1 + np.exp(-abs(u)))**2 / 0.0005
    assert result.lyapunov.item() == pytest.approx(np.log(abs(slopes)).mean(), abs=1e-3)


@pytest.mark.parametrize("precision, overflow", [("double", 709.8), ("single", 88.7)])
def test_flat_terms_stay_flat_while_exp_overflows(gcmap, precision, overflow):
    """Along the sweep, exp(u) and its first two derivatives overflow one after another."""
    terms = ["1/(1 + E)", "diff(1/(1 + E), x)", "diff(diff(1/(1 + E), x), x)", "1/sqrt(1 + E)", "(1 + E)^-0.5",
             "x/(1 + E)^2", "diff(x/sqrt(1 + E), x)", "diff(tanh(E), x)", "diff(atan(E), x)", "exp(-E)"]
    study = gcmap.write("a.toml", f"""
        parameters.u = 1
        initial.x = -1
        define.E = "exp(u - 500*(x + 1))"
        run = {{ N = 3, steps = 10, precision = "{precision}" }}
        sweep.u = {{ from = {overflow - 25}, to = {overflow + 5}, count = 301 }}
        lyapunov = {{}}
    """)
    for term in terms:
        exponents = gcmap.run(study, f"update.x=0.5*x - 0.5 + {term}").lyapunov
        np.testing.assert_allclose(exponents, np.log(0.5), atol=1e-6, err_msg=term)


def test_a_slope_that_overflows_before_its_value_is_named(gcmap):
    said = gcmap("run", gcmap.write("a.toml", ONE_MAP), "update.x=-1 + 0*x + 1e-20*log(1 + exp(208 - 500*x))")
    assert "exp in update.x" in said.stderr and "far below overflow" in said.stderr


def test_an_infinite_slope_at_the_end_of_a_domain_is_named(gcmap):
    said = gcmap("run", gcmap.write("a.toml", ONE_MAP), "update.x=1 - acos(x)", "initial.x=1")
    assert "acos in update.x" in said.stderr and "away from -1 and 1" in said.stderr


@pytest.mark.parametrize("count", [1, 2])
def test_an_exponent_that_stays_undefined_names_the_entry(gcmap, count):
    study = gcmap.write("a.toml", """
        parameters.c = 0
        initial = { x = 0, y = 1 }
        define.root = "sqrt(x + c)"
        update.x = "root - sqrt(c)"
        update.y = "0.5*y + x"
        run = { N = 2, transient = 5, steps = 20 }
        sweep.c = [1, 4, 0]
    """)
    said = gcmap("run", study, f"lyapunov.count={count}", ranks=2)
    assert re.search(r"exponents of 1 system are NaN .* sqrt in define.root \(.*a.toml:4:\d+\)\. ", said.stderr)
    assert "update" not in said.stderr
    assert np.isfinite(gcmap.open("a.h5").lyapunov[:, 0]).values.tolist() == [True, True, False]


@pytest.mark.parametrize("update, cause", [("tanh(20*x)", "tanh in update.x"), ("erf(30*x)", "erf in update.x"),
                                           ("1/(1 + exp(-900*x))", "exp in update.x"), ("floor(x)", None)])
def test_minus_infinity_gives_a_warning_where_a_slope_may_have_rounded_to_zero(gcmap, update, cause):
    said = gcmap("run", gcmap.write("a.toml", ONE_MAP), f"update.x={update}", "initial.x=1")
    assert gcmap.open("a.h5").lyapunov.item() == -np.inf
    assert cause in said.stderr if cause else not said.stderr


def test_a_system_that_diverges_or_takes_no_step_gets_no_such_warning(gcmap):
    study = gcmap.write("a.toml", HENON)
    assert not gcmap("run", study, "sweep.a=[1.4, 3]").stderr
    assert not gcmap("run", study, "run.steps=0", "--overwrite").stderr


@pytest.mark.parametrize("every, arguments", [(20, []), (500, []), (10, ["run.precision=single"]),
                                              (20, ["sweep.b=[0.9, 0.3]", "parameters.a=0.1 + (b < 0.5)*1.3"])])
def test_too_few_qrs_give_a_warning_with_an_interval_that_is_safe(gcmap, every, arguments):
    study = [gcmap.write("a.toml", HENON), *arguments, "--overwrite"]
    warning = gcmap("run", *study, f"lyapunov.every={every}", ranks=2).stderr
    safe = int(re.search(r"too nearly parallel .* Set lyapunov.every = (\d+)", warning)[1])
    assert safe > 1 or "run.precision=single" in arguments
    assert "parallel" not in gcmap("run", *study, f"lyapunov.every={safe}").stderr
    # Henon's map shrinks every area by the factor b.
    assert gcmap.open("a.h5").lyapunov.values.reshape(-1, 2)[-1].sum() == pytest.approx(np.log(0.3), abs=1e-4)


def test_the_suggested_every_divides_the_interval(gcmap):
    study = [gcmap.write("a.toml", HENON), "lyapunov.interval=50", "--overwrite"]
    safe = int(re.search(r"Set lyapunov.every = (\d+)", gcmap("run", *study, "lyapunov.every=25").stderr)[1])
    assert safe > 1 and 50 % safe == 0
    assert "parallel" not in gcmap("run", *study, f"lyapunov.every={safe}").stderr


def test_a_map_with_a_singular_jacobian_gives_a_warning(gcmap):
    said = gcmap("run", gcmap.write("a.toml", HENON), "update.y=2*next(x)", "define.f=1 - a*x^2 + 0.1*y")
    assert "A single step contracts one direction almost to zero" in said.stderr
