"""The times of [stop] and [passage]. A system that ends before a condition holds is *censored*: its time is unknown,
but later than its end. Leaving such systems out would make every mean too small."""

import re
from collections.abc import Callable

import numpy as np
import xarray as xr

from ..result import conditions, study_of, time_step

# A coordinate of reduced times: the number of censored replicas where the value is only a lower bound, else 0. The
# space keeps it apart from any name in a study.
CENSORED = "censored replicas"


def passages(data: xr.Dataset) -> list[str]:
    """The datasets NAME_at. The study's tables decide, because other names may end in _at too."""
    return list(_conditions(data, "stop", "passage"))


def lifetimes(data: xr.Dataset) -> list[str]:
    """The passages, without those that only set the length of a run, such as t >= 10*N."""
    study = study_of(data)
    of_state = {name for table in ("update", "flow", "define", "fields", "observe") for name in study.get(table, ())}
    words = {name: set(re.findall(r"\w+", str(text))) for name, text in _conditions(data, "stop", "passage").items()}
    of_time = {"t"} if time_step(data) is None else {"t", "time"}
    return [name for name in words if not words[name] & of_time or words[name] & of_state]


def _conditions(data: xr.Dataset, *tables: str) -> dict[str, object]:
    return {name: text for name, text in conditions(data, *tables).items() if name in data}


def stopped_at(data: xr.Dataset) -> xr.DataArray:
    """The t at which an entry of [stop] ended each system, else infinity."""
    times = xr.full_like(data.committed_t, np.inf, float)
    for name in _conditions(data, "stop"):
        times = np.fmin(times, data[name].where(data[name] >= 0))
    return times


def observed(array: xr.DataArray, data: xr.Dataset) -> tuple[xr.DataArray, xr.DataArray]:
    """For each system of a passage, or of a selection from it: its time, or its end if it is censored, and whether it
    is censored. A running system is censored at its committed_t, and one that has not begun has the time NaN."""
    array = array.compute()
    ends = stopped_at(data).clip(max=data.diverged_at.where(data.diverged_at >= 0, np.inf))
    ends = ends.clip(max=data.attrs["last_t"] if data.attrs["complete"] else data.committed_t)
    return array.where(array >= 0, _like(array, ends)).where(array.notnull()), array < 0


def note_upper_bounds(array: xr.DataArray, data: xr.Dataset) -> list[str]:
    """A note if conditions held as soon as they were tested, at the end of the transient."""
    transient = study_of(data).get("run", {}).get("transient", 0)
    count = int((array == transient).sum()) if transient else 0
    return [f"{count:,} at the end of the transient: upper bounds"] if count else []


def _like(array: xr.DataArray, of_all_systems: xr.DataArray) -> xr.Variable:
    return of_all_systems.sel({axis: array[axis].values for axis in array.dims}).variable


def reduced(array: xr.DataArray, data: xr.Dataset, over_replicas: Callable[[xr.DataArray], xr.DataArray],
            is_spread: bool) -> xr.DataArray:
    """Reduces the times, with the censored systems at their ends, and adds the coordinate CENSORED."""
    times, censored = observed(array, data)
    values = over_replicas(times)
    # The value is exact if it stays the same however late the censored times are, as a median may.
    is_bound = over_replicas(times.where(~censored, 1e100)) != values
    replicas = [axis for axis in array.dims if axis == "replica"]
    if is_spread:  # The spread of censored times is no bound on the true one.
        return values.where(censored.sum(replicas) == 0)
    counts = (censored & is_bound).sum(replicas).where(values.notnull(), 0)
    return values.assign_coords({CENSORED: counts.variable})


def is_bound(values: xr.DataArray) -> np.ndarray:
    """Which of these reduced values are only lower bounds. None are, unless they are times of a passage."""
    return values[CENSORED].values > 0 if CENSORED in values.coords else np.zeros(values.shape, bool)


def exact(values: xr.DataArray) -> xr.DataArray:
    return values.where(~is_bound(values))


def without(values: xr.DataArray, left_out: np.ndarray) -> xr.DataArray:
    """Removes some values, together with their marks as lower bounds."""
    values = values.where(~left_out)
    if CENSORED in values.coords:
        values.coords[CENSORED] = values[CENSORED].variable * ~left_out
    return values


def kaplan_meier(times: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and at each the estimate of the probability that the passage comes later. A system that is
    censored at t is still at risk at t."""
    distinct, positions, leaving = np.unique(times, return_inverse=True, return_counts=True)
    at_risk = leaving[::-1].cumsum()[::-1]
    return distinct, np.cumprod(1 - np.bincount(positions, weights=~censored) / at_risk)
