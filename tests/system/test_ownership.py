"""A job changes only files that it opened or created, even if the user renames or replaces them during the run."""
import shutil
import signal

import h5py
import numpy as np
import pytest
from fault_helpers import ENDLESS, EVERYTHING, Suspended, contents, fault, files, preloaded, stop

RANKS = pytest.mark.parametrize("ranks", [1, 2])


@pytest.fixture
def study(gcmap):
    return gcmap.write("all.toml", EVERYTHING)


def remove(gcmap, pattern):
    for path in gcmap.folder.glob(pattern):
        path.unlink()


@RANKS
@pytest.mark.parametrize("file, arguments", [(".h5", []), (".h5", ["checkpoint.every=30"]), (".h5.new", []),
                                             (".checkpoint.new", ["checkpoint.every=30"])],
                         ids=["recording", "before a checkpoint", "creating", "in a checkpoint"])
def test_a_job_leaves_the_files_of_its_successor_alone(gcmap, study, ranks, file, arguments):
    first = Suspended(gcmap, study, *arguments, ranks=ranks, file=file)
    remove(gcmap, "all.h5*")
    stop(gcmap, study, "run.seed=6", "checkpoint.every=40")
    of_second = contents(gcmap, "all.h5*")
    said = first.finish(expect=1)
    assert "is no longer the file" in said.stderr or "was removed or replaced" in said.stderr
    assert contents(gcmap, "all.h5*") == of_second


def test_a_job_leaves_the_lock_and_the_pending_file_of_its_successor_alone(gcmap, study):
    first = Suspended(gcmap, study, "checkpoint.every=30", file=".checkpoint.new")
    remove(gcmap, "all.h5*")
    second = Suspended(gcmap, study, "run.seed=6", "checkpoint.every=30", file=".checkpoint.new")
    first.finish(expect=1)
    assert "another job is writing" in gcmap("run", study, "--overwrite", expect=2).stderr
    second.finish(expect=0)
    gcmap.assert_same("all.h5", gcmap.run(study, "run.seed=6"))


def test_a_job_gives_way_to_one_that_has_taken_its_lock(gcmap, study):
    first = Suspended(gcmap, study)
    remove(gcmap, "*.lock")
    second = Suspended(gcmap, study, "--resume")
    assert "another job is now writing" in first.finish(expect=1).stderr
    second.finish(expect=0)
    gcmap.assert_same("all.h5", gcmap.run(study))


@RANKS
@pytest.mark.parametrize("other, cause", [
    ("run.seed=6", "another file was copied onto all.h5"),
    ("run.steps=300", "all.h5"),  # HDF5 fails on a file of another size before gcmap's own check runs
])
def test_a_job_notices_that_another_result_was_copied_onto_its_own(gcmap, study, ranks, other, cause):
    gcmap("run", study, other, "-o", "other.h5")
    job = Suspended(gcmap, study, ranks=ranks)
    shutil.copyfile(gcmap.folder / "other.h5", gcmap.folder / "all.h5")
    assert cause in job.finish(expect=1).stderr


@RANKS
def test_a_result_that_is_renamed_without_its_checkpoints_does_not_start_again(gcmap, study, ranks):
    stop(gcmap, study, "checkpoint.every=40")
    (gcmap.folder / "all.h5").rename(gcmap.folder / "new.h5")
    before = contents(gcmap, "*")
    resume = ["run", study, "-o", "new.h5", "--resume"]
    assert "Rename all.h5.checkpoint to new.h5.checkpoint" in gcmap(*resume, ranks=ranks, expect=2).stderr
    assert contents(gcmap, "*") == before
    (gcmap.folder / "all.h5.checkpoint").rename(gcmap.folder / "new.h5.checkpoint")
    assert "resuming at" in gcmap(*resume).stdout
    gcmap.assert_same("new.h5", gcmap.run(study))


def test_the_checkpoint_of_another_study_does_not_prevent_a_resume(gcmap, study):
    stop(gcmap, study, "checkpoint.every=40")
    stop(gcmap, study, "checkpoint.every=40", "run.seed=6", "-o", "other.h5")
    remove(gcmap, "other.h5")
    remove(gcmap, "all.h5.checkpoint*")
    assert "starting from t = 0" in gcmap("run", study, "--resume").stdout
    gcmap.assert_same("all.h5", gcmap.run(study))


def test_a_checkpoint_is_not_called_a_damaged_result(gcmap, study):
    stop(gcmap, study, "checkpoint.every=40")
    assert "is a checkpoint" in gcmap("info", "all.h5.checkpoint", expect=2).stderr


def test_a_job_ends_when_its_result_is_removed(gcmap, study):
    job = Suspended(gcmap, study, "run.steps=1e12", "series.last=1", "trajectories.maps=0", "quenched.q=0*i")
    remove(gcmap, "all.h5")
    assert "all.h5 was removed" in job.finish(expect=1).stderr
    assert files(gcmap) == ["all.toml"]


def test_a_removal_on_nfs_is_not_mistaken_for_a_rename(gcmap, study):
    job = Suspended(gcmap, study)
    (gcmap.folder / "all.h5").rename(gcmap.folder / ".nfs000000000001e2c700000001")
    assert "all.h5 was removed" in job.finish(expect=1).stderr


def test_a_job_ends_when_its_folder_is_renamed(gcmap, study):
    (gcmap.folder / "before").mkdir()
    job = Suspended(gcmap, study, "-o", "before/all.h5")
    (gcmap.folder / "before").rename(gcmap.folder / "after")
    assert "the folder of before/all.h5 was renamed" in job.finish(expect=1).stderr


@RANKS
def test_a_result_that_is_renamed_is_finished_under_its_new_name(gcmap, study, ranks):
    job = Suspended(gcmap, study, "checkpoint.every=90", ranks=ranks)
    (gcmap.folder / "all.h5").rename(gcmap.folder / "moved.h5")
    remove(gcmap, "all.h5.lock")
    assert job.finish(expect=0).stderr.count("has been renamed") == 1
    assert files(gcmap) == ["all.toml", "moved.h5"] and gcmap.open("moved.h5").complete == 1
    gcmap.assert_same("moved.h5", gcmap.run(study))


def test_a_renamed_result_stays_locked_and_a_stop_says_how_to_go_on(gcmap):
    study = gcmap.write("endless.toml", ENDLESS)
    job = Suspended(gcmap, study, file="endless.h5")
    (gcmap.folder / "endless.h5").rename(gcmap.folder / "moved.h5")
    job.job.signal(signal.SIGCONT)
    job.job.wait_until("has been renamed")
    assert "another job is writing" in gcmap("run", study, "--resume", "-o", "moved.h5", expect=2).stderr
    job.job.signal(signal.SIGTERM)
    assert "moved.h5 back to endless.h5, and continue with --resume" in job.job.wait(expect=1).stderr
    (gcmap.folder / "moved.h5").rename(gcmap.folder / "endless.h5")
    assert "resuming" in gcmap("run", study, "--resume", "--walltime", "0.1s", expect=75).stdout


@pytest.mark.parametrize("file", ["endless.h5", "endless.h5.lock"])
def test_a_failed_lookup_of_a_name_does_not_end_a_run_that_is_stepping(gcmap, file):
    failing = preloaded(gcmap, FAULT="error 5", FAULT_CALLS="stat", FAULT_FILE=file, FAULT_THREAD="other")
    job = gcmap.start("run", gcmap.write("endless.toml", ENDLESS), **failing)
    job.wait_until("fault: failing")
    job.signal(signal.SIGTERM)
    assert len(job.wait(expect=75).stderr.splitlines()) == 1  # only the line that faults.c prints


def test_the_checkpoints_of_a_result_that_was_moved_away_are_kept(gcmap, study):
    stop(gcmap, study, "checkpoint.every=40")
    checkpoints = contents(gcmap, "all.h5.checkpoint*")
    (gcmap.folder / "all.h5").rename(gcmap.folder / "moved.h5")
    assert "all.h5.checkpoint.orphaned" in gcmap("run", study, "--resume").stderr
    assert contents(gcmap, "all.h5.*") == {f"{name}.orphaned": data for name, data in checkpoints.items()}


def test_a_study_with_a_start_file_resumes_and_merges_after_its_folder_is_renamed(gcmap):
    gcmap.write("before/all.toml", EVERYTHING.replace('"uniform(-0.9, 0.9)"', '{ file = "start.h5", dataset = "x" }'))
    with h5py.File(gcmap.folder / "before/start.h5", "w") as file:
        file["x"] = np.linspace(-0.9, 0.9, 1600)
    sweep = ["sweep.a=[1.7, 1.8]"]
    whole = gcmap.run("before/all.toml", *sweep)
    gcmap("run", "before/all.toml", *sweep, "--part", "0/2")
    stop(gcmap, "before/all.toml", *sweep, "--part", "1/2", "checkpoint.every=40")
    (gcmap.folder / "before").rename(gcmap.folder / "after")
    assert "resuming" in gcmap("run", "after/all.toml", *sweep, "--part", "1/2", "--resume").stdout
    merge = ["merge", "all.part0.h5", "all.part1.h5", "--overwrite", "-o"]
    assert "is also the result" in gcmap(*merge, "after/start.h5", expect=2).stderr
    gcmap(*merge, "all.h5")
    gcmap.assert_same("all.h5", whole)


@pytest.fixture
def parts(gcmap):
    gcmap.write("model.in", 'model = "logistic"\ninitial.x = { file = "start.h5", dataset = "x" }')
    gcmap.write("sweep.toml", 'model = "model.in"\nrun = { N = 10, steps = 5000, replicas = 4 }')
    with h5py.File(gcmap.folder / "start.h5", "w") as file:
        file["x"] = np.linspace(-0.9, 0.9, 10)
    for part in ("0/2", "1/2"):
        gcmap("run", "sweep.toml", "--part", part)
    return ["sweep.part0.h5", "sweep.part1.h5"]


def test_no_command_replaces_an_input(gcmap, parts):
    before = contents(gcmap, "*")
    for command in (["merge", *parts], ["run", "sweep.toml"]):
        for name in ("sweep.toml", "model.in", "start.h5"):
            assert name in gcmap(*command, "-o", name, "--overwrite", expect=2).stderr
    assert contents(gcmap, "*") == before


def test_a_merge_that_cannot_finish_leaves_nothing_behind(gcmap, parts):
    gcmap.write("sweep.h5", "an earlier result")
    before = contents(gcmap, "*")
    merge = ["merge", *parts, "-o", "sweep.h5", "--overwrite"]
    assert "File too large" in gcmap(*merge, expect=1, wrapper=["prlimit", "--fsize=100000"]).stderr
    assert "No space left" in gcmap(*merge, expect=1, **fault(gcmap, "full", at=30)).stderr
    assert "signal" in gcmap(*merge, expect=1, **fault(gcmap, signal.SIGTERM, at=3)).stderr
    assert contents(gcmap, "*") == before
