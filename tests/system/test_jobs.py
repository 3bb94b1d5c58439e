"""The scripts in jobs/, as they are shipped, under a real SLURM."""
import re
import shutil
import time

import pytest

import local_slurm

STUDY = """
    model = "logistic"
    [run]
    N = 5000
    steps = 200
    [series]
    last = 100
"""
ENDLESS = ["run.steps=1e12", "series.last=0"]
TWO_RANKS = ["--nodes=1", "--ntasks-per-node=2", "--gpus-per-node=2"]


@pytest.fixture(scope="module")
def slurm():
    if reason := local_slurm.why_impossible():
        pytest.skip(reason)
    slurm = local_slurm.LocalSlurm()
    try:
        slurm.start()
        yield slurm
    finally:
        slurm.stop()


class User:
    """Someone with a copy of jobs/ and a study in their folder."""

    def __init__(self, slurm, gcmap):
        self.slurm, self.folder = slurm, gcmap.folder
        self.env = gcmap.env | {"GCMAP_DEVICE": "cpu", "PATH": f"{gcmap.program.parent}:{gcmap.env['PATH']}"}
        shutil.copytree(gcmap.root / "jobs", self.folder / "jobs")
        gcmap.write("study.toml", STUDY)

    def submit(self, *words, **env):
        return self.slurm("sbatch", "--parsable", *words, env=self.env | env, cwd=self.folder)

    def log(self):
        return "".join(log.read_text() for log in sorted(self.folder.glob("slurm-*.out")))

    def show(self, job, key):
        return re.search(rf"\b{key}=(\S+)", self.slurm("scontrol", "show", "job", job))[1]

    def wait_until(self, holds):
        self.slurm.wait_until(holds, lambda: self.log() + self.slurm("squeue"))

    def wait_for_steps(self, result="study.h5"):
        self.wait_until((self.folder / result).exists)

    def exit_code(self, job):
        self.wait_until(lambda: self.show(job, "JobState") not in ("PENDING", "RUNNING", "COMPLETING"))
        return int(self.show(job, "ExitCode").split(":")[0])

    def warn(self, job):
        """Sends the signal that SLURM sends before the time limit under --signal=B:USR1@120."""
        self.slurm("scancel", "--batch", "--signal=USR1", job)

    def add_to_site(self, line):
        with (self.folder / "jobs/site.sh").open("a") as site:
            print(line, file=site)

    def leave_no_time(self, condition):
        """Makes every job for which the shell's `condition` is true reach its time limit as soon as it starts."""
        self.add_to_site(f"if {condition}; then export SLURM_JOB_END_TIME=$(date +%s); fi")

    def wait_for_requeue(self, job):
        self.wait_until(lambda: self.show(job, "JobState") == "PENDING")

    def start_now(self, job):
        time.sleep(1.1)  # slurmd refuses a job that restarts within the second in which its last run was revoked.
        self.slurm("scontrol", "update", f"JobId={job}", "StartTime=now")


@pytest.fixture
def user(slurm, gcmap):
    yield User(slurm, gcmap)
    slurm.clear_queue()


def test_one_gpu_and_many_nodes_give_the_same_result(user, gcmap):
    one = user.submit("jobs/one_gpu.sbatch", "study.toml")
    many = user.submit(*TWO_RANKS, "jobs/many_nodes.sbatch", "study.toml", "-o", "many.h5", "--exchange", "mpi")
    wrong = user.submit("jobs/one_gpu.sbatch", "missing.toml")
    assert [user.exit_code(job) for job in (one, many, wrong)] == [0, 0, 2], user.log()
    gcmap.assert_same("study.h5", "many.h5")
    attributes = gcmap.open("many.h5").attrs
    assert (attributes["job_id"], int(attributes["ranks"])) == (many, 2)


def test_slurms_warning_stops_the_ranks_with_a_checkpoint(user):
    job = user.submit(*TWO_RANKS, "jobs/many_nodes.sbatch", "study.toml", *ENDLESS)
    user.wait_for_steps()
    user.warn(job)
    assert user.exit_code(job) == 75, user.log()


def test_a_run_stops_before_the_jobs_end_without_any_signal(user):
    # A time limit is in whole minutes, so the job shortens its own end time. It runs as the task that has the array's
    # id, because for that id squeue lists the other task too.
    script = user.folder / "short.sbatch"
    script.write_text("""#!/bin/bash
        [[ $SLURM_JOB_ID == "$SLURM_ARRAY_JOB_ID" ]] || exec sleep 600
        scontrol update JobId="${SLURM_JOB_ID}_$SLURM_ARRAY_TASK_ID" EndTime=now+32
        unset SLURM_JOB_END_TIME
        exec mpirun gcmap run --device cpu --threads 1 "$@"
    """)
    job = user.submit("--array=0-1", "--time=10", script, "study.toml", *ENDLESS)
    user.wait_for_steps()
    assert user.exit_code(f"{job}_1") == 75, user.log()


def test_a_warned_job_requeues_itself_and_a_cancelled_one_saves_its_state(user):
    user.add_to_site("export OMPI_MCA_odls_base_sigkill_timeout=$((SLURM_RESTART_COUNT ? 3 : 0))")
    job = user.submit(*TWO_RANKS, "jobs/requeue.sbatch", "study.toml", *ENDLESS)
    user.wait_for_steps()
    user.warn(job)
    user.wait_for_requeue(job)
    user.start_now(job)
    user.wait_until(lambda: "resuming at t" in user.log())
    assert "back into the queue" in user.log()  # the first start's lines are kept
    checkpoint = user.folder / "study.h5.checkpoint"
    before = checkpoint.read_bytes()
    user.slurm("scancel", job)
    user.exit_code(job)
    assert (user.show(job, "JobState"), user.show(job, "Restarts")) == ("CANCELLED", "1")
    assert checkpoint.read_bytes() != before, user.log()


@pytest.mark.parametrize("launcher", ["auto", "mpirun", "srun"])
def test_a_cancelled_job_has_time_for_a_slow_checkpoint(user, launcher):
    """Open MPI 5 would kill the ranks after a quarter of a second."""
    if launcher == "srun" and "pmix" not in user.slurm("srun", "--mpi=list"):
        pytest.skip("this SLURM has no PMIx")
    user.env["OMPI_MCA_odls_base_sigkill_timeout"] = "3"
    job = user.submit(*TWO_RANKS, "jobs/many_nodes.sbatch", "study.toml", *ENDLESS, "run.N=4e7", "--threads", "1",
                      GCMAP_LAUNCHER=launcher)
    user.wait_for_steps()
    user.slurm("scancel", job)
    user.exit_code(job)
    assert (user.folder / "study.h5.checkpoint").exists(), user.log()


def test_requeues_have_a_limit(user):
    user.leave_no_time("true")
    job = user.submit(*TWO_RANKS, "jobs/requeue.sbatch", "study.toml", *ENDLESS, GCMAP_MAX_REQUEUES="0")
    assert user.exit_code(job) == 75
    assert "MAX_REQUEUES" in user.log()


def test_a_job_requeues_itself_until_it_is_done(user, gcmap):
    user.leave_no_time("((SLURM_RESTART_COUNT < 2))")
    job = user.submit(*TWO_RANKS, "jobs/requeue.sbatch", "study.toml", "checkpoint.every=50")
    for restarts in ("1", "2"):
        user.wait_until(lambda: user.show(job, "Restarts") == restarts)
        user.wait_for_requeue(job)
        user.start_now(job)
    assert user.exit_code(job) == 0, user.log()
    gcmap.assert_same("study.h5", gcmap.run("study.toml"))


def test_an_array_with_a_requeued_part_merges_to_the_undivided_result(user, gcmap):
    user.leave_no_time("((SLURM_ARRAY_TASK_ID == 2 && SLURM_RESTART_COUNT == 0))")
    sweep = ["sweep.a=[1.7,1.8,1.9]", "checkpoint.every=50"]
    array = user.submit("--array=0-2", "jobs/array.sbatch", "study.toml", *sweep)
    merge = user.submit(f"--dependency=afterok:{array}", "jobs/merge.sbatch", "study.h5")
    user.wait_for_steps("study.part2.h5")
    user.wait_for_requeue(f"{array}_2")
    user.start_now(f"{array}_2")
    assert user.exit_code(merge) == 0, user.log()
    assert [user.show(f"{array}_{part}", "Restarts") for part in range(3)] == ["0", "0", "1"]
    gcmap.assert_same("study.h5", gcmap.run("study.toml", *sweep))


def test_one_process_needs_no_mpirun(user):
    job = user.submit("--wrap", "gcmap run study.toml -o plain.h5 && srun gcmap run study.toml -o step.h5")
    assert user.exit_code(job) == 0, user.log()


def test_srun_without_mpi_is_refused(user):
    job = user.submit("--ntasks=2", "--wrap", "srun gcmap run study.toml")
    assert user.exit_code(job) == 2, user.log()
    assert user.log().count("Use mpirun") == 1 and not (user.folder / "study.h5").exists()


def test_scaling_prints_a_row_for_each_number_of_ranks(user):
    job = user.submit("--nodes=1", "--ntasks-per-node=3", "--cpus-per-task=1", "jobs/scaling.sbatch", "2^12", "50",
                      "logistic", "run.lookahead=4")
    assert user.exit_code(job) == 0, user.log()
    rows = [[float(cell) for cell in re.findall(r"[\d.]+", line)] for line in user.log().splitlines()[2:]]
    assert [row[0] for row in rows] == [1, 2, 3], user.log()
    for ranks, weak_step, rate, _, strong_step, speed_up, _ in rows:
        assert rate == pytest.approx(ranks * 4096 / weak_step / 1000, rel=0.01, abs=0.01)
        assert speed_up == pytest.approx(rows[0][1] / strong_step, rel=0.01, abs=0.01)
    assert not list(user.folder.glob("gcmap-scaling*"))


def test_the_selftest_passes_as_a_job(user):
    assert user.exit_code(user.submit(*TWO_RANKS, "jobs/selftest.sbatch", "--threads", "1")) == 0, user.log()
    assert "all checks passed" in user.log()


@pytest.mark.long
def test_slurms_own_timer_stops_the_run_and_the_job_requeues(user, gcmap):
    """With a limit of two minutes, the warning signal is due at once. SLURM sends it at its next periodic check, within
    half a minute."""
    job = user.submit(*TWO_RANKS, "--time=2", "jobs/requeue.sbatch", "study.toml", *ENDLESS)
    user.wait_for_steps()
    user.wait_for_requeue(job)
    assert "stopped on a signal" in user.log()
    assert (gcmap.folder / "study.h5.checkpoint").exists()
