#!/usr/bin/env python3
"""Print the coefficients of the library's polynomials, highest power first.

They are in src/simd/common/math.h, src/backend/cpu/map_powers.h, src/backend/cpu/map_doubles.h and
src/model/lower/operators/functions.c. Needs NumPy.
"""

import math
from collections.abc import Callable
from decimal import Decimal, getcontext

import numpy as np

Function = Callable[[float], float]


def fit(name: str, function: Function, weight: Function, low: float, high: float, degree: int) -> None:
    """Minimise the largest weighted error, by Lawson's reweighted least squares."""
    x = low + (high - low) * (1 - np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)) / 2
    weights = np.array([weight(v) for v in x])
    powers = np.vander(x, degree + 1) * weights[:, None]
    rest = np.array([function(v) for v in x]) * weights
    fixed: list[float] = []
    # The lowest coefficient is rounded to float32 first, so that the others can make up for it.
    for free in range(degree + 1, 0, -1):
        emphasis = np.ones_like(x)
        for _ in range(200):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(powers[:, :free] * root[:, None], rest * root, rcond=None)[0]
            emphasis *= np.abs(powers[:, :free] @ solution - rest) + 1e-30
            emphasis /= emphasis.max()
        fixed.insert(0, float(np.float32(solution[-1])))
        rest = rest - powers[:, free - 1] * fixed[0]
    print(f"{name}, error {np.abs(rest).max():.1e}:", ", ".join(f"{c:.9g}F" for c in fixed))


def tails(x: float) -> float:
    return math.erfc(x * 0.5**0.5)


def atanh_ratio(square: float) -> float:
    return math.atanh(math.sqrt(square) / 2) / (math.sqrt(square) / 2)


def interpolate(name: str, function: Callable[[Decimal], Decimal], low: float, high: float, degree: int) -> None:
    """For float64, which needs wider arithmetic: Newton's polynomial through Chebyshev's nodes."""
    angles = np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1)
    nodes = [Decimal(x) for x in low + (high - low) * (1 - np.cos(angles)) / 2]
    differences = [function(x) for x in nodes]
    for order in range(1, degree + 1):
        for i in range(degree, order - 1, -1):
            differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order])
    powers: list[Decimal] = []
    for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
        powers = [a - node * b for a, b in zip([*powers, difference], [Decimal(0), *powers], strict=True)]
    print(f"{name}:", ", ".join(repr(float(c)) for c in powers))


def erf_sum(square: Decimal) -> Decimal:
    """erf(x) * exp(x^2) / x, but for a factor of 2 / sqrt(pi)."""
    terms = [Decimal(1)]
    while terms[-1] > Decimal("1e-40"):
        terms.append(terms[-1] * 2 * square / (2 * len(terms) + 1))
    return sum(terms, Decimal(0))


def fit_doubles() -> None:
    getcontext().prec = 400
    # Far enough out, erf is 1 to all the digits that erfc's cancellation needs.
    factor = Decimal(900).exp() / (30 * erf_sum(Decimal(900)))

    def scaled_erfc(t: Decimal) -> Decimal:
        x = 4 * (1 + t) / (1 - t)
        return ((x * x).exp() - factor * x * erf_sum(x * x)) * (1 + 2 * x)

    interpolate("float64 erf", lambda s: factor * erf_sum(s) / s.exp() - 1, 0, 1, 11)
    interpolate("float64 erfc", scaled_erfc, -1, 0.75, 22)


def main() -> None:
    reach = 0.3467  # ln(2) / 2, and a margin for rounding
    fit("expm1", lambda x: (math.expm1(x) - x) / x**2, lambda x: x**2 / abs(math.expm1(x)), -reach, reach, 4)
    fit("log", lambda x: (math.log1p(x) - x) / x**2, lambda x: x**2 / abs(math.log1p(x)), -0.293, 0.4143, 8)
    fit("log1p", lambda x: (math.log1p(x) - x) / x**2, lambda x: x**2 / math.log1p(x), 0, 1, 8)
    fit("sin", lambda s: (math.sin(s**0.5) / s**0.5 - 1) / s, lambda s: s**1.5 / math.sin(s**0.5), 0, 1.573**2, 3)
    fit("exp2", lambda x: (2**x - 1) / x, lambda x: abs(x) / 2**x, -0.5, 0.5, 4)
    fit("exp by eighths", lambda x: math.expm1(x) / x, lambda x: abs(x) / math.exp(x), -reach / 8, reach / 8, 2)
    fit("exp2 by eighths", lambda x: (2**x - 1) / x, lambda x: abs(x) / 2**x, -1 / 16, 1 / 16, 2)
    print("eighths:", ", ".join(str(round((2 ** (i / 8) - 1 - i / 8) * 2**23)) for i in range(8)))
    fit("exp2 for pow", lambda x: (2**x - 1) / x, lambda x: abs(x) / 2**x, -0.5, 0.5, 5)
    fit("log2 for pow", lambda s: (atanh_ratio(s) - 1) / s / math.log(2), lambda s: s, 1e-5, 0.3432**2, 2)
    fit("asin", lambda s: (math.asin(s**0.5) / s**0.5 - 1) / s, lambda s: s, 1e-5, 0.25, 4)
    fit("atan", lambda s: (math.atan(s**0.5) / s**0.5 - 1) / s, lambda s: s**1.5 / math.atan(s**0.5), 1e-5, 1, 7)
    fit("log erfc", lambda x: math.log(math.erfc(x)) / x, lambda x: x * math.erfc(x) / math.erf(x), 0, 4, 7)
    # The absolute error of GELU, with floors that keep it good to a few digits near 0 and in the tail.
    fit("gelu", lambda x: math.log2(tails(x)) / x, lambda x: x * (tails(x) / 2 * (x + 0.05) * 0.693 + 1e-8), 0, 6, 6)
    fit_doubles()


if __name__ == "__main__":
    main()
