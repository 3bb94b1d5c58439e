"""Chooses the panels of a figure, and raises InputError for kinds, quantities and axes that no panel can use."""

from collections.abc import Collection, Hashable

import xarray as xr

from ..errors import InputError, bad_choice
from .curves import spread_over
from .defaults import suitable
from .kinds import KINDS, Kind
from .options import Options
from .quantities import by_population, statistics
from .selection import axes_named, select
from .sweep_axes import along_parameter, has_both_directions, point_parameters, swept, varying
from .view import View

Panel = tuple[Kind, View]
Offers = dict[str, list[str]]  # the quantities that each kind can draw

_MOST_PANELS = 9  # along a swept axis


def choose(result: xr.Dataset, options: Options) -> list[Panel]:
    data = select(result, options.at)
    if options.reduce == "std" and "replica" not in data.dims:
        raise InputError("--reduce std needs several replicas, and there is one; leave it out, or "
                         + ("widen --at replica" if "replica" in options.at else "set run.replicas in the study"))
    offers = _offers(data)
    kinds = _kinds(result, data, offers, options)
    _check_quantities(result, kinds, offers, options.quantities)
    chosen = _quantities(data, kinds, offers, options.quantities)
    for axis in options.at:
        # If the default quantity lacks this axis, prefer one that has it: --at exponent=1 draws lyapunov instead of
        # clusters.
        having = [str(name) for name in data if set(axes_named(result, axis)) & set(result[name].dims)]
        if not set(_drawn(chosen)) & set(having):
            offers = {kind: sorted(names, key=lambda name: name not in having) for kind, names in offers.items()}
            chosen = _quantities(data, kinds, offers, options.quantities)
    _check_axes(result, offers, _drawn(chosen), options.at)
    _check_against(result, options.against)
    return [(kind, view) for kind, names in chosen for view in _views(data, kind, names, options)]


def _offers(data: xr.Dataset) -> Offers:
    return {name: offered for name, kind in KINDS.items() if (offered := kind.quantities(data))}


def _drawn(chosen: list[tuple[Kind, list[str]]]) -> list[str]:
    return list(dict.fromkeys(name for _, names in chosen for name in names))


def _kinds(result: xr.Dataset, data: xr.Dataset, offers: Offers, options: Options) -> list[str]:
    without_at = _offers(select(result, {}))
    if not without_at:
        raise InputError("there is nothing to draw: this is one system without records; gcmap info prints its "
                         "statistics, and [series] or [trajectories] in the study keeps records")
    if not offers:
        raise InputError("there is nothing to draw: --at leaves single numbers; give a range FROM:TO in its place")
    for name in options.kinds:
        if name not in KINDS:
            raise bad_choice(f"there is no kind '{name}'", offers)
        if name not in offers:
            subject = "--at leaves" if name in without_at else "this result has"
            raise bad_choice(f"--kind {name} needs {KINDS[name].needs}, so {subject} nothing for a {name} picture",
                             offers)
    if options.kinds:
        return options.kinds
    kinds = suitable(data, options.quantities)
    for name in options.quantities:
        if not any(name in offers[kind] for kind in kinds):
            kinds += [kind for kind in suitable(data, [name]) if kind not in kinds and name in offers[kind]]
    return kinds or list(offers)


def _check_quantities(result: xr.Dataset, kinds: list[str], offers: Offers, wanted: list[str]) -> None:
    drawable = dict.fromkeys(name for kind in kinds for name in offers[kind])
    for name in wanted:
        if name in drawable:
            continue
        if name not in result:
            raise bad_choice(f"the result has no '{name}'", drawable)
        if others := [kind for kind in offers if name in offers[kind]]:
            raise bad_choice(f"cannot draw '{name}' here: it needs --kind {' or '.join(others)}", drawable)
        raise bad_choice(f"cannot draw '{name}' here: it has no axis left to draw it along", drawable)


def _quantities(data: xr.Dataset, kinds: list[str], offers: Offers, wanted: list[str]) -> list[tuple[Kind, list[str]]]:
    """Each panel's kind and quantities."""
    panels = []
    for kind in kinds:
        defaults = [name for name in offers[kind] if name == offers[kind][0] or name in KINDS[kind].also(data)]
        names = [name for name in wanted if name in offers[kind]] or defaults
        panels += [(KINDS[kind], group) for group in _sharing_panels(data, KINDS[kind], names)]
    return panels


def _sharing_panels(data: xr.Dataset, kind: Kind, names: list[str]) -> list[list[str]]:
    """Groups the quantities by panel. One that is drawn for all its populations needs a panel of its own."""
    if not kind.overlays:
        return [[name] for name in names]
    alone = by_population(data, names) if kind.fits_populations(data) else []
    together = [name for name in names if name not in alone]
    return [[name] for name in alone] + [together] * bool(together)


def _check_axes(result: xr.Dataset, offers: Offers, drawn: list[str], at: Collection[str]) -> None:
    for axis in at:
        having = {name: None for names in offers.values() for name in names
                  if set(axes_named(result, axis)) & set(result[name].dims)}
        if not set(drawn) & set(having):
            raise bad_choice(f"--at {axis} would change nothing: {axis} is not an axis of {' or '.join(drawn)}; "
                             "leave it out" + ", or draw a --quantity that has it" * bool(having), having)


def _check_against(result: xr.Dataset, against: list[str]) -> None:
    parameters = point_parameters(result)
    if against and not parameters:
        raise InputError("--against chooses among the parameters of [points], and this result has none; leave it out")
    for name in against:
        if name not in (*parameters, "point"):
            raise bad_choice(f"--against {name} is not a parameter of [points]", [*parameters, "point"])


def _views(data: xr.Dataset, kind: Kind, names: list[str], options: Options) -> list[View]:
    """Selects the first value along each axis of the sweep that the panel does not show, and the first population if it
    has no room for all."""
    shown = kind.axes(data) + ["replica"] * (options.reduce is not None or names[0] in statistics(data))
    hidden = {axis: 0 for axis in data.committed_t.dims if axis not in shown}
    notes = []
    if by_population(data, names) and "population" not in shown and not kind.fits_populations(data):
        hidden["population"] = 0
        notes.append("for another: --at population=K")
    views = [View(data.isel(hidden | selection), names, options.reduce, options.scale, options.fit, options.against,
                  notes=list(notes)) for selection in _panel_selections(data, kind)]
    if "point" in shown and point_parameters(data) and not kind.any_points:
        for view in views:
            _name_points(view)
    return views


def _panel_selections(data: xr.Dataset, kind: Kind) -> list[dict[Hashable, int]]:
    """What tells a kind's panels apart. One that shows a swept axis but not the direction of a chain gets a panel for
    each direction."""
    shown = kind.axes(data)
    if kind.panel_for_each:
        axis = swept(data)[0]
        return [{axis: position} for position in spread_over(data[axis], _MOST_PANELS)]
    if has_both_directions(data) and "direction" not in shown and set(shown) & set(swept(data)):
        return [{"direction": position} for position in range(data.sizes["direction"])]
    return [{}]


def _name_points(view: View) -> None:
    """Where one parameter is chosen or is the only one that varies, it takes the place of the points' numbers."""
    names = view.against or varying(view.data)
    if len(names) == 1:
        view.data = along_parameter(view.data, names[0])
        if names[0] in view.data.dims:
            view.applied.add("against")
