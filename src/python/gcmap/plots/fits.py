"""Least-squares fits of how a quantity approaches its limit as N grows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError

LAWS = ("log", "power")
_POWERS = (0.01, 4.0)  # the range in which γ is sought


@dataclass(frozen=True)
class Fit:
    """The law limit + c / ln N, or limit + c N^(-γ)."""

    law: str
    parameters: np.ndarray  # the limit, c, and for a power γ
    errors: np.ndarray  # their standard errors
    chi_square: float | None  # None if the values had no errors
    degrees_of_freedom: int

    def __call__(self, sizes: np.ndarray) -> np.ndarray:
        limit, c, *power = self.parameters
        return limit + c * _decay(sizes, *power)

    @property
    def is_at_bound(self) -> bool:
        """Whether γ is at an end of its range, so that the fit is no minimum and its errors mean nothing."""
        return self.law == "power" and bool(np.isclose(self.parameters[2], _POWERS).any())


def fit(law: str, sizes: np.ndarray, values: np.ndarray, errors: np.ndarray | None = None) -> Fit:
    """Fits the finite values. They are weighted by their errors if all of those are positive. Otherwise they have equal
    weights, and the parameters' errors come from the residuals."""
    used = np.isfinite(values) & (sizes > (1 if law == "log" else 0))
    sizes, values = sizes[used].astype(float), values[used]
    unknowns = 2 if law == "log" else 3
    if len(set(sizes)) <= unknowns:
        raise InputError(f"--fit {law} needs values at {unknowns + 1} or more N, and there are {len(set(sizes))}; "
                         "sweep more values of N, or widen --at N")
    is_weighted = errors is not None and bool((errors[used] > 0).all())
    weights = 1 / errors[used] if errors is not None and is_weighted else np.ones(len(sizes))

    power = [_best_power(sizes, values, weights)] if law == "power" else []
    decay = _decay(sizes, *power)
    limit, c, squares = _straight_line(decay, values, weights)
    slopes = np.array([np.ones(len(sizes)), decay, -c * np.log(sizes) * decay][:unknowns]) * weights
    degrees = len(sizes) - unknowns
    variances = _diagonal_of_covariance(slopes) * (1 if is_weighted else squares / degrees)
    return Fit(law, np.array([limit, c, *power]), np.sqrt(variances), squares if is_weighted else None, degrees)


def _decay(sizes: np.ndarray, power: float | None = None) -> np.ndarray:
    return 1 / np.log(sizes) if power is None else sizes**-power


def _straight_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[Any, Any, Any]:
    """The intercept, the slope and the weighted sum of squared residuals, for each row of x."""
    x_mean, y_mean = (np.average(values, axis=-1, weights=weights**2) for values in (x, y))
    dx, dy = weights * (x - x_mean[..., np.newaxis]), weights * (y - y_mean)
    slope = dx @ dy / np.sum(dx**2, axis=-1)
    return y_mean - slope * x_mean, slope, np.sum((dy - slope[..., np.newaxis] * dx) ** 2, axis=-1)


def _best_power(sizes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> float:
    """For a given γ the fit is linear, so γ alone is sought: on a grid, and then on finer ones around the best."""
    low, high = _POWERS
    for _ in range(8):
        powers = np.geomspace(low, high, 41)
        best = int(np.argmin(_straight_line(sizes ** -powers[:, np.newaxis], values, weights)[2]))
        low, high = powers[max(best - 1, 0)], powers[min(best + 1, len(powers) - 1)]
    return float(powers[best])


def _diagonal_of_covariance(slopes: np.ndarray) -> np.ndarray:
    """`slopes` has a row for each parameter: the derivatives of the weighted residuals. The rows are normalised first,
    because their sizes can differ by many decades."""
    lengths = np.linalg.norm(slopes, axis=1).clip(1e-150)
    return np.sum(np.linalg.pinv(slopes / lengths[:, np.newaxis]) ** 2, axis=0) / lengths**2
