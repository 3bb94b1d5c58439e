"""Studies that use every kind of state, and helpers that inject faults into their runs and check what is left."""
import signal

import h5py
import numpy as np

# This study has a delay, noise, quenched disorder, neighbours, an observable, and every kind of output.
EVERYTHING = """
    [parameters]
    a = 1.8
    eps = 0.1
    rest = "1 - eps"
    [quenched]
    q = "uniform(-0.01, 0.01)"
    [initial]
    x = "uniform(-0.9, 0.9)"
    [define]
    f = "1 - (a + q)*x^2"
    [fields]
    A = "mean(f)"
    [update]
    x = "rest*f + eps*(0.5*past(A, 3) + 0.5*shift(x, 1)) + 1e-4*normal()"
    [observe]
    spread = "std(x)"
    [average]
    height = "x"
    [run]
    N = 1600
    transient = 25
    steps = 200
    seed = 5
    [series]
    every = 3
    [trajectories]
    maps = [1599, 2, 600, 601, 0]
    every = 7
    variables = ["x", "q"]
    [histogram]
    x = { from = -1, to = 1, bins = 8 }
    A = { from = 0, to = 1, bins = 4 }
    [lyapunov]
    count = 2
    every = 5
    [clusters]
    tolerances = [1e-3, 0.1]
    largest = 3
"""

# These overrides turn EVERYTHING into a sweep of 18 systems, of which the six with a = 2.5 diverge.
SWEEP = ["sweep.eps=[0.1]", "sweep.a=[1.7, 2.5, 1.8]", "sweep.N=[40, 1600, 700]", "run.replicas=2"]

# This study runs for far longer than any test waits.
ENDLESS = """
    model = "logistic"
    [run]
    N = 1e5
    steps = 1e8
    [series]
    last = 10
"""


def preloaded(gcmap, **settings):
    """Keyword arguments for gcmap() that preload the library of faults.c, with `settings` in its environment."""
    settings["LD_PRELOAD"] = gcmap.program.with_name("libfaults.so")
    return {"wrapper": ["env", *(f"{name}={value}" for name, value in settings.items())]}


def fault(gcmap, what, at=1, file="", rank=0, calls="write"):
    """Keyword arguments for gcmap() that inject the fault `what` (a signal, "full" or "error N") at call number `at`.
    See faults.c."""
    return preloaded(gcmap, FAULT=what if isinstance(what, str) else int(what), FAULT_AT=at, FAULT_FILE=file,
                     FAULT_RANK=rank, FAULT_CALLS=calls)


def stop(gcmap, *arguments, ranks=1, number=signal.SIGUSR1, rank=0):
    """Runs or resumes a study and stops it early. One rank gets a signal while it writes the first checkpoint, so the
    run stops at the second checkpoint at the latest."""
    options = fault(gcmap, number, file=".checkpoint.new", rank=rank)
    return gcmap("run", *arguments, "--resume", ranks=ranks, expect=75, **options)


def is_suspended(pid):
    with open(f"/proc/{pid}/stat") as status:
        return status.read().rpartition(")")[2].split()[0] == "T"


class Suspended:
    """A run whose rank 0 is suspended by SIGSTOP at its first write to a file whose name ends in `file`."""

    def __init__(self, gcmap, *arguments, ranks=1, file=".h5"):
        self.job = gcmap.start("run", *arguments, ranks=ranks, **fault(gcmap, signal.SIGSTOP, file=file))
        self.job.wait_until(lambda: any(map(is_suspended, self.job.rank_pids())))

    def finish(self, expect):
        for rank in range(len(self.job.rank_pids())):
            self.job.signal(signal.SIGCONT, rank)
        return self.job.wait(expect)


def contents(gcmap, pattern):
    """The bytes of each file whose name matches."""
    return {path.name: path.read_bytes() for path in gcmap.folder.glob(pattern)}


def files(gcmap):
    return sorted(path.name for path in gcmap.folder.iterdir())


def committed(gcmap, name):
    with h5py.File(gcmap.folder / name) as file:
        return file["committed_t"][()]


def assert_partial_result_matches(unfinished, whole):
    """Asserts that an unfinished result equals the complete one, except for fill values after `committed_t`."""
    for name, values in unfinished.data_vars.items():
        if name == "committed_t":
            continue
        right = (values == whole[name]) | (values.isnull() & whole[name].isnull())
        is_fill_value = values.isnull() if values.dtype.kind == "f" else values == -1
        time = next((whole[axis] for axis in values.dims if axis == "t" or axis.startswith("t_")), whole.committed_t)
        assert np.all(right | (is_fill_value & (time > unfinished.committed_t))), name
