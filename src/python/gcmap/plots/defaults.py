"""Chooses the kinds of plot that suit a result, when the user names none."""

import xarray as xr

from .clock import clock_of
from .kinds import KINDS, Kind
from .passages import lifetimes, stopped_at
from .quantities import by_population, in_time, means_first, profiles, series, statistics
from .records import is_evenly_spaced
from .selection import until
from .style import COLOURS
from .sweep_axes import chain_axis, point_axis, size_first, swept, varying

_DIAGNOSTICS = ["density", "clusters", "cluster-sizes", "finite-time", "localisation", "vectors"]
_MOST_JOINED = 200


def suitable(data: xr.Dataset, wanted: list[str]) -> list[str]:
    """The kinds to draw when the user names none. Groups of kinds are tried in order of preference, and the first group
    that can show any of the wanted quantities is used."""
    groups = [*_for_chains(data, wanted), *_for_lifetimes(data, wanted), *_for_points(data, wanted),
              *_for_grids(data, wanted), _for_one_system(data, wanted), ["populations"], ["histogram"], ["profile"]]
    for group in groups:
        kinds = [name for name in group if _shows(KINDS[name], data, wanted)]
        if kinds:
            return kinds
    return []


def _shows(kind: Kind, data: xr.Dataset, wanted: list[str]) -> bool:
    offered = kind.quantities(data)
    return any(name in offered for name in wanted) if wanted else bool(offered)


def _fit_as_lines(data: xr.Dataset, axes: list[str]) -> bool:
    """Whether each value of the first of these axes can have a line of its own. True if there is no axis."""
    return not axes or data.sizes[axes[0]] <= len(COLOURS)


def _are_scattered(data: xr.Dataset) -> bool:
    """Whether there are points that no line can join: over several parameters, with repeated values, or so many that
    they are probably a random sample."""
    if not point_axis(data):
        return False
    first, *others = varying(data)
    return bool(others) or data[first].size > _MOST_JOINED or not data[first].to_index().is_unique


def _population_axis(data: xr.Dataset, wanted: list[str], offered: list[str]) -> list[str]:
    """The axis of the populations, if a quantity that would be drawn has it."""
    drawn = [name for name in wanted if name in offered] or offered[:1]
    return ["population"] * bool(by_population(data, drawn))


def _for_chains(data: xr.Dataset, wanted: list[str]) -> list[list[str]]:
    if not chain_axis(data):
        return []
    others = [axis for axis in swept(data) if axis != chain_axis(data)]
    others = others or _population_axis(data, wanted, means_first(data))
    return [["hysteresis"]] if _fit_as_lines(data, others) or len(others) > 1 else [["phase"]]


def _for_lifetimes(data: xr.Dataset, wanted: list[str]) -> list[list[str]]:
    axes = size_first(data)
    if not wanted and not lifetimes(data):
        return []
    if len(axes) <= 1:
        return [] if _are_scattered(data) else [["lifetime", "survival"]]
    return [["lifetime"]] if "N" in axes or _fit_as_lines(data, axes[1:]) else []


def _for_points(data: xr.Dataset, wanted: list[str]) -> list[list[str]]:
    axes = swept(data)
    if not point_axis(data) or "N" in axes:
        return []
    if len(axes) == 1 and _population_axis(data, wanted, statistics(data)) and not _are_scattered(data):
        return [["curve"]]
    if len(axes) == 2 and _fit_as_lines(data, axes[1:]):
        return [["curve"]]
    return [["scatter"]] if len(axes) == 1 or (len(axes) == 2 and _are_scattered(data)) else []


def _for_grids(data: xr.Dataset, wanted: list[str]) -> list[list[str]]:
    axes = swept(data)
    if not axes:
        return []
    if "N" in axes:
        return [["scaling"], ["bifurcation"]]
    if len(axes) > 1:
        return [["phase"], ["bifurcation"]]
    if data.sizes.get("exponent", 0) > data.sizes[axes[0]]:
        return [["lyapunov"], ["bifurcation", "curve"]]
    with_curve = wanted or "lyapunov" in data or "clusters" in data or _population_axis(data, wanted, statistics(data))
    return [["bifurcation", "curve"] if with_curve else ["bifurcation"], ["curve"]]


def _for_one_system(data: xr.Dataset, wanted: list[str]) -> list[str]:
    maps = "spacetime" if data.sizes.get("t_trajectory", 0) > 1 else "profile"
    if set(wanted) & set(profiles(data)):
        return ["series", "profile"]
    if not series(data):
        return [maps, *_DIAGNOSTICS, "populations", "histogram", "lyapunov"]
    if not data.attrs["complete"] or (data.diverged_at >= 0).all():
        return ["series", "spacetime", *(kind for kind in _DIAGNOSTICS if kind != "vectors")]
    records = [data[name] for name in series(data) if name in wanted] or [data[series(data)[0]]]
    first_stop = stopped_at(data).values.flat[0]
    if until(data[series(data)[0]], first_stop).shape[-1] >= 100 and all(map(is_evenly_spaced, records)):
        # A flow changes little from one record to the next, so its return map is close to the diagonal.
        return_map = [] if clock_of(data).is_flow else ["return-map"]
        return ["series", maps, *_DIAGNOSTICS, "populations", *return_map, "spectrum", "histogram", "lyapunov"]
    histogram = ["histogram"] * bool(in_time(data, "lyapunov_series"))
    return ["series", maps, *_DIAGNOSTICS, "populations", *histogram, "lyapunov"]
