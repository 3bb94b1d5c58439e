"""Panels across the points of a sweep, the exponents or the populations."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from ..result import time_axes
from . import blocks
from .colours import colours_of
from .curves import (add_legend, add_legend_beside, bounds_label, draw_curves, draw_errors, few_lines, lines_of,
                     mark_zero, reduced, scale_heights)
from .labels import symbol, with_unit
from .passages import exact, is_bound, passages
from .quantities import by_population, leading_value, with_gaps
from .samples import Bins, Samples, limits, spanning
from .style import BLUES, COLOURS, DIVERGED, edges, integer_ticks, mesh, resolution, scale_of
from .sweep_axes import swept
from .view import View

_COLUMNS = 2000


def bifurcation(axes: Axes, view: View) -> None:
    """Draws a column for each point of the sweep, shaded by how often the quantity takes each value over time, maps,
    populations and replicas."""
    (axis,) = swept(view.data)
    every = -(-view.data.sizes[axis] // _COLUMNS)
    array = view.array[::every]
    # Diverged systems are left out, because their huge values would set the scale.
    kept = view.not_diverged[::every].reshape(len(array), -1)
    columns = [Samples(array[k], flags) for k, flags in enumerate(kept)]
    ends = limits(columns)
    log = view.is_log(ends)
    bins = spanning(limits(columns, log) if log else ends, resolution(axes), log, margin=0.04)
    shares = np.array([_shares(view, column, bins) for column in columns])
    order = np.argsort(array[axis].values)
    points = array[axis][order]
    # Each column is normalised by its mean over the non-empty bins, so that a periodic orbit is as dark as a chaotic
    # band.
    totals = shares.sum(axis=1, keepdims=True)
    density = shares * (shares > 0).sum(axis=1, keepdims=True) / np.where(totals > 0, totals, 1)
    axes.pcolormesh(edges(points), bins.edges, density[order].T, cmap=BLUES, norm=LogNorm(0.25, 4), rasterized=True)
    axes.set(xlabel=symbol(axis), ylabel=symbol(array.name), xscale=scale_of(points), yscale="log" if log else "linear")
    if by_population(view.data, view.names):
        view.notes.append(f"populations {int(array.population[0])} to {int(array.population[-1])} together")
    if reduction := view.reduction():
        view.notes.append(f"density: {reduction}")
    if not kept.any(axis=1).all():
        _legend_above(axes, [_shade(axes, edges(points), bins.edges[[0, -1]], ~kept.any(axis=1)[order, np.newaxis])])


def _shares(view: View, column: Samples, bins: Bins) -> np.ndarray:
    """The weight of each bin at one point of the sweep. For the mean, all replicas are counted into one histogram, so
    that memory does not grow with their number."""
    pooled = view.reduce in (None, "mean")
    counts, replicas = bins.counts(column, pooled)
    if pooled or not replicas:
        view.count_replicas(view.names[0], replicas)
        return counts[0]
    counts = counts[counts.any(axis=1)]
    return view.over_rows(view.names[0], counts / counts.sum(axis=1, keepdims=True))


def _shade(axes: Axes, across: np.ndarray, up: np.ndarray, diverged: np.ndarray) -> Patch:
    axes.pcolormesh(across, up, np.where(diverged, 1, np.nan).T, cmap=ListedColormap([DIVERGED]), rasterized=True)
    return Patch(color=DIVERGED, label="diverged")


def _hatch(axes: Axes, across: np.ndarray, up: np.ndarray, cells: np.ndarray, text: str) -> Patch:
    """Hatches the chosen cells of a mesh, as one rectangle for each run of them in a column."""
    changes = np.diff(cells.astype(int), axis=1, prepend=0, append=0)
    (column, first), (_, last) = np.nonzero(changes > 0), np.nonzero(changes < 0)
    left, right, bottom, top = across[column], across[column + 1], up[first], up[last]
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]]).transpose(2, 0, 1)
    hatched = PathPatch(Path.make_compound_path_from_polys(corners), fill=False, hatch="///", linewidth=0, label=text)
    axes.add_artist(hatched)
    return hatched


def _legend_above(axes: Axes, handles: list[Patch]) -> None:
    axes.legend(handles=handles, loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, ncols=len(handles))


def phase(axes: Axes, view: View) -> None:
    values = reduced(view, leading_value(view.array))
    colours = colours_of(view, values)
    colours.add_bar(axes, view, mesh(axes, colours.values, view.clock, norm=colours.norm, cmap=colours.cmap))
    across, up = (edges(values[axis]) for axis in values.dims)
    handles = []
    if text := bounds_label(view, [values]):
        handles.append(_hatch(axes, across, up, is_bound(values), text))
    diverged = (view.data.diverged_at >= 0).all([axis for axis in view.data.dims if axis == "replica"])
    diverged = diverged.sortby(swept(view.data)).broadcast_like(values).values
    if values.name in passages(view.data):  # A time from before the divergence stays visible.
        diverged = diverged & exact(values).isnull().values
    if diverged.any() and values.name != "diverged_at":
        handles.append(_shade(axes, across, up, diverged))
    if handles:
        _legend_above(axes, handles)
        view.notes.append("")  # An empty line in the title leaves space for the legend.


def curve(axes: Axes, view: View) -> None:
    """Populations are lines, or the rows of an image if there are more of them than colours."""
    has_populations = bool(by_population(view.data, view.names))
    if has_populations and view.data.sizes["population"] > len(COLOURS):
        phase(axes, view)
        return
    along = swept(view.data)[0]
    quantities = draw_curves(axes, view, along)
    points = quantities[0][along]
    axes.set(xscale=scale_of(points), xlim=edges(points)[[0, -1]])
    scale_heights(axes, view, quantities)
    (add_legend_beside if has_populations else add_legend)(axes)


def populations(axes: Axes, view: View) -> None:
    """Draws statistics against the population, with their errors."""
    quantities = draw_curves(axes, view, "population")
    lines = [line for values in quantities for _, line in lines_of(values, "population")]
    for line, drawn in zip(lines, list(axes.lines)):
        draw_errors(axes, view, line, drawn.get_color())
    axes.xaxis.set_major_locator(integer_ticks())
    scale_heights(axes, view, quantities)
    add_legend(axes)


def _time_mean(view: View, records: xr.DataArray) -> xr.DataArray:
    """The mean of each system's written records. It is NaN for a system that diverged."""
    (time,) = time_axes(records)
    total = count = xr.DataArray(0)
    for slab in blocks.slabs(records, time):
        values = with_gaps(slab, view.data)
        total, count = total + values.sum(time), count + values.count(time)
    return (total / count.where(count > 0)).where(~(view.data.diverged_at >= 0)).rename(records.name)


def lyapunov(axes: Axes, view: View) -> None:
    """Draws the exponents, or the time mean of their vectors' localisation, against their index."""
    array, is_spectrum = few_lines(view.array, "exponent"), view.names[0] == "lyapunov"
    exponents = reduced(view, array if is_spectrum else _time_mean(view, array))
    ranks = exponents.exponent.values + 1
    errors = view.data.get("lyapunov_error") if is_spectrum and "replica" not in view.data.dims else None
    for name, line in lines_of(exponents, "exponent"):
        (drawn,) = axes.plot(ranks, line, "o-" if line.size <= 50 else "-", label=name)
        if errors is not None:
            error = errors.sel({axis: line[axis] for axis in swept(view.data)})
            axes.fill_between(ranks, line - error, line + error, color=drawn.get_color(), alpha=0.25, linewidth=0)
    axes.xaxis.set_major_locator(integer_ticks())
    text = r"Lyapunov exponent $\lambda_k$" if is_spectrum else "mean localisation $Y_k$"
    axes.set(xlabel="$k$", ylabel=view.with_reduction(with_unit(text, view.names[0], view.clock)))
    if view.is_log(exponents.values):
        axes.set_yscale("log")
    else:
        mark_zero(axes)
    add_legend(axes)
