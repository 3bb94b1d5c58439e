"""The data and options of one panel.

Each kind of plot applies --reduce and --scale through its View. The View records that they were applied, so that the
figure can refuse an option that no panel used. It also counts the replicas in each reduction, for the labels.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ..errors import InputError
from . import blocks, passages
from .clock import Clock, Steps, clock_of
from .labels import counted
from .quantities import with_gaps
from .sweep_axes import varying


@dataclass
class View:
    data: xr.Dataset
    names: list[str]
    reduce: str | None
    scale: str | None
    fit: list[str]
    against: list[str] = field(default_factory=list)
    applied: set[str] = field(default_factory=set)  # "reduce", "scale", "fit" and "against", once the panel used them
    notes: list[str] = field(default_factory=list)  # lines for the panel's title
    shown_axes: set[str] = field(default_factory=set)  # of tolerance and cluster, those that the title need not name
    # For each quantity, the numbers of replicas that were reduced at its points.
    _replica_counts: dict[str, set[int]] = field(default_factory=dict)

    @property
    def array(self) -> xr.DataArray:
        return self.data[self.names[0]]

    @property
    def clock(self) -> Clock:
        return clock_of(self.data)

    def as_drawn(self, name: object, values: Steps) -> Steps:
        """Converts values of this quantity to times if it counts steps."""
        return self.clock.time(values) if name in ("diverged_at", *passages.passages(self.data)) else values

    @property
    def not_diverged(self) -> np.ndarray:
        """For each system, whether it did not diverge. Only those are included where several are drawn together."""
        return ~(self.data.diverged_at.values >= 0)

    @property
    def is_diverged(self) -> bool:
        """Whether the panel shows one system, which diverged."""
        return "replica" not in self.data.dims and not self.not_diverged

    @property
    def kept(self) -> np.ndarray | bool:
        """At one point of the sweep, the replicas to include. A single system is drawn even if it diverged."""
        return self.not_diverged if "replica" in self.data.dims else True

    def each(self, load: Callable[[str], xr.DataArray]) -> list[xr.DataArray]:
        """Calls `load` for each quantity, and returns those that have values. The others are named in a note."""
        arrays, missing = [], []
        for name in self.names:
            try:
                arrays.append(load(name))
            except blocks.NoValues as error:
                missing.append(error)
        if not arrays:
            raise missing[0]
        self.notes += [f"no values of {error.name}" for error in missing]
        return arrays

    def is_log(self, values: np.ndarray | tuple[float, float], default: bool = False) -> bool:
        """Whether to draw these values, or this (minimum, maximum), on a log scale. Adds a note if some cannot be
        shown."""
        if self.scale == "log" and not np.nanmax(values) > 0:
            self.notes.append("linear scale: no value is positive")
            return False
        if self.scale == "log" and np.nanmin(values) <= 0:
            self.notes.append(r"values $\leq 0$ lie below the scale")
        self.applied.add("scale")
        return self.scale == "log" if self.scale else default

    def point_parameters(self, most: int) -> list[str]:
        """The parameters of [points] to put on the panel's axes."""
        if len(self.against) > most:
            raise InputError(f"--against {','.join(self.against)} names {len(self.against)} parameters, and this "
                             f"picture has room for {most}")
        self.applied.add("against")
        return self.against or varying(self.data)[:most]

    def count_replicas(self, name: str, counts: np.ndarray | int) -> None:
        """Records how many replicas were reduced at each point. Points with none are ignored, as they are not drawn."""
        self._replica_counts.setdefault(name, set()).update(int(count) for count in np.unique(counts) if count)

    def over_rows(self, name: str, rows: np.ndarray, axis: int = 0) -> np.ndarray:
        """Reduces along the axis of the replicas, over those that have a value."""
        self.count_replicas(name, (~np.isnan(rows)).sum(axis))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Some points have no replica left.
            return getattr(np, "nan" + (self.reduce or "mean"))(rows, axis)

    def over_replicas(self, array: xr.DataArray, kept: np.ndarray | bool = True) -> xr.DataArray:
        """Loads an array, reduced over the replicas that have a value and are `kept`. Steps become times."""
        if array.name in passages.passages(self.data):
            values = passages.reduced(array, self.data, self._over_replicas, is_spread=self.reduce == "std")
        else:
            values = self._over_replicas(array, kept)
        return self.as_drawn(array.name, values)

    def _over_replicas(self, array: xr.DataArray, kept: np.ndarray | bool = True) -> xr.DataArray:
        if "replica" not in array.dims:
            return with_gaps(array, self.data)
        first = array.isel(replica=0, drop=True)
        parts = []
        for slab in blocks.slabs(array, first.dims[0]) if first.ndim else [array]:
            values = np.moveaxis(with_gaps(slab, self.data).values, array.dims.index("replica"), -1)
            parts.append(self.over_rows(str(array.name), np.where(kept, values, np.nan), -1))
        return first.copy(deep=False, data=np.concatenate(parts) if first.ndim else parts[0])

    def lazily_over_replicas(self, array: xr.DataArray) -> xr.DataArray:
        """Like over_replicas for one point of the sweep, without the diverged replicas. The reduction is lazy: it is
        computed only for the values that are read."""
        if "replica" not in array.dims:
            return array
        first = array.isel(replica=0, drop=True)
        return first.copy(deep=False, data=indexing.LazilyIndexedArray(_Reduced(self, array, first)))

    def reduction(self, name: str | None = None) -> str:
        """Such as "mean of 4 replicas", for one quantity or for all that were read; empty if nothing was reduced."""
        if "replica" not in self.data.dims and not self.reduce:
            return ""
        self.applied.add("reduce")
        counts = self._replica_counts.get(name, set()) if name else set().union(*self._replica_counts.values())
        return f"{self.reduce or 'mean'} of {counted(counts or {1}, 'replica')}"

    def with_reduction(self, text: str) -> str:
        return f"{text}\n({reduction})" if (reduction := self.reduction()) else text

    def legend_entry(self, text: str, name: str) -> str:
        """Adds the quantity's own number of replicas to `text`, if that differs from the one in the axis label."""
        return text if self.reduction(name) == self.reduction() else f"{text} ({self.reduction(name)})"


class _Reduced(BackendArray):
    def __init__(self, view: View, array: xr.DataArray, first: xr.DataArray) -> None:
        self.view, self.array, self.axes = view, array, first.dims
        self.shape, self.dtype = first.shape, np.dtype(float)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        return self.view.over_replicas(self.array.isel(dict(zip(self.axes, key))), self.view.not_diverged).values
