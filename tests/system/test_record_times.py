"""Records at listed times and for chosen quantities, against a run that records everything at every step."""
import h5py
import numpy as np
import pytest

import gcmap as package

STUDY = """
    model = "logistic"
    [observe]
    spread = "std(x)"
    top = "max(x)"
    [run]
    N = 1100
    transient = 3
    steps = 300
    [trajectories]
    maps = [1099, 2]
    [histogram]
    x = { from = -1, to = 1, bins = 8 }
    """
LOG_RANGE = "{from=3, to=3000, count=40, log=true}"
LOG_TIMES = np.unique(np.rint(np.geomspace(3, 3000, 40)).astype(int))
LISTED = (f"series.at={LOG_RANGE}", "trajectories.at=[250, 40, 41, 303, 304]")


@pytest.fixture
def study(gcmap):
    return gcmap.write("study.toml", STUDY)


def at_listed_times(full):
    return full.sel(t=LOG_TIMES[LOG_TIMES <= 303], t_trajectory=[40, 41, 250, 303]).drop_vars("x_histogram")


@pytest.mark.parametrize("overrides, ranks", [
    ((), 1),
    (("run.precision=single", "--exchange", "mpi"), 2),
    (("sweep.a=[1.7, 2.03, 1.9]", "run.replicas=2", "lyapunov.count=2", "lyapunov.every=7"), 1),
])
def test_listed_times_select_from_the_full_records(gcmap, study, overrides, ranks):
    listed = gcmap.run(study, *LISTED, *overrides, ranks=ranks)
    gcmap.assert_same(listed.drop_vars("x_histogram"), at_listed_times(gcmap.run(study, *overrides, ranks=ranks)))


def test_histograms_count_at_the_listed_times(gcmap, study):
    result = gcmap.run(study, "series.at=[3, 4, 90]", "series.last=1", "trajectories.maps=all")
    assert result.t.values.tolist() == [90]
    counts, _ = np.histogram(result.x.sel(t_trajectory=[3, 4, 90]), 8, (-1, 1))
    np.testing.assert_array_equal(result.x_histogram, counts)


def test_lengthening_reaches_the_later_times(gcmap, study):
    overrides = (*LISTED, "checkpoint.keep=true")
    short = gcmap.run(study, *overrides, "run.steps=20", output="grown.h5")
    assert "x" not in short and short.t.values.tolist() == LOG_TIMES[LOG_TIMES <= 23].tolist()
    gcmap.run(study, *overrides, "run.steps=100", "--resume", output="grown.h5")
    gcmap.assert_same(gcmap.run(study, *overrides, "--resume", output="grown.h5"), gcmap.run(study, *overrides))


def test_parts_merge(gcmap, study):
    overrides = (*LISTED, "series.quantities=[top]", "sweep.a=[1.7, 1.8, 1.9]")
    for part in range(2):
        gcmap("run", study, *overrides, "--part", f"{part}/2", "-o", f"part{part}.h5")
    gcmap("merge", "part0.h5", "part1.h5", "-o", "merged.h5")
    gcmap.assert_same("merged.h5", gcmap.run(study, *overrides))


@pytest.mark.parametrize("quantities, left_out", [("[top, A]", ["spread"]), ("[spread]", ["A", "top"]),
                                                  ("[]", ["A", "spread", "top", "t"])])
def test_quantities_without_a_series_keep_their_statistics(gcmap, study, quantities, left_out):
    overrides = ("sweep.a=[1.7, 1.9]", "lyapunov.count=2")
    gcmap.assert_same(gcmap.run(study, f"series.quantities={quantities}", *overrides),
                      gcmap.run(study, *overrides).drop_vars(left_out))


def test_python_masks_listed_times_by_committed_t(gcmap, study):
    complete = gcmap.run(study, *LISTED, "sweep.a=[1.7, 1.9]", output="result.h5")
    with h5py.File(gcmap.folder / "result.h5", "r+") as file:
        file.attrs["complete"] = 0
        file["committed_t"][:] = [40, 249]
    with package.open(gcmap.folder / "result.h5") as result:
        np.testing.assert_array_equal(result.t, complete.t)
        np.testing.assert_array_equal(result.A, complete.A.where(complete.t <= result.committed_t))
        np.testing.assert_array_equal(result.x, complete.x.where(complete.t_trajectory <= result.committed_t))
