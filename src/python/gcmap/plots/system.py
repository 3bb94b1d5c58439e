"""Panels that show one system, or with --reduce the replicas at one point of a sweep."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ..errors import InputError
from ..result import TIMES, study_of
from . import blocks, welch
from .labels import counted, label, number, symbol
from .quantities import COUNTS, histograms, leading_value, statistics, with_gaps
from .samples import Bins, Samples, limits, spanning
from .selection import until
from .style import BLUES, colour_bar, log_floor, mesh, resolution
from .view import View

_PIXELS = 1000
_MOST_POINTS = 200_000  # A return map with more points is drawn as a density.


def _diverged(view: View) -> bool:
    """Whether the panel shows one system, which diverged."""
    return "replica" not in view.data.dims and not view.not_diverged


def _kept(view: View) -> np.ndarray | bool:
    return view.not_diverged if "replica" in view.data.dims else True


def _written(view: View, name: str) -> xr.DataArray:
    """The records up to committed_t and before any divergence. With replicas, up to the largest committed_t."""
    array = view.data[name]
    if set(TIMES) & set(array.dims):
        last = int(np.where(_kept(view), view.data.committed_t, -1).max())
        array = until(array, min(last, int(view.data.diverged_at) - 1) if _diverged(view) else last)
    if not array.size:
        raise blocks.NoValues(array)
    return array


def _records(view: View, name: str, at_least: int = 1) -> xr.DataArray:
    """The written records of a series. For a diverged system, the final growth towards infinity is cut off, because it
    would set the scale."""
    array = _written(view, name)
    if _diverged(view):
        sizes = np.abs(array[-blocks.BLOCK:].values)
        moderate = np.flatnonzero(sizes <= 10 * np.median(sizes))
        array = array[:array.size - sizes.size + moderate.max(initial=-1) + 1]
    if not array.size or not any(np.isfinite(values).any() for values in blocks.pieces(array)):
        raise blocks.NoValues(array)
    if array.shape[-1] < at_least:
        raise InputError(f"this picture needs {at_least} records of {name}, and there are {array.shape[-1]}; "
                         "widen the range of t, or record more steps")
    return array


def _stride(records: xr.DataArray) -> int:
    steps = records.indexes[records.dims[-1]]
    if not isinstance(steps, pd.RangeIndex) and np.ptp(np.diff(steps)):
        raise InputError(f"this picture needs evenly spaced records of {records.name}; select them by a range of t")
    return int(steps[1] - steps[0])


def _scale(log: bool) -> str:
    return "log" if log else "linear"


def series(axes: Axes, view: View) -> None:
    quantities = view.each(lambda name: view.lazily_over_replicas(_records(view, name)))
    drawn, heights = [], []
    for records in quantities:
        steps = records.indexes[records.dims[0]]
        if records.size <= 20 * _PIXELS:
            heights.append(records.values)
            drawn += axes.plot(steps, heights[-1], ".-" if records.size <= 200 else "-",
                               linewidth=1 if records.size <= 3 * _PIXELS else 0.5)
        else:  # With this many records a line would fill each pixel column, so draw the min-max envelope.
            width = -(-records.size // (2 * _PIXELS))
            heights += blocks.envelope(records, width)
            drawn.append(axes.fill_between(steps[::width], *heights[-2:], linewidth=0.5, edgecolor="face",
                                           facecolor=f"C{len(drawn)}"))
    if np.isnan(np.concatenate(heights)).all():
        raise blocks.NoValues(quantities[0])
    names = [str(records.name) for records in quantities]
    axes.margins(x=0)
    axes.set(xlabel="$t$", ylabel=view.with_reduction(", ".join(map(symbol, names))))
    if view.is_log(np.concatenate(heights)):
        axes.set_yscale("log")
        if axes.collections:  # matplotlib cannot find the lower log limit of a band that reaches below 0.
            axes.set_ylim(bottom=10 ** limits([Samples(records) for records in quantities], log=True)[0] / 2)
    if len(names) > 1:
        axes.legend(drawn, [view.legend_entry(symbol(name), name) for name in names])


def return_map(axes: Axes, view: View) -> None:
    records = view.lazily_over_replicas(_records(view, view.names[0], at_least=2))
    ends = limits([Samples(records)])
    log = view.is_log(ends)
    edges = spanning(limits([Samples(records)], log) if log else ends, resolution(axes), log, margin=0.04).edges
    if records.size <= _MOST_POINTS:
        values = records.values
        distinct = len(np.unique(np.round((values - edges[0]) / (edges[-1] - edges[0]), 4)))
        axes.plot(values[:-1], values[1:], ".", markersize=np.clip(120 / distinct**0.5, 1.2, 8), markeredgewidth=0,
                  rasterized=True)
    else:
        counts = np.zeros((edges.size - 1, edges.size - 1))
        for now, later in zip(blocks.slabs(records[:-1]), blocks.slabs(records[1:])):
            counts += np.histogram2d(now.values, later.values, [edges, edges])[0]
        axes.pcolormesh(edges, edges, counts.T, cmap=BLUES, norm=LogNorm(), rasterized=True)
    name = symbol(records.name)
    axes.set(xlabel=f"{name}$(t)$", ylabel=view.with_reduction(f"{name}$(t + {_stride(records)})$"),
             xlim=edges[[0, -1]], ylim=edges[[0, -1]])
    axes.set(xscale=_scale(log), yscale=_scale(log))


def spectrum(axes: Axes, view: View) -> None:
    """With replicas, their spectra are reduced and not their series, because oscillations out of phase would cancel."""
    name = view.names[0]
    records = _records(view, name, at_least=8)
    length, stride = welch.window_length(records.shape[-1]), _stride(records)
    parts = blocks.slabs(records) if "replica" in records.dims else [records]
    spectra, windows = zip(*(welch.power_density(part, length, stride) for part in parts))
    counts = np.hstack(windows) * _kept(view)
    if not counts.any():
        raise blocks.NoValues(records)
    power = view.over_rows(name, np.vstack(spectra)[counts > 0])
    view.notes.append(f"{counted(counts[counts > 0].tolist(), 'Hann window')} of {length} records")
    power = power.clip(1e-14 * power.max())
    axes.plot(np.fft.rfftfreq(length, stride)[1:], power, ".-" if power.size <= 64 else "-", linewidth=0.8)
    axes.set(xlabel="frequency (1 / step)", ylabel=view.with_reduction(f"power density of {symbol(name)}"),
             xlim=(0, 0.5 / stride), yscale=_scale(view.is_log(power, default=power.max() > 0)))


def histogram(axes: Axes, view: View) -> None:
    """For a statistic, draws the distribution of its value over the replicas. For any other quantity, computes a
    density for each replica and reduces those."""
    name = view.names[0]
    if name in histograms(view.data):
        text, edges, counts = _recorded_counts(view)
    else:
        text, edges, counts = _counts(view)
    totals = counts.sum(axis=1, keepdims=True)
    if not (totals > 0).any():
        raise blocks.NoValues(view.array)
    densities = counts / np.where(totals > 0, totals, np.nan) / np.diff(edges)
    if name in statistics(view.data):
        density, height = densities[0], f"probability density\n({counted([int(totals.sum())], 'replica')})"
        if view.reduce:
            _mark_reduction(axes, view)
    else:
        density = view.over_rows(name, densities)
        height = view.with_reduction("probability density")
    axes.stairs(density, edges, fill=True)
    # Passing only the maximum keeps is_log from adding a note about empty bins.
    axes.set(xlabel=text, ylabel=height, yscale=_scale(view.is_log((density.max(), density.max()))))


def _mark_reduction(axes: Axes, view: View) -> None:
    value = float(view.over_replicas(leading_value(view.array)))
    view.notes.append(f"{view.reduction()}: {number(value)}")
    if view.reduce != "std":  # A standard deviation is a width, not a position on this axis.
        axes.axvline(value, color="C1")


def _recorded_counts(view: View) -> tuple[str, np.ndarray, np.ndarray]:
    """The label, the edges and each replica's counts of a histogram that the solver made."""
    name, centres = view.names[0].removesuffix("_histogram"), view.array[view.array.dims[-1]].values
    if len(centres) > 1:
        width = centres[1] - centres[0]
    else:
        table = study_of(view.data)["histogram"][name]
        width = (table["to"] - table["from"]) / table["bins"]
    edges = np.append(centres, centres[-1] + width) - width / 2
    # The solver does not count values outside the bins, so the note gives their range. The edges are computed from the
    # centres, so one that is within rounding error of 0 is shown as 0.
    low, high = (number(edge if abs(edge) > 1e-6 * width else 0) for edge in edges[[0, -1]])
    view.notes.append(f"of the values from {low} to {high}")
    return symbol(name), edges, np.atleast_2d(with_gaps(view.array, view.data).values)


def _counts(view: View) -> tuple[str, np.ndarray, np.ndarray]:
    """The label, the edges and each replica's counts, for a quantity that must be binned here."""
    name = view.names[0]
    if name in statistics(view.data):
        samples = Samples(with_gaps(leading_value(view.array), view.data).rename(replica="sample"))
    else:
        is_series = view.array.dims[-1] in TIMES
        samples = Samples(_records(view, name) if is_series else _written(view, name), _kept(view))
    low, high = limits([samples])
    if name in COUNTS:
        bins = Bins(low - 0.5, high + 0.5, min(int(high - low) + 1, 200))
    else:
        each = samples.array.size / samples.array.sizes.get("replica", 1)
        bins = spanning((low, high), int(np.clip(each**0.5, 10, 200)))
    return label(samples.array, view.data), bins.edges, bins.counts(samples)[0]


def spacetime(axes: Axes, view: View) -> None:
    records = view.lazily_over_replicas(_written(view, view.names[0]))
    shown = with_gaps(blocks.thinned(records, 2 * _PIXELS), view.data).dropna("i", how="all").sortby("i")
    values = shown.values[np.isfinite(shown.values)]
    if not values.size:
        raise blocks.NoValues(shown)
    log = view.is_log(values)
    low, high = np.percentile(values[values > 0] if log else values, (10, 90) if _diverged(view) else (0, 100))
    if log:
        low = log_floor(np.array([low, high]))
    image = mesh(axes, shown.clip(low, high), cmap="magma", norm=LogNorm(low, high) if log else None)
    beyond = [["neither", "max"], ["min", "both"]][int(values.min() < low)][int(values.max() > high)]
    colour_bar(axes, image, view.with_reduction(symbol(shown.name)), beyond)


def profile(axes: Axes, view: View) -> None:
    array = view.lazily_over_replicas(_written(view, view.names[0]))
    name = label(array, view.data)
    if "t_trajectory" in array.dims:
        array = array[-1]
        name += f" at $t = {int(array.t_trajectory)}$"
    shown = with_gaps(blocks.thinned(array, _MOST_POINTS // 10), view.data)
    if shown.isnull().all():
        raise blocks.NoValues(shown)
    axes.plot(shown[shown.dims[0]], shown, ".", markersize=np.clip(200 / shown.size**0.5, 2, 7), markeredgewidth=0)
    axes.set(xlabel="map $i$", ylabel=view.with_reduction(name), yscale=_scale(view.is_log(shown.values)))
