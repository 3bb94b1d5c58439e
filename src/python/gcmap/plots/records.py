"""The records in time that a panel may draw, and how to draw them as a line."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from ..result import time_axes
from . import blocks
from .passages import stopped_at
from .samples import Samples, limits
from .selection import until
from .style import PIXELS, set_time_axis
from .view import View

MOST_LINES = 4  # More lines that fluctuate would hide each other, so they become the rows of an image.


def written(view: View, name: str) -> xr.DataArray:
    """The records up to committed_t or a stop, and before any divergence. With replicas, as far as any of them goes."""
    array = view.data[name]
    if time_axes(array):
        last = int(np.where(view.kept, np.minimum(view.data.committed_t, stopped_at(view.data)), -1).max())
        array = until(array, min(last, int(view.data.diverged_at) - 1) if view.is_diverged else last)
    if not array.size:
        raise blocks.NoValues(array)
    return array


def steps_of(records: xr.DataArray) -> pd.Index:
    return records.indexes[time_axes(records)[0]]


def is_evenly_spaced(records: xr.DataArray) -> bool:
    steps = steps_of(records)
    return isinstance(steps, pd.RangeIndex) or not np.diff(steps, 2).any()


def draw_lines(axes: Axes, view: View, lines: list[xr.DataArray], log: bool = False) -> list[Artist]:
    """Draws each array against its time axis, and scales both axes. `log` is the default for the vertical one."""
    drawn: list[Artist] = []
    heights = []
    for records in lines:
        steps, colour = steps_of(records), f"C{len(drawn)}"
        if records.size <= 20 * PIXELS:
            heights.append(records.values)
            drawn += axes.plot(view.clock.time(steps), heights[-1], ".-" if records.size <= 200 else "-", color=colour,
                               linewidth=1 if records.size <= 3 * PIXELS else 0.5)
        else:  # With this many records a line would fill each pixel column, so draw the min-max envelope.
            width = -(-records.size // (2 * PIXELS))
            heights += blocks.envelope(records, width)
            drawn.append(axes.fill_between(view.clock.time(steps[::width]), *heights[-2:], linewidth=0.5,
                                           edgecolor="face", facecolor=colour))
    if np.isnan(np.concatenate(heights)).all():
        raise blocks.NoValues(lines[0])
    set_time_axis(axes, steps_of(lines[0]), view.clock)
    if view.is_log(np.concatenate(heights), log):
        axes.set_yscale("log")
        if axes.collections:  # matplotlib cannot find the lower log limit of a band that reaches below 0.
            axes.set_ylim(bottom=10 ** limits([Samples(records) for records in lines], log=True)[0] / 2)
    return drawn


def add_legend_in_row(axes: Axes, drawn: list[Artist], names: list[str]) -> None:
    """Names several lines in one row, in space that is added above them."""
    if len(names) > 1:
        scale = axes.yaxis.get_transform()
        bottom, top = scale.transform(np.array(axes.get_ylim()))
        axes.set_ylim(scale.inverted().transform(np.array([bottom, top + 0.25 * (top - bottom)])))
        axes.legend(drawn, names, loc="upper right", ncols=min(len(names), MOST_LINES), borderaxespad=0.2,
                    handlelength=1.2, columnspacing=1.2)
