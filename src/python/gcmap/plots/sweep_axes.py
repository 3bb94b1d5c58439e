"""The axes of a result's sweep, and the roles that [points] and [continuation] give to some of them.

The study's tables decide these roles, because a study without them may have its own `point` or `direction`.
"""

import xarray as xr

from ..result import study_of

DIRECTIONS = ("forward", "backward")


def swept(data: xr.Dataset) -> list[str]:
    """The axes along which parameters vary. The points come last: they need not lie in any order, so another axis
    makes the better horizontal one."""
    axes = [str(axis) for axis in data.committed_t.dims if axis != "replica" and not is_direction(data, axis)]
    return sorted(axes, key=lambda axis: axis == point_axis(data))


def size_first(data: xr.Dataset) -> list[str]:
    """The swept axes, beginning with N if it is one."""
    return sorted(swept(data), key=lambda axis: axis != "N")


def is_direction(data: xr.Dataset, name: object) -> bool:
    return name == "direction" and bool(study_of(data).get("continuation", {}).get("back"))


def has_both_directions(data: xr.Dataset) -> bool:
    return "direction" in data.dims and is_direction(data, "direction")


def chain_axis(data: xr.Dataset) -> str | None:
    """The axis along which each point starts from the one before, unless a selection has removed it."""
    along = study_of(data).get("continuation", {}).get("along")
    if along in point_parameters(data) or along == "point" and point_parameters(data):
        return point_axis(data)
    return along if along in data.committed_t.dims else None


def point_parameters(data: xr.Dataset) -> list[str]:
    return [name for name in study_of(data).get("points", ()) if name in data.coords]


def point_axis(data: xr.Dataset) -> str | None:
    """The axis of [points], unless a selection has removed it. It is `point`, or the parameter that stands for it."""
    return next((str(axis) for name in point_parameters(data) for axis in data[name].dims), None)


def varying(data: xr.Dataset) -> list[str]:
    """The parameters of [points] that differ between the points, or `point` itself if none does. The parameter that a
    chain goes along comes first."""
    names = [name for name in point_parameters(data) if data[name].min() < data[name].max()]
    along = study_of(data).get("continuation", {}).get("along")
    return sorted(names, key=lambda name: name != along) or ["point"]


def along_parameter(data: xr.Dataset, name: str) -> xr.Dataset:
    """Makes a parameter of [points] their axis, provided that no value of it occurs twice."""
    if name == "point" or not data[name].to_index().is_unique:
        return data
    swapped = data.swap_dims({"point": name})
    swapped.encoding = data.encoding
    return swapped
