"""Panels for the times of [stop] and [passage]: the survival curve, and the mean lifetime against a parameter."""

import numpy as np
from matplotlib.axes import Axes

from ..result import study_of
from . import blocks
from .curves import add_legend_below, draw_curves, draw_errors, few_lines, heights_of, lines_of
from .labels import counted
from .passages import is_bound, kaplan_meier, note_upper_bounds, observed
from .style import COLOURS, integer_ticks, scale_of, time_ticks
from .sweep_axes import size_first
from .view import View

_MOST_TICKS = 100  # that mark censored systems on one curve


def lifetime(axes: Axes, view: View) -> None:
    along = size_first(view.data)[0]
    (values,) = draw_curves(axes, view, along)
    for (_, line), drawn in zip(lines_of(values, along), list(axes.lines)):
        draw_errors(axes, view, line, drawn.get_color())
    if is_bound(values).any() and values.max() > 0.1 * (end := view.clock.time(view.data.attrs["last_t"])):
        axes.axhline(end, color="0.35", linestyle=":", linewidth=1, label="end of the run")
    axes.set_xscale(scale_of(values[along]))
    if values[along].dtype.kind != "f" and axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(integer_ticks())
    heights = heights_of([values])
    if view.is_log(heights, default=np.nanmax(heights) > 10 * np.nanmin(heights) > 0):
        axes.set_yscale("log")
    if (~view.not_diverged & (view.array.values < 0)).any():
        view.notes.append("diverged systems count as censored")
    view.notes += note_upper_bounds(view.array, view.data)
    add_legend_below(axes)


def survival(axes: Axes, view: View) -> None:
    """Draws Kaplan and Meier's estimate for each line. It ends at the last time at which a system was observed."""
    steps, censored = observed(few_lines(view.array, "replica"), view.data)
    times, one_step = view.clock.time(steps), view.clock.time(1)
    if times.isnull().all():
        raise blocks.NoValues(times)
    start = view.clock.time(study_of(view.data).get("run", {}).get("transient", 0))
    for rank, ((name, line), (_, flags)) in enumerate(zip(lines_of(times, "replica"), lines_of(censored, "replica"))):
        known = line.notnull().values
        _draw_survival(axes, line.values[known], flags.values[known], start, name, COLOURS[rank])
    view.notes += note_upper_bounds(steps, view.data)
    if times.size < view.array.size:
        view.notes.append(f"{rank + 1} of {counted([view.array.size // view.array.sizes['replica']], 'curve')}")
    # Exponential decay is straight on a log scale, but lifetimes of very different lengths need a log axis of time.
    medians = [float(line.median()) for _, line in lines_of(times, "replica") if line.notnull().any()]
    is_wide = max(medians) > 30 * max(min(medians), one_step)
    if is_wide:
        axes.set_xscale("log")
        axes.set_xlim(left=max(float(times.min()), one_step) / 2)
    else:
        axes.set_xlim(left=min(start, float(times.min())))
        axes.xaxis.set_major_locator(time_ticks(view.clock))
    if view.is_log((1, 1), default=not is_wide and min(axes.dataLim.minposy, 1) < 0.1):
        axes.set(yscale="log", ylim=(min(axes.dataLim.minposy, 1) / 2, 1.3))
    else:
        axes.set_ylim(0, 1.04)
    replicas = counted([int(count) for count in np.unique(times.count("replica")) if count], "replica")
    name = view.names[0]
    event = f"{name.removesuffix('_at')} comes later" if view.clock.is_flow else f"{name} $> t$"
    axes.set(xlabel=view.clock.symbol, ylabel=f"$P$({event})\n({replicas})")
    add_legend_below(axes)


def _draw_survival(axes: Axes, times: np.ndarray, censored: np.ndarray, start: float, name: str, colour: str) -> None:
    distinct, shares = kaplan_meier(times, censored)
    text = ": ".join(filter(None, [name, f"{censored.sum()} censored" * bool(censored.any())]))
    axes.step([min([start, *distinct[:1]]), *distinct], [1, *shares], where="post", color=colour, label=text)
    marked = np.flatnonzero(np.isin(distinct, times[censored]))
    if not marked.size:
        return
    ticks = marked[::-(-marked.size // _MOST_TICKS)]
    axes.scatter(distinct[ticks], shares[ticks], marker="|", color=colour, linewidths=0.8)
    if shares[-1] > 0:  # The curve goes on beyond the run, by an unknown course.
        axes.scatter(distinct[-1:], shares[-1:], 36, marker=">", facecolors="white", edgecolors=colour, zorder=3)
