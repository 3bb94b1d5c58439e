"""Histograms in time, and trajectories of entries of [define], against numpy applied to the recorded states."""
import numpy as np
import pytest

# The last system diverges after the transient. `offset` needs the field of its own step.
STUDY = """
    model = "logistic"
    run = { N = 1500, transient = 3, steps = 60 }
    sweep = { a = [1.55, 1.9, 3] }
    define = { offset = "x - A", level = "floor(4*x)" }
    trajectories = { maps = "all" }
    [histogram]
    x = { from = -0.7, to = 1, bins = 23, every = 7 }
    offset = { from = -1, to = 1, bins = 12000, every = 20 }
    level = { from = -4, to = 4, bins = 8 }
    A = { from = 0, to = 1, bins = 5, every = 1 }
    """
BINS = {"x": (-0.7, 1, 23), "offset": (-1, 1, 12000), "level": (-4, 4, 8), "A": (0, 1, 5)}
FORMULAS = """
    parameters = { a = 1.8 }
    run = { N = 1300, transient = 2, steps = 12 }
    quenched = { q = "uniform(0, 0.01)" }
    initial = { x = "uniform(-1, 1)" }
    fields = { A = "mean(f)" }
    update = { x = "0.9*f + 0.1*A + kick" }
    [define]
    f = "1 - a*x^2"
    kick = "0.001*normal()"
    offset = "x - A"
    gap = "shift(x, 1) - x"
    ahead = "next(x)"
    twice = "2*q"
    drive = "cos(t)"
    centred = "x - mean(x)"
    """


def counts_by_numpy(values, name):
    low, high, bins = BINS[name]
    return np.histogram(values.astype(float), bins, (low, high))[0]


def values_of(system, name, t):
    x, field = system.x.sel(t_trajectory=t).values, system.A.sel(t=t).values
    return {"x": x, "offset": x - field, "level": np.floor(4 * x), "A": field}[name]


@pytest.mark.parametrize("options, ranks", [([], 1), (["--exchange", "mpi", "--threads", 2], 2)],
                         ids=["whole", "split"])
def test_rows_are_the_histograms_of_single_steps(gcmap, options, ranks):
    result = gcmap.run(gcmap.write("a.toml", STUDY), *options, ranks=ranks, expect=None)
    assert "level_histogram_series" not in result
    for name, every in ("x", 7), ("offset", 20), ("A", 1):
        series, times = result[f"{name}_histogram_series"], result[f"t_{name}_histogram"].values
        assert series.dims == ("a", f"t_{name}_histogram", f"{name}_bin")
        assert times.tolist() == list(range(3, 64, every))
        for a in 1.55, 1.9:
            expected = [counts_by_numpy(values_of(result.sel(a=a), name, t), name) for t in times]
            np.testing.assert_array_equal(series.sel(a=a), expected)
            np.testing.assert_array_equal(result[f"{name}_histogram"].sel(a=a), np.sum(expected, axis=0))
        has_ended = times > int(result.diverged_at.sel(a=3))
        assert has_ended.any() and not has_ended.all()
        np.testing.assert_array_equal((series.sel(a=3) == -1).all(f"{name}_bin"), has_ended)
    system = result.sel(a=1.9)
    np.testing.assert_array_equal(system.level_histogram, counts_by_numpy(np.floor(4 * system.x.values), "level"))


def test_a_histogram_without_every_keeps_the_times_of_the_series(gcmap):
    result = gcmap.run(gcmap.write("a.toml", STUDY), "sweep.a=[1.9]", "series.every=9", "run.precision=single")
    x = result.x.isel(a=0)
    np.testing.assert_array_equal(result.level_histogram[0], counts_by_numpy(np.floor(4 * x.values[::9]), "level"))
    np.testing.assert_array_equal(result.x_histogram[0], counts_by_numpy(x.values[::7], "x"))


def test_lengthening_parts_and_exponents_change_no_record(gcmap):
    study = [gcmap.write("a.toml", STUDY), "sweep.a=[1.55, 1.9]", "sweep.N=[40, 700]", "checkpoint.keep=true",
             "trajectories.variables=[offset, x]"]
    whole = gcmap.run(*study)
    gcmap.run(*study, "run.steps=21", output="grown.h5")
    gcmap.assert_same(whole, gcmap.run(*study, "--resume", output="grown.h5"))
    for part in 0, 1:
        gcmap.run(*study, "--part", f"{part}/2", output=f"part{part}.h5")
    gcmap("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    gcmap.assert_same(whole, "merged.h5")
    gcmap.assert_same(whole, gcmap.run(*study, "lyapunov.count=2")[list(whole.data_vars)])


@pytest.mark.parametrize("maps, ranks", [("all", 1), ("[1299, 0, 600, 511]", 2)], ids=["all", "listed_and_split"])
def test_defined_names_are_recorded_at_their_t(gcmap, maps, ranks):
    study = gcmap.write("a.toml", FORMULAS)
    states = gcmap.run(study, "trajectories.variables=[x, q]")
    result = gcmap.run(study, "trajectories.variables=[f, kick, offset, gap, ahead, twice]", "trajectories.every=5",
                       f"trajectories.maps={maps}", "--exchange", "mpi", ranks=ranks)
    assert result.t_trajectory.values.tolist() == [2, 7, 12]
    np.testing.assert_array_equal(result.A, states.A)
    x, field = states.x.values, states.A.values[:, None]
    expected = {"f": 1 - 1.8 * x**2, "offset": x - field, "gap": np.roll(x, -1, axis=1) - x, "ahead": x[1:],
                "twice": np.broadcast_to(2 * states.q.values, x.shape)}
    for name, values in expected.items():
        assert result[name].dims == ("t_trajectory", "i")
        np.testing.assert_array_equal(result[name], values[::5, result.i.values], err_msg=name)
    # The recorded noise is the one that the step from t adds.
    np.testing.assert_array_equal(0.9 * result.f.values + 0.1 * field[::5] + result.kick.values, result.ahead)


@pytest.mark.parametrize("overrides, message", [
    (["trajectories.variables=[drive]"], "'drive' is the same for all maps"),
    (["trajectories.variables=[centred]"], "cannot be used in a trajectory"),
    (["define.A_mean=2*x", "trajectories.variables=[A_mean]"], "'A_mean'"),
    (["histogram.x={from=0, to=1, bins=2, every=0}"], "histogram.x.every"),
    (["histogram.x={from=0, to=1, bins=2, every=1}", "observe.t_x_histogram=A"], "'t_x_histogram'"),
])
def test_what_has_no_meaning_is_refused(gcmap, overrides, message):
    assert message in gcmap("check", gcmap.write("a.toml", FORMULAS), *overrides, expect=2).stderr
