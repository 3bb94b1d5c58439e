"""The fixture `gcmap`, which runs the built program in a temporary folder, and the marker `long`.

GCMAP_PROGRAM names the program (default build/bin/gcmap), GCMAP_TEST_DEVICE the device of its runs (default cpu),
and GCMAP_LONG_TESTS=1 adds the tests marked `long`.
"""
import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GCMAP_PROGRAM", ROOT / "build/bin/gcmap")).resolve()
MPIRUN = os.environ.get("GCMAP_MPIRUN", "mpirun")
DEVICE = os.environ.get("GCMAP_TEST_DEVICE", "cpu")
TIMEOUT = 120
LOCAL_MPI = dict(line.split("=") for line in (ROOT / "tests/local_mpi.env").read_text().splitlines() if line[0] != "#")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with GCMAP_LONG_TESTS=1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and os.environ.get("GCMAP_LONG_TESTS") != "1":
        pytest.skip("a long test: set GCMAP_LONG_TESTS=1")


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


class Job:
    """A command that runs in the background, with its standard output and error redirected to files."""

    def __init__(self, command, folder, env, logs):
        self.command, self.launched = command, command[0] == MPIRUN
        self.logs = [logs.with_suffix(".out"), logs.with_suffix(".err")]
        with self.logs[0].open("w") as out, self.logs[1].open("w") as err:
            self.process = subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out,
                                            stderr=err)

    @property
    def output(self):
        return "".join(log.read_text(errors="replace") for log in self.logs)

    def running(self):
        return self.process.poll() is None

    def rank_pids(self):
        """The process id of each running rank, in the order in which they were started."""
        if not self.running():
            return []
        if not self.launched:
            return [self.process.pid]
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return sorted(int(pid) for children in lists for pid in children.read_text().split())

    def signal(self, number, rank=0):
        os.kill(self.rank_pids()[rank], number)

    def wait_until(self, condition, timeout=TIMEOUT):
        """Waits for a text in the output, or for a function to return true."""
        holds = condition if callable(condition) else lambda: condition in self.output
        deadline = time.monotonic() + timeout
        while True:
            alive = self.running()
            if holds():
                return
            assert alive and time.monotonic() < deadline, f"waited in vain for {condition!r}:\n{self.output}"
            time.sleep(0.01)

    def wait(self, expect=0, timeout=TIMEOUT):
        """Waits for the command to end, and checks that its exit code is `expect` unless that is None."""
        code = self.process.wait(timeout)
        assert expect is None or code == expect, f"exit {code} from {' '.join(self.command)}\n{self.output}"
        return Finished(code, *(log.read_text(errors="replace") for log in self.logs))

    def kill(self):
        """SIGKILL for every rank, as when the nodes lose power."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for pid in self.rank_pids():
                os.kill(pid, signal.SIGKILL)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Gcmap:
    """Runs the program. For example, gcmap("info", "a.h5") runs that command and waits for it. mpirun is used only for
    more than one rank."""

    root, program, device = ROOT, PROGRAM, DEVICE

    def __init__(self, folder, logs):
        self.folder, self.logs, self.jobs = folder, logs, []
        outside_slurm = {name: value for name, value in os.environ.items() if not name.startswith("SLURM_")}
        self.env = LOCAL_MPI | {"GCMAP_PYTHON": sys.executable} | outside_slurm

    def enter(self, monkeypatch):
        """Gives this process the folder and the environment of the commands, with the program on its PATH."""
        monkeypatch.chdir(self.folder)
        for name, value in (self.env | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}).items():
            monkeypatch.setenv(name, value)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def start(self, *arguments, ranks=1, env=None, wrapper=()):
        """Starts a command. `wrapper` is a command that each rank runs gcmap through."""
        words = [str(word) for word in arguments]
        if words[:1] == ["run"]:
            for option, value in (("--device", DEVICE), ("--threads", "1")):
                if not any(word.startswith(option) for word in words):
                    words += [option, value]
        launcher = [MPIRUN, "-np", str(ranks)] if ranks > 1 else []
        command = [*launcher, *map(str, wrapper), str(PROGRAM), *words]
        self.jobs.append(Job(command, self.folder, self.env | (env or {}), self.logs / str(len(self.jobs))))
        return self.jobs[-1]

    def __call__(self, *arguments, expect=0, timeout=TIMEOUT, **options):
        return self.start(*arguments, **options).wait(expect, timeout)

    def run(self, study, *arguments, output=None, **options):
        """Runs a study to `output`, or to a new file, and returns the result."""
        output = output or f"result{len(self.jobs)}.h5"
        self("run", study, *arguments, "-o", output, **options)
        return self.open(output)

    def open(self, name, engine="h5netcdf"):
        """Loads a result into memory and closes its file."""
        return xr.load_dataset(self.folder / name, engine=engine)

    def assert_same(self, first, second):
        """Asserts that two results, given as file names or datasets, are equal bit for bit. All NaNs count as equal."""
        first, second = (each if isinstance(each, xr.Dataset) else self.open(each) for each in (first, second))
        assert set(first.variables) == set(second.variables)
        for name, one in first.variables.items():
            other = second.variables[name]
            assert (one.dims, one.shape, one.dtype) == (other.dims, other.shape, other.dtype), name
            np.testing.assert_array_equal(one.values, other.values, err_msg=name)
            np.testing.assert_array_equal(*(np.signbit(v.values) & (v.values == 0) for v in (one, other)),
                                          err_msg=f"the signs of the zeros in {name}")


@pytest.fixture
def gcmap(tmp_path, tmp_path_factory):
    runner = Gcmap(tmp_path, tmp_path_factory.mktemp("logs"))
    yield runner
    for job in runner.jobs:
        job.kill()
