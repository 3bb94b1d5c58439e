"""The panel of a statistic against N, with its errors and the fits of its approach to a limit."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from . import fits
from .curves import DASHES, add_legend, draw_curves, draw_errors, heights_of, lines_of
from .labels import number, with_error
from .passages import exact
from .view import View


def scaling(axes: Axes, view: View) -> None:
    quantities = draw_curves(axes, view, "N")
    values, heights = quantities[0], heights_of(quantities)
    axes.set_xscale("log")
    lines = [line for each in quantities for _, line in lines_of(each, "N")]
    for line, drawn in zip(lines, list(axes.lines)):
        errors = draw_errors(axes, view, line, drawn.get_color())
        if view.fit and exact(line).notnull().any():
            drawn.set(linestyle="none", marker="o", zorder=3)
            _draw_fits(axes, view, exact(line), errors, drawn.get_color() if len(lines) > 1 else None)
    low, high = np.nanmin(heights), np.nanmax(heights)
    if view.is_log(heights, default=low >= 0 and high > (0 if str(values.name).endswith("_var") else 10 * low)):
        axes.set_yscale("log")
        # A guide line, just below the data, shows the 1/N scaling that independent maps would have.
        if str(values.name).endswith("_var") and values.max() > 0:
            sizes = values.N.values[[0, -1]].astype(float)
            height = 0.4 * float((values * values.N).where(values > 0).min())
            axes.plot(sizes, height / sizes, "--", color="0.35", linewidth=1, label=r"$\propto 1/N$")
    add_legend(axes)


def _draw_fits(axes: Axes, view: View, line: xr.DataArray, errors: np.ndarray | None, colour: object) -> None:
    view.applied.add("fit")
    limit = r"\lambda_\infty" if line.name == "lyapunov" else r"y_\infty"
    sizes = np.geomspace(max(int(line.N[0]), 2), int(line.N[-1]), 200)
    for position, law in enumerate(view.fit):
        found = fits.fit(law, line.N.values, line.values, errors)
        axes.plot(sizes, found(sizes), DASHES[1 - position], color=colour or f"C{position + 1}",
                  label=_fit_label(found, limit))


def _fit_label(found: fits.Fit, limit: str) -> str:
    formula = rf"${limit} + c\,/\ln N$" if found.law == "log" else rf"${limit} + c\,N^{{-\gamma}}$"
    if found.is_at_bound:
        return rf"{formula}: no best fit, $\gamma$ reaches {number(found.parameters[2], 2)}"
    quality = ("unweighted" if found.chi_square is None else
               rf"$\chi^2$/dof = {number(found.chi_square, 3)}/${found.degrees_of_freedom}$")
    values = [f"${name}$ = {with_error(value, error)}"
              for name, value, error in zip((limit, "c", r"\gamma"), found.parameters, found.errors) if name != "c"]
    return f"{formula}:  {quality}\n" + ",  ".join(values)
