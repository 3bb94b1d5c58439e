"""Converts steps to the time that a picture shows: t for a map, and t·dt for a flow.

Records are selected and compared by their steps, which are exact. Only what is drawn or printed is converted.
"""

from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..result import time_step
from .options import Point

Steps = TypeVar("Steps", float, np.ndarray, pd.Index, xr.DataArray)


@dataclass(frozen=True)
class Clock:
    dt: float | None  # None for a map

    @property
    def is_flow(self) -> bool:
        return self.dt is not None

    @property
    def symbol(self) -> str:
        return "time" if self.is_flow else "$t$"

    @property
    def unit(self) -> str:
        return "time" if self.is_flow else "step"

    def time(self, steps: Steps) -> Steps:
        return steps if self.dt is None else cast(Steps, steps * self.dt)

    def in_steps(self, at: Point) -> Point:
        """Replaces a flow's --at time by the same selection of t. A map may have an axis of its own called time."""
        if self.dt is None or "time" not in at:
            return at
        if "t" in at:
            raise InputError("--at names both t and time, which are the same axis; leave one of them out")
        wanted, dt = at["time"], self.dt

        def steps(time: float) -> float:
            # 0.3/0.1 is just below 3, and a range that ended there would lose its last record.
            return float(f"{time / dt:.15g}")

        if isinstance(wanted, slice):
            wanted = slice(*(None if end is None else steps(end) for end in (wanted.start, wanted.stop)))
        else:
            wanted = steps(wanted)
        return {name: value for name, value in at.items() if name != "time"} | {"t": wanted}


def clock_of(data: xr.Dataset) -> Clock:
    return Clock(time_step(data))
