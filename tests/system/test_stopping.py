"""A system that [stop] ends equals a run of that length, and [passage] records first times."""
import re
import signal

import h5py
import numpy as np
import pytest

import gcmap as package
from fault_helpers import stop

MODEL = """
[parameters]
a = 1.8
life = 1e9
[initial]
x = "uniform(-1, 1)"
[define]
f = "1 - a*x^2"
[fields]
A = "mean(f) + 0*life"
[update]
x = "0.85*f + 0.1*past(A, 2) + 0.05*shift(f, 1)"
[observe]
spread = "std(x)"
[average]
coupling = "x*shift(x, 1)*A"
[histogram]
x = { from = -1, to = 1, bins = 8, every = 3 }
f = { from = -1, to = 1, bins = 5 }
[clusters]
tolerances = [0.01]
every = 7
[trajectories]
maps = 2
[run]
N = 600
transient = 5
steps = 195
"""
LIVES = [5, 6, 21, 50, 133, 200, 300]
STOP = [f"sweep.life={LIVES}", "stop.done=t >= life"]
EXPONENTS = {"none": [], "one": ["lyapunov={count=1, interval=8, vectors=true}"],
             "three": ["lyapunov={count=3, every=4, interval=8, vectors=true}"],
             "single": ["lyapunov.count=2", "run.precision=single"]}


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", MODEL)


def assert_equals_shorter_run(system, shorter):
    for name, dataset in system.data_vars.items():
        if name in ("done_at", "committed_t"):
            continue
        times = [dim for dim in dataset.dims if dim == "t" or dim.startswith("t_")]
        rows = shorter.sizes.get(times[0], 0) if times else None
        if name in shorter:
            np.testing.assert_array_equal(dataset[:rows] if times else dataset, shorter[name], err_msg=name)
        if times:
            np.testing.assert_array_equal(dataset[rows:], -1 if dataset.dtype.kind == "i" else np.nan, err_msg=name)


@pytest.mark.parametrize("exponents", EXPONENTS.values(), ids=EXPONENTS)
def test_a_stopped_system_equals_a_run_of_that_length(gcmap, study, exponents):
    result = gcmap.run(study, *STOP, *exponents, "--threads", "2")
    assert "stop: 'done' held in 6 of 7 systems, first at t = 5 to 200" in gcmap.jobs[0].output
    assert result.done_at.values.tolist() == LIVES[:-1] + [-1] and (result.committed_t == 200).all()
    for life in LIVES:
        shorter = gcmap.run(study, *exponents, f"run.steps={min(life, 200) - 5}")
        assert_equals_shorter_run(result.sel(life=life), shorter)
    gcmap.assert_same(result, gcmap.run(study, *STOP, *exponents, "--exchange", "mpi", ranks=2))


def test_with_lookahead_too(gcmap, study):
    more = ["update.x=0.9*f + 0.1*A", "run.lookahead=4", "average.coupling=x*A"]
    result = gcmap.run(study, *STOP, *more)
    for life in 21, 50:
        assert_equals_shorter_run(result.sel(life=life), gcmap.run(study, *more, f"run.steps={life - 5}"))


def test_first_times_are_those_of_the_series(gcmap, study):
    conditions = ["passage.high=A > 0.3", "passage.never=sqrt(-1 - spread)", "passage.at_once=-2"]
    plain = gcmap.run(study, "run.N=10", "run.replicas=40", *conditions)
    assert (plain.never_at == -1).all() and (plain.at_once_at == 5).all() and not np.isnan(plain.A).any()

    def first(holds):
        return np.where(holds.any("t"), holds.idxmax("t"), -1)

    np.testing.assert_array_equal(plain.high_at, first(plain.A > 0.3))
    result = gcmap.run(study, "run.N=10", "run.replicas=40", *conditions,
                       "stop.low=A < 0.2", "stop.narrow=spread < 0.3")
    ends = first((plain.A < 0.2) | (plain.spread < 0.3))
    assert len(set(ends)) > 10
    for name, holds in [("low", plain.A < 0.2), ("narrow", plain.spread < 0.3), ("high", plain.A > 0.3)]:
        is_reached = (first(holds) <= ends) | (ends < 0)
        np.testing.assert_array_equal(result[f"{name}_at"], np.where(is_reached, first(holds), -1))


def test_a_run_ends_when_all_its_systems_have_stopped_or_diverged(gcmap):
    study = gcmap.write("a.toml", """
        model = "logistic"
        run = { steps = 1e15 }
        sweep = { N = [10, 3000], a = [1.5, 3] }
        series.last = 0
        stop.done = "t >= 10*N"
        passage.far = "A < -100" """)
    assert re.search(r"estimate: up to .* in at most about [\d.]+ .?s\n", gcmap("check", study).stdout)
    result = gcmap.run(study)
    assert result.done_at.values.tolist() == [[100, -1], [30000, -1]]
    assert ((0 < result.far_at) & (result.far_at < result.diverged_at)).sel(a=3).all()
    assert "stop: 'done' held first at t = 100" in gcmap("run", study, "run.N=10", "parameters.a=1.5").stdout


def test_trajectories_without_fill_values_get_nan_after_the_stop(gcmap):
    study = gcmap.write("a.toml", "model = 'logistic'\nrun = { N = 1e5, steps = 50 }\n[trajectories]")
    result = gcmap.run(study, "sweep.a=[1.5, 2]", "stop.done=t >= 10*a")
    assert "reads as 0" in str(result.x.attrs)
    np.testing.assert_array_equal(np.isnan(result.x).all("i"), result.t_trajectory.values > [[15], [20]])


def test_resuming_on_other_ranks_and_lengthening(gcmap, study):
    arguments = [study, "run.N=20", "sweep.life={from=5, to=3000, count=41, log=true}", STOP[1], *EXPONENTS["three"],
                 "checkpoint.keep=true"]
    for ranks, every in [(3, 19), (2, 23)]:
        stop(gcmap, *arguments, "run.steps=1000", f"checkpoint.every={every}", ranks=ranks, number=signal.SIGUSR1)
    for steps in 1000, 2000:
        assert "resuming" in gcmap("run", *arguments, f"run.steps={steps}", "--resume", ranks=2).stdout
        gcmap.assert_same("all.h5", gcmap.run(*arguments, f"run.steps={steps}"))


def test_an_unfinished_result_has_the_first_times_so_far(gcmap, study):
    stop(gcmap, study, *STOP, "checkpoint.every=40")
    result = package.open(gcmap.folder / "all.h5")
    (reached,) = np.unique(result.committed_t)
    assert 40 <= reached < 133
    assert result.done_at.values.tolist() == [life if life <= reached else -1 for life in LIVES]


def test_an_unfinished_chain_has_the_times_at_the_start_of_its_point(gcmap, study):
    stop(gcmap, study, "sweep.a=[1.6, 1.7, 1.8, 1.9]", "continuation.along=a", "run.transient=0", "run.steps=10",
         "passage.always=t >= 0", "checkpoint.every=10")
    result = package.open(gcmap.folder / "all.h5")
    assert 0 in result.committed_t and ((result.always_at == 0) == (result.committed_t >= 0)).all()


def test_steps_that_are_repeated_do_not_erase_first_times(gcmap, study):
    gcmap("run", study, *STOP)
    stop(gcmap, study, *STOP, "run.steps=400", "checkpoint.every=10")
    with h5py.File(gcmap.folder / "all.h5") as file:
        assert file["committed_t"][0] < 50 and file["done_at"][()].tolist() == LIVES[:-1] + [-1]
    assert package.open(gcmap.folder / "all.h5").done_at.values[4:].tolist() == [-1, -1, -1]


@pytest.mark.parametrize("table", ["stop", "passage"])
def test_an_unfinished_result_without_records_shows_a_divergence(gcmap, table):
    study = gcmap.write("growth.toml", f"""
        parameters.r = 1
        initial.x = "1"
        fields.A = "mean(x)"
        update.x = "r*x"
        {table}.late = "t >= 7"
        run = {{ N = 1, steps = 100, replicas = 600 }}
        series.last = 0
        sweep.r = [1e200, 1]
        checkpoint.every = 3""")
    stop(gcmap, study)
    result = package.open(gcmap.folder / "growth.h5")
    assert (result.committed_t < 7).all() and (result.diverged_at.values.T == [2, -1]).all()


def test_a_stop_at_the_end_of_the_transient_gives_one_warning(gcmap, study):
    (warning,) = gcmap("run", study, *STOP, "lyapunov.count=1").stderr.splitlines()
    assert "'done' held already at the end of the transient in 1 system," in warning


def test_parts_are_fair_samples_of_the_sweep(gcmap, study):
    arguments = [study, "run.N=4", "sweep.life={from=6, to=200, count=400}", STOP[1]]
    for part in range(3):
        gcmap("run", *arguments, "--part", f"{part}/3")
        assert abs(gcmap.open(f"all.part{part}.h5").done_at.mean() - 103) < 5
    gcmap("merge", *(f"all.part{part}.h5" for part in range(3)), "-o", "merged.h5")
    gcmap.assert_same("merged.h5", gcmap.run(*arguments))


@pytest.mark.parametrize("arguments, message", [
    (["stop.far=x > 1"], "cannot be used in a condition, outside a reduction"),
    (["stop.diverged=A > 1"], "'diverged_at' is reserved"),
    (["stop.high=A > 1", "passage.high=A > 2"], "would both write 'high_at'"),
    (["stop.high=A > 1", "observe.high_at=A"], "would both write 'high_at'"),
    (["stop.high=spraed > 1"], "did you mean 'spread'"),
])
def test_refusals(gcmap, study, arguments, message):
    assert message in gcmap("check", study, *arguments, expect=2).stderr
