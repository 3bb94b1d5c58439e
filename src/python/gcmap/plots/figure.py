"""Lays the panels out in a figure, draws them and saves it."""

import collections
import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import result as results
from ..errors import InputError
from .blocks import NoValues
from .clock import clock_of
from .options import Options, Words, check_output, read, read_dpi
from .panels import Panel, choose
from .style import SETTINGS
from .titles import add_titles

# For each option, the reason and the advice to give if no panel has applied it.
_NOT_APPLIED = {
    "reduce": "no panel of these kinds reduces replicas; leave it out",
    "scale": "no value is positive; leave it out, or use --scale linear",
    "fit": "it needs a statistic against N, in a panel of the kind scaling; leave it out, or sweep N",
    "against": "no panel has the axis of [points], or its kind needs one parameter whose values all differ; leave it "
               "out, or use --kind scatter",
}


def plot(
    result: xr.Dataset | str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    kind: Words = (),
    quantity: Words = (),
    at: Mapping[str, Any] | Words = None,
    reduce: str | None = None,
    scale: str | None = None,
    fit: Words = (),
    against: Words = (),
    title: str | None = None,
    dpi: float | str = 150,
) -> Figure:
    """Draws a result or a result file, and saves the picture if `output` is given.

    kind:     one or more kinds, a panel each; by default those that suit the result
    quantity: the datasets to draw; each panel draws those that it can show
    at:       the nearest point or a range on some axes, such as {"a": 1.9, "t": slice(100, 200)}; t counts steps,
              and for a flow "time" selects by t·dt
    reduce:   mean, median, min, max or std over the replicas; by default, statistics are averaged and records
              come from the first replica
    scale:    "linear" or "log", for the quantity
    fit:      "log", "power" or both: fits a limit + c / ln N, or a limit + c N^-γ, to a statistic against N
    against:  the one or two parameters of [points] to put on the axes; by default the first that vary
    title:    replaces the study's title and the name of the point shown; "" leaves out all titles

    The command-line syntax works too: kind="series,spectrum", at="a=1.9,t=100:200". An argument that no panel can
    apply raises InputError.
    """
    if isinstance(result, (str, os.PathLike)):
        with results.open(result) as dataset:
            return plot(dataset, output, kind=kind, quantity=quantity, at=at, reduce=reduce, scale=scale, fit=fit,
                        against=against, title=title, dpi=dpi)
    _check_result(result)
    result = results.with_point_coordinates(result)
    # The clock converts only the times that are drawn. These coordinates would be loaded whole, and may not fit.
    result = result.drop_vars(results.time_coordinates(result), errors="ignore")
    options = read(kind, quantity, at, reduce, scale, fit, against)
    options = dataclasses.replace(options, at=clock_of(result).in_steps(options.at))
    if output:
        check_output(output)
    panels = sorted(choose(result, options), key=lambda panel: not panel[0].wide)
    with plt.rc_context(SETTINGS):
        figure = plt.figure(layout="constrained", dpi=read_dpi(dpi))
        try:
            all_axes = _draw(figure, panels)
            _check_applied(panels, options)
            add_titles(figure, [(axes, view) for axes, (_, view) in zip(all_axes, panels)], result, options.at, title)
            if output:
                _save(figure, output)
        except BaseException:
            plt.close(figure)
            raise
    if output:
        plt.close(figure)
    return figure


def _check_result(result: object) -> None:
    if not (isinstance(result, xr.Dataset) and {"committed_t", "diverged_at"} <= set(result.variables)
            and "complete" in result.attrs):
        raise InputError("plot takes a result file, or its dataset with committed_t, diverged_at and the attributes; "
                         "pass that, and pick datasets with quantity")
    if result.attrs.get("parts", 1) > 1:
        raise InputError("this is one part of a sweep; join the parts with gcmap merge, and draw that")


def _check_applied(panels: list[Panel], options: Options) -> None:
    for option, advice in _NOT_APPLIED.items():
        value = getattr(options, option)
        if value and not any(option in view.applied for _, view in panels):
            shown = value if isinstance(value, str) else ",".join(value)
            raise InputError(f"--{option} {shown} cannot be applied: {advice}")


def _draw(figure: Figure, panels: list[Panel]) -> list[Axes]:
    all_axes = _lay_out(figure, sum(kind.wide for kind, _ in panels), sum(not kind.wide for kind, _ in panels),
                        max(kind.height for kind, _ in panels))
    empty = []
    for axes, (kind, view) in zip(all_axes, panels):
        try:
            kind.draw(axes, view)
        except NoValues as error:  # This is often temporary: a running job has not written these records yet.
            axes.text(0.5, 0.5, f"no values of {', '.join(view.names)}", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
            empty.append(error)
    if len(empty) == len(panels):
        raise empty[0]
    _align_times([axes for axes, (kind, view) in zip(all_axes, panels)
                  if kind.wide and (axes.get_xlabel(), axes.get_xscale()) == (view.clock.symbol, "linear")])
    _align_heights([axes for axes, (kind, _) in zip(all_axes, panels) if kind.panel_for_each and axes.has_data()])
    return all_axes


def _align_heights(all_axes: list[Axes]) -> None:
    """Gives the panels of one quantity along a swept axis the same range, so that they can be compared."""
    groups = collections.defaultdict(list)
    for axes in all_axes:
        groups[axes.get_ylabel(), axes.get_yscale()].append(axes)
    for group in groups.values():
        bottoms, tops = zip(*(axes.get_ylim() for axes in group))
        for axes in group:
            axes.set_ylim(min(bottoms), max(tops))


def _align_times(all_axes: list[Axes]) -> None:
    """Gives panels against time the same range if theirs differ little, so that events line up."""
    if not all_axes:
        return
    starts, ends = zip(*(axes.get_xlim() for axes in all_axes))
    if min(ends) - max(starts) > 0.8 * (max(ends) - min(starts)):
        for axes in all_axes:
            axes.set_xlim(min(starts), max(ends))


def _save(figure: Figure, output: str | os.PathLike[str]) -> None:
    try:
        figure.savefig(output, dpi="figure")
    except RuntimeError as error:  # The format pgf needs LaTeX.
        raise InputError(f"{output}: {error}; or choose png, pdf or svg") from error


def _lay_out(figure: Figure, wide: int, small: int, row_height: float) -> list[Axes]:
    """A row for each wide panel, then the small ones, up to three in a row (four as two and two)."""
    columns = 2 if small == 4 else min(small, 3)
    rows = -(-small // 3)
    blocks = [(wide, 1, 2.3 * wide)] * bool(wide) + [(rows, columns, row_height * rows)] * bool(small)
    heights = [height for _, _, height in blocks]
    figure.set_size_inches((6.4, 4.8) if wide + small == 1 else (9.0, sum(heights) + 0.4))
    parts = figure.subfigures(len(blocks), squeeze=False, height_ratios=heights).flat
    grids = [part.add_gridspec(down, across) for part, (down, across, _) in zip(parts, blocks)]
    cells = [(grid.figure, cell) for grid in grids for cell in grid]
    return [part.add_subplot(cell) for part, cell in cells[:wide + small]]
