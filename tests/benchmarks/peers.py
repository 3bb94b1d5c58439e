"""The benchmark's systems as a researcher would write them without gcmap, in double: JAX on a GPU, Numba on a core.

    peers.py jax|jax-sort|numba|numba-fused MODEL:SYSTEMS:N[:EXPONENTS]...

Prints the seconds per step, or per sort, with the best setting tried. jax_systems.py has the formulas for JAX.
"""
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

A, EPS = 1.99, 0.1
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def median_seconds(run: Callable[[], object]) -> float:
    run()  # compiles
    times = []
    for _ in range(3):
        begin = time.perf_counter()
        run()
        times.append(time.perf_counter() - begin)
    return statistics.median(times)


def with_jax(model: str, systems: int, maps: int, exponents: int = 0) -> float:
    import jax
    import jax_systems

    def seconds(step: Any, first: Any, unroll: int) -> float:
        loop = jax.jit(lambda state: jax.lax.scan(step, state, jax.numpy.arange(steps), unroll=unroll))
        return median_seconds(lambda: jax.block_until_ready(loop(first)))

    steps = 2000 if systems * maps <= 2**22 else 200 if systems * maps <= 2**27 else 40
    unrolls: tuple[int, ...] = (4, 10, 20)
    if model in ("histogram", "lyapunov"):  # These are written in several ways, and some take milliseconds a step.
        unrolls = (4, 20)
        if exponents > 1 or systems * maps > 2**22:
            steps = 60 if systems * maps * max(exponents, 1) >= 10**6 else 200
    ways = jax_systems.ways(model, (systems, maps), exponents)
    return min(seconds(step, first, unroll) for step, first in ways for unroll in unrolls) / steps


def sort_with_jax(_: str, systems: int, maps: int) -> float:
    """The seconds for one sort of the maps, which is the larger part of counting their clusters."""
    import jax
    import jax_systems

    values = jax_systems.uniform((systems, maps), -1, 1)
    return min(median_seconds(lambda: jax.numpy.sort(values, stable=stable).block_until_ready())
               for stable in (False, True))


def with_numba(model: str, systems: int, maps: int, fused: bool = False) -> float:
    """Follows the formulas in two loops, or with `fused` updates f and sums it for the next step in a single loop."""
    import numba
    import numpy as np

    assert (model, systems) == ("logistic", 1)

    @numba.njit(fastmath=True)
    def plain_step(x: Any, _: float) -> float:
        total = 0.0
        for i in range(len(x)):
            total += 1 - A * x[i] * x[i]
        field = total / len(x)
        for i in range(len(x)):
            x[i] = (1 - EPS) * (1 - A * x[i] * x[i]) + EPS * field
        return field

    @numba.njit(fastmath=True)
    def fused_step(f: Any, field: float) -> float:
        total = 0.0
        for i in range(len(f)):
            x = (1 - EPS) * f[i] + EPS * field
            f[i] = 1 - A * x * x
            total += f[i]
        return total / len(f)

    step = fused_step if fused else plain_step

    @numba.njit
    def loop(state: Any, fields: Any) -> None:
        for t in range(len(fields)):
            fields[t] = step(state, fields[t - 1])

    state, fields = np.random.default_rng(0).uniform(-0.9, 1, maps), np.zeros(max(20, 2**28 // maps))
    return median_seconds(lambda: loop(state, fields)) / len(fields)


if __name__ == "__main__":
    peers: dict[str, Callable[..., float]] = {
        "jax": with_jax, "jax-sort": sort_with_jax, "numba": with_numba, "numba-fused": partial(with_numba, fused=True)}
    for work in sys.argv[2:]:
        name, *sizes = work.split(":")
        print(peers[sys.argv[1]](name, *map(int, sizes)), flush=True)
