"""Full disks, dead ranks and second jobs end a run with a message, and leave a result that can be trusted."""
import signal

import numpy as np
import pytest
from fault_helpers import ENDLESS, EVERYTHING, assert_partial_result_matches, committed, fault, files


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", EVERYTHING)


@pytest.mark.parametrize("file, rank, at", [(".h5.new", 0, 1), (".h5", 3, 3), (".checkpoint.new", 2, 8)],
                         ids=["creating", "recording", "checkpointing"])
def test_a_disk_that_fills_on_one_of_four_ranks_is_reported_once(gcmap, study, file, rank, at):
    arguments = ["run", study, "checkpoint.every=50", "--resume"]
    said = gcmap(*arguments, ranks=4, expect=1, timeout=60, **fault(gcmap, "full", at, file, rank))
    assert sum(line.startswith("gcmap:") and "No space left" in line for line in said.stderr.splitlines()) == 1
    assert not any(name.endswith((".new", ".lock")) for name in files(gcmap))
    whole = gcmap.run(study)
    if file != ".h5.new":
        assert_partial_result_matches(gcmap.open("all.h5"), whole)
        assert gcmap.open("all.h5").complete == 0
    gcmap(*arguments)
    gcmap.assert_same("all.h5", whole)


@pytest.mark.long
@pytest.mark.parametrize("ranks", [1, 4])
def test_a_disk_may_fill_at_any_write(gcmap, study, ranks):
    whole = gcmap.run(study)
    for at in range(1, 1000, 7):
        arguments = ["run", study, "checkpoint.every=120", "-o", f"full{at}.h5", "--resume"]
        said = gcmap(*arguments, ranks=ranks, expect=None, timeout=60, **fault(gcmap, "full", at))
        assert said.code == 0 or (said.code == 1 and "No space left" in said.stderr), said.output
        gcmap(*arguments)
        gcmap.assert_same(f"full{at}.h5", whole)
        if said.code == 0:
            break
    assert at > 50


def test_a_result_that_cannot_fit_is_refused_at_the_start(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    earlier = gcmap.write("endless.h5", "an earlier result")
    said = gcmap("run", study, "trajectories.every=1", "run.steps=1e10", "--overwrite", expect=1, timeout=20)
    assert "no space on the disk for endless.h5: it takes 7.11 PiB" in said.stderr
    said = gcmap("run", study, "series.last=1e6", "--overwrite", expect=1, wrapper=["prlimit", "--fsize=8000000"])
    assert "File too large" in said.stderr
    assert earlier.read_text() == "an earlier result" and files(gcmap) == ["endless.h5", "endless.toml"]


def test_a_running_result_can_be_read_but_not_written(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    arguments = ["run", study, "run.steps=2e6", "series.last=1e9"]
    job = gcmap.start(*arguments, ranks=2)
    job.wait_until(lambda: "endless.h5" in files(gcmap) and committed(gcmap, "endless.h5") >= 10)
    for option in ("--resume", "--overwrite"):
        assert "another job is writing" in gcmap(*arguments, option, expect=2).stderr
    t = committed(gcmap, "endless.h5")
    running = gcmap.open("endless.h5", engine="netcdf4")
    assert running.complete == 0 and running.A[:t + 1].notnull().all() and np.isnan(running.A[-1])

    job.signal(signal.SIGKILL, rank=1)
    assert job.wait(expect=None, timeout=60).code != 0
    job.wait_until(lambda: not job.rank_pids())
    gcmap(*arguments, "--resume", "--walltime", "0.1s", expect=75)
    np.testing.assert_array_equal(gcmap.open("endless.h5").A[:11], gcmap.run(study, "run.steps=10", "series.last=11").A)


def test_a_stuck_rank_ends_the_job(gcmap, study):
    said = gcmap("run", study, ranks=2, env={"GCMAP_TIMEOUT": "1.5"}, expect=None, timeout=60,
                 **fault(gcmap, signal.SIGSTOP, file=".h5", rank=1))
    assert said.code != 0 and "another rank is stuck or lost" in said.stderr
