"""Helpers for the tests of the plots: made-up results with known answers, and access to the data in a figure."""
import matplotlib
import numpy as np
import pytest
import xarray as xr
from matplotlib.text import Text

import gcmap as package

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    matplotlib.pyplot.close("all")


def made_up(sweep=None, coords=None, diverged_at=-1, **variables):
    """Builds a finished result. Each variable is given as (its axes after those of the sweep, its values)."""
    sweep = sweep or {}
    shape = [len(values) for values in sweep.values()]
    variables |= {"committed_t": ((), np.full(shape, 10**9)), "diverged_at": ((), np.broadcast_to(diverged_at, shape))}
    return xr.Dataset({name: ((*sweep, *own), values) for name, (own, values) in variables.items()},
                      sweep | (coords or {}), {"complete": 1})


def one_series(values, every=1):
    return made_up(coords={"t": every * np.arange(len(values))}, A=(["t"], values))


def panel(result, **options):
    return package.plot(result, **options).axes[0]


def text(figure):
    return "\n".join(item.get_text() for item in figure.canvas.figure.findobj(Text))


def cells(mesh, shape):
    """The values of a colour mesh, the horizontal axis first."""
    return np.ma.filled(mesh.get_array(), np.nan).reshape(shape[::-1]).T
