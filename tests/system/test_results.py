"""The result file of one run, against a plain numpy loop."""
import functools
import os
import pty
import subprocess

import h5py
import numpy as np
import pytest
import xarray as xr
from fault_helpers import ENDLESS, EVERYTHING, SWEEP, files

PLAIN = """
    model = "logistic"
    [initial]
    x = "i/N - 0.4"
    [run]
    N = 1300
    transient = 10
    steps = 300
"""


def reduction_tree_mean(terms):
    y = np.concatenate([terms, np.zeros(-len(terms) % 512)]).reshape(-1, 512)
    while y.shape[1] > 1:
        y = y[:, :y.shape[1] // 2] + y[:, y.shape[1] // 2:]
    y = y[:, 0]
    while len(y) > 1:
        y = np.append(y, np.zeros(len(y) % 2))
        y = y[0::2] + y[1::2]
    return y[0] / len(terms)


@functools.cache
def plain_loop(a=1.99, n=1300, last_t=310, eps=0.1):
    """x and A at t = 0 ... last_t."""
    x, states, fields = np.arange(n) / n - 0.4, [], []
    with np.errstate(all="ignore"):
        for _ in range(last_t + 1):
            f = 1 - a * (x * x)
            states.append(x)
            fields.append(reduction_tree_mean(f))
            x = (1 - eps) * f + eps * fields[-1]
    return np.array(states), np.array(fields)


@pytest.fixture
def plain(gcmap):
    return gcmap.write("plain.toml", PLAIN)


@pytest.mark.parametrize("ranks", [1, 3])
def test_records_and_statistics_are_those_of_the_plain_loop(gcmap, plain, ranks):
    result = gcmap.run(plain, "series.every=4", "series.last=20", "trajectories.every=9", "average.square=x*x",
                       "histogram.x={from=-1, to=1, bins=10}", ranks=ranks)
    x, field = plain_loop()
    np.testing.assert_array_equal(result.t, np.arange(10, 311, 4)[-20:])
    np.testing.assert_array_equal(result.A, field[result.t])
    np.testing.assert_array_equal(result.i, np.arange(1300))
    np.testing.assert_array_equal(result.t_trajectory, np.arange(10, 311, 9))
    np.testing.assert_array_equal(result.x, x[10::9])
    assert (result.A_min, result.A_max) == (field[10:].min(), field[10:].max())
    np.testing.assert_allclose([result.A_mean, result.A_var], [field[10:].mean(), field[10:].var()], rtol=1e-12)
    assert 0 < result.A_error < field[10:].std()
    np.testing.assert_allclose(result.square_average, (x[10:] ** 2).mean(axis=0), rtol=1e-13)
    counts, edges = np.histogram(x[10::4], bins=10, range=(-1, 1))
    np.testing.assert_array_equal(result.x_histogram, counts)
    np.testing.assert_allclose(result.x_bin, (edges[1:] + edges[:-1]) / 2)
    assert (result.diverged_at, result.committed_t, result.complete) == (-1, 310, 1)


def test_listed_maps_keep_their_order_across_ranks(gcmap, plain):
    maps = [1299, 5, 4, 700, 512, 511]
    result = gcmap.run(plain, f"trajectories.maps={maps}", 'trajectories.variables=["x", "q"]', "quenched.q=2*i",
                       "observe.mean_q=mean(q)", ranks=3)
    np.testing.assert_array_equal(result.i, maps)
    np.testing.assert_array_equal(result.x, plain_loop()[0][10:, maps])
    assert result.q.dims == ("i",)
    np.testing.assert_array_equal(result.q, 2 * np.array(maps))


def test_both_engines_of_xarray_see_the_same_named_dimensions(gcmap):
    gcmap("run", gcmap.write("all.toml", EVERYTHING), *SWEEP)
    result = gcmap.open("all.h5", engine="netcdf4")
    gcmap.assert_same(result, "all.h5")
    system = ("eps", "a", "N", "replica")
    own = {"A": ("t",), "spread_error": (), "x": ("t_trajectory", "i"), "q": ("i",), "height_average": ("map",),
           "lyapunov": ("exponent",), "lyapunov_error": ("exponent",), "cluster_sizes": ("tolerance", "cluster"),
           "distinct_states": (), "A_histogram": ("A_bin",), "rest": ()}
    assert {name: result[name].dims for name in own} == {name: system + dims for name, dims in own.items()}
    assert (result.format_version, result.complete, result.last_t) == (1, 1, 225)
    assert result.seconds_stepping > 0
    np.testing.assert_array_equal(result.rest, 1 - 0.1)
    np.testing.assert_array_equal(result.x.sel(a=1.7).isnull().any(["eps", "replica", "t_trajectory"]),
                                  result.i.values >= result.N.values[:, None])
    with h5py.File(gcmap.folder / "all.h5") as file:
        reals = np.concatenate([np.ravel(each) for each in file.values() if each.dtype == float])
    assert set(reals[np.isnan(reals)].view(np.uint64)) == {0x7ff8000000000000}
    assert files(gcmap) == ["all.h5", "all.toml"]

    gcmap.assert_same(gcmap.run(gcmap.write("again.toml", result.input)), result)


def test_a_single_system_that_diverges_keeps_its_records_until_then(gcmap, plain):
    x, field = plain_loop(a=2.6, last_t=40)
    at = np.argmin(np.isfinite(field))
    arguments = ["parameters.a=2.6", "run.transient=0", "trajectories.maps=3", "clusters.tolerances=[0.1]"]
    finished = gcmap("run", plain, *arguments, "run.steps=1e5", ranks=2, expect=3)
    assert f"diverged at t = {at}" in finished.stderr
    result = gcmap.open("plain.h5")
    assert (result.diverged_at, result.committed_t, result.complete, result.clusters) == (at, 100_000, 1, -1)
    np.testing.assert_array_equal(result.A[:at + 1], field[:at + 1])
    np.testing.assert_array_equal(result.x[:at + 1], x[:at + 1, :3])
    assert result.A[at + 1:].isnull().all() and result.x[at + 1:].isnull().all() and result.A_mean.isnull()


def test_a_run_stops_when_its_only_system_has_diverged(gcmap):
    gcmap("run", gcmap.write("endless.toml", ENDLESS), "parameters.a=3", expect=3, timeout=20)


def test_divergence_is_found_in_a_last_state_that_no_field_depends_on(gcmap, plain):
    overflow = "update.x=where(t == 309 and i == 1299, 1/0, x)"
    gcmap("run", plain, "fields.A=mean(x, where=i < 5)", overflow, ranks=2, expect=3)
    result = gcmap.open("plain.h5")
    assert result.diverged_at == 310 and result.A.notnull().all() and result.A_mean.isnull()


def test_a_run_goes_on_from_the_last_record_of_a_result(gcmap, plain):
    gcmap("run", plain, "run.steps=90", "trajectories.every=45", "-o", "first.h5")
    start = 'initial.x={file="first.h5", dataset="x"}'
    result = gcmap.run(plain, start, "run.transient=0", "run.steps=210", ranks=2)
    np.testing.assert_array_equal(result.A, plain_loop()[1][100:])
    assert "also the result" in gcmap("run", plain, start, "-o", "first.h5", "--overwrite", expect=2).stderr


def test_a_result_with_its_maps_out_of_order_is_refused_as_initial_values(gcmap, plain):
    gcmap("run", plain, "run.N=3", "trajectories.maps=[2,0,1]", "-o", "first.h5")
    assert "out of order" in gcmap("run", plain, "run.N=3", 'initial.x={file="first.h5", dataset="x"}', expect=2).stderr


def test_every_system_of_a_sweep_reads_the_file(gcmap, plain):
    with h5py.File(gcmap.folder / "given.h5", "w") as file:
        file["start"] = (np.arange(1300) / 1300 - 0.4)[:, None]
    result = gcmap.run(plain, 'initial.x={file="given.h5", dataset="start"}', "sweep.a=[1.99, 1.7]")
    np.testing.assert_array_equal(result.A, [plain_loop(a)[1][10:] for a in (1.99, 1.7)])


@pytest.mark.parametrize("source, cause", [
    ('file="none.h5", dataset="x"', "none.h5"),
    ('file="plain.toml", dataset="x"', "cannot open"),
    ('file="given.h5", dataset="x"', "it holds: holed, short, words"),
    ('file="given.h5", dataset="short"', "has 7 values in a record, and N is 1,300"),
    ('file="given.h5", dataset="words"', "holds no plain numbers"),
    ('file="given.h5", dataset="holed"', "NaN at map 12"),
])
def test_a_bad_input_file_is_named_and_an_earlier_result_is_kept(gcmap, plain, source, cause):
    with h5py.File(gcmap.folder / "given.h5", "w") as file:
        file.update(short=np.ones(7), words=np.array([b"x"] * 1300), holed=np.where(np.arange(1300) == 12, np.nan, 0))
    earlier = gcmap.write("plain.h5", "an earlier result")
    assert cause in gcmap("run", plain, f"initial.x={{{source}}}", "--overwrite", expect=2).stderr
    assert earlier.read_text() == "an earlier result"


def test_an_existing_file_is_replaced_only_when_asked(gcmap, plain):
    earlier = gcmap.write("plain.h5", "an earlier result")
    assert "--overwrite" in gcmap("run", plain, expect=2).stderr
    assert "not a gcmap result" in gcmap("run", plain, "--resume", expect=2).stderr
    assert "ranks with as much memory each" in gcmap("run", plain, "run.N=1e13", "--overwrite", expect=2).stderr
    assert "folder that exists" in gcmap("run", plain, "-o", "nowhere/plain.h5", expect=2).stderr
    assert earlier.read_text() == "an earlier result" and files(gcmap) == ["plain.h5", "plain.toml"]
    assert gcmap.run(plain, "--overwrite", output="plain.h5").complete == 1


def test_ranks_write_to_any_name_that_mpi_can_take(gcmap, plain):
    name = "ufs:ε = 0.1, 100%s.h5".rjust(199, "_")
    gcmap("run", plain, "checkpoint.every=200", "-o", name, ranks=2)
    assert "too long" in gcmap("run", plain, "-o", "_" + name, ranks=2, expect=2).stderr
    assert files(gcmap) == [name, "plain.toml"]


def test_a_link_to_another_disk_is_followed(gcmap, plain):
    (gcmap.folder / "scratch").mkdir()
    (gcmap.folder / "plain.h5").symlink_to("scratch/far.h5")
    gcmap("run", plain)
    assert (gcmap.folder / "plain.h5").is_symlink() and gcmap.open("scratch/far.h5").complete == 1


def test_single_precision_warns(gcmap, plain):
    assert "false clusters" in gcmap("run", plain, "run.precision=single", "--quiet").stderr


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_progress_bar_appears_only_on_terminals(gcmap, ranks):
    job = gcmap.start("run", gcmap.write("endless.toml", ENDLESS), "--overwrite", "--walltime", "1.5s", ranks=ranks)
    assert "\r" not in job.wait(75).stdout and "updates/s" in job.output
    screen, terminal = pty.openpty()
    subprocess.run(job.command, cwd=gcmap.folder, env=gcmap.env, stdin=subprocess.DEVNULL, stdout=terminal,
                   stderr=terminal, timeout=60)
    shown = os.read(screen, 4096).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert "\r[....." in shown and " left" in shown


@pytest.mark.long
def test_trajectories_too_large_to_prefill_end_in_nan_after_a_divergence(gcmap, plain):
    gcmap("run", plain, "parameters.a=3", "run.transient=0", "run.steps=4000", "run.N=1e4", "trajectories.every=1",
          ranks=2, expect=3)
    with xr.open_dataset(gcmap.folder / "plain.h5") as result:
        at = int(result.diverged_at)
        assert result.x[at - 1].notnull().all() and result.x[at + 1:].isnull().all()
