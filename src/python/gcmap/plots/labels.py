"""Formats names and numbers for the labels of a figure, in mathematical notation."""

import math
import re
from collections.abc import Collection

import xarray as xr

from ..result import study_of
from .clock import Clock, clock_of
from .passages import passages

_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi omega".split()
_SYMBOLS = {name: "\\" + name for name in _GREEK} | {"eps": r"\varepsilon"}
_WORDS = {"clusters": "number of clusters", "distinct_states": "distinct states", "cluster_sizes": "cluster size",
          "i": "map $i$", "map": "map $i$", "exponent": "$k$", "clusters_series": "number of clusters",
          "cluster_sizes_series": "cluster size"}
# The quantities with a value for each Lyapunov vector, in words and as a symbol that takes the vector's index.
_OF_EACH_VECTOR = {"lyapunov": ("Lyapunov exponent", r"\lambda_{%s}"),
                   "lyapunov_error": ("error of the Lyapunov exponent", r"\lambda_{%s}"),
                   "lyapunov_series": ("finite-time exponent", r"\lambda_{%s}"),
                   "localisation": ("localisation", "Y_{%s}")}
_RATES = ("lyapunov", "lyapunov_error", "lyapunov_series")
_STATISTICS = {"mean": "time mean of {}", "var": "Var {}", "min": "min {}", "max": "max {}",
               "error": "error of the mean of {}", "average": "time average of {}"}
_TABLES_OF_NAMES = ("parameters", "sweep", "quenched", "define", "fields", "observe", "update", "flow")


def symbol(name: object) -> str:
    """Typesets a name: eps as ε, and R1 as R₁. A name that is not a single Latin or Greek letter stays as it is."""
    parts = re.fullmatch(r"(.+?)(\d*)", str(name))
    if not parts or not (parts[1] in _SYMBOLS or (len(parts[1]) == 1 and parts[1].isalpha())):
        return str(name)
    return "$" + _SYMBOLS.get(parts[1], parts[1]) + (f"_{{{parts[2]}}}" if parts[2] else "") + "$"


def axis_label(name: object) -> str:
    return _WORDS.get(str(name)) or symbol(name)


def label(array: xr.DataArray, data: xr.Dataset) -> str:
    name, study = str(array.name), study_of(data)
    # An observable that the user named x_mean must not be labelled as the time mean of x.
    if any(name in study.get(table, ()) for table in _TABLES_OF_NAMES):
        return symbol(name)
    if name in passages(data):
        return f"time until {name.removesuffix('_at')}"
    if name == "diverged_at" and clock_of(data).is_flow:
        return "time until divergence"
    if name in _OF_EACH_VECTOR and "exponent" in array.coords:
        words, letter = _OF_EACH_VECTOR[name]
        return with_unit(f"{words} ${letter % (int(array.exponent) + 1)}$", name, clock_of(data))
    stem, _, suffix = name.rpartition("_")
    if suffix == "vector" and stem in study.get("common", ()) and "exponent" in array.coords:
        return rf"$\delta${symbol(stem)} of vector {int(array.exponent) + 1}"
    return _STATISTICS[suffix].format(symbol(stem)) if stem and suffix in _STATISTICS else axis_label(name)


def with_unit(text: str, name: str, clock: Clock) -> str:
    """Adds the unit to the label of a flow's exponents, which could be mistaken for rates per step."""
    return f"{text} (1 / {clock.unit})" if clock.is_flow and name in _RATES else text


def quantity_label(name: str, clock: Clock) -> str:
    """The label of a diagnostic's dataset, for all its tolerances or exponents together."""
    return with_unit(_OF_EACH_VECTOR[name][0], name, clock) if name in _OF_EACH_VECTOR else axis_label(name)


def rank_label(rank: xr.DataArray) -> str:
    """Names one tolerance, or one exponent. Labels count the exponents from 1."""
    return setting("k", int(rank) + 1) if rank.name == "exponent" else setting(rank.name, float(rank))


def with_error(value: float, error: float) -> str:
    """Such as 0.4391 ± 0.0002, rounded to the first two digits of the error."""
    if not 0 < error < math.inf:
        return number(value)
    decimals = 1 - math.floor(math.log10(error))
    if not 0 <= decimals <= 6:
        return rf"{number(value)} $\pm$ {number(error, 2)}"
    return rf"${value:.{decimals}f} \pm {error:.{decimals}f}$"


def number(value: float, digits: int = 6) -> str:
    mantissa, _, power = f"{value:.{digits}g}".partition("e")
    if not power:
        return f"${mantissa}$"
    return "$" + ("" if mantissa == "1" else mantissa + r"\times") + f"10^{{{int(power)}}}$"


def setting(name: object, value: float, among: Collection[float] = ()) -> str:
    """Formats "name = value". Indices and counts are written in full, except for a large round N. Other values get
    enough digits to distinguish them from the other values of their axis, `among`."""
    if name == "N" and value >= 1e4 and len(str(int(value)).rstrip("0")) <= 2:
        digits = 2
    elif name in ("N", "i", "map", "replica") or (name == "point" and isinstance(value, int)):
        digits = 17
    else:
        digits = next((n for n in range(6, 17) if len({f"{other:.{n}g}" for other in among}) == len(among)), 17)
    return f"{symbol(name)} = {number(value, digits)}"


def duration(steps: int, clock: Clock) -> str:
    """The time of so many steps, in full but without the rounding error of t·dt."""
    return number(clock.time(steps), 15 if clock.is_flow else 17)


def moment(t: int, clock: Clock) -> str:
    """Such as "t = 100", or for a flow "time = 2.5"."""
    return f"{clock.symbol} = {duration(t, clock)}"


def counted(counts: Collection[int], noun: str) -> str:
    """Such as "1 replica", or "3 to 5 replicas" where the number differs from point to point."""
    least, most = min(counts), max(counts)
    return f"{least} to " * (least < most) + f"{most} {noun}" + "s" * (most > 1)
