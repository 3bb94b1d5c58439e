"""Sweeps on any ranks and in parts, against single runs; and `gcmap merge`."""
import itertools
import shutil
import signal

import numpy as np
import pytest
from fault_helpers import EVERYTHING, SWEEP, fault, files

MANY = """
    model = "logistic"
    [run]
    N = 3
    steps = 2
    [sweep]
    a = { from = 1.4, to = 2, count = 1000 }
    [series]
    last = 0
"""
ONE_SERIES = ["parameters.a=1.9", "series.last=1e9"]


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", EVERYTHING)


def test_each_point_equals_its_single_run(gcmap, study):
    maps = "trajectories.maps=[39, 2]"
    sweep = gcmap.run(study, *SWEEP, maps).drop_vars("rest")
    for a, n in itertools.product([1.7, 2.5, 1.8], [40, 1600]):
        single = gcmap.run(study, f"parameters.a={a}", f"run.N={n}", maps, expect=3 if a == 2.5 else 0)
        point = sweep.sel(eps=0.1, a=a, N=n, replica=0, drop=True).isel(map=slice(n))
        gcmap.assert_same(point, single)
    assert (sweep.A_mean.sel(replica=0) != sweep.A_mean.sel(replica=1)).all()
    np.testing.assert_array_equal((sweep.diverged_at >= 0).mean(["eps", "N", "replica"]), [0, 1, 0])


def test_any_division_gives_the_same_file(gcmap, study):
    assert "diverged: 6 of 18 systems" in gcmap("run", study, *SWEEP).stdout
    for ranks in (2, 3, 4):
        gcmap.assert_same(gcmap.run(study, *SWEEP, ranks=ranks), "all.h5")
    gcmap.assert_same(gcmap.run(study, *SWEEP, "--exchange", "mpi", ranks=3), "all.h5")


@pytest.mark.parametrize("ranks", [1, 3])
def test_n_may_be_the_last_axis(gcmap, ranks):
    study = gcmap.write("many.toml", MANY)
    result = gcmap.run(study, "sweep.N=[5, 3, 4]", "series.last=2", ranks=ranks)
    assert result.A.dims == ("a", "N", "t")
    gcmap.assert_same(result.sel(N=3, drop=True), gcmap.run(study, "series.last=2"))


@pytest.mark.parametrize("parts", [1, 4])
def test_merged_parts_are_the_undivided_run(gcmap, study, parts):
    whole = gcmap.run(study, *SWEEP)
    names = [f"all.part{part}.h5" for part in range(parts)]
    for part in range(parts):
        gcmap("run", study, *SWEEP, "--part", f"{part}/{parts}", ranks=1 + (part == 1))
    gcmap("merge", *reversed(names), "-o", "merged.h5")
    merged = gcmap.open("merged.h5")
    gcmap.assert_same(merged, whole)
    assert (merged.input, merged.complete, merged.parts) == (whole.input, 1, 1)
    if parts > 1:
        systems = np.concatenate([gcmap.open(name).system for name in names])
        np.testing.assert_array_equal(np.sort(systems), np.arange(18))


def test_merge_names_what_is_wrong_with_the_parts(gcmap):
    study = gcmap.write("many.toml", MANY)
    for part, extra in enumerate([[], [], ["run.seed=1"]]):
        gcmap("run", study, *extra, "--part", f"{part}/5")
    gcmap("run", study, "--part", "3/5", expect=None, **fault(gcmap, signal.SIGKILL, file=".h5"))
    shutil.copy(gcmap.folder / "many.part1.h5", gcmap.folder / "copy.h5")
    before = files(gcmap)
    message = gcmap("merge", *(f"many.part{k}.h5" for k in range(4)), "copy.h5", "-o", "merged.h5", expect=2).stderr
    for cause in ("many.part2.h5 is from another study than many.part0.h5: run.seed differs", "part 4 of 5 is missing",
                  "many.part3.h5 is unfinished", "part 1 was given twice: many.part1.h5 and copy.h5"):
        assert cause in message
    assert files(gcmap) == before
    assert "--part 1/5" in gcmap("run", study, "--part", "0/5", "--resume", "-o", "copy.h5", expect=2).stderr
    assert "too few for 1,001 parts" in gcmap("run", study, "--part", "0/1001", expect=2).stderr


def test_merge_overwrites_only_when_asked_and_never_a_part(gcmap):
    gcmap("run", gcmap.write("many.toml", MANY), "--part", "0/1")
    gcmap.write("merged.h5", "an earlier result")
    assert "--overwrite" in gcmap("merge", "many.part0.h5", "-o", "merged.h5", expect=2).stderr
    assert "one of the parts" in gcmap("merge", "many.part0.h5", "-o", "many.part0.h5", "--overwrite", expect=2).stderr
    gcmap("merge", "many.part0.h5", "-o", "merged.h5", "--overwrite")
    gcmap.assert_same("merged.h5", "many.part0.h5")


def test_a_part_takes_its_share_of_the_disk(gcmap):
    study = gcmap.write("many.toml", MANY)
    gcmap("run", study, "run.replicas=50")
    gcmap("run", study, "run.replicas=50", "--part", "3/10")
    assert (gcmap.folder / "many.part3.h5").stat().st_size < (gcmap.folder / "many.h5").stat().st_size / 8


def test_a_sweep_in_several_batches_equals_one_in_a_single_batch(gcmap):
    study = gcmap.write("many.toml", MANY)
    arguments = ["initial.x=0.1*(i + 1)", "run.replicas=251"]
    assert "in batches of" in gcmap("run", study, *arguments).stdout
    result = gcmap.open("many.h5")
    alone = gcmap.run(study, arguments[0])
    assert (result.A_mean == alone.A_mean).all() and (result.committed_t == 2).all()


@pytest.mark.long
@pytest.mark.parametrize("few, many", [
    (["run.replicas=500"], ["run.replicas=5000"]),
    ([*ONE_SERIES, "run.steps=2e6"], [*ONE_SERIES, "run.steps=2e7"]),
])
def test_memory_grows_with_neither_systems_nor_steps(gcmap, few, many):
    study = gcmap.write("many.toml", MANY)

    def peak_kib(arguments):
        return int(gcmap("run", study, *arguments, "--overwrite", wrapper=["time", "-f", "%M"]).stderr.split()[-1])

    assert peak_kib(many) < peak_kib(few) + 50_000
