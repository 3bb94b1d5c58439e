"""The panel of a statistic over the points of [points], which need not lie on a grid."""

import textwrap
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from . import blocks
from .colours import colours_of
from .curves import add_legend, bounds_label, draw_line, explain_bounds, reduced, scale_heights
from .labels import label, symbol
from .passages import exact, is_bound, without
from .quantities import leading_value
from .style import COLOURS, DIVERGED, scale_of
from .sweep_axes import point_axis, varying
from .view import View

_MOST_POINTS = 200_000
# Below this size, in points, a marker's shape cannot be seen. Lower bounds then get a colour that no scale has.
_SMALLEST_TRIANGLE = 3
_BOUND = COLOURS[3]


def scatter(axes: Axes, view: View) -> None:
    """Over two parameters the statistic is the colour, and over one it is the height."""
    axis, names = str(point_axis(view.data)), view.point_parameters(2)
    values = reduced(view, blocks.thinned(leading_value(view.array), _MOST_POINTS, [axis]), in_order=False)
    diverged = blocks.thinned(view.data.diverged_at, _MOST_POINTS, [axis]) >= 0
    diverged = diverged.all([name for name in diverged.dims if name != axis]).values & exact(values).isnull().values
    values = without(values, diverged)
    size = float(np.clip(200 / values.size**0.5, 1, 8))
    axes.set(xlabel=symbol(names[0]), xscale=scale_of(values[names[0]]))
    if len(names) == 1:
        _draw_heights(axes, view, values, names[0], diverged, min(size, 5))
    else:
        _draw_colours(axes, view, values, names, diverged, size)
    if values.size < view.data.sizes[axis]:
        view.notes.append(f"{values.size} of {view.data.sizes[axis]} points")
    if others := [name for name in varying(view.data) if name not in (*names, "point")]:
        view.notes.append(textwrap.shorten("the points also differ in " + ", ".join(map(symbol, others)), 80))
    if len(names) > 1 and axes.get_legend_handles_labels()[0]:
        # The points fill the panel, so the legend goes above it, where an empty line of the title leaves space.
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, borderpad=0.1, ncols=2, handletextpad=0,
                    frameon=False)
        view.notes.append("")


def _draw_heights(axes: Axes, view: View, values: xr.DataArray, name: str, diverged: np.ndarray, size: float) -> None:
    draw_line(axes, values[name], values, linestyle="none", marker="o", markersize=size, markeredgewidth=0,
              rasterized=True)
    explain_bounds(axes, view, [values])
    axes.set_ylabel(view.with_reduction(label(values, view.data)))
    scale_heights(axes, view, [values])
    if diverged.any():  # They have no height, so they are marked along the bottom of the panel.
        axes.plot(values[name].values[diverged], np.full(diverged.sum(), 0.02), "x", color=DIVERGED, label="diverged",
                  transform=axes.get_xaxis_transform(), rasterized=True)
    add_legend(axes)


def _draw_colours(axes: Axes, view: View, values: xr.DataArray, names: list[str], diverged: np.ndarray,
                  size: float) -> None:
    colours, bounds = colours_of(view, values), is_bound(values)
    across, up = (values[name].values for name in names)

    def draw(chosen: np.ndarray, **style: Any) -> Any:
        return axes.scatter(across[chosen], up[chosen], s=size**2, rasterized=True, **style)

    def in_colour(chosen: np.ndarray, **style: Any) -> Any:
        return draw(chosen, c=colours.values.values[chosen], norm=colours.norm, cmap=colours.cmap, **style)

    colours.add_bar(axes, view, in_colour(values.notnull().values & ~bounds, linewidths=0))
    if size >= _SMALLEST_TRIANGLE and bounds.any():
        in_colour(bounds, marker="^", edgecolors="black", linewidths=size / 16)
        explain_bounds(axes, view, [values])
    elif bounds.any():
        draw(bounds, color=_BOUND, linewidths=0)
        axes.scatter([], [], color=_BOUND, label=bounds_label(view, [values]))
    if diverged.any():
        draw(diverged, marker="x", color=DIVERGED, linewidths=size / 6)
        axes.scatter([], [], marker="x", color=DIVERGED, label="diverged")
    axes.set(ylabel=symbol(names[1]), yscale=scale_of(values[names[1]]))
