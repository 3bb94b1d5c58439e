"""Turns the user's choices into panels, and the panels into a figure."""

import os
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import result as results
from ..errors import InputError, bad_choice
from .blocks import NoValues
from .kinds import KINDS, Kind, suitable
from .labels import caption
from .options import Words, check_output, read, read_dpi
from .style import SETTINGS
from .view import View, histograms, leading_value, select, statistics

Panel = tuple[Kind, View]


def plot(
    result: xr.Dataset | str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    kind: Words = (),
    quantity: Words = (),
    at: Mapping[str, Any] | Words = None,
    reduce: str = "mean",
    scale: str | None = None,
    title: str | None = None,
    dpi: float | str = 150,
) -> Figure:
    """Draws a result or a result file, and saves the picture if `output` is given.

    kind:     one or more kinds, a panel each; by default those that suit the result
    quantity: the datasets to draw; each panel takes those that it can show
    at:       the nearest point or a range on some axes, such as {"a": 1.9, "t": slice(100, 200)}
    reduce:   what a statistic's replicas become: mean, median, min, max or std
    scale:    "linear" or "log", for the quantity
    """
    if not isinstance(result, xr.Dataset):
        with results.open(result) as dataset:
            return plot(dataset, output, kind=kind, quantity=quantity, at=at, reduce=reduce, scale=scale, title=title,
                        dpi=dpi)
    options = read(kind, quantity, at, reduce, scale)
    if output:
        check_output(output)
    if result.attrs.get("parts", 1) > 1:
        raise InputError("this is one part of a sweep; join the parts with gcmap merge, and draw that")
    data = select(result, options.at)
    panels = [(chosen, View(_fix_others(data, chosen, names), names, reduce, scale))
              for chosen, names in _choose(data, options.kinds, options.quantities)]
    with plt.rc_context(SETTINGS):
        figure = plt.figure(layout="constrained", dpi=read_dpi(dpi))
        try:
            _draw(figure, panels, title)
            if output:
                figure.savefig(output)
        except BaseException:
            plt.close(figure)
            raise
    if output:
        plt.close(figure)
    return figure


def _choose(data: xr.Dataset, kinds: list[str], wanted: list[str]) -> list[tuple[Kind, list[str]]]:
    """Each panel's kind and quantities."""
    offers = {name: offered for name, kind in KINDS.items() if (offered := kind.quantities(data))}
    if not offers:
        raise InputError("there is nothing to draw: this is one system without records; gcmap info prints its "
                         "statistics, and [series] or [trajectories] in the study keeps records")
    for name in kinds:
        if name not in offers:
            raise bad_choice(f"this result has nothing for a {name} picture" if name in KINDS
                             else f"there is no kind '{name}'", offers)
    kinds = kinds or suitable(data, wanted) or list(offers)
    drawable = dict.fromkeys(name for kind in kinds for name in offers[kind])
    for name in wanted:
        if name not in drawable:
            raise bad_choice(f"cannot draw '{name}' here" if name in data else f"the result has no '{name}'", drawable)
    panels = []
    for kind in kinds:
        # A histogram that the study asked for is always worth its panel.
        defaults = [name for name in offers[kind] if name == offers[kind][0] or name in histograms(data)]
        names = [name for name in wanted if name in offers[kind]] or defaults
        panels += [(KINDS[kind], names)] if KINDS[kind].overlays else [(KINDS[kind], [name]) for name in names]
    return panels


def _fix_others(data: xr.Dataset, kind: Kind, names: list[str]) -> xr.Dataset:
    """The axes that the panel does not show, held at their first values."""
    shown = kind.axes(data) + ["replica"] * (names[0] in statistics(data))
    return data.isel({axis: 0 for axis in data.committed_t.dims if axis not in shown})


def _draw(figure: Figure, panels: list[Panel], title: str | None) -> None:
    panels = sorted(panels, key=lambda panel: not panel[0].wide)
    all_axes = _lay_out(figure, sum(kind.wide for kind, _ in panels), sum(not kind.wide for kind, _ in panels))
    empty = []
    for axes, (kind, view) in zip(all_axes, panels):
        try:
            kind.draw(axes, view)
        except NoValues as error:  # Often only for now: the last records of a running job.
            axes.text(0.5, 0.5, f"no values of {view.names[0]}", ha="center", transform=axes.transAxes)
            axes.set(xticks=[], yticks=[])
            empty.append(error)
    if len(empty) == len(panels):
        raise empty[0]
    captions = [caption(view.data, leading_value(view.array)) for _, view in panels]
    if title is None and len(set(captions)) > 1:
        for axes, text in zip(all_axes, captions):
            axes.set_title(text)
    elif text := captions[0] if title is None else title:
        figure.suptitle(text)


def _lay_out(figure: Figure, wide: int, small: int) -> list[Axes]:
    """A row for each wide panel, then the small ones, up to three in a row (four as two and two)."""
    columns = 2 if small == 4 else min(small, 3)
    rows = -(-small // 3)
    blocks = [(wide, 1, 2.3 * wide)] * bool(wide) + [(rows, columns, 2.9 * rows)] * bool(small)
    heights = [height for _, _, height in blocks]
    figure.set_size_inches((6.4, 4.8) if wide + small == 1 else (9.0, sum(heights) + 0.4))
    parts = figure.subfigures(len(blocks), squeeze=False, height_ratios=heights).flat
    grids = [part.add_gridspec(down, across) for part, (down, across, _) in zip(parts, blocks)]
    cells = [(grid.figure, cell) for grid in grids for cell in grid]
    return [part.add_subplot(cell) for part, cell in cells[:wide + small]]
