"""The kinds of plot: the data that each one needs, and the axes of a sweep that it shows."""

from collections.abc import Callable
from dataclasses import dataclass

import xarray as xr
from matplotlib.axes import Axes

from . import diagnostics, hysteresis, lifetimes, passages, scaling, scatter, sweeps, system
from .quantities import (by_population, histograms, histograms_in_time, in_time, means_first, profiles, series,
                         statistics, trajectories, vectors)
from .sweep_axes import chain_axis, has_both_directions, point_axis, size_first, swept
from .view import View


@dataclass(frozen=True)
class Kind:
    summary: str
    needs: str  # what a result must contain, for the error message when it does not
    draw: Callable[[Axes, View], None]
    quantities: Callable[[xr.Dataset], list[str]]  # those it can draw, the default first
    axes: Callable[[xr.Dataset], list[str]] = lambda data: []  # the sweep's axes that it shows; the rest are fixed
    wide: bool = False  # takes a whole row of the figure
    overlays: bool = False  # draws several quantities in one panel
    also: Callable[[xr.Dataset], list[str]] = lambda data: []  # those it draws by default besides the first
    height: float = 2.9  # in inches, if it is not wide and shares the figure
    any_points: bool = False  # draws the points of [points] by their parameters, in any order and with repeated values
    # Whether it has room for all populations of one quantity. Otherwise it shows the first, unless they are in `axes`.
    fits_populations: Callable[[xr.Dataset], bool] = lambda data: False
    panel_for_each: bool = False  # gets a panel for each value of the first swept axis


def _first_axes(count: int) -> Callable[[xr.Dataset], list[str]]:
    return lambda data: [*swept(data)[:count], "replica"]


def _always(data: xr.Dataset) -> bool:
    return True


def _has_one_axis(data: xr.Dataset) -> bool:
    """Whether the populations can take the place of a second swept axis."""
    return len(swept(data)) == 1


def _over_two_axes(data: xr.Dataset) -> list[str]:
    if _has_one_axis(data):
        return by_population(data, statistics(data))
    return statistics(data) if swept(data) else []


def _of_each_map(data: xr.Dataset) -> list[str]:
    return trajectories(data) + profiles(data)


def _size_and_another(data: xr.Dataset) -> list[str]:
    return [*size_first(data)[:2], "replica"]


def _chain_and_another(data: xr.Dataset) -> list[str]:
    along = str(chain_axis(data))
    others = [axis for axis in swept(data) if axis != along]
    return [*["direction"] * has_both_directions(data), along, *others[:1], "replica"]


def _passages(data: xr.Dataset) -> list[str]:
    return [name for name in statistics(data) if name in passages.passages(data)]


def _distributions(data: xr.Dataset) -> list[str]:
    over_others = profiles(data) + (statistics(data) if "replica" in data.dims else [])
    of_diagnostics = in_time(data, "lyapunov_series", "clusters_series", "localisation")
    return series(data)[:1] + histograms(data) + series(data)[1:] + trajectories(data) + over_others + of_diagnostics


def _spectra(data: xr.Dataset) -> list[str]:
    return ["lyapunov", *in_time(data, "localisation")] if "exponent" in data.dims else []


def _variances_first(data: xr.Dataset) -> list[str]:
    return sorted(statistics(data), key=lambda name: not name.endswith("_var"))


_SERIES = "records of a field or observable over time"

KINDS = {
    "series": Kind("fields and observables against time", _SERIES, system.series, series, wide=True, overlays=True,
                   fits_populations=_always),
    "return-map": Kind("each record against the one before", _SERIES, system.return_map, series),
    "spectrum": Kind("the power spectrum of a series", _SERIES, system.spectrum, series),
    "histogram": Kind("the density of a series or of the maps; of a statistic, over the replicas",
                      "records, values of the maps or several replicas", system.histogram, _distributions,
                      also=lambda data: histograms(data) + in_time(data, "lyapunov_series")),
    "spacetime": Kind("the maps against time, in colour", "[trajectories] over time and maps", system.spacetime,
                      trajectories, wide=True),
    "profile": Kind("a value of each map: its last state, time average or disorder",
                    "[trajectories] or [average] over the maps", system.profile, _of_each_map),
    "snapshots": Kind("a profile for each value of a swept axis",
                      "a swept axis, and [trajectories] or [average] over the maps", system.profile,
                      lambda data: _of_each_map(data) if swept(data) else [], height=2.4, panel_for_each=True),
    "populations": Kind("a statistic against the population", "a field or observable of several [populations]",
                        sweeps.populations, lambda data: by_population(data, means_first(data)),
                        lambda data: [*swept(data)[:1], "replica", "population"], overlays=True),
    "density": Kind("the density of the maps against time, in colour", "several times from [histogram] every",
                    diagnostics.density, histograms_in_time, wide=True, also=histograms_in_time),
    "clusters": Kind("the number of clusters against time", "several times from [clusters] every",
                     diagnostics.against_time, lambda data: in_time(data, "clusters_series"), wide=True),
    "cluster-sizes": Kind("the sizes of the largest clusters against time", "several times from [clusters] every",
                          diagnostics.cluster_sizes, lambda data: in_time(data, "cluster_sizes_series"), wide=True),
    "finite-time": Kind("the finite-time Lyapunov exponents against time", "several times from [lyapunov] interval",
                        diagnostics.against_time, lambda data: in_time(data, "lyapunov_series"), wide=True),
    "localisation": Kind("the localisation of the Lyapunov vectors against time",
                         "several times from [lyapunov] interval and vectors", diagnostics.against_time,
                         lambda data: in_time(data, "localisation"), wide=True),
    "vectors": Kind("the Lyapunov vectors over the maps", "[lyapunov] vectors, over the maps", diagnostics.vectors,
                    vectors, wide=True, also=vectors),
    "lyapunov": Kind("the Lyapunov spectrum, or each vector's mean localisation", "[lyapunov] over the exponents",
                     sweeps.lyapunov, _spectra, _first_axes(1),
                     also=lambda data: _spectra(data) if data.sizes["exponent"] > 1 else []),
    "bifurcation": Kind("the values of a series or of the maps against a swept axis", "a swept axis and records",
                        sweeps.bifurcation, lambda data: series(data) + trajectories(data) if swept(data) else [],
                        _first_axes(1), wide=True, fits_populations=_always),
    "curve": Kind("a statistic against a swept axis, a line for each value of a second", "a swept axis", sweeps.curve,
                  lambda data: statistics(data) if swept(data) else [], _first_axes(2), wide=True, overlays=True,
                  fits_populations=_has_one_axis),
    "phase": Kind("a statistic over two swept axes, in colour", "two swept axes", sweeps.phase, _over_two_axes,
                  _first_axes(2), fits_populations=_has_one_axis),
    "scaling": Kind("a statistic against N, with its errors and any --fit", "a sweep over N", scaling.scaling,
                    lambda data: _variances_first(data) if "N" in swept(data) else [], _size_and_another,
                    overlays=True, fits_populations=_has_one_axis),
    "hysteresis": Kind("a statistic along a continuation, with arrows for each direction",
                       "the axis of a [continuation]", hysteresis.hysteresis,
                       lambda data: means_first(data) if chain_axis(data) else [], _chain_and_another,
                       also=lambda data: ["clusters", "lyapunov"], height=3.6, any_points=True,
                       fits_populations=_has_one_axis),
    "lifetime": Kind("the mean time of a stop or passage against N, or another swept axis",
                     "[stop] or [passage], and a swept axis", lifetimes.lifetime,
                     lambda data: _passages(data) if swept(data) else [], _size_and_another, also=passages.lifetimes,
                     height=4.2),
    "survival": Kind("the share of the replicas that have not yet stopped or passed, against time",
                     "[stop] or [passage], and several replicas", lifetimes.survival,
                     lambda data: _passages(data) if "replica" in data.dims else [],
                     lambda data: [*size_first(data)[:1], "replica"], also=passages.lifetimes, height=4.2),
    "scatter": Kind("a statistic over one or two parameters of [points]", "several [points]", scatter.scatter,
                    lambda data: statistics(data) if point_axis(data) else [],
                    lambda data: [str(point_axis(data)), "replica"], height=3.6, any_points=True),
}
