"""Whole runs on a GPU give the CPU's bits, and move between the two through checkpoints."""
import signal
import subprocess

import pytest
from conftest import PROGRAM, ROOT
from fault_helpers import EVERYTHING, SWEEP, fault, preloaded
from golden_studies import COUPLED, FLOW

ELEMENTARY = """
    [initial]
    x = "uniform(-3, 3)"
    [fields]
    A = "mean(sin(x)*exp(-x^2))"
    [update]
    x = "2.5*sin(x + A) + exp(-abs(x))/(1.5 + cos(x)) + 0.1*normal() + 0.1*log(1e-3 + x^2)"
    [run]
    N = 300_007
    steps = 300
    [trajectories]
    last = 1
"""
GPU, CPU = ["--device", "gpu"], ["--device", "cpu"]
# NCCL refuses two ranks on one GPU, so this wrapper makes each rank appear to be on a different host.
AS_SEPARATE_HOSTS = ["sh", "-c", 'NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]
KINDS = pytest.mark.parametrize("kind", [["run.N=2100"], SWEEP], ids=["single", "sweep"])


@pytest.fixture(scope="module", autouse=True)
def needs_a_gpu():
    plan = subprocess.run([PROGRAM, "check", ROOT / "inputs/first.toml"], capture_output=True, text=True, check=True)
    if "no GPU" in plan.stdout:
        pytest.skip("no GPU")


@pytest.mark.parametrize("precision", ["double", "single"])
def test_elementary_functions_and_noise_have_the_same_bits(gcmap, precision):
    study = [gcmap.write("study.toml", ELEMENTARY), f"run.precision={precision}"]
    gcmap.assert_same(gcmap.run(*study, *GPU), gcmap.run(*study, *CPU))


@KINDS
@pytest.mark.parametrize("first, second", [(GPU, CPU), (CPU, GPU)], ids=["gpu first", "cpu first"])
def test_a_run_stops_on_one_device_and_ends_on_the_other(gcmap, kind, first, second):
    study = [gcmap.write("all.toml", EVERYTHING), *kind]
    signalled = fault(gcmap, signal.SIGUSR1, file=".checkpoint.new")
    gcmap("run", *study, "checkpoint.every=41", *first, expect=75, **signalled)
    assert "resuming" in gcmap("run", *study, "--resume", *second).stdout
    gcmap.assert_same("all.h5", gcmap.run(*study, *CPU))


@KINDS
def test_ranks_that_share_a_gpu(gcmap, kind):
    study = [gcmap.write("all.toml", EVERYTHING), *kind]
    gcmap.assert_same(gcmap.run(*study, *GPU, ranks=3), gcmap.run(*study, *CPU))


@pytest.mark.parametrize("ranks, maps", [(1, 2100), (2, 2100), (3, 700)])
def test_nccl_carries_sums_and_halos(gcmap, ranks, maps):
    study = [gcmap.write("ring.toml", 'model = "ring"'), f"run.N={maps}", "run.transient=0", "run.steps=120",
             "trajectories.last=1"]
    through_nccl = gcmap.run(*study, *GPU, "--exchange", "nccl", ranks=ranks, wrapper=AS_SEPARATE_HOSTS)
    gcmap.assert_same(through_nccl, gcmap.run(*study, *CPU))


def test_nccl_carries_the_stages_of_a_flow_and_the_cpu_continues_it(gcmap):
    study = [gcmap.write("flow.toml", FLOW), "run.N=2100", "checkpoint.keep=true"]
    gcmap("run", *study, "run.steps=60", *GPU, "--exchange", "nccl", ranks=2, wrapper=AS_SEPARATE_HOSTS)
    gcmap("run", *study, "run.steps=80", "--resume", *CPU)
    gcmap.assert_same("flow.h5", gcmap.run(*study, "run.steps=80", *CPU))


@pytest.mark.parametrize("more", ["run.N=300_007", "run.N=700 run.precision=single",
                                  "sweep.a=[1.7,2.5] sweep.N=[700,2100] run.replicas=2"])
def test_windows_and_populations_have_the_same_bits(gcmap, more):
    study = [gcmap.write("coupled.toml", COUPLED), *more.split()]
    gcmap.assert_same(gcmap.run(*study, *GPU), gcmap.run(*study, *CPU))


def test_nccl_carries_windows_and_the_sums_of_populations(gcmap):
    study = gcmap.write("coupled.toml", COUPLED)
    through_nccl = gcmap.run(study, *GPU, "--exchange", "nccl", ranks=2, wrapper=AS_SEPARATE_HOSTS)
    gcmap.assert_same(through_nccl, gcmap.run(study, *CPU))


@pytest.mark.parametrize("first, second", [(GPU, CPU), (CPU, GPU)], ids=["gpu first", "cpu first"])
def test_windows_and_populations_continue_on_the_other_device(gcmap, first, second):
    study = [gcmap.write("coupled.toml", COUPLED), "checkpoint.keep=true"]
    gcmap("run", *study, "run.steps=23", *first)
    gcmap("run", *study, "--resume", *second)
    gcmap.assert_same("coupled.h5", gcmap.run(*study, *CPU))


@pytest.mark.parametrize("ranks, maps, lookahead", [(2, 440_000, 4), (3, 660_000, 4), (3, 100_001, 1)])
def test_nccl_carries_the_sums_of_several_steps(gcmap, ranks, maps, lookahead):
    """The ranks' shares differ in size, and they must still make the same allreduces."""
    study = [gcmap.write("spread.toml", 'model = "logistic"\nobserve.spread = "std(x)"'), f"run.N={maps}",
             f"run.lookahead={lookahead}", "run.transient=13", "run.steps=150", "trajectories.last=1"]
    through_nccl = gcmap.run(*study, *GPU, "--exchange", "nccl", ranks=ranks, wrapper=AS_SEPARATE_HOSTS)
    gcmap.assert_same(through_nccl, gcmap.run(*study, *CPU))


@pytest.mark.parametrize("first, second", [(2, 3), (1, 2)])
def test_a_run_stops_and_resumes_through_nccl(gcmap, first, second):
    """A cluster may set this variable, which forbids NCCL calls outside a CUDA graph while a graph is running."""
    gcmap.env["NCCL_GRAPH_MIXING_SUPPORT"] = "0"
    study = [gcmap.write("all.toml", EVERYTHING), "run.steps=110", "lyapunov.every=45", "parameters.a=1.4"]
    through_nccl = ["run", *study, *GPU, "--exchange", "nccl", "--resume"]
    signalled = fault(gcmap, signal.SIGUSR1, file=".checkpoint.new")["wrapper"]
    gcmap(*through_nccl, "checkpoint.every=31", ranks=first, wrapper=AS_SEPARATE_HOSTS + signalled, expect=75)
    assert "resuming" in gcmap(*through_nccl, ranks=second, wrapper=AS_SEPARATE_HOSTS).stdout
    gcmap.assert_same("all.h5", gcmap.run(*study, *CPU))


@pytest.mark.parametrize("lookahead", [1, 4])
def test_long_chunks_through_nccl_have_the_same_bits(gcmap, lookahead):
    """They come after the trial of graphs against plain launches, and have longer graphs."""
    study = [gcmap.write("long.toml", 'model = "logistic"'), "run.N=4613", "run.transient=30001", "run.steps=30000",
             f"run.lookahead={lookahead}", "observe.spread=std(x)", "trajectories.last=1"]
    gcmap.assert_same(gcmap.run(*study, *GPU, "--exchange", "nccl"), gcmap.run(*study, *CPU))


def test_a_job_ends_although_nccl_hangs_at_shutdown(gcmap):
    study = gcmap.write("short.toml", 'model = "logistic"\nrun = { N = 2100, steps = 5 }')
    stuck = AS_SEPARATE_HOSTS + preloaded(gcmap, FAKE_STUCK_NCCL=1)["wrapper"]
    ended = gcmap("run", study, *GPU, "--exchange", "nccl", ranks=2, wrapper=stuck, env={"GCMAP_TIMEOUT": "10"},
                  expect=1)
    assert "gave up on shutting down NCCL" in ended.stderr and gcmap.open("short.h5").complete == 1


def test_the_analysis_must_fit_in_the_memory_limit_of_the_job(gcmap):
    study = gcmap.write("large.toml", 'model = "logistic"\nrun = { N = 1e8, steps = 1 }\nclusters.tolerances = [1e-6]')
    limit = preloaded(gcmap, FAKE_MEMORY_LIMIT=gcmap.write("limit", "500000000"))
    assert "of host memory for its analysis" in gcmap("run", study, *GPU, expect=2, **limit).stderr


def test_a_stuck_nccl_exchange_ends_the_job(gcmap):
    study = [gcmap.write("long.toml", 'model = "logistic"'), "run.N=2100", "run.steps=1e7", "series.last=0"]
    job = gcmap.start("run", *study, *GPU, "--exchange", "nccl", ranks=2, wrapper=AS_SEPARATE_HOSTS,
                      env={"GCMAP_TIMEOUT": "8"})
    job.wait_until("estimate")
    with pytest.raises(subprocess.TimeoutExpired):
        job.wait(timeout=5)
    job.signal(signal.SIGSTOP, rank=1)
    ended = job.wait(expect=None)
    assert ended.code != 0 and "GCMAP_TIMEOUT" in ended.stderr
