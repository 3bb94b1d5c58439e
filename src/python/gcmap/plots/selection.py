"""Selects from a result the points and ranges that --at names."""

import bisect

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError, bad_choice
from ..result import time_axes
from .clock import clock_of
from .options import Point
from .sweep_axes import point_axis, point_parameters


def axes_named(result: xr.Dataset, name: str) -> list[str]:
    """The axes of the result that a name in --at refers to: `t` means all time axes, `i` both map axes, and a parameter
    of [points] their axis."""
    several = {"t": time_axes(result), "i": ["i", "map"]}
    if axis := point_axis(result):
        several |= {parameter: [axis] for parameter in point_parameters(result)}
    return [axis for axis in several.get(name, [name]) if axis in result.dims]


def select(result: xr.Dataset, at: Point) -> xr.Dataset:
    """The result at that point, without the axes of the sweep or the populations that have length 1."""
    parameters = [name for name in point_parameters(result) if result[name].dims == ("point",)]
    clock = clock_of(result)
    for name, wanted in at.items():
        if name in parameters:
            continue
        meant = [axis for axis in axes_named(result, name) if axis == name or axis not in at]
        if not meant:
            choices = dict.fromkeys("t" if axis in time_axes(result) else str(axis) for axis in result.dims)
            times = ["time"] * (clock.is_flow and "t" in choices)
            raise bad_choice(f"the result has no axis '{name}'", [*choices, *times, *parameters])
        found = {axis: positions for axis in meant if (positions := _find(result.indexes[axis], wanted)) is not None}
        if not found:
            index = result.indexes[meant[0]]
            span = f"it runs from {index.min():.15g} to {index.max():.15g}"
            if clock.is_flow and meant[0] in time_axes(result):
                span += f", and time from {clock.time(index.min()):.15g} to {clock.time(index.max()):.15g}"
            raise InputError(f"no value of {name} matches --at: {span}")
        result = result.isel(found).drop_dims(set(meant) - set(found))
    if of_points := {name: at[name] for name in parameters if name in at}:
        result = _select_points(result, of_points)
    return result.squeeze([axis for axis in {*result.committed_t.dims, "population"} if result.sizes.get(axis) == 1])


def _select_points(result: xr.Dataset, at: Point) -> xr.Dataset:
    """The points within all the ranges, or the one of them that is nearest to all the single values. Each parameter's
    distance counts as a share of its range."""
    if "point" not in result.dims:
        raise InputError(f"--at names both one point and its parameter {next(iter(at))}; leave one of them out")
    inside, distances = np.ones(result.sizes["point"], bool), np.zeros(result.sizes["point"])
    for name, wanted in at.items():
        values = result[name].values
        found = _find(pd.Index(values), wanted)
        if found is None:
            raise InputError(f"no value of {name} matches --at: "
                             f"it runs from {values.min():.15g} to {values.max():.15g}")
        if isinstance(found, np.ndarray):
            inside &= np.bincount(found, minlength=values.size) > 0
        else:
            distances += ((values - wanted) / (np.ptp(values) or 1)) ** 2
    if not inside.any():
        raise InputError(f"no point lies within the ranges of {' and '.join(at)} in --at; widen them")
    if all(isinstance(wanted, slice) for wanted in at.values()):
        return result.isel(point=np.flatnonzero(inside))
    return result.isel(point=int(np.where(inside, distances, np.inf).argmin()))


def _find(index: pd.Index, wanted: float | slice) -> int | slice | np.ndarray | None:
    if isinstance(wanted, slice):
        first, last = -np.inf if wanted.start is None else wanted.start, np.inf if wanted.stop is None else wanted.stop
        inside = _within(index, first, last)
        return None if index[inside].empty else inside
    low, high = index.min(), index.max()
    slack = 1e-5 if index.dtype.kind == "f" else 0  # Accept an end value that was copied, rounded, from a title.
    return _nearest(index, wanted) if low - slack * abs(low) <= wanted <= high + slack * abs(high) else None


# A RangeIndex of steps or maps is searched by bisection, because it may be too long to compare element by element.
def _within(index: pd.Index, first: float, last: float) -> slice | np.ndarray:
    if isinstance(index, pd.RangeIndex):
        return slice(bisect.bisect_left(index, first), bisect.bisect_right(index, last))
    return np.flatnonzero((index >= first) & (index <= last))


def _nearest(index: pd.Index, value: float) -> int:
    if isinstance(index, pd.RangeIndex):
        return bisect.bisect_left(index, value - index.step / 2)
    return int(np.abs(index.values.astype(float) - value).argmin())


def until(records: xr.DataArray, t: float) -> xr.DataArray:
    (time,) = time_axes(records)
    return records.isel({time: _within(records.indexes[time], 0, t)})
