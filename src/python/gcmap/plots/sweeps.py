"""Panels across the points of a sweep."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, ListedColormap, LogNorm, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter

from ..result import time_axes
from . import blocks
from .labels import label, setting, symbol
from .quantities import COUNTS, leading_value, swept, with_gaps
from .samples import Bins, Samples, limits, spanning
from .style import BLUES, COLOURS, DIVERGED, colour_bar, edges, log_floor, mesh, resolution, scale_of, integer_ticks
from .view import View

_COLUMNS = 2000
DASHES = ["-", "--", ":", "-."]


def bifurcation(axes: Axes, view: View) -> None:
    """Draws a column for each point of the sweep, shaded by how often the quantity takes each value over time, maps and
    replicas."""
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
    if reduction := view.reduction():
        view.notes.append(f"density: {reduction}")
    if not kept.any(axis=1).all():
        _shade(axes, edges(points), bins.edges[[0, -1]], ~kept.any(axis=1)[order, np.newaxis])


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


def _shade(axes: Axes, across: np.ndarray, up: np.ndarray, diverged: np.ndarray) -> None:
    axes.pcolormesh(across, up, np.where(diverged, 1, np.nan).T, cmap=ListedColormap([DIVERGED]), rasterized=True)
    axes.legend(handles=[Patch(color=DIVERGED, label="diverged")], loc="lower right", bbox_to_anchor=(1, 1),
                borderaxespad=0)


def _reduced(view: View, array: xr.DataArray) -> xr.DataArray:
    values = view.over_replicas(array)
    if values.isnull().all():
        raise blocks.NoValues(values)
    return values.sortby(swept(view.data))


def _spans_decades(values: xr.DataArray) -> bool:
    """Whether this is a variance, error or count that spans over two decades. Those get a log scale by default."""
    is_spread = values.name in COUNTS or str(values.name).endswith(("_var", "_error"))
    return is_spread and bool(values.max() > 100 * values.min() >= 0)


def phase(axes: Axes, view: View) -> None:
    values = _reduced(view, leading_value(view.array))
    if view.is_log(values.values, default=_spans_decades(values)):
        floor = log_floor(values.values)
        image = mesh(axes, values.clip(floor), norm=LogNorm(floor), cmap="viridis")
        clipped = bool(values.min() < floor)
    elif values.name == "lyapunov" and values.min() < 0 < values.max():
        image = mesh(axes, values, norm=CenteredNorm(halfrange=float(values.max())), cmap="RdBu_r")
        clipped = bool(-values.min() > values.max())
    else:
        image, clipped = mesh(axes, values, norm=Normalize(), cmap="viridis"), False
    bar = colour_bar(axes, image, view.with_reduction(label(values, view.data)), "min" if clipped else "neither")
    if values.name in COUNTS and isinstance(image.norm, LogNorm) and values.max() <= 1e4:
        bar.set_ticks(LogLocator(subs=(1, 2, 5)))
        bar.ax.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    elif values.name in COUNTS and not isinstance(image.norm, LogNorm):
        bar.set_ticks(integer_ticks())
    diverged = (view.data.diverged_at >= 0).all([axis for axis in view.data.dims if axis == "replica"])
    if diverged.any() and values.name != "diverged_at":
        across, up = values.dims
        _shade(axes, edges(values[across]), edges(values[up]), diverged.sortby([across, up]).values)
        view.notes.append("")  # An empty line in the title leaves space for the legend.


def _few_lines(array: xr.DataArray, along: str) -> xr.DataArray:
    """Keeps evenly spaced indices of the axis other than `along`, so that there are no more lines than colours."""
    for axis in set(array.dims) - {along, "replica", *time_axes(array)}:
        ranks = np.unique(np.linspace(0, array.sizes[axis] - 1, len(COLOURS)).round().astype(int))
        array = array.isel({axis: np.sort(np.argsort(array[axis].values)[ranks])})
    return array


def lines_of(values: xr.DataArray, along: str) -> Iterator[tuple[str, xr.DataArray]]:
    """Yields (label, line) for each value of the axis other than `along`, or one unlabelled line if there is none."""
    for axis in set(values.dims) - {along}:
        for position, value in enumerate(values[axis].values):
            line = values.isel({axis: position})
            yield setting(axis, value, values[axis].data) + " (no values)" * bool(line.isnull().all()), line
    if values.ndim == 1:
        yield "", values


def draw_curves(axes: Axes, view: View, along: str) -> list[xr.DataArray]:
    """Draws the lines, and returns the quantities that have values. If there is a second swept axis, colours
    distinguish its values and dash styles distinguish the quantities."""
    quantities = view.each(lambda name: _reduced(view, _few_lines(leading_value(view.data[name]), along)))
    for position, values in enumerate(quantities):
        quantity = view.legend_entry(label(values, view.data), str(values.name)) if len(quantities) > 1 else ""
        for rank, (name, line) in enumerate(lines_of(values, along)):
            colour, dashes = (rank, position) if name else (position, position // len(COLOURS))
            axes.plot(line[along], line, color=f"C{colour}", linestyle=DASHES[dashes % len(DASHES)],
                      marker="o" if line.size <= 50 else "", label=", ".join(filter(None, [quantity, name])))
    axes.set_xlabel(symbol(along))
    axes.set_ylabel(view.with_reduction(", ".join(label(values, view.data) for values in quantities)))
    return quantities


def heights_of(quantities: list[xr.DataArray]) -> np.ndarray:
    return np.concatenate([values.values.ravel() for values in quantities])


def add_legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def _mark_zero(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if low < 0 < high:
        axes.axhline(0, color="black", linewidth=0.6, zorder=1)


def curve(axes: Axes, view: View) -> None:
    along = swept(view.data)[0]
    quantities = draw_curves(axes, view, along)
    points, heights = quantities[0][along], heights_of(quantities)
    axes.set(xscale=scale_of(points), xlim=edges(points)[[0, -1]])
    if view.is_log(heights, default=_spans_decades(quantities[0]) and np.nanmin(heights) >= 0):
        axes.set_yscale("log")
        floor = min(log_floor(values.values) for values in quantities if values.max() > 0)
        axes.set_ylim(floor / 2, 2 * np.nanmax(heights))
    else:
        _mark_zero(axes)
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
    array, is_spectrum = _few_lines(view.array, "exponent"), view.names[0] == "lyapunov"
    exponents = _reduced(view, array if is_spectrum else _time_mean(view, array))
    ranks = exponents.exponent.values + 1
    errors = view.data.get("lyapunov_error") if is_spectrum and "replica" not in view.data.dims else None
    for name, line in lines_of(exponents, "exponent"):
        (drawn,) = axes.plot(ranks, line, "o-" if line.size <= 50 else "-", label=name)
        if errors is not None:
            error = errors.sel({axis: line[axis] for axis in swept(view.data)})
            axes.fill_between(ranks, line - error, line + error, color=drawn.get_color(), alpha=0.25, linewidth=0)
    axes.xaxis.set_major_locator(integer_ticks())
    text = r"Lyapunov exponent $\lambda_k$" if is_spectrum else "mean localisation $Y_k$"
    axes.set(xlabel="$k$", ylabel=view.with_reduction(text))
    if view.is_log(exponents.values):
        axes.set_yscale("log")
    else:
        _mark_zero(axes)
    add_legend(axes)
