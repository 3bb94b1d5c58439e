"""A job of several ranks reports an error once, never hangs, and ends in time."""
import signal
import time
from pathlib import Path

import pytest

ENDLESS = """
    model = "logistic"
    [run]
    N = 5000
    steps = 1e12
    [series]
    last = 0
"""


@pytest.fixture(autouse=True)
def study(gcmap):
    gcmap.write("study.toml", ENDLESS)


def by_rank(script):
    """A wrapper in which each rank runs `script` before gcmap, with its number in $rank."""
    return ["sh", "-c", f'rank=$OMPI_COMM_WORLD_RANK; {script}; exec "$@"', "sh"]


@pytest.mark.parametrize("words", ["run study.toml --resmue", "run study.toml fields.A=maen(f)",
                                   "run study.toml run.N=1e14", "check study.toml run.N=-1", "info study.toml"])
def test_bad_input_is_reported_once(gcmap, words):
    failed = gcmap(*words.split(), ranks=3, expect=2)
    assert failed.stderr.count("gcmap: ") == 1 and "MPI_ABORT" not in failed.stderr


def test_a_file_that_one_rank_lacks_is_reported_with_that_rank(gcmap):
    (gcmap.folder / "elsewhere").mkdir()
    failed = gcmap("run", "study.toml", ranks=3, wrapper=by_rank("[ $rank != 2 ] || cd elsewhere"), expect=2)
    assert failed.stderr.count("gcmap: ") == 1 and "gcmap: rank 2: " in failed.stderr


def test_ranks_must_have_the_same_study_and_command(gcmap):
    gcmap.write("other/study.toml", ENDLESS.replace("5000", "6000"))
    failed = gcmap("run", "study.toml", ranks=2, wrapper=by_rank("[ $rank = 0 ] || cd other"), expect=2)
    assert "the study differs" in failed.stderr
    failed = gcmap("run", "study.toml", ranks=2, wrapper=by_rank('set -- "$@" run.seed=$rank'), expect=2)
    assert "share one command" in failed.stderr


def is_alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("number, rank, message", [
    (signal.SIGKILL, 1, "signal 9"), (signal.SIGSTOP, 0, "GCMAP_TIMEOUT"), (signal.SIGSTOP, 2, "GCMAP_TIMEOUT")])
def test_a_dead_or_stuck_rank_ends_the_job(gcmap, number, rank, message):
    job = gcmap.start("run", "study.toml", "--exchange", "mpi", ranks=3, env={"GCMAP_TIMEOUT": "4"})
    job.wait_until((gcmap.folder / "study.h5").exists)
    pids = job.rank_pids()
    job.signal(number, rank)
    ended = job.wait(expect=None, timeout=60)
    assert ended.code not in (0, 2, 3, 75) and message in ended.stderr
    time.sleep(0.2)
    assert not any(map(is_alive, pids))


@pytest.mark.long
def test_time_spent_suspended_does_not_count_towards_the_timeout(gcmap):
    job = gcmap.start("run", "study.toml", "--exchange", "mpi", ranks=2, env={"GCMAP_TIMEOUT": "10"})
    job.wait_until((gcmap.folder / "study.h5").exists)
    for number, rank, pause in [(signal.SIGSTOP, 0, 0.1), (signal.SIGSTOP, 1, 11), (signal.SIGCONT, 1, 0.1),
                                (signal.SIGCONT, 0, 0), (signal.SIGUSR1, 0, 0)]:
        job.signal(number, rank)
        time.sleep(pause)
    job.wait(expect=75)


def test_walltime_stops_all_ranks_with_a_checkpoint(gcmap):
    assert "--resume" in gcmap("run", "study.toml", "--walltime", "1s", ranks=2, expect=75).output
    assert gcmap.open("study.h5").attrs["complete"] == 0


def test_slurms_end_time_counts_where_it_comes_before_the_walltime(gcmap):
    slurm = {"SLURM_JOB_ID": "1", "SLURM_JOB_END_TIME": str(int(time.time()) + 31)}
    gcmap("run", "study.toml", "--walltime", "1-00:00:00", env=slurm, expect=75, timeout=30)


def test_an_invalid_timeout_gives_one_warning(gcmap):
    warned = gcmap("run", "study.toml", "run.steps=1", ranks=2, env={"GCMAP_TIMEOUT": "5 min"})
    assert warned.stderr.count("GCMAP_TIMEOUT is '5 min'") == 1
