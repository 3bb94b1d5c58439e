"""Prints the minimax coefficients and the digits of 2/pi that kernels/shared/math_*.hpp hold. Needs mpmath."""

from typing import Callable

import mpmath as mp  # type: ignore[import]

mp.mp.dps = 80
Function = Callable[[mp.mpf], mp.mpf]


def remez(target: Function, weight: Function, low: float, high: float, terms: int,
          rounds: int) -> tuple[list[mp.mpf], mp.mpf]:
    """The Remez algorithm. Returns the coefficients, lowest power first, of the polynomial that minimises the maximum
    of weight * |polynomial - target|, and that maximum."""
    size = 40 * terms
    grid = [low + (high - low) * (1 - mp.cospi((k + mp.mpf(0.5)) / size)) / 2 for k in range(size)]
    table = [(x, target(x), weight(x)) for x in grid]
    nodes = [table[(2 * k + 1) * size // (2 * terms + 2)] for k in range(terms + 1)]
    for _ in range(rounds):
        rows = [[x**p for p in range(terms)] + [(-1) ** k / w] for k, (x, _, w) in enumerate(nodes)]
        coefficients = list(mp.lu_solve(rows, [y for _, y, _ in nodes]))[:terms]
        errors = [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in table]
        peaks = [0]
        for k, error in enumerate(errors):
            if error * errors[peaks[-1]] < 0:
                peaks.append(k)
            elif abs(error) > abs(errors[peaks[-1]]):
                peaks[-1] = k
        while len(peaks) > terms + 1:
            peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
        nodes = [table[k] for k in peaks]
    return coefficients, max(abs(error) for error in errors)


def show(name: str, target: Function, weight: Function, low: float, high: float, terms: int, rounds: int = 8) -> None:
    """Prints the coefficients as doubles. The lowest ones are rounded one at a time, and the others are fitted again
    after each, so that they compensate for its rounding error."""
    fixed: list[float] = []
    for done in range(3):
        rest, error = remez(lambda x: (target(x) - mp.polyval(fixed[::-1], x)) / x**done,
                            lambda x: weight(x) * abs(x)**done, low, high, terms - done, rounds)
        fixed += map(float, rest if done == 2 else rest[:1])
        if low < 0:  # the weight would vanish inside the interval, where the error must alternate
            fixed += map(float, rest[1:])
            break
    print(f"{name} (relative error {mp.nstr(error, 2)}):", ", ".join(c.hex() for c in fixed))


def erfinv_over_x(w: mp.mpf) -> mp.mpf:
    """erfinv(x) / x as a function of w = -log(1 - x^2)."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def main() -> None:
    root = mp.sqrt
    show("exp", lambda r: (mp.expm1(r) - r) / r**2, lambda r: abs(r) + 0.05, -0.3467, 0.3467, 10)
    show("log", lambda z: (2 * mp.atanh(root(z)) / root(z) - 2) / z, lambda z: z / 2, 0, 0.02944, 7)
    show("pow", lambda z: (2 * mp.atanh(root(z)) / root(z) - 2 - 2 * z / 3) / z**2, lambda z: z**2 / 2, 0, 0.02944, 8)
    show("sin", lambda z: (mp.sin(root(z)) / root(z) - 1) / z, lambda z: z, 0, 0.6172, 6)
    show("cos", lambda z: (mp.cos(root(z)) - 1) / z, lambda z: z / mp.cos(root(z)), 0, 0.6172, 7)
    show("atan", lambda z: (mp.atan(root(z)) / root(z) - 1) / z, lambda z: z, 0, 0.31641, 13)
    show("asin", lambda z: (mp.asin(root(z)) / root(z) - 1) / z, lambda z: z, 0, 0.25, 12)
    show("erf below 1", lambda z: mp.erf(root(z)) / root(z) - 1, lambda z: 1, 0, 1, 12)
    # The constant in the weight keeps the fit close enough near x = 6 that erf rounds to 1 there.
    show("erf from 1", lambda u: mp.log(mp.erfc(1 + u)), lambda u: mp.erfc(1 + u) + 1e-15, 0, 5, 18, rounds=16)
    show("erfinv, centre", lambda u: erfinv_over_x(u + 3) - 1.625, lambda u: 1 / erfinv_over_x(u + 3), -3, 3, 24)
    show("erfinv, tails", lambda u: erfinv_over_x((u + 4.25)**2) - (u + 4.25),
         lambda u: 1 / (u + 4.25), -1.801, 1.754, 29)
    with mp.workprec(1400):
        digits = int(2 / mp.pi * 2**(64 * 19))
    print("2/pi:", ", ".join(f"{digits >> (64 * k) & (2**64 - 1):#018x}" for k in reversed(range(19))))


if __name__ == "__main__":
    main()
