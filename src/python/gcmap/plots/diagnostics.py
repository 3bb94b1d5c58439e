"""Panels for the diagnostics of one system: densities, clusters and exponents against time, and Lyapunov vectors."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, CenteredNorm, LogNorm, Normalize

from ..result import time_axes
from . import blocks
from .labels import axis_label, label, quantity_label, rank_label, symbol
from .quantities import COUNTS, bin_edges, binned_name, with_gaps
from .records import MOST_LINES, add_legend_in_row, draw_lines, steps_of, written
from .style import PIXELS, colour_bar, integer_ticks, log_floor, mesh, set_time_axis, time_edges
from .view import View

_MOST_STACKED = 10


def density(axes: Axes, view: View) -> None:
    """Each column is the histogram of one step. With replicas, their densities are reduced."""
    records = written(view, view.names[0])
    time, edges = records.dims[-2], bin_edges(view.array, view.data)
    records = blocks.thinned(records, 2 * PIXELS, [time])
    # A bin thinner than a pixel could vanish, and with it a cluster, so neighbouring bins are added.
    starts = np.arange(0, len(edges) - 1, -(-(len(edges) - 1) // max(int(axes.bbox.height), 1)))
    edges = np.append(edges[starts], edges[-1])
    columns = []
    for slab in blocks.slabs(records, time):
        counts = np.add.reduceat(with_gaps(slab, view.data).values, starts, axis=-1)
        totals = counts.sum(axis=-1, keepdims=True)
        shares = counts / np.where(totals > 0, totals, np.nan)
        columns.append(view.over_rows(view.names[0], shares[view.kept]) if "replica" in slab.dims else shares)
    values = np.concatenate(columns) / np.diff(edges)
    if np.isnan(values).all():
        raise blocks.NoValues(records)
    low, high = 0.0, float(np.nanmax(values))
    if log := view.is_log((high, high)):  # Passing only the maximum keeps is_log from adding a note about empty bins.
        low = log_floor(values)
    elif high > 0:  # The few peaks of a singular density would leave all the rest dark.
        high = float(np.percentile(values[values > 0], 98))
    set_time_axis(axes, steps_of(records), view.clock)
    image = axes.pcolormesh(time_edges(axes, steps_of(records), view.clock), edges, values.clip(low).T, cmap="magma",
                            norm=(LogNorm if log else Normalize)(low, high), rasterized=True)
    axes.set_ylabel(symbol(binned_name(view.names[0])))
    colour_bar(axes, image, view.with_reduction("probability density"),
               "max" if high < np.nanmax(values) else "neither")


def against_time(axes: Axes, view: View) -> None:
    """Draws records with a value for each tolerance or exponent: as a line for each, or as an image if there are
    many."""
    records = view.lazily_over_replicas(written(view, view.names[0]))
    rank = "tolerance" if records.name in COUNTS else "exponent"
    if records.sizes.get(rank, 1) > 1:
        view.shown_axes.add(rank)
    sample = with_gaps(blocks.thinned(records, 2 * PIXELS), view.data)
    # In a sweep over N, the smaller systems lack some of the exponents.
    sample = _with_axis(sample, rank).dropna(rank, how="all")
    if not sample.size:
        raise blocks.NoValues(records)
    text = quantity_label(str(records.name), view.clock)
    spans_decades = records.name != "lyapunov_series" and bool(sample.max() > 100 * sample.min() > 0)
    if rank == "exponent" and sample.sizes[rank] > MOST_LINES:
        _image(axes, view, sample, text, log=spans_decades)
        return
    lines = [records[:, position] for position in range(sample.sizes[rank])] if records.ndim > 1 else [records]
    drawn = draw_lines(axes, view, lines, log=spans_decades)
    if records.name in COUNTS and axes.get_yscale() == "linear" and not view.reduce:
        axes.yaxis.set_major_locator(integer_ticks())
    axes.set_ylabel(view.with_reduction(label(lines[0], view.data) if len(lines) == 1 else text))
    add_legend_in_row(axes, drawn, [rank_label(line[rank]) for line in lines])


def _with_axis(values: xr.DataArray, rank: str) -> xr.DataArray:
    """Restores the last axis if --at has selected one value of it."""
    return values if rank in values.dims else values.expand_dims(rank, -1)


def _image(axes: Axes, view: View, values: xr.DataArray, text: str, log: bool) -> None:
    """Draws an array with the exponents, counted from 1, as its rows."""
    values = values.assign_coords(exponent=values.exponent + 1).transpose(..., "exponent")
    if view.is_log(values.values, default=log):
        floor = log_floor(values.values)
        image = mesh(axes, values.clip(floor), view.clock, norm=LogNorm(floor), cmap="viridis")
    elif values.min() < 0 < values.max():
        image = mesh(axes, values, view.clock, norm=CenteredNorm(), cmap="RdBu_r")
    else:
        image = mesh(axes, values, view.clock, cmap="viridis")
    colour_bar(axes, image, view.with_reduction(text))


def cluster_sizes(axes: Axes, view: View) -> None:
    """Stacks the sizes, with the largest cluster at the bottom."""
    records = written(view, view.names[0])
    records = records.isel({"tolerance": 0, "cluster": slice(_MOST_STACKED)}, missing_dims="ignore")
    view.shown_axes.add("cluster")
    sizes = _with_axis(view.over_replicas(blocks.thinned(records, 2 * PIXELS, time_axes(records)), view.kept),
                       "cluster")
    if sizes.isnull().all():
        raise blocks.NoValues(sizes)
    tops = sizes.values.cumsum(axis=1)
    colours = colormaps["viridis"].resampled(tops.shape[1])
    set_time_axis(axes, steps_of(sizes), view.clock)
    edges = time_edges(axes, steps_of(sizes), view.clock)
    for position in reversed(range(tops.shape[1])):
        axes.stairs(tops[:, position], edges, fill=True, color=colours(position), linewidth=0, rasterized=True)
    if view.is_log((np.nanmax(tops), np.nanmax(tops))):
        axes.set_yscale("log")
    else:
        axes.margins(y=0)
        axes.yaxis.set_major_locator(integer_ticks())
    axes.set_ylabel(view.with_reduction("cluster sizes, stacked"))
    ranks = sizes.cluster.values + 1
    key = ScalarMappable(BoundaryNorm(np.append(ranks, ranks[-1] + 1) - 0.5, len(ranks)), colours)
    bar = colour_bar(axes, key, "rank by size")
    bar.set_ticks(ranks)
    bar.minorticks_off()


def vectors(axes: Axes, view: View) -> None:
    """Draws each vector's components against the maps. Their signs are arbitrary, so a log scale shows magnitudes."""
    array = view.lazily_over_replicas(view.array)
    if "N" in array.coords:  # The smaller systems of a sweep are padded.
        array = array.sel(map=slice(None, int(array.N) - 1))
    rows = [array] if array.ndim == 1 else list(blocks.thinned(array, int(axes.bbox.height), ["exponent"]))
    if not array.size:
        raise blocks.NoValues(array)
    width = -(-array.sizes["map"] // int(axes.bbox.width))
    peaks = xr.DataArray([_largest_of_each(row, width) for row in rows], name=array.name, coords={
        "exponent": [int(row.exponent) for row in rows], "map": np.asarray(array.indexes["map"][::width])})
    peaks = peaks.dropna("exponent", how="all")
    if not peaks.size:
        raise blocks.NoValues(array)
    if width > 1:
        view.notes.append(f"the largest component of every {width} maps")
    component = r"$\delta$" + symbol(view.names[0].removesuffix("_vector"))
    if view.scale == "log":
        peaks, component = abs(peaks), f"$|${component}$|$"
    text = f"{component} of " + (f"vector {int(peaks.exponent[0]) + 1}" if len(peaks) == 1 else "the vectors")
    if len(peaks) > MOST_LINES:
        _image(axes, view, peaks, text, log=False)
        return
    drawn: list[Artist] = []
    log = view.is_log(peaks.values)
    for line in peaks:
        drawn += axes.plot(line["map"], line, ".", markersize=np.clip(70 / line.size**0.5, 3, 9), markeredgewidth=0)
        if not log:
            axes.vlines(line["map"], 0, line.fillna(0), color=f"C{len(drawn) - 1}", linewidth=0.7)
    axes.xaxis.set_major_locator(integer_ticks())
    axes.margins(x=0.01)
    axes.set(xlabel=axis_label("map"), ylabel=view.with_reduction(text), yscale="log" if log else "linear")
    add_legend_in_row(axes, drawn, [rank_label(line.exponent) for line in peaks])


def _largest_of_each(components: xr.DataArray, width: int) -> np.ndarray:
    """The component of greatest magnitude in each group of maps. Subsampling would miss the few maps on which a vector
    is localised."""
    lows, highs = blocks.envelope(components, width)
    return np.where(-lows > highs, lows, highs)
