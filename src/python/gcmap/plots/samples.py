"""The range and the histogram of values that may be larger than memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from . import blocks
from .quantities import COUNTS


@dataclass(frozen=True)
class Samples:
    """The finite values of an array. If it has replicas, they are its first axis and `kept` says which to include."""

    array: xr.DataArray
    kept: np.ndarray | bool = True

    def rows(self, log: bool) -> Iterator[tuple[int, np.ndarray]]:
        """Yields blocks as (index of the first replica, values with one row per replica). Excluded values are NaN."""
        kept = np.broadcast_to(self.kept, self.array.sizes.get("replica", 1))[:, np.newaxis]
        if not kept.any():
            return
        first = 0
        for slab in blocks.slabs(self.array) if "replica" in self.array.dims else [self.array]:
            replicas = slab.sizes.get("replica", 1)
            for piece in blocks.pieces(slab):
                values = piece.reshape(replicas, -1)
                counts = kept[first:first + replicas] & np.isfinite(values)
                if self.array.name in COUNTS and "t_clusters" in self.array.dims:  # These are -1 after a stop.
                    counts &= values >= 0
                values = np.where(counts & (values > 0) if log else counts, values, np.nan)
                yield first, np.log10(values) if log else values
            first += replicas


@dataclass(frozen=True)
class Bins:
    """Bins of equal width from `low` to `high`. With `log`, these two are base-10 logarithms."""

    low: float
    high: float
    number: int
    log: bool = False

    @property
    def edges(self) -> np.ndarray:
        edges = np.linspace(self.low, self.high, self.number + 1)
        return 10**edges if self.log else edges

    def counts(self, samples: Samples, pooled: bool = False) -> tuple[np.ndarray, int]:
        """Returns the counts, with one row per replica or a single row if `pooled`, and the number of replicas that
        have values."""
        has_values = np.zeros(samples.array.sizes.get("replica", 1), bool)
        counts = np.zeros((1 if pooled else has_values.size, self.number))
        for first, values in samples.rows(self.log):
            counted = ~np.isnan(values)
            has_values[first:first + len(values)] |= counted.any(axis=1)
            positions = (values[counted] - self.low) / (self.high - self.low) * self.number
            row = np.array(0) if pooled else first + np.nonzero(counted)[0]
            cells = row * self.number + positions.astype(int).clip(0, self.number - 1)
            counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
        return counts, int(has_values.sum())


def limits(parts: list[Samples], log: bool = False) -> tuple[float, float]:
    """The least and the greatest value, or with `log` the logarithms of the least and greatest positive one."""
    ends = [(np.nanmin(values), np.nanmax(values)) for part in parts for _, values in part.rows(log)
            if not np.isnan(values).all()]
    if not ends:
        raise blocks.NoValues(parts[0].array)
    return float(np.min(ends)), float(np.max(ends))


def spanning(ends: tuple[float, float], number: int, log: bool = False, margin: float = 0) -> Bins:
    """Bins that cover the interval `ends`, widened on each side by `margin` times its length. An interval of nearly
    zero length is widened first."""
    low, high = ends
    if high - low <= 1e-11 * abs(high):
        shift = 0.01 * abs(high) or 1.0
        low, high = low - shift, high + shift
    return Bins(low - margin * (high - low), high + margin * (high - low), number, log)
