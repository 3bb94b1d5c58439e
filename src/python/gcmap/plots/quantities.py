"""Sorts the datasets of a result by role: series, trajectories, statistics and so on."""

import numpy as np
import xarray as xr

from ..result import INTEGER_DATASETS, study_of, time_axes, variables
from .passages import lifetimes, passages

COUNTS = ("clusters", "cluster_sizes", "distinct_states", "clusters_series", "cluster_sizes_series")
_RANKED = {"tolerance", "exponent", "cluster"}  # axes along which a statistic has several values


def _leading(data: xr.Dataset) -> list[str]:
    """The fields, observables and common variables. A single field comes first; several are usually the parts of one
    of the others."""
    fields, observables, common = (list(study_of(data).get(table, ())) for table in ("fields", "observe", "common"))
    return fields + observables + common if len(fields) == 1 else observables + common + fields


def _own_axes(data: xr.Dataset) -> dict[str, set[object]]:
    """For each quantity, its axes other than those of the sweep and the populations. The quantities that say most
    about the model come first, because the first one is drawn by default."""
    order = [*lifetimes(data), "clusters", "lyapunov", *variables(data), *_leading(data),
             *(f"{name}_var" for name in _leading(data))]
    rest = sorted(map(str, data), key=lambda name: (not name.endswith("_var"), name == "diverged_at", name))
    return {name: set(data[name].dims) - {*data.committed_t.dims, "population"}
            for name in order + rest if name in data and name != "committed_t"}


def by_population(data: xr.Dataset, names: list[str]) -> list[str]:
    """Those of these quantities that have a value for each of several populations. A study without [populations] may
    sweep a parameter of that name."""
    return [] if "population" in data.committed_t.dims else [name for name in names if "population" in data[name].dims]


def series(data: xr.Dataset) -> list[str]:
    """The quantities with one value at each time, except those that have kinds of plot of their own."""
    times = [{axis} for axis in time_axes(data)]
    return [name for name, axes in _own_axes(data).items() if axes in times and not in_time(data, name)]


def trajectories(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes == {"t_trajectory", "i"}]


def profiles(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes in ({"i"}, {"map"}) and name not in vectors(data)]


def histograms(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes == {binned_name(name) + "_bin"}]


def histograms_in_time(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items()
            if axes == {f"t_{binned_name(name)}_histogram", binned_name(name) + "_bin"}]


def in_time(data: xr.Dataset, *names: str) -> list[str]:
    """Those of these records of [clusters] and [lyapunov] that the result has. A study without those tables may use the
    same names for its own quantities."""
    return [name for name in names if name in data and {"t_clusters", "t_lyapunov"} & set(data[name].dims)]


def vectors(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items()
            if name.endswith("_vector") and "map" in axes and "exponent" in data[name].coords]


def statistics(data: xr.Dataset) -> list[str]:
    return [name for name, axes in _own_axes(data).items() if axes <= _RANKED]


def means_first(data: xr.Dataset) -> list[str]:
    """The statistics, beginning with the time means of the fields and observables."""
    names = statistics(data)
    return list(dict.fromkeys([f"{name}_mean" for name in _leading(data) if f"{name}_mean" in names] + names))


def leading_value(array: xr.DataArray) -> xr.DataArray:
    """A statistic at its first tolerance, exponent or cluster."""
    return array.isel({axis: 0 for axis in _RANKED if axis in array.dims})


def binned_name(histogram: str) -> str:
    """The quantity that a histogram counts: x for x_histogram and x_histogram_series."""
    return histogram.removesuffix("_series").removesuffix("_histogram")


def bin_edges(histogram: xr.DataArray, data: xr.Dataset) -> np.ndarray:
    centres = histogram[histogram.dims[-1]].values
    if len(centres) > 1:
        width = centres[1] - centres[0]
    else:
        table = study_of(data)["histogram"][binned_name(str(histogram.name))]
        width = (table["to"] - table["from"]) / table["bins"]
    return np.append(centres, centres[-1] + width) - width / 2


def with_gaps(array: xr.DataArray, data: xr.Dataset) -> xr.DataArray:
    """Loads an array of `data`, with NaN where a system has no value. Integer datasets mark that with -1."""
    array = array.compute()
    return array.where(array >= 0 if _is_stored_as_integers(array, data) else np.isfinite(array))


def _is_stored_as_integers(array: xr.DataArray, data: xr.Dataset) -> bool:
    # xarray's `where` drops the encoding, so the counts in a result that a user has masked are recognised by name.
    name = str(array.name)
    return (name in (*data.encoding.get(INTEGER_DATASETS, ()), *COUNTS, "diverged_at", *passages(data))
            or (name != binned_name(name) and binned_name(name) + "_bin" in array.coords))
