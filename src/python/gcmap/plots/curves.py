"""Draws statistics as lines against a swept axis, for the panels that do so."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from ..result import time_axes
from . import blocks
from .labels import counted, label, setting, symbol
from .passages import CENSORED, exact, is_bound, passages
from .quantities import COUNTS, leading_value, statistics, with_gaps
from .style import COLOURS, log_floor
from .sweep_axes import swept
from .view import View

DASHES = ["-", "--", ":", "-."]
_MOST_NAMED = 3  # of a point's parameters in a legend
_TRIANGLE = 36  # its area, in square points


def reduced(view: View, array: xr.DataArray, in_order: bool = True) -> xr.DataArray:
    """A statistic over the replicas, with the swept axes sorted if `in_order`."""
    values = view.over_replicas(array)
    if values.isnull().all():
        is_censored = view.reduce == "std" and values.name in passages(view.data)
        raise blocks.NoValues(values, "censored times have no standard deviation" * is_censored)
    return values.sortby(swept(view.data)) if in_order else values


def spans_decades(values: xr.DataArray) -> bool:
    """Whether this is a variance, error, count or lifetime that spans over two decades. Those get a log scale by
    default."""
    is_spread = values.name in COUNTS or str(values.name).endswith(("_var", "_error")) or CENSORED in values.coords
    return is_spread and bool(values.max() > 100 * values.min() >= 0)


def few_lines(array: xr.DataArray, along: str) -> xr.DataArray:
    """Keeps evenly spaced indices of the axis other than `along`, so that there are no more lines than colours."""
    for axis in set(array.dims) - {along, "replica", *time_axes(array)}:
        array = array.isel({axis: spread_over(array[axis], len(COLOURS))})
    return array


def spread_over(axis: xr.DataArray, most: int) -> np.ndarray:
    """The positions of at most so many values of an axis, evenly spaced by rank from its least to its greatest."""
    ranks = np.unique(np.linspace(0, axis.size - 1, most).round().astype(int))
    return np.sort(np.argsort(axis.values)[ranks])


def lines_of(values: xr.DataArray, along: str) -> Iterator[tuple[str, xr.DataArray]]:
    """Yields (label, line) for each value of the axis other than `along`, or one unlabelled line if there is none."""
    for axis in set(values.dims) - {along}:
        parameters = [name for name in values.coords if name != axis and values[name].dims == (axis,)]
        names = parameters if axis == "point" and 0 < len(parameters) <= _MOST_NAMED else [axis]
        for position in range(values.sizes[axis]):
            line = values.isel({axis: position})
            text = ", ".join(setting(name, line[name].item(), np.unique(values[name])) for name in names)
            yield text + " (no values)" * bool(line.isnull().all()), line
    if values.ndim == 1:
        yield "", values


def draw_line(axes: Axes, across: xr.DataArray, line: xr.DataArray, **style: Any) -> Line2D:
    """Lower bounds are triangles that the line does not join, because joined they would look like a plateau."""
    bounds = is_bound(line)
    style = {"marker": "o" if line.size <= 50 else "." if bounds.any() else ""} | style
    (drawn,) = axes.plot(across, exact(line), **style)
    if bounds.any():
        axes.scatter(across.values[bounds], line.values[bounds], _TRIANGLE, marker="^", facecolors="none",
                     edgecolors=drawn.get_color(), zorder=3)
    return drawn


def explain_bounds(axes: Axes, view: View, quantities: list[xr.DataArray]) -> None:
    """Adds the legend's entry for the triangles, if there are any."""
    if text := bounds_label(view, quantities):
        axes.scatter([], [], _TRIANGLE, marker="^", facecolors="none", edgecolors="black", label=text)


def bounds_label(view: View, quantities: list[xr.DataArray]) -> str:
    counts = [int(count) for values in quantities if CENSORED in values.coords
              for count in np.unique(values[CENSORED]) if count]
    if not counts:
        return ""
    return "lower bound: " + (f"{counted(counts, 'replica')} censored" if "replica" in view.data.dims else "censored")


def draw_curves(axes: Axes, view: View, along: str) -> list[xr.DataArray]:
    """Draws the lines, and returns the quantities that have values. If there is a second swept axis, colours
    distinguish its values and dash styles distinguish the quantities."""
    quantities = view.each(lambda name: reduced(view, few_lines(leading_value(view.data[name]), along)))
    for position, values in enumerate(quantities):
        quantity = view.legend_entry(label(values, view.data), str(values.name)) if len(quantities) > 1 else ""
        for rank, (name, line) in enumerate(lines_of(values, along)):
            colour, dashes = (rank, position) if name else (position, position // len(COLOURS))
            draw_line(axes, line[along], line, color=COLOURS[colour % len(COLOURS)],
                      linestyle=DASHES[dashes % len(DASHES)], label=", ".join(filter(None, [quantity, name])))
    explain_bounds(axes, view, quantities)
    axes.set_xlabel(symbol(along))
    axes.set_ylabel(view.with_reduction(", ".join(label(values, view.data) for values in quantities)))
    return quantities


def draw_errors(axes: Axes, view: View, line: xr.DataArray, colour: object) -> np.ndarray | None:
    """Draws a bar of one standard error at each point of a line, and returns the errors."""
    errors = _errors(view, exact(line))
    if errors is not None:
        bars = np.array([line[line.dims[0]], exact(line) - errors, exact(line) + errors])
        axes.vlines(*bars[:, np.isfinite(bars).all(axis=0)], color=colour, linewidth=1)
    return errors


def _errors(view: View, line: xr.DataArray) -> np.ndarray | None:
    """The standard errors along a line: the solver's, or those of a mean over replicas, from their scatter."""
    name, (along,) = str(line.name), line.dims
    if "replica" not in view.data.dims:
        name = name.removesuffix("_mean") + "_error"
        if name not in statistics(view.data):
            return None
    elif view.reduce not in (None, "mean"):
        return None
    array = view.data[name]
    at = {axis: np.flatnonzero(array[axis].values == line[axis].item())[0]
          for axis in array.dims if axis not in (along, "replica")}
    values = view.as_drawn(name, with_gaps(array.isel(at), view.data)).sortby(along).transpose(along, ...)
    if "replica" not in values.dims:
        return values.values
    count = values.count("replica")
    squares = ((values - line.values[:, np.newaxis]) ** 2).sum("replica")
    return np.sqrt(squares / (count * (count - 1)).where(count > 1)).values


def heights_of(quantities: list[xr.DataArray]) -> np.ndarray:
    return np.concatenate([values.values.ravel() for values in quantities])


def scale_heights(axes: Axes, view: View, quantities: list[xr.DataArray]) -> None:
    """Chooses the scale of the vertical axis."""
    heights = heights_of(quantities)
    if view.is_log(heights, default=spans_decades(quantities[0]) and np.nanmin(heights) >= 0):
        axes.set_yscale("log")
        floor = min(log_floor(values.values) for values in quantities if values.max() > 0)
        axes.set_ylim(floor / 2, 2 * np.nanmax(heights))
    else:
        mark_zero(axes)


def add_legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def add_legend_beside(axes: Axes) -> None:
    """For a wide panel that its lines fill."""
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", handlelength=1.4, labelspacing=0.2,
                handletextpad=0.5)


def add_legend_below(axes: Axes) -> None:
    """For a legend so large that inside the panel it would hide some of the lines."""
    if entries := len(axes.get_legend_handles_labels()[0]):
        inches = axes.figure.dpi_scale_trans
        is_narrow = axes.bbox.transformed(inches.inverted()).width < 2.6
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0),
                    bbox_transform=axes.transAxes + ScaledTranslation(0, -0.5, inches),
                    ncols=1 if is_narrow else min(entries, 2), fontsize="small", handlelength=1.4, columnspacing=1,
                    labelspacing=0.2, handletextpad=0.5)


def mark_zero(axes: Axes) -> None:
    low, high = axes.get_ylim()
    if low < 0 < high:
        axes.axhline(0, color="black", linewidth=0.6, zorder=1)
