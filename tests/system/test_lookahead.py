"""Lookahead against numpy: the fields must be the true sums of the recorded maps, which follow the formulas."""
import math
import re

import numpy as np
import pytest

LOGISTIC = """
    model = "logistic"
    run = { N = 1500, steps = 203, lookahead = 4 }
    trajectories = { maps = "all" }"""


def exact_mean(terms):
    """The mean over the maps at each t, with a single rounding in the sum."""
    return np.array([math.fsum(row) for row in terms]) / terms.shape[1]


def own_study(gcmap, initial, fields, update, lookahead, more="", steps=60):
    def table(entries):
        return "{ " + ", ".join(f'{name} = "{formula}"' for name, formula in entries.items()) + " }"

    return gcmap.write("own.toml", f"""initial = {table(initial)}
fields = {table(fields)}
update = {table(update)}
run = {{ N = 600, steps = {steps}, lookahead = {lookahead} }}
trajectories = {{ maps = "all" }}
{more}""")


def test_logistic_fields_are_the_sums_of_maps_that_follow_the_formulas(gcmap):
    result = gcmap.run(gcmap.write("s.toml", LOGISTIC), "observe.summed=mean(f)")
    x, field = result.x.values, result.A.values
    f = 1 - 1.99 * (x * x)
    np.testing.assert_array_equal(x[1:], (1 - 0.1) * f[:-1] + 0.1 * field[:-1, None])
    np.testing.assert_array_equal(field[::4], result.summed[::4])
    assert (field != result.summed).any()
    assert abs(result.summed - exact_mean(f)).max() < 3e-16
    assert abs(field - exact_mean(f)).max() < result.lookahead_error < 1e-13


def test_populations_quenched_values_delays_and_common_noise(gcmap):
    fields = {"A": "mean(1 - 1.3*x^2 + y, where=i < 200)", "B": "tanh(sum(q*x, where=not i < 200) + past(B, 1)/3)",
              "kick": "0.01*normal()"}
    update = {"x": "0.8*(1 - 1.3*x^2 + y) + where(i < 200, 0.1*B, 0.1*past(A, 3)) + kick", "y": "x/(5 + cos(t))"}
    study = own_study(gcmap, {"x": "uniform(-0.3, 0.3)", "y": "0"}, fields, update, 3, 'quenched.q = "i/N/N"')
    result = gcmap.run(study)
    x, y, b = result.x.values, result.y.values, result.B.values
    q = np.arange(600) / 600 / 600
    np.testing.assert_allclose(result.A, exact_mean((1 - 1.3 * x**2 + y)[:, :200]), rtol=0, atol=1e-14)
    np.testing.assert_allclose(b[1:], np.tanh((q * x)[1:, 200:].sum(axis=1) + b[:-1] / 3), rtol=0, atol=1e-14)


def random_formula(rng, leaves, depth):
    """A formula that both gcmap and Python can evaluate. It is linear in the leaves, and no larger than they are."""
    if depth == 0:
        return rng.choice(leaves)
    scalar = rng.choice(["0.9", "cos(t)", "(1/N)", "(-0.7)", "sin(t/3)"])
    a, b = (random_formula(rng, leaves, depth - 1) for _ in range(2))
    return rng.choice([f"(({a} + {b})/2)", f"(({a} - {b})*0.5)", f"({scalar}*{a})", f"(({scalar} - {a})/2)", f"(-{a})",
                       f"({a}/(2 + {scalar}))", f"({a}/(1 + i/N))", f"where(i < 77, {a}, {b})", f"((i < 77)*{a})",
                       f"where({scalar} > 0.2, {a}, {b})", f"where((i < 77) == 0, {a}, {scalar})"])


@pytest.mark.parametrize("seed", range(12))
def test_random_polynomial_models(gcmap, seed):
    rng = np.random.default_rng(seed)
    shared = random_formula(rng, ["x", "y", "(x*y)", "(x**2)", "(y**(1 + 2))"], 1)
    terms = {"A": shared, "B": random_formula(rng, ["x", "y", "(x*y)"], 2)}
    update = {"x": f"0.6*{shared} + 0.3*sin(9*B)", "y": f"0.7*{random_formula(rng, ['x', 'y', 'A'], 2)} + 0.3*A*y"}
    study = own_study(gcmap, {"x": "uniform(-1, 1)", "y": "uniform(-1, 1)"},
                      {name: f"mean({term})" for name, term in terms.items()}, update, 16, steps=20)
    refusal = gcmap("check", study, expect=None).stderr
    largest = re.search(r"largest that fits this model is (\d+)", refusal)
    lookahead = int(largest[1]) if largest else 16
    assert lookahead > 1
    result = gcmap.run(study, f"run.lookahead={lookahead}")

    names = {"x": result.x.values, "y": result.y.values, "t": result.t.values[:, None], "i": np.arange(600), "N": 600,
             "where": np.where, "sin": np.sin, "cos": np.cos}
    for name, term in terms.items():
        error = abs(result[name] - exact_mean(eval(term, names))).max()
        assert error <= result.lookahead_error + 2e-16 < 1e-12


@pytest.mark.parametrize("start, field, update, lookahead", [
    ("uniform(-1, 1)", "mean(1 - 1.99*x^2)", "0.9*(1 - 1.99*x^2) + 0.1*A", 5),
    ("0.3", "mean(1 - 1.99*x^2)", "0.9*(1 - 1.99*x^2) + 0.1*A", 4),  # all maps round alike
    ("2*(i + 0.5)/N - 1", "mean(x)", "2.5*x - 2.6*x^3 + 0.01*A", 3),  # every moment is odd, and cancels
    ("2*(i + 0.5)/N - 1", "sum(x)", "-0.99*x", 16),
    ("uniform(-1e-5, 1e-5)", "mean(x)", "1e-5 - 1.7e5*x^2 + 0.01*A", 4),
    ("uniform(9, 11)", "mean(x)", "11 - 1.9*(x - 10)^2", 3),
])
def test_error_estimate_is_above_the_error_and_near_it(gcmap, start, field, update, lookahead):
    study = own_study(gcmap, {"x": start}, {"A": field}, {"x": update}, lookahead, f'observe.summed = "{field}"', 400)
    result = gcmap.run(study)
    error = abs(result.A - result.summed).max().item()
    assert error < result.lookahead_error < 300 * error


@pytest.mark.parametrize("synchronised", ["parameters.eps=0.5", "initial.x=0.3"])
@pytest.mark.parametrize("spread", [["fields.S=sqrt(max(mean(f^2) - mean(f)^2, 0))"],
                                    ["fields.S=sqrt(max(V, 0))", "fields.V=mean(f^2) - A^2"]])
def test_the_square_root_of_a_vanishing_sum_is_inaccurate_and_warns(gcmap, synchronised, spread):
    run = gcmap("run", gcmap.write("study.toml", LOGISTIC), *spread, synchronised, "observe.summed=std(f)",
                "run.steps=2000")
    result = gcmap.open("study.h5")
    assert 1e-9 < abs(result.S - result.summed).max() < result.lookahead_error
    assert "the predictions of the field 'S' may be wrong" in run.stderr


def test_warns_of_large_errors_only(gcmap):
    study = gcmap.write("s.toml", LOGISTIC)

    def warns(*arguments, **options):
        return "may be wrong by more than 1e-9" in gcmap("run", study, "--overwrite", *arguments, **options).stderr

    assert not warns("run.lookahead=5")
    assert not warns("fields.pulse=where(t == 101, A, 0)", "fields.forcing=A*sin(pi*t/2)")
    assert warns("run.lookahead=6")
    assert warns("run.lookahead=7", "initial.x=0.3", expect=None)
    assert warns("run.lookahead=6", "sweep.a=[0.1,1.99]", ranks=2)
    assert not warns("sweep.a=[1.8,2.7]", expect=None)  # it diverges without lookahead too
    assert not warns("initial.x=0", "fields.A=mean(x)", "update.x=a*eps*x + (i - 749.5)/N")
    assert not warns("initial.x=0", "fields.A=sqrt(mean(x^2))", "update.x=a*eps*x*A")
    assert gcmap.open("s.h5").lookahead_error == 0


def test_long_run_warns_before_its_end(gcmap):
    job = gcmap.start("run", gcmap.write("s.toml", LOGISTIC), "run.lookahead=6", "run.steps=1e12", "series.last=0",
                      "trajectories.maps=0", "checkpoint.every=1000")
    job.wait_until("may be wrong by more than 1e-9")
    assert job.running()


def test_excluded_maps_and_unfelt_variables_may_be_anything(gcmap):
    update = {"x": "where(i > 0, 0.5*x - x^2/i + 0.1*A, 1e200)", "z": "mod(z + sin(x) + normal(), 1)"}
    study = own_study(gcmap, {"x": "uniform(0.1, 0.5)", "z": "0"}, {"A": "mean(x, where=i)"}, update, 3)
    result = gcmap.run(study)
    assert result.x[5, 0] == 1e200
    assert abs(result.A - exact_mean(result.x.values[:, 1:])).max() < result.lookahead_error < 1e-15


@pytest.mark.parametrize("override, words", [
    ("define.f=1 - a*abs(x)", "abs of a map's changing value in define.f (command line"),
    ("update.x=f + eps*sin(A*i)", "sin of a map's changing value in update.x"),
    ("update.x=f + eps*normal()", "noise on each map in update.x"),
    ("update.x=f + eps*exponential()", "noise on each map in update.x"),
    ("define.f=erf(x)", "erf of a map's changing value in define.f"),
    ("define.f=round(x)", "round of a map's changing value in define.f"),
    ("update.x=clip(f, -1, A)", "clip of a map's changing value in update.x"),
    ("update.x=f + eps/x", "a division by a map's changing value"),
    ("define.f=1 - x^a", "the exponent must be a whole number"),
    ("fields.A=mean(f, where=x > 0)", "a comparison of a map's changing value in fields.A"),
    ("fields.top=max(x)", "max() over the maps in fields.top"),
    ("observe.slope=mean(shift(x, 1) - x)", "shift() in observe.slope"),
    ("run.precision=single", "single precision"),
    ("run.lookahead=8", "more than 64 moments\n  the largest that fits this model is 7"),
    ("run.lookahead=17", "at most 16"),
    ("run.lookahead=0", "run.lookahead"),
    ("define.f=1 - a*x^50", "the largest that fits this model is 2"),
    ("define.f=(1 - a*x)^1e300", "no lookahead fits this model"),
    ("define.f=1 - 2^x", "a map's changing value in an exponent"),
])
def test_refusals(gcmap, override, words):
    refusal = gcmap("run", gcmap.write("s.toml", LOGISTIC), override, expect=2).stderr
    assert words in refusal
    assert re.search(r"s\.toml:3:\d+|command line", refusal)
    assert not (gcmap.folder / "s.h5").exists()


def test_lookahead_of_one_is_the_plain_step_and_resumes_it(gcmap):
    study = gcmap.write("s.toml", 'model = "logistic"\nrun = { N = 100, steps = 50 }\ncheckpoint.keep = true')
    gcmap.run(study, "run.steps=21", output="a.h5")
    gcmap.assert_same(gcmap.run(study, "run.lookahead=1", "--resume", output="a.h5"), gcmap.run(study))
    assert "lookahead_error" not in gcmap.open("a.h5")
    assert "run.lookahead differs" in gcmap("run", study, "run.lookahead=2", "--resume", "-o", "a.h5", expect=2).stderr
    assert gcmap.run(study, "observe.lookahead_error=A").lookahead_error.size == 51


def test_model_without_sums_runs_as_it_is(gcmap):
    study = own_study(gcmap, {"x": "uniform(0, 1)"}, {"A": "sin(t)"}, {"x": "sin(3*x + A) + normal()"}, 4)
    result = gcmap.run(study)
    assert result.lookahead_error == 0
    gcmap.assert_same(result.drop_vars("lookahead_error"), gcmap.run(study, "run.lookahead=1"))


def test_same_bits_on_ranks_and_threads_in_parts_and_when_lengthened_at_any_t(gcmap):
    study = gcmap.write("s.toml", """
        model = "logistic"
        run = { N = 70_001, transient = 6, steps = 30, lookahead = 4 }
        sweep.a = [1.7, 1.99]
        observe.spread = "std(x)"
        average.x = "x"
        trajectories = { maps = 3, every = 7 }
        checkpoint.keep = true""")
    whole = gcmap.run(study)
    gcmap.assert_same(whole, gcmap.run(study, "--threads", "3"))
    gcmap.assert_same(whole, gcmap.run(study, "--exchange", "mpi", ranks=3))
    for steps in 1, 2, 7, 12, 30:
        gcmap("run", study, f"run.steps={steps}", "--resume", "-o", "longer.h5")
    gcmap.assert_same(whole, "longer.h5")
    for part in 0, 1:
        gcmap("run", study, "--part", f"{part}/2")
    gcmap("merge", "s.part0.h5", "s.part1.h5", "-o", "merged.h5")
    gcmap.assert_same(whole, "merged.h5")
    assert "lookahead = 4" in gcmap("info", "merged.h5").stdout


def test_exponents_are_those_of_the_plain_step(gcmap):
    study = gcmap.write("s.toml", """
        model = "logistic"
        parameters = { a = 1.3 }
        run = { N = 30, steps = 300 }
        lyapunov.count = 3""")
    np.testing.assert_allclose(gcmap.run(study, "run.lookahead=4").lyapunov, gcmap.run(study).lyapunov, atol=1e-10)


def test_plan_points_to_lookahead_where_it_pays(gcmap):
    study = gcmap.write("s.toml", 'model = "logistic"\nrun = { N = 1e8, steps = 1e5 }')

    def plan(*arguments):
        return gcmap("check", study, "--device", "gpu", *arguments).stdout

    assert "hint: with run.lookahead = 4 it would take about" in plan()
    for other in ("run.N=100", "run.steps=1", "run.lookahead=2", "define.f=1 - a*abs(x)", "run.precision=single",
                  "histogram.x={from=-1, to=1, bins=9, every=1}", 'trajectories={maps=3, variables=["f"]}'):
        assert "hint" not in plan(other)
