"""Opens a result file as a lazy xarray dataset, in which values that are not yet written are NaN."""

import functools
import os
import tomllib
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing
from xarray.indexes import PandasIndex

from .errors import InputError

# The key of a result's encoding that names the datasets stored as integers. An array's type does not tell, because the
# integers of an unfinished result are read as floats.
INTEGER_DATASETS = "integer_datasets"
_LAYOUT_ATTRIBUTES = {"CLASS", "NAME", "DIMENSION_LIST", "DIMENSION_LABELS", "REFERENCE_LIST", "coordinates"}
_LONGER_THAN_ANY_LIST = 1 << 20


def open(path: str | os.PathLike[str]) -> xr.Dataset:
    """Opens a result file in its current state, even while a run writes it. Values are read when they are used."""
    return xr.open_dataset(os.fspath(path), engine=_Backend, cache=False)


def study_of(result: xr.Dataset) -> dict[str, Any]:
    """The resolved study that made the result. Callers share it, and must not change it."""
    return _parsed(result.attrs.get("input", ""))


def study_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Like study_of, for a result file."""
    with _open_file(os.fspath(path)) as file:
        return _parsed(_attributes(file).get("input", ""))


@functools.lru_cache(maxsize=4)
def _parsed(study: str) -> dict[str, Any]:
    return tomllib.loads(study)


def with_point_coordinates(result: xr.Dataset) -> xr.Dataset:
    """Makes the parameters of [points] coordinates, so that they stay with every array that is taken from it."""
    return result.set_coords([name for name in study_of(result).get("points", ()) if name in result.data_vars])


def time_axes(data: xr.Dataset | xr.DataArray) -> list[str]:
    """The dimensions of a result or of one of its arrays that are time: t, t_trajectory, t_clusters and the like."""
    return [str(name) for name in data.dims if is_time(str(name), data[name].dtype)]


def is_time(name: str, dtype: np.dtype[Any]) -> bool:
    # A swept parameter or the bins of a histogram may have a name like that of a time axis, but they are reals.
    return name == "t" or (name.startswith("t_") and dtype.kind == "i")


def time_step(result: xr.Dataset) -> float | None:
    """The dt of a flow. None for a map."""
    study = study_of(result)
    return float(study["run"]["dt"]) if "flow" in study else None


def time_coordinates(result: xr.Dataset) -> list[str]:
    """The names of a flow's t·dt along each time axis: time, time_trajectory and the like."""
    if time_step(result) is None:
        return []
    return [f"time{str(name)[1:]}" for name, axis in result.coords.items() if is_time(str(name), axis.dtype)]


def variables(result: xr.Dataset) -> list[str]:
    """The state variables that each map has, without those of [common]."""
    study = study_of(result)
    return [name for name in study.get("flow", study.get("update", ())) if name not in study.get("common", ())]


def conditions(result: xr.Dataset, *tables: str) -> dict[str, object]:
    """The entries of [stop] or [passage], by the names of their datasets."""
    return {f"{name}_at": text for table in tables for name, text in study_of(result).get(table, {}).items()}


def finished(result: xr.Dataset) -> xr.DataArray:
    """Whether each system has reached its last step."""
    if result.attrs["complete"]:
        return xr.ones_like(result.committed_t, dtype=bool)
    return result.committed_t >= result.attrs["last_t"]


class _Values(BackendArray):
    """A dataset of the file that reads as NaN where it is not yet written. For a dataset with a time axis, `valid` is
    the number of written records of each system, and `time` is the position of that axis. Otherwise `valid` is a flag
    for each system. None means that everything is written."""

    def __init__(self, dataset: h5py.Dataset, valid: np.ndarray | None, time: int | None) -> None:
        self.dataset, self.valid, self.time = dataset, valid, time
        self.shape = dataset.shape
        self.dtype = dataset.dtype if valid is None else np.promote_types(dataset.dtype, np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        values = np.asarray(self.dataset[key], dtype=self.dtype)
        if self.valid is None:
            return values
        written = np.asarray(self.valid[key[:self.valid.ndim]])
        if self.time is not None:
            # The populations lie between the sweep's axes and time, and are all written at once.
            between = [1 for index in key[self.valid.ndim:self.time] if isinstance(index, slice)]
            records = range(self.shape[self.time])[key[self.time]]
            written = np.greater.outer(written.reshape((*written.shape, *between)), records)
            written = np.broadcast_to(written, values.shape[:written.ndim])
        values[~written] = np.nan
        return values


class _Backend(BackendEntrypoint):
    open_dataset_parameters = ()

    def open_dataset(self, *arguments: Any, **_: Any) -> xr.Dataset:
        file = _open_file(*arguments)
        result = xr.merge([_axis(name, dataset) for name, dataset in file.items() if h5py.h5ds.is_scale(dataset.id)])
        result.attrs = _attributes(file)
        # committed_t is read first and kept in memory. A running job advances it only after writing the records up to
        # that step, so everything up to this value is valid when it is read later.
        result["committed_t"] = _dimensions(file["committed_t"]), file["committed_t"][()]
        for name, dataset in file.items():
            if name not in result:
                dimensions = _dimensions(dataset)
                time = next((dimensions.index(axis) for axis in time_axes(result) if axis in dimensions), None)
                values = _Values(dataset, _valid(result, name, dimensions), time)
                result[name] = dimensions, indexing.LazilyIndexedArray(values), _attributes(dataset)
        # The file may have later times. They would bias a survival curve, as the other systems are known only so far.
        for name in () if result.attrs["complete"] else conditions(result, "stop", "passage"):
            result[name] = result[name].where(~(result[name] > result.committed_t), -1)
        result = with_point_coordinates(result).set_coords(time_coordinates(result))
        result.encoding[INTEGER_DATASETS] = [name for name, dataset in file.items() if dataset.dtype == np.int64]
        result.set_close(file.close)
        return result


def _open_file(path: str) -> h5py.File:
    try:
        file = h5py.File(path, "r", locking=False)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "not an HDF5 file, or truncated"
        raise InputError(f"{path}: {cause}") from error
    if "committed_t" not in file:
        file.close()
        raise InputError(f"{path}: not a result of gcmap")
    return file


def _valid(result: xr.Dataset, name: str, dimensions: tuple[str, ...]) -> np.ndarray | None:
    is_parameter = any(name in study_of(result).get(table, ()) for table in ("parameters", "points"))
    if result.attrs["complete"] or name in ("diverged_at", *time_coordinates(result)) or is_parameter:
        return None
    if name in conditions(result, "stop", "passage"):
        return np.asarray(result.committed_t >= 0)
    for time in set(time_axes(result)) & set(dimensions):
        steps = result.indexes[time]
        if not isinstance(steps, pd.RangeIndex):
            return np.asarray(np.searchsorted(steps, result.committed_t.values, side="right"))
        return np.asarray(np.clip((result.committed_t.values - steps.start) // steps.step + 1, 0, len(steps)))
    return np.asarray(finished(result))


def _axis(name: str, dataset: h5py.Dataset) -> xr.Dataset:
    """The coordinate of one axis. A very long axis of times, maps or points is evenly spaced, so it becomes a
    RangeIndex, which takes no memory even for a billion entries. So does any evenly spaced time axis."""
    is_steps = is_time(name, dataset.dtype)
    if len(dataset) <= _LONGER_THAN_ANY_LIST or not (is_steps or name in ("i", "map", "point")):
        values = dataset[()]
        if not is_steps or np.diff(values, 2).any():
            return xr.Dataset(coords={name: values})
    first, last = int(dataset[0]), int(dataset[-1])
    index = PandasIndex(pd.RangeIndex(first, last + 1, (last - first) // max(len(dataset) - 1, 1) or 1), name)
    coords = index.create_variables()
    # Any other way of passing a RangeIndex to xarray expands it into an array.
    return xr.DataArray(coords[name], coords, indexes={name: index}, fastpath=True).coords.to_dataset()


def _dimensions(dataset: h5py.Dataset) -> tuple[str, ...]:
    return tuple(axis[0].name.lstrip("/") for axis in dataset.dims)


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    values = {name: item.attrs[name] for name in item.attrs if name not in _LAYOUT_ATTRIBUTES and name[0] != "_"}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}
