"""The benchmark's systems in JAX. Each function yields (step, first state) for every way of writing its system.

The logistic models keep f(x) as their state where they can, so that they do not compute it twice.
"""
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)

A, EPS = 1.99, 0.1
BINS = 256

Shape = tuple[int, int]  # systems, maps
Ways = Iterator[tuple[Callable[[Any, Any], Any], Any]]


def uniform(shape: tuple[int, ...], low: float, high: float) -> Any:
    return jax.random.uniform(jax.random.key(int(100 * abs(low))), shape, minval=low, maxval=high)


def mean(values: Any) -> Any:
    return values.mean(axis=-1, keepdims=True)


def coupled(values: Any) -> Any:
    return (1 - EPS) * values + EPS * mean(values)


def logistic(shape: Shape) -> Ways:
    def step(f: Any, _: Any) -> Any:
        x = coupled(f)
        return 1 - A * x * x, mean(f)[0, 0]

    yield step, uniform(shape, -1, 1)


def spread(shape: Shape) -> Ways:
    def step(f: Any, _: Any) -> Any:
        x = coupled(f)
        return 1 - A * x * x, (mean(f)[0, 0], x.std(axis=-1)[0])

    yield step, uniform(shape, -1, 1)


def ring(shape: Shape) -> Ways:
    def step(f: Any, _: Any) -> Any:
        x = 0.88 * f + 0.05 * (jnp.roll(f, 1, axis=-1) + jnp.roll(f, -1, axis=-1)) + 0.02 * mean(f)
        return 1 - A * x * x, mean(f)[0, 0]

    yield step, uniform(shape, -1, 1)


def noisy(shape: Shape) -> Ways:
    def step(f: Any, t: Any) -> Any:
        x = coupled(f) + 0.001 * jax.random.normal(jax.random.fold_in(jax.random.key(1), t), shape)
        return 1 - 1.86 * x * x, mean(f)[0, 0]

    yield step, uniform(shape, -0.8, 1)


def kuramoto(shape: Shape) -> Ways:
    def step(state: Any, _: Any) -> Any:
        theta, omega = state
        c, s = jnp.cos(theta), jnp.sin(theta)
        return (jnp.mod(theta + omega + 0.5 * (mean(s) * c - mean(c) * s), 2 * jnp.pi), omega), mean(c)[0, 0]

    yield step, (uniform(shape, 0, 6.28), uniform(shape, -0.3, 0.3))


def flow(shape: Shape) -> Ways:
    dt = 0.05

    def rate(theta: Any, omega: Any) -> Any:
        c, s = jnp.cos(theta), jnp.sin(theta)
        return omega + 1.5 * (mean(s) * c - mean(c) * s)

    def step(state: Any, _: Any) -> Any:
        theta, omega = state
        k1 = rate(theta, omega)
        k2 = rate(theta + dt / 2 * k1, omega)
        k3 = rate(theta + dt / 2 * k2, omega)
        k4 = rate(theta + dt * k3, omega)
        return (theta + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4), omega), mean(jnp.cos(theta))[0, 0]

    yield step, (uniform(shape, 0, 6.28), uniform(shape, -1, 1))


def window(shape: Shape) -> Ways:
    """Sums the windows as differences of a cumulative sum, or as a convolution."""
    maps = shape[1]
    radius = int(0.3 * maps)
    distance = jnp.minimum(jnp.arange(maps), maps - jnp.arange(maps))
    spectrum = jnp.fft.rfft((distance <= radius).astype(float)).real

    def by_differences(f: Any) -> Any:
        running = jnp.cumsum(f, axis=-1)
        last = jnp.roll(running, -radius, axis=-1)
        before = jnp.roll(running, radius + 1, axis=-1)
        wraps = (jnp.arange(maps) <= radius) | (jnp.arange(maps) >= maps - radius)
        return last - before + wraps * running[:, -1:]

    def by_convolution(f: Any) -> Any:
        return jnp.fft.irfft(jnp.fft.rfft(f) * spectrum, maps)

    def step(sums: Callable[[Any], Any], f: Any, _: Any) -> Any:
        x = (1 - EPS) * f + EPS * sums(f) / (2 * radius + 1)
        return 1 - A * x * x, mean(f)[0, 0]

    for sums in (by_differences, by_convolution):
        yield partial(step, sums), uniform(shape, -1, 1)


def populations(shape: Shape, count: int = 64) -> Ways:
    index = jnp.arange(float(count))
    weights = jnp.exp(-jnp.abs(index[:, jnp.newaxis] - index)) / 2.2

    # The weights are part of the state, since JAX would otherwise compile them into its program.
    def step(state: Any, _: Any) -> Any:
        f, matrix = state
        fields = f.mean(axis=-1)
        x = (1 - EPS) * f + EPS * (fields @ matrix.T)[..., jnp.newaxis]
        return (1 - A * x * x, matrix), fields[0, 0]

    yield step, (uniform((shape[0], count, shape[1] // count), -1, 1), weights)


def network(shape: Shape) -> Ways:
    return populations(shape, count=shape[1])


def rulkov(shape: Shape) -> Ways:
    def step(state: Any, _: Any) -> Any:
        x, y = state
        return (4.3 / (1 + x * x) + y + 0.06 * mean(x), y - 0.01 * (x + 1)), mean(x)[0, 0]

    yield step, (uniform(shape, -1.5, 0.5), uniform(shape, -3.1, -2.7))


def histogram(shape: Shape) -> Ways:
    """Counts into one histogram, or into many, so that fewer threads add to the same bin."""
    def step(copies: int, state: Any, _: Any) -> Any:
        f, counts = state
        x = coupled(f)
        bins = jnp.minimum(((x[0] + 1) * (BINS / 2)).astype(jnp.int32), BINS - 1)
        copy = jnp.arange(shape[1], dtype=jnp.int32) % copies
        return (1 - A * x * x, counts.at[BINS * copy + bins].add(1)), mean(f)[0, 0]

    for copies in (1, 256):
        yield partial(step, copies), (uniform(shape, -1, 1), jnp.zeros(BINS * copies, jnp.int64))


def one_exponent(shape: Shape) -> Ways:
    """Divides the vector by its length one step late, which saves a pass over it."""
    def step(state: Any, _: Any) -> Any:
        f, df, length, growth = state
        x, dx = coupled(f), coupled(df) / length
        length = jnp.sqrt(jnp.sum(dx * dx, axis=-1, keepdims=True))
        return (1 - A * x * x, -2 * A * x * dx, length, growth + jnp.log(length)), mean(f)[0, 0]

    ones = jnp.ones((shape[0], 1))
    yield step, (uniform(shape, -1, 1), uniform(shape, -0.9, 1.1), ones, 0 * ones)


# Each takes the vectors as rows, and returns them orthonormal, with the triangular factor.
def householder_qr(vectors: Any) -> Any:
    q, r = jnp.linalg.qr(vectors.mT)
    return q.mT, r


def cholesky_qr(vectors: Any) -> Any:
    factor = jnp.linalg.cholesky(vectors @ vectors.mT)
    identity = jnp.broadcast_to(jnp.eye(factor.shape[-1]), factor.shape)
    return jax.scipy.linalg.solve_triangular(factor, identity, lower=True) @ vectors, factor


def several_exponents(shape: Shape, count: int) -> Ways:
    def step(qr: Callable[[Any], Any], state: Any, _: Any) -> Any:
        x, vectors, growth = state
        vectors, factor = qr(coupled(-2 * A * x[:, jnp.newaxis] * vectors))
        growth += jnp.log(jnp.abs(jnp.diagonal(factor, axis1=1, axis2=2)))
        return (coupled(1 - A * x * x), vectors, growth), mean(x)[0, 0]

    systems, maps = shape
    vectors = householder_qr(uniform((1, count, maps), -0.5, 0.5))[0].repeat(systems, axis=0)
    # A sweep tries Cholesky QR alone, whose every operation is batched over the systems.
    for qr in [cholesky_qr] + [householder_qr] * (systems == 1):
        yield partial(step, qr), (uniform(shape, -1, 1), vectors, jnp.zeros((systems, count)))


def ways(model: str, shape: Shape, exponents: int) -> Ways:
    if exponents:
        return several_exponents(shape, exponents) if exponents > 1 else one_exponent(shape)
    systems: tuple[Callable[[Shape], Ways], ...] = (
        logistic, spread, ring, noisy, kuramoto, flow, window, populations, network, rulkov, histogram)
    by_name: dict[str, Callable[[Shape], Ways]] = {system.__name__: system for system in systems}
    return by_name[model](shape)
