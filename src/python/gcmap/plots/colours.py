"""The colour scale of a statistic, for the panels that show one over two parameters."""

from dataclasses import dataclass

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, LogNorm, Normalize
from matplotlib.ticker import LogLocator, NullFormatter

from .curves import spans_decades
from .labels import label
from .quantities import COUNTS
from .style import colour_bar, integer_ticks, log_floor
from .view import View


@dataclass(frozen=True)
class Colours:
    values: xr.DataArray  # on a log scale, raised to its lower end
    norm: Normalize
    cmap: str = "viridis"
    is_clipped: bool = False  # whether some values lie below the scale

    def add_bar(self, axes: Axes, view: View, image: ScalarMappable) -> None:
        bar = colour_bar(axes, image, view.with_reduction(label(self.values, view.data)),
                         "min" if self.is_clipped else "neither")
        if self.values.name in COUNTS and not isinstance(self.norm, LogNorm):
            bar.set_ticks(integer_ticks())
        elif self.values.name in COUNTS and self.values.max() <= 1e4:
            bar.set_ticks(LogLocator(subs=(1, 2, 5)))
            bar.ax.yaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def colours_of(view: View, values: xr.DataArray) -> Colours:
    values = values.clip(-1e300, 1e300)  # A system on its way to infinity would make matplotlib's ticks overflow.
    low, high = float(values.min()), float(values.max())
    if view.is_log(values.values, default=spans_decades(values)):
        floor = log_floor(values.values)
        return Colours(values.clip(floor), LogNorm(floor, high), is_clipped=low < floor)
    if values.name == "lyapunov" and low < 0 < high:
        return Colours(values, CenteredNorm(halfrange=high), "RdBu_r", is_clipped=-low > high)
    return Colours(values, Normalize(low, high))
