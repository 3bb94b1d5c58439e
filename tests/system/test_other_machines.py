"""Tests with simulated file systems, launchers and resource limits, and tests that stopping and planning are prompt."""
import errno
import signal

import pytest
from fault_helpers import ENDLESS, fault, files, preloaded

SMALL = 'model = "logistic"\nrun = { N = 100, steps = 10 }'
LUSTRE_NOT_SUPPORTED = 524


@pytest.fixture
def study(gcmap):
    return gcmap.write("small.toml", SMALL)


@pytest.mark.parametrize("number, code", [(LUSTRE_NOT_SUPPORTED, 0), (errno.EINVAL, 0), (errno.EDQUOT, 1)])
def test_only_a_lack_of_space_fails_the_reservation(gcmap, study, number, code):
    said = gcmap("run", study, expect=code, **fault(gcmap, f"error {number}", calls="fallocate"))
    assert "fault: failing" in said.stderr and ("small.h5" in files(gcmap)) == (code == 0)


@pytest.mark.parametrize("command", ["run small.toml", "selftest"])
def test_tasks_that_mpi_does_not_see_as_one_job_are_refused(gcmap, study, command):
    """As under srun --mpi=pmi2 with an Open MPI that has no PMI-2."""
    alone = {"PMI_SIZE": "2", "OMPI_MCA_ess_singleton_isolated": "1"}
    first, second = (gcmap(*command.split(), env=alone | {"PMI_RANK": rank}, expect=2) for rank in "01")
    assert "each would run alone" in first.stderr and not second.stderr
    assert files(gcmap) == ["small.toml"]


def test_an_mpi_without_threads_serves_one_rank_and_is_refused_on_two(gcmap, study):
    old_mpi = preloaded(gcmap, FAKE_OLD_MPI=1)
    assert gcmap("run", study, ranks=2, expect=1, **old_mpi).stderr.count("lacks MPI_THREAD_MULTIPLE") == 1
    assert files(gcmap) == ["small.toml"]
    assert not gcmap("run", study, **old_mpi).stderr


def test_the_memory_limit_of_the_job_counts(gcmap, study):
    limit = preloaded(gcmap, FAKE_MEMORY_LIMIT=gcmap.write("limit", "500000000"))
    assert "does not fit" in gcmap("run", study, "run.N=1e8", "--device", "cpu", expect=2, **limit).stderr


def steps_before_stopping(gcmap, *arguments):
    """The signal comes before the first step."""
    gcmap("run", *arguments, "-o", "a.h5", expect=75, **fault(gcmap, signal.SIGTERM, file=".h5.new"))
    return gcmap.open("a.h5").committed_t.item()


def test_steps_far_slower_than_the_estimate_do_not_delay_a_stop(gcmap):
    """Each step's QR takes milliseconds, where the estimate for a step is a microsecond."""
    slow = ["run.N=10", "update.x=0.9*f + 0.1*past(A, 100000)", "lyapunov.count=2"]
    assert 0 < steps_before_stopping(gcmap, gcmap.write("endless.toml", ENDLESS), *slow) < 1000


@pytest.mark.parametrize("arguments", [
    ["sweep.N={from=1, to=1e6, count=1e6}", "--ranks", "64"],
    ["sweep.N={from=1, to=1e6, count=1e6}", "--part", "7/1000"],
    ["sweep.N={from=2, to=60001, count=6e4}", "sweep.a={from=1, to=6e4, count=6e4}",
     "update.x=0.9*f + 0.1*past(A, a)", "lyapunov.count=3"],
], ids=["sizes", "parts", "sizes and delays"])
def test_the_largest_sweeps_can_be_planned(gcmap, study, arguments):
    """The CPU time limit is ten times what planning takes, but too short for a loop over all systems."""
    said = gcmap("check", study, *arguments, wrapper=["prlimit", "--cpu=8"])
    assert "more, with fewer maps" in said.stdout and "estimate" in said.stdout
