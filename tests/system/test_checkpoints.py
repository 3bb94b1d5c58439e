"""Runs that are stopped, killed or lengthened give the same bits as an uninterrupted run."""
import ctypes
import ctypes.util
import random
import shutil
import signal
import time

import h5py
import numpy as np
import pytest
from fault_helpers import ENDLESS, EVERYTHING, SWEEP, assert_partial_result_matches, committed, fault, files, stop

KEEP = "checkpoint.keep=true"


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", EVERYTHING)


@pytest.mark.parametrize("kind", [["run.N=2100"], SWEEP], ids=["single", "sweep"])
def test_three_stops_between_records_resume_on_different_rank_counts(gcmap, study, kind):
    whole = gcmap.run(study, *kind, output="whole.h5")
    for ranks, number, every in [(3, signal.SIGUSR1, 19), (1, signal.SIGTERM, 13), (2, signal.SIGINT, 11)]:
        said = stop(gcmap, study, *kind, f"checkpoint.every={every}", ranks=ranks, number=number, rank=ranks - 1)
        assert ("resuming" in said.stdout) == (ranks != 3)
        assert_partial_result_matches(gcmap.open("all.h5"), whole)
        assert gcmap.open("all.h5").complete == 0
    assert "resuming" in gcmap("run", study, *kind, "--resume", ranks=4).stdout
    gcmap.assert_same("all.h5", whole)
    assert files(gcmap) == ["all.h5", "all.toml", "whole.h5"]


def test_three_maps_on_four_ranks(gcmap, study):
    small = [study, "run.N=3", "trajectories.maps=all"]
    stop(gcmap, *small, "checkpoint.every=50", ranks=4)
    gcmap("run", *small, "--resume", ranks=4)
    gcmap.assert_same("all.h5", gcmap.run(*small))


def kill_and_resume(gcmap, study, kind, seed, kills):
    """Kills a run `kills` times, at a random write of a random rank or at a random time, and resumes it each time on a
    different number of ranks.

    Whenever a result is complete, it is checked and deleted. A chain is the sequence of runs that leads to one complete
    result. Returns the number of chains.
    """
    whole = gcmap.run(study, *kind, output="whole.h5")
    choose, ranks, killed, chains = random.Random(seed), 1, 0, 1
    while killed < kills:
        ranks = choose.choice([other for other in (1, 2, 3, 4) if other != ranks])
        arguments = ["run", study, *kind, f"checkpoint.every={choose.randint(30, 90)}", "--resume"]
        if killed % 2 == 1:
            job = gcmap.start(*arguments, ranks=ranks)
            job.wait_until("estimate")
            time.sleep(choose.uniform(0, 0.1))
            job.kill()
            code = job.process.returncode
        else:
            options = fault(gcmap, signal.SIGKILL, at=choose.randint(1, 150), rank=choose.randrange(ranks))
            code = gcmap(*arguments, ranks=ranks, expect=None, **options).code
        killed += code != 0
        assert "damaged" not in gcmap.jobs[-1].output and code not in (1, 2, 3), gcmap.jobs[-1].output
        if "all.h5" in files(gcmap):
            result = gcmap.open("all.h5")
            assert_partial_result_matches(result, whole)
            if result.complete:
                gcmap.assert_same(result, whole)
                chains += 1
                for path in gcmap.folder.glob("all.h5*"):
                    path.unlink()
    gcmap("run", study, *kind, "--resume")
    gcmap.assert_same("all.h5", whole)
    assert not any("lock" in name for name in files(gcmap))
    return chains


@pytest.mark.parametrize("kind", [[], SWEEP], ids=["single", "sweep"])
def test_a_few_kills_lose_nothing(gcmap, study, kind):
    kill_and_resume(gcmap, study, kind, seed=len(kind), kills=4)


@pytest.mark.long
@pytest.mark.parametrize("kind", [[], SWEEP, [KEEP], [*SWEEP, KEEP]], ids=["single", "sweep", "kept", "kept sweep"])
def test_a_thousand_kills_lose_nothing(gcmap, study, kind):
    print(f"250 kills in {kill_and_resume(gcmap, study, kind, seed=100 + len(kind), kills=250)} chains")


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def flip_a_bit(path):
    with h5py.File(path) as file:
        offset = file["array x"].id.get_offset()
    data = bytearray(path.read_bytes())
    data[offset + 8000] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("damage, ranks", [(truncate, 1), (flip_a_bit, 2)])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(gcmap, study, damage, ranks):
    for _ in range(2):
        stop(gcmap, study, "checkpoint.every=40")
    with h5py.File(gcmap.folder / "all.h5.checkpoint.previous") as file:
        t = file["ledger"][0, 2]
    damage(gcmap.folder / "all.h5.checkpoint")
    said = gcmap("run", study, "--resume", ranks=ranks)
    assert "all.h5.checkpoint is damaged" in said.stderr and "falling back" in said.stderr
    assert f"resuming at t = {t}\n" in said.stdout
    gcmap.assert_same("all.h5", gcmap.run(study))


def test_a_checkpoint_from_another_run_is_not_used(gcmap, study):
    stop(gcmap, study, "checkpoint.every=20")
    shutil.copy(gcmap.folder / "all.h5", gcmap.folder / "early.h5")
    stop(gcmap, study, "checkpoint.every=60")
    shutil.copy(gcmap.folder / "all.h5.checkpoint", gcmap.folder / "early.h5.checkpoint")
    said = gcmap("run", study, "--resume", "-o", "early.h5")
    assert "a later step than the result" in said.stderr and "starting again" in said.stderr
    other = gcmap.run(study, "run.seed=6", "--overwrite", output="all.h5")
    gcmap.assert_same(other, gcmap.run(study, "run.seed=6"))
    gcmap.assert_same("early.h5", gcmap.run(study))


def test_an_average_with_the_name_of_its_variable_goes_through_a_checkpoint(gcmap, study):
    gcmap("run", study, "average.x=x", "run.steps=50", "checkpoint.keep=true", "-o", "all.h5")
    gcmap.assert_same(gcmap.run(study, "average.x=x", "--resume", output="all.h5"), gcmap.run(study, "average.x=x"))


def test_a_changed_study_is_refused_with_its_key(gcmap, study):
    with h5py.File(gcmap.folder / "given.h5", "w") as file:
        file["q"] = np.zeros(1600)
    given = [study, 'quenched.q={file="given.h5", dataset="q"}']
    stop(gcmap, *given, "checkpoint.every=40")
    before = {name: (gcmap.folder / name).read_bytes() for name in files(gcmap) if name.startswith("all")}
    for change in ("parameters.a=1.81", "series.every=2", "run.steps=199"):
        assert change.split("=")[0] in gcmap("run", *given, change, "--resume", expect=2).stderr
    with h5py.File(gcmap.folder / "given.h5", "r+") as file:
        file["q"][7] = 1e-9
    assert "quenched.q reads from its file have changed" in gcmap("run", *given, "--resume", expect=2).stderr
    assert before == {name: (gcmap.folder / name).read_bytes() for name in files(gcmap) if name.startswith("all")}


def test_resume_starts_a_new_run_and_leaves_a_complete_one(gcmap, study):
    gcmap("run", study, "--resume")
    before = (gcmap.folder / "all.h5").read_bytes()
    assert "nothing to do" in gcmap("run", study, "--resume").stdout
    assert (gcmap.folder / "all.h5").read_bytes() == before


@pytest.mark.parametrize("kind", [[], [*SWEEP, "series.last=50", "trajectories.last=4"], [*SWEEP, "--part", "0/2"]],
                         ids=["single", "windows", "part"])
def test_a_run_with_a_kept_checkpoint_continues_from_its_end(gcmap, study, kind):
    arguments = [study, KEEP, *kind, "-o", "all.h5"]
    gcmap("run", *arguments, "run.steps=100", ranks=2)
    stop(gcmap, *arguments, "run.steps=150", "checkpoint.every=17")
    assert "resuming" in gcmap("run", *arguments, "--resume", ranks=3).stdout
    gcmap.assert_same("all.h5", gcmap.run(study, *kind))


def test_a_run_without_a_kept_checkpoint_is_lengthened_from_its_start(gcmap, study):
    gcmap("run", study, "run.steps=100")
    assert "starting from t = 0" in gcmap("run", study, "--resume").stdout
    gcmap.assert_same("all.h5", gcmap.run(study))


def test_single_precision_resumes_bit_for_bit(gcmap, study):
    stop(gcmap, study, "run.precision=single", "checkpoint.every=33")
    resumed = gcmap.run(study, "run.precision=single", "--resume", output="all.h5")
    gcmap.assert_same(resumed, gcmap.run(study, "run.precision=single"))


def test_timed_checkpoints_are_written_and_a_signal_to_a_finished_rank_stops_the_run(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    job = gcmap.start("run", study, "sweep.a=[1.9, 3]", "checkpoint.every=0.2s", ranks=2)
    job.wait_until(lambda: "endless.h5.checkpoint.previous" in files(gcmap))
    job.signal(signal.SIGTERM, rank=1)
    job.wait(75)
    assert 0 < committed(gcmap, "endless.h5")[0] < committed(gcmap, "endless.h5")[1] == 1e8


def test_the_run_stops_within_its_walltime(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    assert "before the time limit" in gcmap("run", study, "--walltime", "2s", ranks=2, expect=75, timeout=20).stdout
    with h5py.File(gcmap.folder / "endless.h5.checkpoint") as file:
        assert file["ledger"][0, 2] == committed(gcmap, "endless.h5") > 0


@pytest.mark.long
def test_a_checkpoint_that_is_faster_than_estimated_leaves_time_for_more_steps(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    gcmap("run", study, "run.N=1.3e8", "--walltime", "15s", expect=75)
    previous = gcmap.folder / "endless.h5.checkpoint.previous"
    if not previous.exists() and gcmap.open("endless.h5").seconds_writing > 2:
        pytest.skip("the disk was too slow for a second checkpoint")
    with h5py.File(previous) as file:
        assert committed(gcmap, "endless.h5") > file["ledger"][0, 2]


def set_current_step(gcmap, name, t):
    """Edits the checkpoint and the result of a stopped run so that it appears to be at step t."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype = ctypes.c_int64
    with h5py.File(gcmap.folder / f"{name}.checkpoint", "r+") as file:
        file["ledger"][0, 2] = t
        ledger = file["ledger"][()].tobytes()
        file.attrs.modify("ledger_hash", xxh3(ledger, ctypes.c_size_t(len(ledger))))
    with h5py.File(gcmap.folder / name, "r+") as file:
        file["committed_t"][()] = t


def test_steps_past_two_to_the_32(gcmap):
    study = gcmap.write("far.toml", """
        [initial]
        x = 0
        [fields]
        A = "mean(x)"
        [update]
        x = "t"
        [run]
        N = 600
        transient = 4294967280
        steps = 40
        [trajectories]
        every = 7
    """)
    stop(gcmap, study, "checkpoint.every=10")
    set_current_step(gcmap, "far.h5", 2**32 - 30)
    stop(gcmap, study, "checkpoint.every=17")
    assert committed(gcmap, "far.h5") == 2**32 + 4
    result = gcmap.run(study, "--resume", output="far.h5", ranks=2)
    np.testing.assert_array_equal(result.t, 2**32 + np.arange(-16, 25))
    assert (result.A == result.t - 1).all() and (result.x == result.t_trajectory - 1).all()
    assert (result.A_mean, result.A_var, result.committed_t) == (2**32 + 3, 140, 2**32 + 24)


@pytest.mark.long
def test_a_state_above_2_gib_on_one_rank(gcmap):
    study = gcmap.write("large.toml", """
        [initial]
        x = "i"
        [fields]
        A = "max(x)"
        [update]
        x = "x + 1"
        [run]
        N = 560e6
        steps = 4
        [trajectories]
        every = 4
        last = 1
    """)
    stop(gcmap, study, "checkpoint.every=2", ranks=2)
    gcmap("run", study, "--resume", timeout=600)
    with h5py.File(gcmap.folder / "large.h5") as file:
        np.testing.assert_array_equal(file["A"], 560e6 - 1 + np.arange(5))
        for first in range(0, 560_000_000, 20_000_000):
            maps = np.arange(first, first + 20_000_000)
            assert np.array_equal(file["x"][0, first:first + len(maps)], maps + 4)
    (gcmap.folder / "large.h5").unlink()
