"""A read error must not be mistaken for a damaged file: the resume fails with the cause, and changes no file."""
import errno
import itertools
import os
import shutil
import signal

import h5py
import numpy as np
import pytest
from fault_helpers import EVERYTHING, contents, fault, files, stop

ERRORS = {"read": errno.EIO, "open": errno.EMFILE}
# "single" is one split system. "sweep" has whole systems, which at the stop are done, checkpointed or not yet started.
KINDS = {"single": ["run.N=1600"], "sweep": ["sweep.a=[1.7, 1.8]", "run.replicas=2"]}
SECONDS_TO_FAIL = 15


@pytest.fixture
def study(gcmap):
    with h5py.File(gcmap.folder / "given.h5", "w") as file:
        file["q"] = np.linspace(-0.01, 0.01, 1600)
    return [gcmap.write("all.toml", EVERYTHING), 'quenched.q={file="given.h5", dataset="q"}']


def fail_resumes(gcmap, arguments, calls, rank, numbers):
    """Resumes once for each entry of `numbers`, failing the call with that number, until a resume makes fewer calls and
    so succeeds."""
    whole = gcmap.run(*arguments)
    stop(gcmap, *arguments, "checkpoint.every=40", ranks=2)
    checkpoints = contents(gcmap, "all.h5.checkpoint*")
    assert len(checkpoints) == 2
    for count, at in enumerate(numbers):
        failing = fault(gcmap, f"error {ERRORS[calls]}", at, rank=rank, calls=calls)
        said = gcmap("run", *arguments, "--resume", ranks=2, expect=None, timeout=SECONDS_TO_FAIL, **failing)
        if "fault: failing" not in said.stderr:
            break
        assert said.code == 1 and os.strerror(ERRORS[calls]) in said.stderr, f"call {at}:\n{said.output}"
        assert contents(gcmap, "all.h5.checkpoint*") == checkpoints, f"call {at}:\n{said.output}"
    assert said.code == 0 and "resuming" in said.stdout and count >= 2, said.output
    gcmap.assert_same("all.h5", whole)
    print(f"failed {count} calls")


@pytest.mark.parametrize("calls, rank, kind, stride", [("read", 0, "sweep", 23), ("read", 1, "single", 7),
                                                       ("open", 0, "single", 5), ("open", 1, "sweep", 3)])
def test_some_reads_and_opens_of_a_resume_fail(gcmap, study, calls, rank, kind, stride):
    fail_resumes(gcmap, [*study, *KINDS[kind]], calls, rank, itertools.count(2, stride))


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("calls", ERRORS)
def test_every_read_and_open_of_a_resume_fails(gcmap, study, calls, rank, kind):
    fail_resumes(gcmap, [*study, *KINDS[kind]], calls, rank, itertools.count(1))


def test_an_unreadable_checkpoint_does_not_lengthen_the_result(gcmap, study):
    gcmap("run", *study, "run.steps=50", "checkpoint.keep=true")
    before = contents(gcmap, "all.h5*")
    said = gcmap("run", *study, "--resume", expect=1, **fault(gcmap, "error 116", file=".checkpoint", calls="read"))
    assert "Stale file handle" in said.stderr and contents(gcmap, "all.h5*") == before


def test_a_damaged_checkpoint_stays_while_the_one_before_cannot_be_read(gcmap, study):
    stop(gcmap, *study, "checkpoint.every=40")
    (gcmap.folder / "all.h5.checkpoint").write_bytes(b"no checkpoint")
    before = contents(gcmap, "all.h5*")
    gcmap("run", *study, "--resume", expect=1, **fault(gcmap, "error 5", file=".previous", calls="read"))
    assert contents(gcmap, "all.h5*") == before


def test_a_renamed_result_does_not_start_again_while_its_checkpoint_cannot_be_read(gcmap, study):
    stop(gcmap, *study, "checkpoint.every=40")
    (gcmap.folder / "all.h5").rename(gcmap.folder / "new.h5")
    before = contents(gcmap, "*.h5*")
    failing = fault(gcmap, "error 5", file="all.h5.checkpoint", calls="read")
    assert "Input/output error" in gcmap("run", *study, "-o", "new.h5", "--resume", expect=1, **failing).stderr
    assert contents(gcmap, "*.h5*") == before


def test_a_failed_read_of_a_start_file_ends_all_ranks(gcmap, study):
    for at in itertools.count(1):
        failing = fault(gcmap, "error 5", at, file="given.h5", rank=1, calls="read")
        said = gcmap("run", *study, "--overwrite", ranks=2, expect=None, timeout=SECONDS_TO_FAIL, **failing)
        if "fault: failing" not in said.stderr:
            break
        assert said.code == 1 and "Input/output error" in said.stderr, said.output
        last = said
    assert "estimate" in last.stdout  # so the last failure came while the state was being filled


# Root ignores file permissions, so this wrapper drops the capabilities that allow that.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def test_checkpoints_that_the_user_may_not_read_are_left_alone(gcmap, study):
    stop(gcmap, *study, "checkpoint.every=40")
    before = contents(gcmap, "all.h5*")
    for path in gcmap.folder.glob("*.checkpoint*"):
        path.chmod(0)
    said = gcmap("run", *study, "--resume", wrapper=UNPRIVILEGED, expect=1)
    assert "all.h5.checkpoint: Permission denied" in said.stderr
    for path in gcmap.folder.glob("*.checkpoint*"):
        path.chmod(0o644)
    assert contents(gcmap, "all.h5*") == before


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_complete_result_in_a_read_only_folder_needs_nothing_done(gcmap, study, ranks):
    archive = gcmap.folder / "archive"
    archive.mkdir()
    gcmap("run", *study, "-o", "archive/all.h5")
    (archive / "all.h5").chmod(0o444)
    archive.chmod(0o555)
    resume = ["run", *study, "-o", "archive/all.h5", "--resume"]
    assert "nothing to do" in gcmap(*resume, ranks=ranks, wrapper=UNPRIVILEGED).stdout
    assert "Permission denied" in gcmap(*resume, "run.steps=300", wrapper=UNPRIVILEGED, expect=2).stderr


def test_damaged_checkpoints_are_renamed_and_never_replace_each_other(gcmap, study):
    kept = {}
    for suffix in ("damaged", "damaged.2"):
        stop(gcmap, *study, "checkpoint.every=20", number=signal.SIGTERM)
        path = gcmap.folder / "all.h5.checkpoint"
        path.write_bytes(path.read_bytes()[:5000])
        kept[f"{path.name}.{suffix}"] = path.read_bytes()
    shutil.copy(gcmap.folder / "given.h5", gcmap.folder / "all.h5.checkpoint.previous")
    kept["all.h5.checkpoint.previous.damaged"] = (gcmap.folder / "given.h5").read_bytes()
    said = gcmap("run", *study, "--resume", ranks=2)
    assert "kept as all.h5.checkpoint.damaged.2" in said.stderr and "starting again" in said.stderr
    assert contents(gcmap, "all.h5.*") == kept
    assert "all.h5" in files(gcmap)
    gcmap.assert_same("all.h5", gcmap.run(*study))
