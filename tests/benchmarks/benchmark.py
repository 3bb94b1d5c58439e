"""Times whole runs of gcmap, and compares some with JAX or Numba. docs/performance.md has the method and results.

    benchmark.py PART...       gcmap must be on the PATH, and the GPU otherwise idle

gpu         the time per step on a GPU, compared with JAX
large       the same, for systems that just exceed the chip, with an observed `std`, and on a ring
lookahead   the same, with four steps for each pass; JAX takes plain steps
flows       the same, for Kuramoto's oscillators with the classical Runge-Kutta method
coupling    the same, with a wide window, or 64 populations, or a network
histograms  the same, with a histogram of the maps at every step
exponents   the same, with one Lyapunov exponent, or several and a QR decomposition at every step
clusters    the time to count the clusters of 2^27 maps, compared with a sort in JAX
chains      a continuation, compared with the same systems as a plain sweep
lifetimes   systems that stop, compared with their live steps at the rate of systems that do not
profile     the utilisation of the FP64 units and of the memory, measured by ncu on some of the works above
sizes       the time per step against N and against the number of systems, written to rates.csv
exchange    the time that the exchange through NCCL adds to a step, and the input for the estimates across GPUs
output      the start-up time with cached kernels, writing trajectories while stepping, and millions of systems
cpu         one core compared with Numba, then the scaling with threads and ranks
"""
import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Work:
    model: str
    systems: int
    maps: int
    exponents: int = 0
    lookahead: int = 1

    def __str__(self) -> str:
        return f"{self.model}:{self.systems}:{self.maps}" + f":{self.exponents}" * bool(self.exponents)


@dataclass(frozen=True)
class Timing:
    steps: int
    stepping: float
    writing: float
    wall: float

    @property
    def step(self) -> float:
        return self.stepping / self.steps


TABLE = [Work("logistic", 1, 2**k) for k in (12, 17, 20, 22, 24, 27, 30)]
TABLE += [Work("logistic", 16384, 1024), Work("logistic", 100000, 200)]
TABLE += [Work(model, 1, 2**k) for model in ("noisy", "kuramoto", "rulkov") for k in (20, 26)]
WITH_LOOKAHEAD = [Work("logistic", 1, 2**k, lookahead=4) for k in (17, 20, 24, 27, 30)]
FLOWS = [Work("flow", 1, 2**20), Work("flow", 1, 2**26), Work("flow", 10000, 256)]
COUPLED = [Work(model, 1, 2**k) for model in ("window", "populations") for k in (20, 26)]
COUPLED += [Work("window", 4096, 1000), Work("populations", 1000, 10240)]
COUPLED += [Work("populations", 4096, 64), Work("network", 1, 4096)]


def run(work: Work, steps: int, *arguments: str, launcher: Sequence[str] = ()) -> Timing:
    """One system records its fields at every step; a sweep keeps their statistics."""
    sweep = [f"run.replicas={work.systems}", "series.last=0"] if work.systems > 1 else []
    count = [f"lyapunov.count={work.exponents}"] if work.exponents else []
    method = [f"run.lookahead={work.lookahead}"] if work.lookahead > 1 else []
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.h5"
        begin = time.perf_counter()
        subprocess.run([*launcher, "gcmap", "run", str(HERE / "studies" / f"{work.model}.toml"), f"run.N={work.maps}",
                        f"run.steps={steps}", *sweep, *count, *method, *arguments, "-o", str(result), "--quiet"],
                       check=True)
        wall = time.perf_counter() - begin
        with h5py.File(result) as file:
            return Timing(steps, file.attrs["seconds_stepping"].item(), file.attrs["seconds_writing"].item(), wall)


def gpu_step(work: Work, *arguments: str) -> float:
    """The seconds per step, over a run of about half a second or at least 400 steps."""
    updates = work.systems * work.maps * (1 if work.model == "logistic" else 3)
    steps = work.lookahead * max(400, int(0.5 / (1.5e-6 + updates / 5e11)))
    return run(work, steps, "--device", "gpu", *arguments).step


def diagnostic_step(work: Work) -> float:
    """The seconds per step, over a run of about a second. Short trial runs find its length, because the cost of a
    diagnostic does not follow from the number of maps alone."""
    timing = run(work, 200, "--device", "gpu")
    while timing.stepping < 0.9:
        timing = run(work, int(1 / timing.step), "--device", "gpu")
    return timing.step


def peer_steps(peer: str, works: Sequence[Work]) -> list[float]:
    command = [sys.executable, str(HERE / "peers.py"), peer, *map(str, works)]
    return [float(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()]


def compare(peer: str, works: Sequence[Work], own: Sequence[float]) -> None:
    print(f"| work | gcmap, µs per step | G updates/s | {peer}, µs per step | ratio |\n|---|---|---|---|---|")
    for work, ours, theirs in zip(works, own, peer_steps(peer, works)):
        rate = work.systems * work.maps / ours
        print(f"| {work} | {ours * 1e6:.4g} | {rate / 1e9:.3g} | {theirs * 1e6:.4g} | {theirs / ours:.2f} |")


def gpu() -> None:
    compare("jax", TABLE, [gpu_step(work) for work in TABLE])


def large() -> None:
    works = [Work("logistic", 1, maps) for maps in (6 * 10**6, 10**7, 12 * 10**6)]
    works += [Work("spread", 1, 2**26), Work("ring", 1, 2**20), Work("ring", 1, 2**26)]
    compare("jax", works, [gpu_step(work) for work in works])


def lookahead() -> None:
    works = WITH_LOOKAHEAD + [Work(model, 1, 2**26, lookahead=4) for model in ("spread", "histogram")]
    compare("jax", works, [gpu_step(work) for work in works])


def flows() -> None:
    compare("jax", FLOWS, [diagnostic_step(work) for work in FLOWS])


def coupling() -> None:
    compare("jax", COUPLED, [diagnostic_step(work) for work in COUPLED])


def histograms() -> None:
    works = [Work("histogram", 1, 2**k) for k in (20, 26)]
    compare("jax", works, [diagnostic_step(work) for work in works])


def exponents() -> None:
    works = [Work("lyapunov", systems, maps, count) for systems, maps, count in (
        (1, 2**20, 1), (1, 2**26, 1), (100000, 200, 1), (1, 2**20, 16), (1000, 100, 10), (1, 100, 100),
        (1, 1000, 1000))]
    compare("jax", works, [diagnostic_step(work) for work in works])


def clusters() -> None:
    """Times whole runs, with and without a count at every step, and shares the difference among those counts."""
    work, steps = Work("clusters", 1, 2**27), 40
    once = min(run(work, steps, "--device", "gpu").wall for _ in range(2))
    ours = (run(work, steps, "--device", "gpu", "clusters.every=1").wall - once) / (steps + 1)
    (theirs,) = peer_steps("jax-sort", [work])
    print(f"{work}: gcmap counts the clusters in {ours:.3g} s, jax sorts the values in {theirs:.3g} s")


def fastest(work: Work, steps: int, *arguments: str) -> Timing:
    return min((run(work, steps, "--device", "gpu", *arguments) for _ in range(3)), key=lambda timing: timing.wall)


def chains() -> None:
    """Compares whole runs, less the start-up. The chains go along the first axis of the result, and then the last."""
    start = fastest(Work("logistic", 1, 200), 1).wall
    points = "sweep.eps={from=0.05, to=0.3, count=100}"
    (theirs,) = peer_steps("jax", [Work("logistic", 10000, 200)])
    print(f"start-up {start:.3f} s; at its rate for 10,000 systems, jax would take {theirs * 100 * 2000:.2f} s")
    for work, sweep in [(Work("logistic", 10000, 200), [points]),
                        (Work("logistic", 1, 200), ["sweep.a={from=1.4, to=2, count=10000}", points, "series.last=0"])]:
        plain = fastest(work, 2000, *sweep)
        chained = fastest(work, 2000, *sweep, "continuation={along='eps', nudge=1e-9}")
        print(f"{' '.join(sweep)}: chains {chained.wall - start:.3f} s (stepping {chained.stepping:.3f} s), "
              f"plain sweep {plain.wall - start:.3f} s ({plain.stepping:.3f} s), "
              f"ratio {(chained.wall - start) / (plain.wall - start):.2f}")


def lifetimes() -> None:
    """Compares whole runs, less the start-up. The lifetimes are in random order, so that those in a warp differ."""
    start = fastest(Work("logistic", 1, 200), 1).wall
    systems = 100000
    plain = gpu_step(Work("lifetimes", systems, 200)) / systems
    print(f"start-up {start:.3f} s; without a stop, {plain * systems * 1e6:.2f} µs per step")
    for longest in (10**5, 10**6):
        lives = np.random.default_rng(0).permutation(np.geomspace(longest / 1000, longest, systems).round())
        with tempfile.NamedTemporaryFile(suffix=".h5") as points:
            with h5py.File(points.name, "w") as file:
                file["life"] = lives
            source = f"points.life={{file='{points.name}', dataset='life'}}"
            timing = fastest(Work("lifetimes", 1, 200), longest, source,
                             "stop.done=t >= life or width < 0", "series.last=0")
        live = plain * lives.sum()
        print(f"lifetimes up to {longest}: {timing.wall - start:.3f} s (stepping {timing.stepping:.3f} s), "
              f"live steps {live:.3f} s, ratio {(timing.wall - start) / live:.2f}")


def profile() -> None:
    metrics = {"sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_active": "double arithmetic",
               "dram__throughput.avg.pct_of_peak_sustained_elapsed": "memory", "gpu__time_duration.sum": "launch"}
    for work in TABLE + WITH_LOOKAHEAD + FLOWS + COUPLED[:-1]:
        # Profile a streaming pass once replay has reached its full depth, or an on-chip kernel once its chunks have
        # grown to a thousand steps or more.
        is_streaming = work.maps >= (2**26 if work.lookahead == 1 else 2**24)
        skipped, steps = (20, 24 * work.lookahead) if is_streaming else (3, 40000)
        launches = 4 if is_streaming and work in FLOWS else 1  # one for each stage
        with tempfile.NamedTemporaryFile("r") as log:
            run(work, steps, launcher=[
                "ncu", "--clock-control=none", "--cache-control=none", "--kernel-name=regex:^step_on_chip|pass_1",
                f"--launch-skip={skipped}", f"--launch-count={launches}", "--metrics=" + ",".join(metrics), "--csv",
                f"--log-file={log.name}"])
            rows = csv.DictReader(line for line in log if line.startswith('"'))
            values = [f"{metrics[row['Metric Name']]} {row['Metric Value']} {row['Metric Unit']}" for row in rows]
            print(f"{work}, lookahead {work.lookahead}:", ", ".join(values))


def sizes() -> None:
    counts = {2**k for k in range(0, 33, 2)} | {10**k for k in range(1, 10)} | {2**21, 3000017, 6000001, 2**23}
    works = [Work("logistic", 1, maps) for maps in sorted(counts)]
    works += [Work("logistic", 10**k, maps) for maps in (200, 10**5) for k in range(7) if 10**k * maps <= 10**9]
    with open("rates.csv", "w") as table:
        print("systems,maps,seconds_per_step", file=table)
        for work in works:
            print(f"{work.systems},{work.maps},{gpu_step(work):.4g}", file=table, flush=True)


def exchange() -> None:
    command = "build/bin/scaling"
    for power in (20, 22, 24, 27, 30):
        work = Work("logistic", 1, 2**power)
        alone, split = gpu_step(work, "--kernel", "streaming"), gpu_step(work, "--exchange", "nccl")
        ahead = gpu_step(Work("logistic", 1, 2**power, lookahead=4), "--exchange", "nccl")
        print(f"{work}: streaming {alone * 1e6:.2f} µs per step, through NCCL {split * 1e6:.2f}, "
              f"and with lookahead {ahead * 1e6:.2f}")
        command += f" {power}:{split * 1e6:.2f}:{ahead * 1e6:.2f}"
    print(f"for the estimates across GPUs: {command}")


def output() -> None:
    work = Work("logistic", 1, 2**20)
    start = min(run(work, 1, "--device", "gpu", "trajectories.maps=all").wall for _ in range(4))
    print(f"a run of one step, from launch to exit: {start:.2f} s with cached kernels")
    for every in (20000, 5000, 2000):
        timing = run(work, 10**6, "--device", "gpu", "series.last=0", f"trajectories.every={every}")
        print(f"all maps every {every} steps: stepping {timing.stepping:.2f} s, writing {timing.writing:.2f} s, "
              f"the run {timing.wall - start:.2f} s without start-up")
    for systems in (500000, 5000000):
        seconds = min(run(Work("logistic", systems, 200), 2000, "--device", "gpu").wall for _ in range(2))
        print(f"{systems} systems of 200 maps for 2000 steps: {seconds:.2f} s")


def cpu() -> None:
    def step(work: Work, threads: int = 1, ranks: int = 1) -> float:
        steps = max(20, 2**29 * threads * ranks // (work.systems * work.maps))
        launcher = ["mpirun", "-np", str(ranks)] if ranks > 1 else []
        return run(work, steps, "--device", "cpu", "--threads", str(threads), launcher=launcher).step

    works = [Work("logistic", 1, 2**k) for k in (12, 16, 20, 24)]
    own = [step(work) for work in works]
    compare("numba", works, own)
    compare("numba-fused", works, own)
    cores = [n for n in (1, 2, 4, 8, 16) if n <= len(os.sched_getaffinity(0))]
    for work in (Work("logistic", 1, 2**20), Work("logistic", 1, 2**24), Work("logistic", 16384, 1024)):
        for kind in ("threads", "ranks"):
            rates = [work.systems * work.maps / step(work, **{kind: n}) / 1e9 for n in cores]
            print(f"{work} on {cores} {kind}, G updates/s:", ", ".join(f"{rate:.1f}" for rate in rates))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (
        gpu, large, lookahead, flows, coupling, histograms, exponents, clusters, chains, lifetimes, profile, sizes,
        exchange, output, cpu)}
    if not sys.argv[1:] or not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:]:
        parts[name]()
