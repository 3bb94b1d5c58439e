"""Reads arrays in blocks, because they may be larger than memory."""

from collections.abc import Collection, Hashable, Iterator

import numpy as np
import xarray as xr

from ..errors import InputError

BLOCK = 1 << 21  # the most values that are loaded at once


class NoValues(InputError):
    def __init__(self, array: xr.DataArray, cause: str = "") -> None:
        self.name = str(array.name)
        cause = cause or ("no system diverged" if self.name == "diverged_at"
                          else "they are not written yet or not finite, or the systems diverged or stopped earlier")
        super().__init__(f"{self.name} has no values here: {cause}; choose another --quantity, or another point or "
                         "replica with --at")


def slabs(array: xr.DataArray, axis: Hashable = None) -> Iterator[xr.DataArray]:
    """Splits the array along an axis, by default the first, into slabs of at most BLOCK values. If one index of that
    axis already has more values than that, each slab is one index."""
    axis = axis or array.dims[0]
    rows = max(1, BLOCK * array.sizes[axis] // array.size)
    for first in range(0, array.sizes[axis], rows):
        yield array.isel({axis: slice(first, first + rows)})


def pieces(array: xr.DataArray) -> Iterator[np.ndarray]:
    """Yields all values of the array, at most BLOCK at a time."""
    for slab in slabs(array) if array.ndim else [array]:
        if slab.size > BLOCK:
            yield from pieces(slab[0])
        else:
            yield slab.values


def envelope(series: xr.DataArray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The minimum and the maximum of each group of `width` consecutive records."""
    runs = -(-series.size // width)
    lows, highs, first = np.full(runs, np.nan), np.full(runs, np.nan), 0
    for slab in slabs(series):
        values = slab.values
        starts = np.arange(-(first % width), values.size, width).clip(0)
        touched = slice(first // width, first // width + starts.size)
        lows[touched] = np.fmin(lows[touched], np.fmin.reduceat(values, starts))
        highs[touched] = np.fmax(highs[touched], np.fmax.reduceat(values, starts))
        first += values.size
    return lows, highs


def thinned(array: xr.DataArray, most: int, axes: Collection[Hashable] = ()) -> xr.DataArray:
    """Takes every k-th value along these axes, by default all, so that at most `most` remain on each. k is odd, because
    an even stride would make a period-2 orbit look like a fixed point."""
    return array.isel({axis: slice(None, None, -(-array.sizes[axis] // most) | 1) for axis in axes or array.dims})
