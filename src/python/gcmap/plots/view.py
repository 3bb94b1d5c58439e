"""What a panel shows: the part of a result that the user picked, and its quantities by role."""

import bisect
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, bad_choice
from ..result import TIMES, study_of
from . import blocks
from .options import Point

COUNTS = ("clusters", "cluster_sizes", "distinct_states")
_RANKED = {"tolerance", "exponent", "cluster"}  # axes along which a statistic has several values


@dataclass(frozen=True)
class View:
    data: xr.Dataset
    names: list[str]
    reduce: str
    scale: str | None

    @property
    def array(self) -> xr.DataArray:
        return self.data[self.names[0]]

    def over_replicas(self, array: xr.DataArray) -> xr.DataArray:
        """Loads a statistic, reduced over the replicas that have a value."""
        if "replica" not in array.dims:
            return with_gaps(array)
        if array.dims[0] == "replica":
            return reduced(with_gaps(array), self.reduce)
        return xr.concat([reduced(with_gaps(slab), self.reduce) for slab in blocks.slabs(array)], array.dims[0])


def with_gaps(array: xr.DataArray) -> xr.DataArray:
    """Loaded, and NaN where a system has no value."""
    array = array.compute()
    return array.where(array >= 0 if array.name in (*COUNTS, "diverged_at") else np.isfinite(array))


def reduced(array: xr.DataArray, reduction: str) -> xr.DataArray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Some points have no replica left.
        return array.reduce(getattr(np, "nan" + reduction), "replica")


def select(result: xr.Dataset, at: Point) -> xr.Dataset:
    """The result at that point, without the sweep's axes of length 1. `t` stands for both time axes."""
    axes = [str(name) for name in result.dims if name not in TIMES] + ["t"] * any(t in result.dims for t in TIMES)
    for name, wanted in at.items():
        if name not in axes:
            raise bad_choice(f"the result has no axis '{name}'", axes)
        meant = [time for time in TIMES if time in result.dims] if name == "t" else [name]
        found = {axis: positions for axis in meant if (positions := _find(result.indexes[axis], wanted)) is not None}
        if not found:
            index = result.indexes[meant[0]]
            raise InputError(f"no value of {name} lies there: it runs from {index.min():.15g} to {index.max():.15g}")
        result = result.isel(found).drop_dims(set(meant) - set(found))
    return result.squeeze([axis for axis in result.committed_t.dims if result.sizes[axis] == 1])


def _find(index: pd.Index, wanted: float | slice) -> int | slice | np.ndarray | None:
    if isinstance(wanted, slice):
        first, last = -np.inf if wanted.start is None else wanted.start, np.inf if wanted.stop is None else wanted.stop
        inside = _within(index, first, last)
        return None if index[inside].empty else inside
    low, high = index.min(), index.max()
    slack = 1e-5 if index.dtype.kind == "f" else 0  # The ends as a title prints them.
    return _nearest(index, wanted) if low - slack * abs(low) <= wanted <= high + slack * abs(high) else None


# A range of steps or maps may be too long to compare one by one, as pandas would.
def _within(index: pd.Index, first: float, last: float) -> slice | np.ndarray:
    if isinstance(index, pd.RangeIndex):
        return slice(bisect.bisect_left(index, first), bisect.bisect_right(index, last))
    return np.flatnonzero((index >= first) & (index <= last))


def _nearest(index: pd.Index, value: float) -> int:
    if isinstance(index, pd.RangeIndex):
        return bisect.bisect_left(index, value - index.step / 2)
    return int(np.abs(index.values.astype(float) - value).argmin())


def until(records: xr.DataArray, t: int) -> xr.DataArray:
    return records[_within(records.indexes[records.dims[0]], 0, t)]


def swept(data: xr.Dataset) -> list[str]:
    return [str(axis) for axis in data.committed_t.dims if axis != "replica"]


def _own_axes(data: xr.Dataset) -> dict[str, set[object]]:
    """Each quantity's axes beside the sweep's. The one that says most about the model comes first."""
    study = study_of(data)
    fields, observables = list(study.get("fields", ())), list(study.get("observe", ()))
    leading = fields + observables if len(fields) == 1 else observables + fields
    order = ["clusters", "lyapunov", *study.get("update", ()), *leading, *(f"{name}_var" for name in leading)]
    rest = sorted(map(str, data), key=lambda name: (not name.endswith("_var"), name == "diverged_at", name))
    return {name: set(data[name].dims) - set(data.committed_t.dims)
            for name in order + rest if name in data and name != "committed_t"}


def series(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes in ({"t"}, {"t_trajectory"})]


def trajectories(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes == {"t_trajectory", "i"}]


def profiles(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes in ({"i"}, {"map"})]


def histograms(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes == {name.removesuffix("histogram") + "bin"}]


def statistics(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes <= _RANKED]


def leading_value(array: xr.DataArray) -> xr.DataArray:
    """A statistic at its first tolerance, exponent or cluster."""
    return array.isel({axis: 0 for axis in _RANKED if axis in array.dims})
