"""The panel of a continuation: a statistic along the chain, in the order in which the points were run."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .curves import (DASHES, add_legend, add_legend_below, draw_line, explain_bounds, few_lines, lines_of, reduced,
                     scale_heights)
from .labels import counted, label, symbol
from .passages import passages
from .quantities import leading_value, with_gaps
from .style import COLOURS, scale_of
from .sweep_axes import DIRECTIONS, chain_axis, has_both_directions, is_direction, point_axis
from .view import View

_ARROWS = 4  # on each line
_MOST_REPLICAS = 32


def hysteresis(axes: Axes, view: View) -> None:
    """Colours distinguish the directions, or the values of a second swept axis if there is one."""
    along = str(chain_axis(view.data))
    across = view.point_parameters(1)[0] if along == point_axis(view.data) else along
    systems = few_lines(leading_value(view.array), along)
    values = reduced(view, systems, in_order=False)
    directions = _directions(view, values)
    lines = []
    for direction, branch in directions.items():
        for rank, (name, line) in enumerate(lines_of(branch, along)):
            line = line[::-1] if direction else line
            text = DIRECTIONS[direction] if len(directions) > 1 else ""
            if name:  # One entry names both directions of a chain; the dashes are explained once, below.
                text = name if direction == min(directions) else ""
            lines.append(draw_line(axes, line[across], line, color=COLOURS[rank if name else direction],
                                   linestyle=DASHES[direction], label=text, markersize=3))
            _draw_replicas(axes, view, systems, line, across, lines[-1])
    if len(lines) > len(directions) > 1:
        for direction, text in enumerate(DIRECTIONS):
            axes.plot([], [], DASHES[direction], color="black", label=text)
    explain_bounds(axes, view, [values])
    axes.set(xlabel=symbol(across), xscale=scale_of(values[across]),
             ylabel=view.with_reduction(label(values, view.data)))
    scale_heights(axes, view, [values])
    for drawn in lines:
        _add_arrows(axes, drawn)
    if diverged := int((~view.not_diverged).sum()):
        view.notes.append(f"{counted([diverged], 'system')} diverged")
    (add_legend_below if len(lines) > 3 else add_legend)(axes)


def _directions(view: View, values: xr.DataArray) -> dict[int, xr.DataArray]:
    if has_both_directions(view.data):
        return {int(branch.direction): branch for branch in values.transpose("direction", ...)}
    is_selected = "direction" in values.coords and is_direction(view.data, "direction")
    return {int(values.direction) if is_selected else 0: values}


def _draw_replicas(axes: Axes, view: View, systems: xr.DataArray, line: xr.DataArray, across: str,
                   drawn: Line2D) -> None:
    """Replicas jump at different points, and their mean then lies on neither branch. So some are drawn as dots."""
    if "replica" not in systems.dims or systems.name in passages(view.data):
        return
    (along,) = line.dims
    at = {axis: line[axis].item() for axis in systems.dims if axis not in (along, "replica")}
    some = with_gaps(systems.sel(at).isel(replica=slice(_MOST_REPLICAS)), view.data).transpose(along, "replica")
    heights = view.as_drawn(systems.name, some.values.ravel())
    axes.scatter(np.repeat(some[across].values, some.sizes["replica"]), heights, 5,
                 color=drawn.get_color(), alpha=0.3, linewidths=0)


def _add_arrows(axes: Axes, line: Line2D) -> None:
    """Spaces arrowheads evenly along the line as it appears in the panel, so that a jump gets its share of them."""
    axes.autoscale_view()
    to_panel = axes.transScale + axes.transLimits
    corners = to_panel.transform(line.get_xydata())
    steps = np.diff(corners, axis=0)
    is_visible = (np.abs(corners - 0.5) <= 0.5).all(axis=1)
    lengths = np.where(is_visible[:-1] & is_visible[1:], np.hypot(*steps.T), 0)
    if not lengths.any():
        return
    ends = lengths.cumsum()
    # Where the two directions coincide, this offset puts the arrows of one between those of the other.
    for distance in (np.arange(_ARROWS) + 0.3) / _ARROWS * ends[-1]:
        k = np.searchsorted(ends, distance)
        tip = corners[k + 1] - steps[k] * (ends[k] - distance) / lengths[k]
        tail, head = to_panel.inverted().transform([tip - 1e-3 * steps[k] / lengths[k], tip])
        axes.annotate("", head, tail, arrowprops={"arrowstyle": "-|>", "color": line.get_color(), "shrinkA": 0,
                                                  "shrinkB": 0, "mutation_scale": 16, "linewidth": 0.5})
