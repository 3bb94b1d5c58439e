"""A chain of systems is one long run whose parameter is a staircase in t."""
import signal

import numpy as np
import pytest
from fault_helpers import stop

# It has noise on each map, common noise, two delays, t, and a quenched value that depends on the parameter.
MODEL = """
[parameters]
a = 1.7
eps = 0.1
[quenched]
w = "uniform(-1, 1)"
[initial]
x = "uniform(-1, 1)"
[define]
f = "1 - a*x^2"
[fields]
A = "mean(f + 0.01*normal())"
B = "0.5*past(B, 1) + 0.01*normal() + 0.01*eps*sin(t)"
[update]
x = "max(-1, min(1, (1 - eps)*f + eps*past(A, 5) + B + 0.01*w + 0.001*normal()))"
[observe]
spread = "std(x)"
[run]
N = 700
transient = 4
steps = 19
[trajectories]
maps = 3
"""
LENGTH = 23
VALUES = [0.3, 0.1, 0.2]
CHAIN = [f"sweep.eps={VALUES}", "continuation.along=eps"]
DIAGNOSTICS = ["average.mean_f=f", "histogram.x={from=-1, to=1, bins=8, every=3}", "clusters.tolerances=[0.01]"]


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", MODEL)


def staircase(values, length=LENGTH):
    text = str(values[-1])
    for k, value in reversed(list(enumerate(values[:-1], 1))):
        text = f"where(t < {k * length}, {value}, {text})"
    return [f"define.eps={text}", "run.transient=0", f"run.steps={len(values) * length}"]


@pytest.mark.parametrize("more", [[], ["run.precision=single"], DIAGNOSTICS, ["lyapunov.count=3"]],
                         ids=["double", "single", "diagnostics", "exponents"])
def test_a_chain_equals_a_staircase(gcmap, study, more):
    chain = gcmap.run(study, *CHAIN, "continuation.back=true", *more)
    whole = gcmap.run(study, *staircase(VALUES + VALUES[::-1]), *more)
    assert chain.A.dims == ("direction", "eps", "t") and chain.eps.values.tolist() == VALUES
    assert chain.t.values.tolist() == list(range(4, LENGTH + 1))
    for k, (direction, index) in enumerate([(0, 0), (0, 1), (0, 2), (1, 2), (1, 1), (1, 0)]):
        point, times = chain.isel(direction=direction, eps=index), chain.t.values + k * LENGTH
        for name in "x", "A", "spread":
            np.testing.assert_array_equal(point[name], whole[name][times], err_msg=f"{name} at point {k}")
        # At the last t the staircase has the next value already.
        np.testing.assert_array_equal(point.B[:-1], whole.B[times[:-1]])
        assert point.A_max == point.A.max() and point.A_mean == pytest.approx(point.A.mean(), rel=1e-13)
        if more == DIAGNOSTICS:
            np.testing.assert_allclose(point.mean_f_average[:3], (1 - 1.7 * point.x**2).mean("t_trajectory"), 1e-12)
            assert point.x_histogram.sum() == 700 * point.t_x_histogram.size


def test_lookahead_takes_true_sums_at_the_start_of_each_point(gcmap):
    study = gcmap.write("a.toml", "model = 'logistic'\nrun = { N = 500, steps = 24, lookahead = 4 }\n[trajectories]")
    chain, whole = gcmap.run(study, *CHAIN), gcmap.run(study, *staircase(VALUES, 24))
    np.testing.assert_array_equal(chain.x[-1], whole.x[48:])
    uneven = gcmap.run(study, "sweep.a=[1.5, 1.9, 1.7]", "continuation.along=a", "run.steps=10")
    np.testing.assert_allclose(uneven.A, (1 - uneven.a * uneven.x**2).mean("i"), rtol=0, atol=1e-12)


def test_quenched_values_follow_the_parameter_from_the_same_draws(gcmap, study):
    more = ["quenched.u=uniform(0, 1)", "quenched.w=eps*u - mean(eps*u)", "trajectories.variables=[w]"]
    np.testing.assert_array_equal(gcmap.run(study, *CHAIN, *more).w, gcmap.run(study, CHAIN[0], *more).w)


def test_a_nudge_is_a_fresh_normal_number_at_each_point_but_the_first(gcmap):
    study = gcmap.write("still.toml", """
        parameters.p = 0
        initial = { x = 0, y = 1 }
        update = { x = "x + 0*p", y = "y" }
        run = { N = 20000, steps = 1 }
        sweep.p = [1, 2, 3]
        continuation = { along = "p", nudge = 1e-3 }
        trajectories.last = 1""")
    result = gcmap.run(study).squeeze("t_trajectory")
    assert (result.x[0] == 0).all() and (result.y[0] == 1).all()
    nudges = np.concatenate([np.diff(result[name], axis=0) for name in "xy"]) / 1e-3
    np.testing.assert_allclose(np.cov(nudges), np.eye(4), atol=0.04)
    np.testing.assert_allclose((nudges**4).mean(), 3, atol=0.15)


@pytest.mark.parametrize("count", [1, 2])
def test_each_point_has_its_own_exponents_from_the_vectors_of_the_one_before(gcmap, count):
    study = gcmap.write("linear.toml", """
        parameters.s = 1
        initial.x = 1
        update.x = "s*where(i == 0, 0.9, 0.3)*x"
        run = { N = 2, steps = 40 }
        sweep.s = [1, 0.5, 1.1]
        continuation.along = "s" """)
    result = gcmap.run(study, f"lyapunov.count={count}")
    # Without a transient, only vectors that have been carried over are aligned from the first step on.
    error = abs(result.lyapunov - np.log(np.outer(result.s, [0.9, 0.3][:count])))
    assert error[0].max() > 1e-5 and error[1:].max() < 1e-14


def test_after_a_divergence_the_later_points_have_diverged_at_0(gcmap):
    study = gcmap.write("a.toml", "model = 'logistic'\nrun = { N = 20, steps = 200 }\ncontinuation.along = 'a'")
    result = gcmap.run(study, "sweep.a=[1.5, 3, 1.6, 1.7]", "passage.always=1")
    assert result.diverged_at[0] == -1 and result.diverged_at[1] > 0 and (result.diverged_at[2:] == 0).all()
    assert result.always_at.values.tolist() == [0, 0, -1, -1] and np.isnan(result.A_mean[1:]).all()
    # No field shows this divergence, and the state becomes finite again.
    hidden = gcmap.run(study, "sweep.a=[1.5, 1.6, 1.7]", "initial.y=0", "update.y=1/(a - 1.6)")
    assert hidden.diverged_at.values.tolist() == [-1, 200, 0]


def test_a_point_that_stops_hands_on_that_state_and_t_runs_on(gcmap, study):
    result = gcmap.run(study, *CHAIN, "run.transient=0", f"run.steps={LENGTH}", "stop.tenth=mod(t, 10) == 9",
                       "observe.late=past(A, 5)")
    assert result.tenth_at.values.tolist() == [9, 29 - LENGTH, 49 - 2 * LENGTH]
    for k, end in enumerate(result.tenth_at.values[:-1]):
        np.testing.assert_array_equal(result.x[k + 1, 0], result.x[k, end])
        np.testing.assert_array_equal(result.late[k + 1, :4], result.A[k, end - 5:end - 1])


SWEEPS = {"first": ["sweep.eps=[0.3, 0.1]", "sweep.a=[1.5, 1.6, 1.7]"],
          "middle": ["sweep.N=[30, 7]", "sweep.eps=[0.3, 0.1]", "sweep.a=[1.5, 1.6, 1.7]", "run.replicas=2"],
          "last": ["points.a=[1.5, 1.6, 1.7]", "sweep.N=[30, 7]", "sweep.eps=[0.3, 0.1]"]}


@pytest.mark.parametrize("sweep", SWEEPS.values(), ids=SWEEPS)
def test_other_axes_make_independent_chains_and_parts_hold_whole_ones(gcmap, study, sweep):
    common = [study, "run.N=30", "continuation={along='eps', back=true, nudge=1e-6}", *DIAGNOSTICS]
    arguments = [each for each in common if each != "run.N=30" or "N=" not in str(sweep)] + sweep
    whole = gcmap.run(*arguments, ranks=2)
    one = whole.isel({name: 1 if name in ("a", "point") else 0 for name in ("a", "point", "N", "replica")
                      if name in whole.dims}, drop=True)
    gcmap.assert_same(one.drop_vars("a", errors="ignore"),
                      gcmap.run(*common, "sweep.eps=[0.3, 0.1]", "parameters.a=1.6"))
    for part in range(3):
        gcmap("run", *arguments, "--part", f"{part}/3")
    gcmap("merge", *(f"all.part{part}.h5" for part in range(3)), "-o", "merged.h5")
    gcmap.assert_same("merged.h5", whole)


@pytest.mark.parametrize("kind", [["run.N=2100"], ["run.N=30", "run.replicas=9", "stop.rare=uniform(0, 1) < 0.03"]],
                         ids=["split", "sweep_that_stops"])
def test_a_chain_resumes_within_and_between_its_points(gcmap, study, kind):
    arguments = [study, "sweep.eps={from=0.1, to=0.3, count=150}", "continuation={along='eps', back=true, nudge=1e-6}",
                 *DIAGNOSTICS, "lyapunov.count=2", *kind]
    whole = gcmap.run(*arguments)
    for ranks, every in [(3, 2 * LENGTH), (1, 31), (2, 17)]:
        stop(gcmap, *arguments, f"checkpoint.every={every}", ranks=ranks, number=signal.SIGUSR1)
    assert "resuming" in gcmap("run", *arguments, "--resume", ranks=2).stdout
    gcmap.assert_same("all.h5", whole)
    assert "cannot be lengthened" in gcmap("run", *arguments, "run.steps=30", "--resume", expect=2).stderr


def test_only_maps_that_are_equal_on_all_ranks_give_the_warning(gcmap):
    study = gcmap.write("a.toml", """
        parameters.p = 0
        update.x = "p*x"
        run = { N = 1024, steps = 1 }
        sweep.p = [1, 2]
        continuation.along = "p" """)
    for start, warns in [("1", True), ("i < 512", False), ("i == 1000", False)]:
        assert ("all equal" in gcmap("run", study, f"initial.x={start}", "--overwrite", ranks=2).stderr) == warns
    said = gcmap("run", study, "initial.x=1", "run.precision=single", "continuation.nudge=1e-9", "--overwrite")
    assert "Set continuation.nudge, such as 1e-5" in said.stderr


def test_the_plan_counts_all_points(gcmap, study):
    said = gcmap("check", study, *CHAIN, "continuation.back=true", "run.replicas=5").stdout
    assert "5 chains of 6 systems of 700 maps" in said and f"estimate: {6 * LENGTH} steps" in said


@pytest.mark.parametrize("arguments, message", [
    (["sweep.N=[5, 6]", "continuation.along=N"], "cannot go along N"),
    (["continuation.along=eps"], "'eps', which is not swept"),
    ([CHAIN[0], "continuation.along=epz"], "did you mean 'eps'"),
    ([CHAIN[0], "continuation.back=true"], "continuation.along is missing"),
    ([*CHAIN, "continuation.nudge=-1"], "0 or more"),
    ([*CHAIN, "run.steps=0", "run.transient=0"], "have no steps"),
    ([*CHAIN, "run.steps=2^52"], "steps together"),
    ([*CHAIN, "continuation.back=true", "observe.direction=A"], "would both write 'direction'"),
    ([*CHAIN, "update.x=past(A, 10*eps)*f", "lyapunov.count=1", "sweep.eps=[0.5, 1]"], "changes a delay"),
    ([*CHAIN, "--part", "0/2"], "1 chain, too few"),
])
def test_refusals(gcmap, study, arguments, message):
    assert message in gcmap("check", study, *arguments, expect=2).stderr
