"""Parses and checks the options of a plot, given either as command-line strings or as Python values."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase

from ..errors import InputError, bad_choice
from .fits import LAWS

REDUCTIONS = ("mean", "median", "min", "max", "std")
SCALES = ("linear", "log")

Words = str | Iterable[str] | None
Point = Mapping[str, float | slice]


@dataclass(frozen=True)
class Options:
    kinds: list[str]
    quantities: list[str]
    at: Point
    reduce: str | None
    scale: str | None
    fit: list[str]
    against: list[str]


def read(kind: Words, quantity: Words, at: Mapping[str, Any] | Words, reduce: str | None, scale: str | None,
         fit: Words, against: Words = None) -> Options:
    if reduce not in (None, *REDUCTIONS):
        raise bad_choice(f"there is no reduction '{reduce}'", REDUCTIONS)
    if scale not in (None, *SCALES):
        raise bad_choice(f"there is no scale '{scale}'", SCALES)
    laws = _words("fit", fit)
    for law in laws:
        if law not in LAWS:
            raise bad_choice(f"there is no fit '{law}'", LAWS)
    return Options(_words("kind", kind), _words("quantity", quantity), _point(at), reduce, scale, laws,
                   _words("against", against))


def read_dpi(dpi: float | str) -> float:
    try:
        if 20 <= float(dpi) <= 1200:
            return float(dpi)
    except (TypeError, ValueError):
        pass
    raise InputError(f"dpi is {dpi}, and must lie between 20 and 1200")


def check_output(output: str | os.PathLike[str]) -> None:
    if not isinstance(output, (str, os.PathLike)):
        raise InputError(f"output is {output!r}, and must be a path; the figure's savefig writes to an open file")
    formats = FigureCanvasBase.get_supported_filetypes()
    if Path(output).suffix[1:].lower() not in formats:
        raise bad_choice(f"{output}: the file extension is not a known picture format", formats)
    if not Path(output).parent.is_dir():
        raise InputError(f"{output}: there is no folder {Path(output).parent}")


def _words(option: str, given: Words) -> list[str]:
    """Splits "a,b", ["a", "b"] or ["a,b"] into a list of words without duplicates."""
    if given is None:
        return []
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{option} is {given!r}, and must be text or a list of texts")
    return list(dict.fromkeys(word.strip() for text in texts for word in text.split(",")))


def _point(at: Mapping[str, Any] | Words) -> Point:
    pairs = at.items() if isinstance(at, Mapping) else [word.partition("=")[::2] for word in _words("at", at)]
    point: dict[str, float | slice] = {}
    for name, given in pairs:
        name = str(name).strip()
        try:
            value = _value_or_range(given)
        except (TypeError, ValueError):
            shown = f"{name}={given}".removesuffix("=")
            raise InputError(f"--at '{shown}' is not of the form a=1.9, t=100:200 or a=1.9,eps=0.1") from None
        if point.setdefault(name, value) != value:
            raise InputError(f"--at names {name} twice; give one value, or a range {name}=FROM:TO")
    return point


def _value_or_range(given: Any) -> float | slice:
    if isinstance(given, str) and ":" in given:
        given = slice(*(end.strip() or None for end in given.split(":")))
    if not isinstance(given, slice):
        return _number(given)
    if given.step not in (None, 1, "1"):
        raise ValueError("a range has no step")
    return slice(*(None if end is None else _number(end) for end in (given.start, given.stop)))


def _number(given: Any) -> float:
    # A number copied from a picture's labels has a typographic minus.
    number = float(given.replace("\N{MINUS SIGN}", "-") if isinstance(given, str) else given)
    if math.isnan(number):
        raise ValueError("NaN lies on no axis")
    return number
