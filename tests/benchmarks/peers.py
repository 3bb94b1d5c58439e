"""The benchmark's systems as a researcher would write them without gcmap, in double: JAX on a GPU, Numba on a core.

    peers.py jax|numba|numba-fused MODEL:SYSTEMS:N...      prints the seconds per step, with the best setting tried
"""
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

A, EPS = 1.99, 0.1
UNROLLS = (4, 10, 20)


def median_seconds(run: Callable[[], object]) -> float:
    run()  # compiles
    times = []
    for _ in range(3):
        begin = time.perf_counter()
        run()
        times.append(time.perf_counter() - begin)
    return statistics.median(times)


def with_jax(model: str, systems: int, maps: int) -> float:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    shape = (systems, maps)

    def mean(values: Any) -> Any:
        return values.mean(axis=1, keepdims=True)

    def uniform(low: float, high: float) -> Any:
        return jax.random.uniform(jax.random.key(int(100 * abs(low))), shape, minval=low, maxval=high)

    # The logistic models keep f(x) as their state, so that they do not compute it twice.
    def logistic(f: Any, _: Any) -> Any:
        field = mean(f)
        x = (1 - EPS) * f + EPS * field
        return 1 - A * x * x, field[0, 0]

    def noisy(f: Any, t: Any) -> Any:
        field = mean(f)
        x = (1 - EPS) * f + EPS * field + 0.001 * jax.random.normal(jax.random.fold_in(jax.random.key(1), t), shape)
        return 1 - 1.86 * x * x, field[0, 0]

    def kuramoto(state: Any, _: Any) -> Any:
        theta, omega = state
        c, s = jnp.cos(theta), jnp.sin(theta)
        return (jnp.mod(theta + omega + 0.5 * (mean(s) * c - mean(c) * s), 2 * jnp.pi), omega), mean(c)[0, 0]

    def rulkov(state: Any, _: Any) -> Any:
        x, y = state
        return (4.3 / (1 + x * x) + y + 0.06 * mean(x), y - 0.01 * (x + 1)), mean(x)[0, 0]

    step, start = {
        "logistic": (logistic, lambda: uniform(-1, 1)),
        "noisy": (noisy, lambda: uniform(-0.8, 1)),
        "kuramoto": (kuramoto, lambda: (uniform(0, 6.28), uniform(-0.3, 0.3))),
        "rulkov": (rulkov, lambda: (uniform(-1.5, 0.5), uniform(-3.1, -2.7))),
    }[model]
    first = start()
    steps = 2000 if systems * maps <= 2**22 else 200 if systems * maps <= 2**27 else 40

    def seconds(unroll: int) -> float:
        loop = jax.jit(lambda state: jax.lax.scan(step, state, jnp.arange(steps), unroll=unroll))
        return median_seconds(lambda: jax.block_until_ready(loop(first)))

    return min(map(seconds, UNROLLS)) / steps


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
    peers: dict[str, Callable[[str, int, int], float]] = {
        "jax": with_jax, "numba": with_numba, "numba-fused": partial(with_numba, fused=True)}
    for work in sys.argv[2:]:
        name, count, size = work.split(":")
        print(peers[sys.argv[1]](name, int(count), int(size)), flush=True)
