"""The Python package opens results lazily, masks what is not written, and runs studies."""
import os
import re
import signal

import h5py
import numpy as np
import pytest
import xarray as xr

import gcmap as package

STUDY = {"model": "logistic", "run": {"N": 5, "transient": 10, "steps": 20}}


@pytest.fixture
def run(gcmap, monkeypatch):
    """package.run in the test's folder, with the built program."""
    gcmap.enter(monkeypatch)
    options = ["--device", gcmap.device, "--threads", "1"]
    return lambda *arguments, **more: package.run(*arguments, options=options, **more)


def test_a_dict_on_two_ranks_equals_the_file_on_the_command_line(gcmap, run):
    gcmap.write("my model.toml", gcmap("models", "logistic").stdout)
    result = run(STUDY | {"model": gcmap.folder / "my model.toml", "sweep": {"eps": np.array([0.1, 0.2])}},
                 {"sweep.a": {"from": 1.5, "to": 2, "count": np.int64(3)}, "observe.m": "mean(x)"}, ranks=2)
    assert os.listdir() == ["my model.toml"]
    gcmap.write("study.toml", """
        model = "logistic"
        run = { N = 5, transient = 10, steps = 20 }
        sweep = { eps = [0.1, 0.2], a = [1.5, 1.75, 2] }
        observe = { m = "mean(x)" }""")
    gcmap.assert_same(result, gcmap.run("study.toml"))


@pytest.mark.parametrize("overrides, options", [
    ("'sweep.a={from=1, to=2, count=3}' run.steps=5", "--device cpu --threads 1"),
    (["sweep.a={from=1, to=2, count=3}", "run.steps=5"], ["--device", "cpu", "--threads", 1]),
    ({"sweep.a": "{from=1, to=2, count=3}", "run.steps": "5"}, ["--device=cpu"]),
])
def test_run_accepts_the_command_line_syntax(gcmap, monkeypatch, overrides, options):
    gcmap.enter(monkeypatch)
    result = package.run(STUDY, overrides, options=options)
    assert result.a.values.tolist() == [1, 1.5, 2] and result.t.values.tolist() == list(range(10, 16))


def test_errors_carry_the_solvers_message(run):
    with pytest.raises(package.InputError, match="steps"):
        run(STUDY, {"run.stepz": 5})
    with pytest.warns(RuntimeWarning, match="diverged"):
        assert run(STUDY, {"parameters.a": 5}).diverged_at >= 0


def test_what_is_not_committed_is_masked(run):
    tables = {"sweep": {"a": [1.5, 1.6, 1.7]}, "trajectories": {"every": 5}, "clusters": {"tolerances": [1e-8]}}
    with run(STUDY | tables, output="a.h5") as whole:
        whole.load()
    with h5py.File("a.h5", "r+") as file:
        file.attrs["complete"], file["committed_t"][:] = 0, [30, 19, -1]
    with package.open("a.h5") as result:
        expected = whole.x.where(whole.t_trajectory <= result.committed_t).values
        for key in [np.s_[:], np.s_[1], np.s_[1, 1], np.s_[1, 2, 0], np.s_[::-1, 1::2], np.s_[:, 2], np.s_[[2, 0], 1:]]:
            np.testing.assert_array_equal(result.x[key], expected[key])
        assert result.A.count("t").values.tolist() == [21, 10, 0]
        for name in ("A_mean", "clusters"):
            xr.testing.assert_equal(result[name], whole[name].where(whole.a == 1.5))


def test_a_running_job_can_be_opened_and_drawn(gcmap):
    gcmap.write("study.toml", """
        model = "logistic"
        run = { N = 1e4, steps = 1e9 }
        series = { every = 1e4 }
        trajectories = { maps = 2, every = 1e4 }
        checkpoint = { every = 2e4 }""")
    path = gcmap.folder / "study.h5"

    def has_records():
        try:
            with package.open(path) as result:
                return result.committed_t >= 20_000
        except package.InputError:
            return False

    job = gcmap.start("run", "study.toml")
    job.wait_until(has_records)
    with package.open(path) as result:
        assert result.x.count() == 2 * result.A.count() == 2 * (result.committed_t // 10_000 + 1)
        assert "unfinished" in package.plot(result, gcmap.folder / "a.png", dpi=40).texts[0].get_text()
        job.signal(signal.SIGTERM)
        job.wait(expect=75)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "study.toml").write_text("[run]")
    h5py.File(tmp_path / "empty.h5", "w").close()
    for name, message in [("missing.h5", "No such file"), ("study.toml", "HDF5"), ("empty.h5", "not a result")]:
        with pytest.raises(package.InputError, match=message):
            package.open(tmp_path / name)


@pytest.mark.parametrize("name", ["src/python/pyproject.toml", "CITATION.cff"])
def test_the_version_is_the_programs(gcmap, name):
    version = re.search(r"^version\W+([\d.]+)", (gcmap.root / name).read_text(), re.MULTILINE)[1]
    assert f"gcmap {version}" in gcmap("--version").stdout
