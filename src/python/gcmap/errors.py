"""The package's errors."""

from collections.abc import Iterable


class InputError(ValueError):
    """A study, file or option is wrong. On the command line this is exit code 2."""


class RunError(RuntimeError):
    """The solver could not start, or it failed because of the machine: a disk, a GPU, memory or a lost rank."""


def bad_choice(problem: str, choices: Iterable[str]) -> InputError:
    listed = ", ".join(choices)
    return InputError(f"{problem}; choose from: {listed}" if listed else problem)
