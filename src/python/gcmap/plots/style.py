"""The look that all panels share."""

import matplotlib
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FixedLocator, MaxNLocator

from ..result import time_axes
from .clock import Clock
from .labels import axis_label

PIXELS = 1000  # about the width of a wide panel
# Colour-blind readers can distinguish these colours too.
COLOURS = ["#1b4f8a", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
DIVERGED = "#c8c8c8"
BLUES = LinearSegmentedColormap.from_list("ink", ["#9db9d9", COLOURS[0], "#04101f"])
SETTINGS = {
    "font.family": "STIXGeneral", "mathtext.fontset": "stix", "font.size": 12, "axes.titlesize": 11,
    "figure.titlesize": 12, "legend.fontsize": 11, "legend.framealpha": 0.9, "legend.edgecolor": "none",
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS), "axes.linewidth": 0.7, "axes.formatter.use_mathtext": True,
    "axes.formatter.limits": (-4, 6), "lines.linewidth": 1.2, "lines.markersize": 4,
}


def is_geometric(values: np.ndarray) -> bool:
    """Whether an axis is spaced more evenly by ratio than by difference, over a wide range."""
    if len(values) < 3 or values.min() <= 0 or values.max() < 8 * values.min():
        return False
    ratios, steps = np.diff(np.log(np.sort(values))), np.diff(np.sort(values))
    return bool(ratios.std() / ratios.mean() < steps.std() / steps.mean())


def scale_of(coordinate: xr.DataArray) -> str:
    return "log" if is_geometric(coordinate.values) else "linear"


def edges(coordinate: xr.DataArray) -> np.ndarray:
    """The edges of the mesh cells around an ascending coordinate."""
    geometric = is_geometric(coordinate.values)
    return np.exp(_halfway(np.log(coordinate.values))) if geometric else _halfway(coordinate.values.astype(float))


def _halfway(centres: np.ndarray, width_of_one: float = 1) -> np.ndarray:
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([width_of_one / 2])
    return np.concatenate([[centres[0] - halves[0]], centres + np.append(halves, halves[-1])[:len(centres)]])


def set_time_axis(axes: Axes, steps: pd.Index, clock: Clock) -> None:
    """Makes the horizontal axis time. It is logarithmic if the steps are; t = 0 then lies half a decade to the left of
    the next time, on a linear piece of the axis."""
    axes.set_xlabel(clock.symbol)
    axes.margins(x=0)
    if isinstance(steps, pd.RangeIndex) or not is_geometric(steps.values[steps.values > 0]):
        axes.xaxis.set_major_locator(time_ticks(clock))
    elif steps[0] > 0:
        axes.set_xscale("log")
    else:
        times = clock.time(steps)
        axes.set_xscale("symlog", linthresh=times[1], linscale=0.45)
        first, last = np.floor(np.log10([times[1], times[-1]]))
        ticks = np.outer(10.0 ** np.arange(first, last + 2), np.arange(1, 10))
        axes.xaxis.set_major_locator(FixedLocator([0, *ticks[ticks[:, 0] >= times[1], 0]]))
        axes.xaxis.set_minor_locator(FixedLocator(ticks[ticks >= times[1]].tolist()))


def time_edges(axes: Axes, steps: pd.Index, clock: Clock) -> np.ndarray:
    """The edges of the cells around these steps, halfway between them on the scale that set_time_axis chose."""
    scale = axes.xaxis.get_transform()
    centres = scale.transform(clock.time(steps.values.astype(float)))
    return scale.inverted().transform(_halfway(centres, clock.time(1)))


def time_ticks(clock: Clock) -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10]) if clock.is_flow else integer_ticks()


def integer_ticks() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def resolution(axes: Axes) -> int:
    """The number of vertical bins for a density plot. It is limited because a bin thinner than a pixel could vanish."""
    return min(600, int(0.8 * axes.bbox.height))


def mesh(axes: Axes, array: xr.DataArray, clock: Clock, **style: object) -> ScalarMappable:
    """Draws a 2-D array as a colour mesh, with its first axis horizontal."""
    across, up = (array[axis] for axis in array.dims)
    if across.name in time_axes(array):
        set_time_axis(axes, across.to_index(), clock)
        columns = time_edges(axes, across.to_index(), clock)
    else:
        axes.set(xlabel=axis_label(across.name), xscale=scale_of(across))
        columns = edges(across)
    image = axes.pcolormesh(columns, edges(up), array.values.T, rasterized=True, **style)
    axes.set(ylabel=axis_label(up.name), yscale=scale_of(up))
    for axis, coordinate in ((axes.xaxis, across), (axes.yaxis, up)):
        if coordinate.dtype.kind != "f" and coordinate.name not in time_axes(array) and axis.get_scale() == "linear":
            axis.set_major_locator(integer_ticks())
    return image


def log_floor(values: np.ndarray) -> float:
    """The lower end of a log scale. It is at most 8 decades below the maximum, because smaller values are usually only
    the rounding noise of systems at a fixed point."""
    return max(float(values[values > 0].min()), 1e-8 * float(np.nanmax(values)))


def colour_bar(axes: Axes, image: ScalarMappable, text: str, extend: str = "neither") -> Colorbar:
    return axes.figure.colorbar(image, ax=axes, label=text, pad=0.02, extend=extend)
