"""[clusters] against numpy, applied to the recorded states. Most systems here are large enough for a GPU to sort."""
import numpy as np
import pytest

# As `levels` grows, the maps go from all having one value, through many repeated values, to all being different.
LEVELS = """
    parameters = { levels = 1 }
    run = { N = 5000, steps = 1 }
    sweep = { levels = [0, 7, 300, 1e12] }
    trajectories = { last = 1 }
    clusters = { tolerances = [0, 1e-3, 0.2], variable = "x", largest = 5 }
    initial = { x = "floor(levels*normal())/(levels + 1)" }
    update = { x = "x" }
    """
# The maps fall into clusters that merge and split. The last system diverges after the transient.
IN_TIME = """
    model = "logistic"
    run = { N = 1500, transient = 3, steps = 60 }
    sweep = { a = [1.55, 1.9, 3] }
    parameters = { eps = 0.3 }
    trajectories = { maps = "all" }
    clusters = { tolerances = [1e-6, 1e-3], largest = 3, every = 7 }
    """


def sizes_by_numpy(values, tolerance, period=None):
    ordered = np.sort(np.mod(values.astype(float), period) if period else values.astype(float))
    sizes = np.diff([0, *(np.flatnonzero(np.diff(ordered) > tolerance) + 1), len(ordered)]).tolist()
    if period and len(sizes) > 1 and ordered[0] + (period - ordered[-1]) <= tolerance:
        sizes = [sizes[0] + sizes[-1], *sizes[1:-1]]
    return sorted(sizes, reverse=True)


def assert_clusters(counts, sizes, values, period=None):
    for k, tolerance in enumerate(counts.tolerance.values):
        expected = sizes_by_numpy(values, tolerance, period)
        largest = sizes.sizes["cluster"]
        assert counts[k] == len(expected)
        assert sizes[k].values.tolist() == (expected + largest * [0])[:largest]


def assert_last_states(result, variables, period=None):
    for levels in result.levels:
        system = result.sel(levels=levels)
        states = np.stack([system[name].values[0].astype(float) for name in variables], axis=1)
        assert system.distinct_states == len(np.unique(states.view(np.uint64), axis=0))
        assert_clusters(system.clusters, system.cluster_sizes, system.x.values[0], period)


@pytest.mark.parametrize("maps, ranks, precision", [(70_000, 1, "double"), (5000, 3, "single"), (3, 2, "double")])
@pytest.mark.parametrize("variables", ["x", "yx"])
def test_clusters_are_those_of_numpy(gcmap, maps, ranks, precision, variables):
    study = [gcmap.write("a.toml", LEVELS), f"run.N={maps}", f"run.precision={precision}"]
    more = ["initial.y=mod(i, 2)", "update.y=y"] if "y" in variables else []
    assert_last_states(gcmap.run(*study, *more, "--threads", 2, "--exchange", "mpi", ranks=ranks), variables)


@pytest.mark.parametrize("options, ranks", [([], 1), (["--exchange", "mpi"], 2)], ids=["whole", "split"])
def test_phases_are_taken_modulo_the_period(gcmap, options, ranks):
    """The values lie around 0, and are moved by whole periods, so a cluster straddles the ends."""
    start = "initial.x=floor(levels*normal())/(levels + 1)/4 + 2*pi*(mod(i, 5) - 2)"
    result = gcmap.run(gcmap.write("a.toml", LEVELS), start, "clusters.period=2*pi", *options, ranks=ranks)
    assert_last_states(result, "x", 2 * np.pi)
    assert result.clusters.sel({"tolerance": 0.2}).values.tolist() == [1, 1, 1, 1]


def test_the_gap_across_the_ends_counts_like_any_other(gcmap):
    """Eight maps lie at 0, 1, ..., 7 on a circle of length 7.5."""
    study = [gcmap.write("a.toml", LEVELS), "run.N=8", "sweep.levels=[1]", "initial.x=levels*i",
             "clusters.tolerances=[0.25, 0.5, 1]"]
    system = gcmap.run(*study, "clusters.period=7.5").isel(levels=0)
    assert system.clusters.values.tolist() == [8, 7, 1]
    assert system.cluster_sizes.values[:, :2].tolist() == [[1, 1], [2, 1], [8, 0]]


def test_the_series_holds_the_clusters_of_each_sampled_state(gcmap):
    result = gcmap.run(gcmap.write("a.toml", IN_TIME), "lyapunov.count=2", expect=None)
    assert result.t_clusters.values.tolist() == list(range(3, 64, 7))
    assert result.cluster_sizes_series.dims == ("a", "t_clusters", "tolerance", "cluster")
    assert 3 < result.diverged_at[2] < 59
    for a in result.a:
        for t in result.t_clusters.values:
            at = result.sel(a=a, t_clusters=t, t_trajectory=t)
            if 0 <= at.diverged_at < t:
                assert (at.clusters_series == -1).all() and (at.cluster_sizes_series == -1).all()
            elif t != at.diverged_at:
                assert_clusters(at.clusters_series, at.cluster_sizes_series, at.x.values)


def test_a_run_lengthened_on_other_ranks_has_the_same_series(gcmap):
    study = [gcmap.write("a.toml", IN_TIME), "run.N=4500", "sweep.a=[1.55, 1.9]", "clusters.period=1.5"]
    gcmap("run", *study, "run.steps=21", "checkpoint.keep=true")
    gcmap("run", *study, "checkpoint.keep=true", "--resume", "--exchange", "mpi", ranks=2)
    gcmap.assert_same("a.h5", gcmap.run(*study))


@pytest.mark.parametrize("setting, complaint", [
    ("period=0", "clusters.period must be finite and greater than 0"),
    ("period=1/0", "clusters.period must be finite and greater than 0"),
    ("period=2*levels", "in clusters.period: 'levels' is not a constant"),
    ("period=uniform(1, 2)", "'uniform' is not a constant"),
    ("period=2*", "in clusters.period:"),
    ("every=0", "clusters.every must be"),
])
def test_bad_input_is_refused(gcmap, setting, complaint):
    assert complaint in gcmap("check", gcmap.write("a.toml", LEVELS), f"clusters.{setting}", expect=2).stderr
