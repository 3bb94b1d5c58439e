"""Passes over arrays that may be larger than memory."""

from collections.abc import Hashable, Iterator

import numpy as np
import xarray as xr

from ..errors import InputError

BLOCK = 1 << 21  # values in memory at once


class NoValues(InputError):
    def __init__(self, array: xr.DataArray) -> None:
        self.name = str(array.name)
        cause = ("no system diverged" if self.name == "diverged_at"
                 else "they are not written yet or not finite, or the systems diverged")
        super().__init__(f"{self.name} has no values here: {cause}; choose another --quantity, or another point or "
                         "replica with --at")


def slabs(array: xr.DataArray, axis: Hashable = None) -> Iterator[xr.DataArray]:
    """Cuts an axis, by default the first, into runs of at most BLOCK values, or of one row where a row is larger."""
    axis = axis or array.dims[0]
    rows = max(1, BLOCK * array.sizes[axis] // array.size)
    for first in range(0, array.sizes[axis], rows):
        yield array.isel({axis: slice(first, first + rows)})


def pieces(array: xr.DataArray) -> Iterator[np.ndarray]:
    """Every value, at most BLOCK at a time."""
    for slab in slabs(array) if array.ndim else [array]:
        if slab.size > BLOCK:
            yield from pieces(slab[0])
        else:
            yield slab.values


def envelope(series: xr.DataArray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest value in each run of `width` records."""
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


def thinned(array: xr.DataArray, most: int) -> xr.DataArray:
    """Every k-th value along each axis, at most `most` of them. k is odd, lest period 2 look like rest."""
    return array[tuple(slice(None, None, -(-length // most) | 1) for length in array.shape)]
