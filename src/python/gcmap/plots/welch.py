"""The power spectral density by Welch's method (Welch, 1967): the mean periodogram of half-overlapping Hann windows."""

import numpy as np
import xarray as xr

from . import blocks


def window_length(records: int) -> int:
    """The number of records in a window. More windows reduce the noise, and longer ones resolve more frequencies. For a
    short series the resolution matters more, so it gets few windows."""
    if records >= 1024:
        return min(2 ** int(np.log2(records / 4)), 4096)
    halves = records // 128
    return records if halves < 3 else 2 * (records // halves)


def power_density(records: xr.DataArray, length: int, interval: float) -> tuple[np.ndarray, np.ndarray]:
    """The one-sided density at each frequency above 0, and the number of windows, for each series along the last
    axis. `interval` is the time between records. Windows with a value that is not finite are left out."""
    window, hop = np.hanning(length + 1)[:-1], length // 2
    power, windows = np.zeros((*records.shape[:-1], length // 2)), np.zeros(records.shape[:-1], int)
    at_once = max(1, blocks.BLOCK // (length * windows.size))
    for first in range(0, records.shape[-1] - length + 1, at_once * hop):
        values = records[..., first:first + (at_once - 1) * hop + length].values
        pieces = np.lib.stride_tricks.sliding_window_view(values, length, axis=-1)[..., ::hop, :]
        whole = np.isfinite(pieces).all(axis=-1, keepdims=True)
        pieces = np.where(whole, pieces, 0)
        pieces = (pieces - pieces.mean(axis=-1, keepdims=True)) * window
        power += (np.abs(np.fft.rfft(pieces)[..., 1:]) ** 2).sum(axis=-2)
        windows += whole.sum(axis=(-2, -1))
    # A one-sided density doubles each frequency to include its negative, except for the Nyquist frequency.
    power[..., :(length - 1) // 2] *= 2
    return power * interval / (np.where(windows, windows, np.nan)[..., np.newaxis] * (window**2).sum()), windows
