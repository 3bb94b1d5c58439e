"""Passes a study's arrays to the solver, which reads them from an HDF5 file.

The file lies beside the result, and its name ends in a hash of the arrays. So a run with other arrays never writes to
the file of an earlier result, whether or not the solver then accepts that run.
"""

import contextlib
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from . import result
from .errors import InputError, RunError

_MOST_IN_TEXT = 256  # Smaller arrays stay in the study's text, so that the result needs no second file.
_HASH_DIGITS = 16


@dataclass(frozen=True)
class _Table:
    """The arrays that a table of the study takes."""

    shape: str  # in words, for the error message
    dimensions: tuple[int, ...]  # the numbers of them that an array may have
    first_axis: str  # of two, by its name in an xarray array
    takes_lists: bool  # whether the study's text may list the values; they must then be finite


_OF_MAPS = _Table("the shape (N,) or (replicas, N)", (1, 2), "replica", takes_lists=False)
_TABLES = {"initial": _OF_MAPS, "quenched": _OF_MAPS,
           "points": _Table("one value for each point", (1,), "point", takes_lists=True),
           "matrices": _Table("a row and a column for each population", (2,), "row", takes_lists=True)}


class Arrays:
    """The arrays of one run, each under its key in the study, such as initial.x."""

    def __init__(self) -> None:
        self._values: dict[str, np.ndarray] = {}
        self._references: list[dict[str, Any]] = []

    def take_from(self, entries: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        """Copies a study or its overrides, with { file, dataset } in place of each array. `stored_beside` fills in the
        file."""
        return {key: self._take(f"{prefix}{key}", value) for key, value in entries.items()}

    def _take(self, key: str, value: Any) -> Any:
        table, _, name = key.partition(".")
        if table not in _TABLES:
            return value
        if not name:
            return self.take_from(value, f"{table}.") if isinstance(value, Mapping) else value
        if isinstance(value, (str, bytes, Mapping)) or not isinstance(value, Iterable) or _is_one_number(value):
            return value
        if not hasattr(value, "__array__"):
            value = list(value)
        rules = _TABLES[table]
        if rules.takes_lists and _has_formulas(value):
            return value
        values = _checked(key, value, rules)
        if rules.takes_lists and values.size <= _MOST_IN_TEXT:
            return values
        self._values[key] = values
        has_replicas = rules.first_axis == "replica" and values.ndim == 2
        self._references.append({"dataset": key} | ({"replicas": True} if has_replicas else {}))
        return self._references[-1]

    @contextlib.contextmanager
    def stored_beside(self, output: Path) -> Iterator[None]:
        """Provides the file during a run. Afterwards it removes a file that has no result any more: the new one if the
        run made no result, or that of a result which the run replaced."""
        earlier = _files_of(output) or set()
        path = Path(f"{output.absolute()}.arrays-{self._hash()}")
        is_new = bool(self._values) and self._store(path)
        for reference in self._references:
            reference["file"] = path
        try:
            yield
        except BaseException:
            if is_new and path.name not in (_files_of(output) or ()):
                path.unlink(missing_ok=True)
            raise
        if earlier and (needed := _files_of(output)) is not None:
            for name in earlier - needed - {path.name}:
                output.with_name(name).unlink(missing_ok=True)

    def _hash(self) -> str:
        digest = hashlib.sha256()
        for key, values in sorted(self._values.items()):
            digest.update(f"{key}{values.shape}".encode())
            digest.update(values.data)
        return digest.hexdigest()[:_HASH_DIGITS]

    def _store(self, path: Path) -> bool:
        """Writes the file unless it is there already, and returns whether it did."""
        if path.exists():
            if not self._is_in(path):
                raise InputError(f"{path} no longer holds the arrays that were stored in it; move it away")
            return False
        if not path.parent.is_dir():
            raise InputError(f"there is no folder {path.parent} for the result")
        # The file gets its name only when it is whole, so that an interrupted write cannot block the next run.
        pending = path.with_name(f"arrays-{uuid.uuid4().hex}.new")
        try:
            with h5py.File(pending, "x", locking=False) as file:
                file.update(self._values)
            pending.rename(path)
        except (OSError, RuntimeError) as error:
            cause = os.strerror(number) if (number := getattr(error, "errno", None)) else error
            raise RunError(f"cannot write the study's arrays to {path}: {cause}") from error
        finally:
            with contextlib.suppress(OSError):
                pending.unlink()
        return True

    def _is_in(self, path: Path) -> bool:
        try:
            with h5py.File(path, "r", locking=False) as file:
                return all(np.array_equal(file[key][()], values) for key, values in self._values.items())
        except (OSError, KeyError):
            return False


def _is_one_number(value: Any) -> bool:
    return getattr(value, "ndim", None) == 0


def _has_formulas(values: Any) -> bool:
    return isinstance(values, (list, tuple)) and any(isinstance(value, str) or _has_formulas(value) for value in values)


def _checked(key: str, given: Any, table: _Table) -> np.ndarray:
    """The values as doubles. The solver checks their number, because only it knows N after models and overrides."""
    if isinstance(given, xr.DataArray) and table.first_axis in given.dims:
        given = given.transpose(table.first_axis, ...)
    if np.ma.is_masked(given):
        raise InputError(f"{key} has masked values; fill them in")
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError(f"{key} has rows of different lengths") from None
    if values.dtype.kind == "c":
        raise InputError(f"{key} is complex; give its real and imaginary parts as two entries")
    if values.dtype.kind not in "biuf":
        held = {"O": "Python objects", "U": "text", "S": "text"}.get(values.dtype.kind, values.dtype)
        raise InputError(f"{key} must hold real numbers, and holds {held}")
    if not values.size or values.ndim not in table.dimensions:
        raise InputError(f"{key} has the shape {values.shape}, and must have {table.shape}")
    values = np.ascontiguousarray(values, float)
    if (wrong := ~np.isfinite(values) if table.takes_lists else np.isnan(values)).any():
        index = tuple(map(int, np.unravel_index(wrong.argmax(), values.shape)))
        raise InputError(f"{key}{list(index)} is {values[index]}, and must be a {'finite ' * table.takes_lists}number")
    return values


def _files_of(output: Path) -> set[str] | None:
    """The names of the files of arrays that were stored for this result, and that its study reads. None if there is
    no result that can be read."""
    try:
        study = result.study_in(output)
    except ValueError:
        return None
    names = {Path(entry["file"]).name for table in _TABLES for entry in study.get(table, {}).values()
             if isinstance(entry, dict) and "file" in entry}
    return {name for name in names if re.fullmatch(rf"{re.escape(output.name)}\.arrays-[0-9a-f]+", name)}
