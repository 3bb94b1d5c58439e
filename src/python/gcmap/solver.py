"""Runs the solver on a study given as a dict or a file."""

import collections
import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from . import result
from .arrays import Arrays
from .errors import InputError, RunError

_BAD_INPUT = 2
_PARTIAL = {3: "the system diverged", 75: "the run stopped early"}


def run(
    study: Mapping[str, Any] | str | os.PathLike[str],
    overrides: Mapping[str, Any] | str | Sequence[str] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    ranks: int = 1,
    options: str | Sequence[object] = (),
) -> xr.Dataset:
    """Runs a study and returns its result.

    study:     a TOML file, or the same tables as a dict, whose paths start from the working directory
    overrides: as on the command line, such as {"run.N": 1e6, "sweep.a": [1.8, 1.9]} or "run.N=1e6 run.seed=2"
    output:    the result file; without one the result is loaded into memory and no file is left
    ranks:     more than one starts the solver through mpirun
    options:   further options of `gcmap run`, such as ["--device", "cpu", "--overwrite"] or "--device cpu"

    An entry of initial or quenched may be an array of shape (N,) or (replicas, N), one of points an array with a
    value for each point, and one of matrices a square array. With `output`, such arrays are kept in a file
    beside it.
    """
    arrays = Arrays()
    if isinstance(study, Mapping):
        study = arrays.take_from(study)
    if isinstance(overrides, Mapping):
        overrides = arrays.take_from(overrides)
    # Temporary files go in the working directory, because ranks on other nodes cannot see this node's /tmp.
    with contextlib.ExitStack() as temporary:
        path = output or Path(temporary.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir="."))) / "run.h5"
        temporary.enter_context(arrays.stored_beside(Path(path)))
        if isinstance(study, Mapping):
            file = temporary.enter_context(tempfile.NamedTemporaryFile(prefix="study-", suffix=".toml", dir="."))
            file.write(_document(study).encode())
            file.flush()
            study = file.name
        launcher = ["mpirun", "-np", str(ranks)] if ranks != 1 else []
        _execute([*launcher, _program(), "run", os.fspath(study), *_settings(overrides or {}), "-o", os.fspath(path),
                  *_words(options)])
        dataset = result.open(path)
        if not output:
            dataset.load().close()
    return dataset


def _words(given: str | Sequence[object]) -> list[str]:
    """Converts to a list of arguments. A single string is split as a shell would split it."""
    try:
        return shlex.split(given) if isinstance(given, str) else [str(word) for word in given]
    except ValueError as error:
        raise InputError(f"{given}: {error}; close the quote, or give the arguments as a list") from None


def _settings(overrides: Mapping[str, Any] | str | Sequence[str]) -> list[str]:
    if not isinstance(overrides, Mapping):
        return _words(overrides)
    # The solver accepts numbers and lists inside a quoted string, but an inline table must be passed without quotes.
    return [f"{key}={value if isinstance(value, str) and value.lstrip().startswith('{') else _toml(value)}"
            for key, value in overrides.items()]


def _program() -> str:
    """The solver that was installed with this package, else the one on PATH."""
    beside = Path(os.path.normpath(Path(__file__).parent / "../../../../bin"))
    program = shutil.which("gcmap", path=beside) or shutil.which("gcmap")
    if not program:
        raise RunError("the program gcmap is not on PATH")
    return program


def _execute(command: list[str]) -> None:
    """Runs the solver, and forwards its output to sys.stderr so that it appears in a notebook."""
    last_lines: collections.deque[str] = collections.deque(maxlen=40)
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          encoding="utf-8", errors="replace") as solver:
        try:
            for line in solver.stdout or ():
                sys.stderr.write(line)
                last_lines.append(line)
        except KeyboardInterrupt:
            solver.terminate()
            solver.communicate()  # Wait while the solver writes its checkpoint.
            raise
    if solver.returncode in _PARTIAL:
        warnings.warn(f"{_PARTIAL[solver.returncode]}; the result holds the records up to that point", RuntimeWarning,
                      stacklevel=3)
    elif solver.returncode:
        error = InputError if solver.returncode == _BAD_INPUT else RunError
        raise error("".join(last_lines).strip() or f"gcmap ended with status {solver.returncode}")


def _document(study: Mapping[str, Any]) -> str:
    lines = [_pair(key, value) for key, value in study.items() if not isinstance(value, Mapping)]
    for name, table in study.items():
        if isinstance(table, Mapping):
            lines += [f"[{_toml(name)}]", *(_pair(key, value) for key, value in table.items())]
    return "\n".join(lines) + "\n"


def _pair(key: str, value: Any) -> str:
    return f"{_toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, (np.generic, np.ndarray, xr.DataArray)):
        value = np.asarray(value).tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, (str, bool)):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, (int, float)):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(_pair(key, entry) for key, entry in value.items()) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(_toml, value)) + "]"
    raise InputError(f"a study holds numbers, text, lists and dicts, not {value!r}")
