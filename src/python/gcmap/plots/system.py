"""Panels that show one system, or with --reduce the replicas at one point of a sweep."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ..errors import InputError
from ..result import time_axes
from . import blocks, welch
from .labels import counted, duration, label, moment, number, setting, symbol
from .passages import is_bound, observed, passages
from .quantities import COUNTS, bin_edges, binned_name, by_population, histograms, leading_value, statistics, with_gaps
from .records import MOST_LINES, add_legend_in_row, draw_lines, is_evenly_spaced, steps_of, written
from .samples import Bins, Samples, limits, spanning
from .style import BLUES, PIXELS, colour_bar, log_floor, mesh, resolution
from .view import View

_MOST_POINTS = 200_000  # A return map with more points is drawn as a density.


def _records(view: View, name: str, at_least: int = 1) -> xr.DataArray:
    """The written records of a series. For a diverged system, the final growth towards infinity is cut off, because it
    would set the scale."""
    array = written(view, name)
    if view.is_diverged:
        last = array[..., -blocks.BLOCK // array.sizes.get("population", 1):]
        sizes = np.atleast_2d(np.abs(last.values)).max(axis=0)
        moderate = np.flatnonzero(sizes <= 10 * np.median(sizes))
        array = array[..., :array.shape[-1] - sizes.size + moderate.max(initial=-1) + 1]
    if not array.size or not any(np.isfinite(values).any() for values in blocks.pieces(array)):
        raise blocks.NoValues(array)
    if array.shape[-1] < at_least:
        raise InputError(f"this picture needs {at_least} records of {name}, and there are {array.shape[-1]}; "
                         "widen the range of t, or record more steps")
    return array


def _stride(records: xr.DataArray) -> int:
    if not is_evenly_spaced(records):
        raise InputError(f"this picture needs evenly spaced records, and those of {records.name} are not; select a "
                         "range of t in which they are, or record them with `every` in place of `at`")
    steps = steps_of(records)
    return int(steps[1] - steps[0])


def _scale(log: bool) -> str:
    return "log" if log else "linear"


def series(axes: Axes, view: View) -> None:
    if by_population(view.data, view.names):
        _series_of_populations(axes, view)
        return
    quantities = view.each(lambda name: view.lazily_over_replicas(_records(view, name)))
    drawn = draw_lines(axes, view, quantities)
    names = [str(records.name) for records in quantities]
    axes.set_ylabel(view.with_reduction(", ".join(map(symbol, names))))
    if len(names) > 1:
        axes.legend(drawn, [view.legend_entry(symbol(name), name) for name in names])


def _series_of_populations(axes: Axes, view: View) -> None:
    records = view.lazily_over_replicas(_records(view, view.names[0]))
    if len(records) > MOST_LINES:
        _draw_image(axes, view, records)
        return
    drawn = draw_lines(axes, view, list(records))
    axes.set_ylabel(view.with_reduction(symbol(records.name)))
    add_legend_in_row(axes, drawn, [setting("population", index) for index in records.population.values])


def return_map(axes: Axes, view: View) -> None:
    records = view.lazily_over_replicas(_records(view, view.names[0], at_least=2))
    stride, ends = _stride(records), limits([Samples(records)])
    log = view.is_log(ends)
    edges = spanning(limits([Samples(records)], log) if log else ends, resolution(axes), log, margin=0.04).edges
    if records.size <= _MOST_POINTS:
        values = records.values
        distinct = len(np.unique(np.round((values - edges[0]) / (edges[-1] - edges[0]), 4)))
        axes.plot(values[:-1], values[1:], ".", markersize=np.clip(120 / distinct**0.5, 1.2, 8), markeredgewidth=0,
                  rasterized=True)
    else:
        counts = np.zeros((edges.size - 1, edges.size - 1))
        for now, later in zip(blocks.slabs(records[:-1]), blocks.slabs(records[1:])):
            counts += np.histogram2d(now.values, later.values, [edges, edges])[0]
        axes.pcolormesh(edges, edges, counts.T, cmap=BLUES, norm=LogNorm(), rasterized=True)
    name = symbol(records.name)
    time = r"\mathrm{time}" if view.clock.is_flow else "t"
    lag = duration(stride, view.clock).strip("$")
    axes.set(xlabel=f"{name}$({time})$", ylabel=view.with_reduction(f"{name}$({time} + {lag})$"),
             xlim=edges[[0, -1]], ylim=edges[[0, -1]])
    axes.set(xscale=_scale(log), yscale=_scale(log))


def spectrum(axes: Axes, view: View) -> None:
    """With replicas, their spectra are reduced and not their series, because oscillations out of phase would cancel."""
    name = view.names[0]
    records = _records(view, name, at_least=8)
    length, interval = welch.window_length(records.shape[-1]), view.clock.time(_stride(records))
    parts = blocks.slabs(records) if "replica" in records.dims else [records]
    spectra, windows = zip(*(welch.power_density(part, length, interval) for part in parts))
    counts = np.hstack(windows) * view.kept
    if not counts.any():
        raise blocks.NoValues(records)
    power = view.over_rows(name, np.vstack(spectra)[counts > 0])
    view.notes.append(f"{counted(counts[counts > 0].tolist(), 'Hann window')} of {length} records")
    power = power.clip(1e-14 * power.max())
    axes.plot(np.fft.rfftfreq(length, interval)[1:], power, ".-" if power.size <= 64 else "-", linewidth=0.8)
    axes.set(xlabel=f"frequency (1 / {view.clock.unit})",
             ylabel=view.with_reduction(f"power density of {symbol(name)}"),
             xlim=(0, 0.5 / interval), yscale=_scale(view.is_log(power, default=power.max() > 0)))
    if view.clock.is_flow:  # A flow changes little in a step, so its peaks lie far below the highest frequency.
        axes.set(xlim=(1 / (length * interval), 0.5 / interval), xscale="log")


def histogram(axes: Axes, view: View) -> None:
    """For a statistic, draws the distribution of its value over the replicas. For any other quantity, computes a
    density for each replica and reduces those."""
    name = view.names[0]
    if name in histograms(view.data):
        text, edges, counts = _recorded_counts(view)
    else:
        text, edges, counts = _counts(view)
    totals = counts.sum(axis=1, keepdims=True)
    if not (totals > 0).any():
        raise blocks.NoValues(view.array)
    densities = counts / np.where(totals > 0, totals, np.nan) / np.diff(edges)
    if name in statistics(view.data):
        density, height = densities[0], f"probability density\n({counted([int(totals.sum())], 'replica')})"
        if name in passages(view.data):
            density, height = _among_censored(view, density, int(totals.sum()))
        if view.reduce:
            _mark_reduction(axes, view)
    else:
        density = view.over_rows(name, densities)
        height = view.with_reduction("probability density")
    axes.stairs(density, edges, fill=True)
    # Passing only the maximum keeps is_log from adding a note about empty bins.
    axes.set(xlabel=text, ylabel=height, yscale=_scale(view.is_log((density.max(), density.max()))))


def _among_censored(view: View, density: np.ndarray, reached: int) -> tuple[np.ndarray, str]:
    """The density of a passage's times, and its label. Its area is the share of the replicas that reached it."""
    censored = int(observed(view.array, view.data)[1].sum())
    if censored:
        view.notes.append(f"{counted([censored], 'replica')} censored, and not shown")
    total = reached + censored
    return density * reached / total, f"probability density\n({counted([total], 'replica')})"


def _mark_reduction(axes: Axes, view: View) -> None:
    value = view.over_replicas(leading_value(view.array))
    text = "unknown" if value.isnull() else "at least " * bool(is_bound(value)) + number(float(value))
    view.notes.append(f"{view.reduction()}: {text}")
    if view.reduce != "std":  # A standard deviation is a width, not a position on this axis.
        axes.axvline(float(value), color="C1")


def _recorded_counts(view: View) -> tuple[str, np.ndarray, np.ndarray]:
    """The label, the edges and each replica's counts of a histogram that the solver made."""
    edges = bin_edges(view.array, view.data)
    width = edges[1] - edges[0]
    # The solver does not count values outside the bins, so the note gives their range. The edges are computed from the
    # centres, so one that is within rounding error of 0 is shown as 0.
    low, high = (number(edge if abs(edge) > 1e-6 * width else 0) for edge in edges[[0, -1]])
    view.notes.append(f"of the values from {low} to {high}")
    return symbol(binned_name(view.names[0])), edges, np.atleast_2d(with_gaps(view.array, view.data).values)


def _counts(view: View) -> tuple[str, np.ndarray, np.ndarray]:
    """The label, the edges and each replica's counts, for a quantity that must be binned here."""
    name = view.names[0]
    if name in statistics(view.data):
        samples = Samples(with_gaps(leading_value(view.array), view.data).rename(replica="sample"))
        if name in passages(view.data) and samples.array.isnull().all():
            raise blocks.NoValues(view.array, "its condition held in no finished replica")
    else:
        is_series = view.array.dims[-1] in time_axes(view.array)
        samples = Samples(_records(view, name) if is_series else leading_value(written(view, name)), view.kept)
    low, high = limits([samples])
    if name in COUNTS:
        bins = Bins(low - 0.5, high + 0.5, min(int(high - low) + 1, 200))
    elif name in passages(view.data):  # Bins of a whole number of steps each hold equally many possible times.
        width = int((high - low) // np.clip(samples.array.size**0.5, 10, 200)) + 1
        count = int((high - low) // width) + 1
        bins = Bins(low - 0.5, low - 0.5 + width * count, count)
    else:
        each = samples.array.size / samples.array.sizes.get("replica", 1)
        bins = spanning((low, high), int(np.clip(each**0.5, 10, 200)))
    return label(samples.array, view.data), view.as_drawn(name, bins.edges), bins.counts(samples)[0]


def spacetime(axes: Axes, view: View) -> None:
    _draw_image(axes, view, view.lazily_over_replicas(written(view, view.names[0])))


def _draw_image(axes: Axes, view: View, records: xr.DataArray) -> None:
    """Draws records against time in colour, with a row for each map or population."""
    (rows,) = set(records.dims) - set(time_axes(records))
    shown = with_gaps(blocks.thinned(records, 2 * PIXELS), view.data).transpose(..., rows)
    shown = shown.dropna(rows, how="all").sortby(rows)
    values = shown.values[np.isfinite(shown.values)]
    if not values.size:
        raise blocks.NoValues(shown)
    log = view.is_log(values)
    low, high = np.percentile(values[values > 0] if log else values, (10, 90) if view.is_diverged else (0, 100))
    if log:
        low = log_floor(np.array([low, high]))
    image = mesh(axes, shown.clip(low, high), view.clock, cmap="magma", norm=LogNorm(low, high) if log else None)
    beyond = [["neither", "max"], ["min", "both"]][int(values.min() < low)][int(values.max() > high)]
    colour_bar(axes, image, view.with_reduction(symbol(shown.name)), beyond)


def profile(axes: Axes, view: View) -> None:
    array = view.lazily_over_replicas(written(view, view.names[0]))
    name = label(array, view.data)
    if "t_trajectory" in array.dims:
        array = array[-1]
        t = int(array.t_trajectory)
        name += f" at {moment(t, view.clock)}" if view.clock.is_flow else f" at $t = {t}$"
    shown = with_gaps(blocks.thinned(array, _MOST_POINTS // 10), view.data)
    if shown.isnull().all():
        raise blocks.NoValues(shown)
    axes.plot(shown[shown.dims[0]], shown, ".", markersize=np.clip(200 / shown.size**0.5, 2, 7), markeredgewidth=0)
    axes.set(xlabel="map $i$", ylabel=view.with_reduction(name), yscale=_scale(view.is_log(shown.values)))
