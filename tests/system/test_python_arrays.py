"""gcmap.run takes arrays as starts, quenched values and points, and keeps them safe beside the result."""
import os
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr

import gcmap as package

# After t steps, x is its start plus t (w + p).
STUDY = {"parameters": {"p": 0}, "quenched": {"w": 1}, "initial": {"x": 0}, "fields": {"m": "mean(x)"},
         "update": {"x": "x + w + p"}, "run": {"N": 3, "steps": 4}, "trajectories": {"last": 1}}
START = np.array([1.0, 2.0, 4.0])


@pytest.fixture
def run(gcmap, monkeypatch):
    """Runs STUDY, or another, in the test's folder, and loads the result."""
    gcmap.enter(monkeypatch)

    def run(overrides=None, study=STUDY, options="", **more):
        with package.run(study, overrides, options=f"--device {gcmap.device} --threads 1 {options}", **more) as result:
            return result.load()

    return run


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("start", [START, [1, 2, 4], START.astype(">f4"), np.array([4, 0, 2, 0, 1])[::-2],
                                   xr.DataArray(START, dims="i")], ids=["array", "list", "single", "view", "xarray"])
def test_an_array_is_a_start_and_leaves_no_file(run, start):
    result = run(study=STUDY | {"initial": {"x": start}, "quenched": {"w": np.array([True, False, True])}})
    assert result.x[-1].values.tolist() == [5, 2, 8] and os.listdir() == []


def test_each_replica_gets_its_row_on_two_ranks(run):
    rows = np.arange(9.0).reshape(3, 3)
    result = run({"run.replicas": 3, "initial": {"x": rows}, "quenched.w": xr.DataArray(rows, dims=("i", "replica"))},
                 ranks=2)
    np.testing.assert_array_equal(result.x[:, -1], rows + 4 * rows.T)


def test_an_override_replaces_an_array_of_another_shape(run):
    study = STUDY | {"initial": {"x": np.ones((2, 3))}}
    assert run({"initial.x": START}, study).x[-1].values.tolist() == [5, 6, 8]


@pytest.mark.parametrize("count, kept", [(5, 1), (70_000, 2)])
def test_points_become_coordinates_even_beyond_the_size_of_a_study(run, count, kept):
    points = np.random.default_rng(0).uniform(size=count)
    result = run({"points.p": points, "series.last": 0, "trajectories.maps": 0}, output="a.h5")
    np.testing.assert_array_equal(result.m_max.p, points)
    np.testing.assert_allclose(result.m_max, 4 * (1 + points))
    assert len(os.listdir()) == kept


def test_points_may_be_formulas_and_are_known_before_they_are_run(run):
    run({"points.p": [1, "2*pi"]}, output="a.h5")
    with h5py.File("a.h5", "r+") as file:
        file.attrs["complete"], file["committed_t"][:] = 0, [4, -1]
    with package.open("a.h5") as result:
        assert result.coords["p"].values.tolist() == [1, 2 * np.pi] and result.m_max.count() == 1


def test_a_run_with_arrays_is_lengthened_and_repeated(gcmap, run):
    arrays = {"initial.x": START, "quenched.w": -START, "checkpoint.keep": True}
    run(arrays, output="a.h5")
    longer = run(arrays | {"run.steps": 6}, output="a.h5", options="--resume")
    np.testing.assert_array_equal(longer.x[-1], -5 * START)
    gcmap.assert_same(longer, run(study=tomllib.loads(longer.attrs["input"]), output="a.h5", options="--overwrite"))
    gcmap.write("again.toml", longer.attrs["input"])
    gcmap.assert_same(longer, gcmap.run("again.toml"))


@pytest.mark.parametrize("overrides, options, message", [
    ({"initial.x": START}, "", "exists"),
    ({"initial.x": -START}, "", "exists"),
    ({"initial.x": -START}, "--resume", "initial.x"),
    ({"initial.x": -START, "run.stepz": 5}, "--overwrite", "stepz"),
    ({"initial.x": np.ones(4)}, "--overwrite", "initial.x"),
    ({"run.stepz": 5}, "--overwrite", "stepz"),
])
def test_a_refused_run_changes_no_file(run, overrides, options, message):
    run({"initial.x": START}, output="a.h5")
    before = files()
    with pytest.raises(package.InputError, match=message):
        run(overrides, output="a.h5", options=options)
    assert files() == before


def test_overwriting_removes_only_the_arrays_of_the_replaced_result(run):
    with h5py.File("mine.h5", "w") as file:
        file["w"] = START
    run({"initial.x": START}, output="a.h5")
    os.rename("a.h5", "renamed.h5")
    others = set(files())
    run({"initial.x": 2 * START, "quenched.w": {"file": "mine.h5", "dataset": "w"}}, output="a.h5")
    result = run({"initial.x": 3 * START}, output="a.h5", options="--overwrite")
    assert set(files()) == others | {"a.h5", Path(tomllib.loads(result.attrs["input"])["initial"]["x"]["file"]).name}


def test_a_changed_file_of_arrays_is_neither_used_nor_replaced(run):
    run({"initial.x": START}, output="a.h5")
    with h5py.File(next(Path().glob("a.h5.arrays-*")), "r+") as file:
        file["initial.x"][0] = 7
    before = files()
    with pytest.raises(package.InputError, match="no longer holds"):
        run({"initial.x": START}, output="a.h5", options="--overwrite")
    assert files() == before


@pytest.mark.parametrize("overrides, message", [
    ({"initial.x": [1, np.nan, 2]}, r"initial.x\[1\] is nan"),
    ({"quenched.w": START * 1j}, "quenched.w is complex"),
    ({"initial.x": START.astype(object)}, "holds Python objects"),
    ({"initial.x": ["1", "2", "3"]}, "holds text"),
    ({"initial.x": np.ma.masked_equal(START, 2)}, "masked"),
    ({"initial.x": [[1, 2, 3], [1]]}, "different lengths"),
    ({"initial.x": np.ones((1, 1, 3))}, r"\(1, 1, 3\).*\(replicas, N\)"),
    ({"initial.x": []}, r"shape \(0,\)"),
    ({"initial.x": np.ones(4)}, "initial.x.*4"),
    ({"initial.x": np.ones((2, 3))}, "initial.x.*replicas"),
    ({"points.p": np.ones((2, 2))}, "one value for each point"),
    ({"points.p": [1, np.inf]}, r"points.p\[1\] is inf"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_wrong_array_is_refused_with_the_cause(run, overrides, message):
    with pytest.raises(package.InputError, match=message):
        run(overrides, output="a.h5")
    assert os.listdir() == []
