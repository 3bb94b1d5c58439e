"""The titles of a figure and its panels: which point is shown, and whether its systems diverged or are unfinished."""

import textwrap

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..result import finished, is_time, study_of, time_axes
from .clock import clock_of
from .labels import duration, moment, number, setting
from .options import Point
from .passages import passages
from .quantities import leading_value
from .selection import axes_named
from .sweep_axes import DIRECTIONS, is_direction, point_axis, point_parameters
from .view import View


def add_titles(figure: Figure, panels: list[tuple[Axes, View]], result: xr.Dataset, at: Point,
               title: str | None) -> None:
    """Puts the captions that all panels share above the figure, and the others above their own panel."""
    if title == "":
        return
    captions = [_caption(view, result, at) for _, view in panels]
    common = [part for part in captions[0] if all(part in caption for caption in captions)]
    for (axes, view), caption in zip(panels, captions):
        axes.set_title("\n".join(_lines([part for part in caption if part not in common], 2) + view.notes))
    if title is not None:
        _set_title(figure, str(title))
    elif lines := _study_title(figure, result) + _lines(common, 5):
        figure.suptitle("\n".join(lines))


def _study_title(figure: Figure, result: xr.Dataset) -> list[str]:
    """The lines of the study's title. It is plain text, so its dollar signs must not begin a formula."""
    title = result.attrs.get("title")
    lines = textwrap.wrap(title, _line_length(figure), max_lines=3) if isinstance(title, str) else []
    return [line.replace("$", r"\$") for line in lines]


def _line_length(figure: Figure) -> int:
    return int(13 * figure.get_figwidth())


def _set_title(figure: Figure, title: str) -> None:
    if "$" not in title:  # A formula cannot be broken across lines.
        title = "\n".join(textwrap.fill(line, _line_length(figure)) for line in title.split("\n"))
    try:
        figure.suptitle(title).get_window_extent()
    except ValueError:
        raise InputError(f"--title '{title}' has a formula between dollar signs that matplotlib cannot typeset; "
                         r"correct it, or write \$ for a dollar sign") from None


def _lines(parts: list[str], most: int) -> list[str]:
    return [",  ".join(parts[first:first + most]) for first in range(0, len(parts), most)]


def _fixed(coordinate: xr.DataArray, result: xr.Dataset) -> str:
    """Names the value at which an axis, or a parameter of [points], is fixed."""
    if is_direction(result, coordinate.name):
        return DIRECTIONS[int(coordinate)]
    if is_time(str(coordinate.name), coordinate.dtype):
        return moment(coordinate.item(), clock_of(result))
    among = result[coordinate.name].data if coordinate.name in result.dims and coordinate.dtype.kind == "f" else ()
    return setting(coordinate.name, coordinate.item(), among)


def _caption(view: View, result: xr.Dataset, at: Point) -> list[str]:
    data, own = view.data, {axis for name in view.names for axis in result[name].dims}
    maps = study_of(data).get("run", {}).get("N")
    parts = [setting("N", maps)] if "N" not in data.coords and isinstance(maps, int) else []
    # xarray attaches a selected coordinate to every dataset, even to those that never had that axis, so those are
    # filtered out. The exponent is left out too, because the axis label already names it.
    parts += [_fixed(value, result) for name in view.names for axis, value in leading_value(data[name]).coords.items()
              if not value.ndim and axis not in ("exponent", *view.shown_axes)
              and (axis in result[name].dims or axis not in result.dims)]
    ranged = ("t", *time_axes(result), "i", "map", "replica")
    for axis in [axis for name in at if name in ranged for axis in axes_named(data, name)]:
        if axis in own:
            first, last = data.indexes[axis].min(), data.indexes[axis].max()
            parts.append(f"{moment(first, view.clock)} to {duration(last, view.clock)}" if axis in time_axes(data)
                         else f"{setting(axis, first)} to {number(last, 17)}")
    if point_axis(data):
        parts += [f"{setting(name, float(data[name].min()))} to {number(float(data[name].max()))}"
                  for name in point_parameters(data) if name in at]
    if "t" in at and not own & set(time_axes(result)):
        parts.append("whole run")
    parts += [f"{name.removesuffix('_at')} at {moment(int(data[name]), view.clock)}"
              for name in passages(data) if data[name].ndim == 0 and data[name] >= 0]
    if data.diverged_at.ndim == 0 and data.diverged_at >= 0:
        parts.append("diverged at " + moment(int(data.diverged_at), view.clock))
    if not finished(data).all():
        parts.append("unfinished")
    return list(dict.fromkeys(parts))
