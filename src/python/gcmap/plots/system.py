"""Panels of one system."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ..errors import InputError
from . import blocks, welch
from .labels import label, symbol
from .style import INK, colour_bar, mesh, resolution
from .view import COUNTS, View, leading_value, until, with_gaps

_PIXELS = 1000
_MOST_POINTS = 200_000  # More are drawn as a density.


def _written(view: View, name: str) -> xr.DataArray:
    """The records that are committed, and that precede a divergence."""
    committed_t, diverged_at = int(view.data.committed_t), int(view.data.diverged_at)
    array = until(view.data[name], committed_t if diverged_at < 0 else min(committed_t, diverged_at - 1))
    if not array.size:
        raise blocks.NoValues(array)
    return array


def _records(view: View, name: str, at_least: int = 1) -> xr.DataArray:
    """A written series, short of the escape to infinity, which would dwarf the rest."""
    array = _written(view, name)
    if view.data.diverged_at >= 0:
        sizes = np.abs(array[-blocks.BLOCK:].values)
        tame = np.flatnonzero(sizes <= 10 * np.median(sizes))
        array = array[:array.size - sizes.size + tame.max(initial=-1) + 1]
    if not array.size or np.isnan(array[:blocks.BLOCK]).all():
        raise blocks.NoValues(array)
    if array.size < at_least:
        raise InputError(f"this picture needs {at_least} records of {name}, and there are {array.size}")
    return array


def _stride(records: xr.DataArray) -> int:
    steps = records.indexes[records.dims[0]]
    return int(steps[1] - steps[0])


def series(axes: Axes, view: View) -> None:
    for name in view.names:
        records = _records(view, name)
        steps = records.indexes[records.dims[0]]
        if records.size <= 20 * _PIXELS:
            axes.plot(steps, records, ".-" if records.size <= 200 else "-", label=symbol(name),
                      linewidth=1 if records.size <= 3 * _PIXELS else 0.5)
        else:  # A line would fill each pixel's column from its least to its greatest value.
            width = -(-records.size // (2 * _PIXELS))
            axes.fill_between(steps[::width], *blocks.envelope(records, width), label=symbol(name), linewidth=0.5,
                              edgecolor="face")
    axes.margins(x=0)
    axes.set(xlabel="$t$", ylabel=", ".join(map(symbol, view.names)), yscale=view.scale or "linear")
    if len(view.names) > 1:
        axes.legend()


def return_map(axes: Axes, view: View) -> None:
    records = _records(view, view.names[0], at_least=2)
    ends = blocks.padded(blocks.extent(records))
    if records.size <= _MOST_POINTS:
        values = records.values
        distinct = len(np.unique(np.round((values - ends[0]) / (ends[1] - ends[0]), 4)))
        axes.plot(values[:-1], values[1:], ".", markersize=np.clip(120 / distinct**0.5, 1.2, 8), markeredgewidth=0,
                  rasterized=True)
    else:
        borders = np.linspace(*ends, resolution(axes) + 1)
        counts = np.zeros((borders.size - 1, borders.size - 1))
        for now, later in zip(blocks.slabs(records[:-1]), blocks.slabs(records[1:])):
            counts += np.histogram2d(now.values, later.values, len(counts), [ends, ends])[0]
        axes.pcolormesh(borders, borders, counts.T, cmap=INK, norm=LogNorm(), rasterized=True)
    name = symbol(records.name)
    axes.set(xlabel=f"{name}$(t)$", ylabel=f"{name}$(t + {_stride(records)})$", xlim=ends, ylim=ends)


def spectrum(axes: Axes, view: View) -> None:
    records = _records(view, view.names[0], at_least=8)
    length, stride = welch.window_length(records.size), _stride(records)
    power, windows = welch.power_density(records, length, stride)
    if not windows:
        raise blocks.NoValues(records)
    axes.plot(np.fft.rfftfreq(length, stride)[1:], power.clip(1e-14 * power.max()), linewidth=0.8)
    axes.set(xlabel="frequency (1 / step)", ylabel=f"power density of {symbol(records.name)}", xlim=(0, 0.5 / stride),
             yscale=view.scale or ("log" if (power > 0).any() else "linear"))


def histogram(axes: Axes, view: View) -> None:
    array = view.array
    if str(array.name).endswith("_histogram"):
        counts, centres = with_gaps(array).values, array[array.dims[-1]].values
        width = centres[1] - centres[0] if len(centres) > 1 else 1.0
        edges = np.append(centres, centres[-1] + width) - width / 2
        name = symbol(str(array.name).removesuffix("_histogram"))
    else:
        array = _samples(view)
        low, high = blocks.extent(array)
        bins = int(np.clip(array.size**0.5, 10, 200))
        if array.name in COUNTS:
            low, high = round(low) - 0.5, round(high) + 0.5
            bins = min(int(high - low), 200)
        counts, edges = blocks.histogram(array, bins, (low, high)), np.linspace(low, high, bins + 1)
        name = label(array)
    if not counts.sum() > 0:
        raise blocks.NoValues(array)
    axes.stairs(counts / counts.sum() / np.diff(edges), edges, fill=True)
    axes.set(xlabel=name, ylabel="probability density", yscale=view.scale or "linear")


def _samples(view: View) -> xr.DataArray:
    if view.array.dims in (("t",), ("t_trajectory",)):
        return _records(view, view.names[0])
    return with_gaps(leading_value(view.array)) if "replica" in view.array.dims else view.array


def spacetime(axes: Axes, view: View) -> None:
    shown = blocks.thinned(_written(view, view.names[0]), 2 * _PIXELS).compute().dropna("i", how="all").sortby("i")
    if not np.isfinite(shown).any():
        raise blocks.NoValues(shown)
    tame = (0, 100) if view.data.diverged_at < 0 else (10, 90)
    low, high = np.percentile(shown.values[np.isfinite(shown.values)], tame)
    image = mesh(axes, shown.clip(low, high), cmap="magma")
    colour_bar(axes, image, symbol(shown.name))


def profile(axes: Axes, view: View) -> None:
    array = view.array
    name = label(array)
    if "t_trajectory" in array.dims:
        array = _written(view, view.names[0])[-1]
        name += f" at $t = {int(array.t_trajectory)}$"
    shown = blocks.thinned(array, _MOST_POINTS // 10).compute()
    if not np.isfinite(shown).any():
        raise blocks.NoValues(shown)
    axes.plot(shown[shown.dims[0]], shown, ".", markersize=np.clip(200 / shown.size**0.5, 2, 7), markeredgewidth=0)
    axes.set(xlabel="map $i$", ylabel=name, yscale=view.scale or "linear")
