"""The standard problems that benchmarks/functions.py runs, beside those in `problems`."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import arctan, cos, exp, pi, sin, sqrt
from scipy.optimize import NonlinearConstraint

import problems


class Case(NamedTuple):
    """A problem with a known minimum. Its constraints are `below(x) <= 0` and `zero(x) == 0`."""

    name: str
    function: Callable
    bounds: list
    minimum: float
    below: Callable | None = None
    zero: Callable | None = None
    integrality: list | None = None

    def keywords(self):
        sides = ((self.below, -np.inf), (self.zero, 0))
        constraints = [NonlinearConstraint(c, low, 0) for c, low in sides if c]
        return {"constraints": constraints, "integrality": self.integrality}

    def violation(self, x):
        over = self.below(x) if self.below else []
        return max([0.0, *over, *np.abs(self.zero(x) if self.zero else [])])


def _spread(formula):
    """A formula of named variables, as a function of their vector."""
    return lambda x: formula(*x)


def _case(name, formula, bounds, minimum, below=None, zero=None, integrality=None):
    below, zero = below and _spread(below), zero and _spread(zero)
    return Case(name, _spread(formula), bounds, minimum, below, zero, integrality)


# fmt: off
_HARTMANN_WIDTHS = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
_HARTMANN_CENTRES = np.array(
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]) / 1e4
_SHEKEL_CENTRES = np.array([[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7]])
_FIVE = np.arange(1, 6)

FIXED_SIZE = [
    _case("Beale", lambda x, y: (1.5 - x + x * y) ** 2 + (2.25 - x + x * y**2) ** 2
          + (2.625 - x + x * y**3) ** 2, [(-4.5, 4.5)] * 2, 0.0),
    _case("Branin", lambda x, y: (y - 5.1 / (4 * pi**2) * x**2 + 5 / pi * x - 6) ** 2
          + 10 * (1 - 1 / (8 * pi)) * cos(x) + 10, [(-5, 10), (0, 15)], 5 / (4 * pi)),
    _case("six-hump camel", lambda x, y: (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y
          + 4 * (y**2 - 1) * y**2, [(-2, 4), (-3, 1.5)], -1.0316284535),
    _case("Goldstein-Price",
          lambda x, y: (1 + (x + y + 1) ** 2 * (19 - 14 * (x + y) + 3 * (x + y) ** 2))
          * (30 + (2 * x - 3 * y) ** 2 * (18 - 16 * (2 * x - 3 * y) + 3 * (2 * x - 3 * y) ** 2)),
          [(-2, 2)] * 2, 3.0),
    _case("Shubert", lambda x, y: (_FIVE @ cos((_FIVE + 1) * x + _FIVE))
          * (_FIVE @ cos((_FIVE + 1) * y + _FIVE)), [(-10, 10)] * 2, -186.7309088310),
    _case("Eggholder", lambda x, y: -(y + 47) * sin(sqrt(abs(x / 2 + y + 47)))
          - x * sin(sqrt(abs(x - y - 47))), [(-512, 512)] * 2, -959.6406627208),
    _case("Easom", lambda x, y: -cos(x) * cos(y) * exp(-((x - pi) ** 2) - (y - pi) ** 2),
          [(-40, 20)] * 2, -1.0),
    _case("drop-wave", lambda x, y: -(1 + cos(12 * math.hypot(x, y))) / (0.5 * (x**2 + y**2) + 2),
          [(-3, 7.24), (-6.5, 3.74)], -1.0),
    _case("Michalewicz", lambda x, y: -sin(x) * sin(x**2 / pi) ** 20
          - sin(y) * sin(2 * y**2 / pi) ** 20, [(0, pi)] * 2, -1.8013034101),
    Case("Hartmann 3", lambda x: -np.dot([1, 1.2, 3, 3.2], exp(
        -(_HARTMANN_WIDTHS * (x - _HARTMANN_CENTRES) ** 2).sum(1))), [(0, 1)] * 3, -3.8627797873),
    Case("Shekel 5", lambda x: -(1 / (((x - _SHEKEL_CENTRES) ** 2).sum(1)
         + np.r_[0.1, 0.2, 0.2, 0.4, 0.4])).sum(), [(0, 10)] * 4, -10.1531996791),
    _case("Colville", lambda a, b, c, d: 100 * (a**2 - b) ** 2 + (a - 1) ** 2 + (c - 1) ** 2
          + 90 * (c**2 - d) ** 2 + 10.1 * ((b - 1) ** 2 + (d - 1) ** 2)
          + 19.8 * (b - 1) * (d - 1), [(-6, 14)] * 4, 0.0),
]


def _g04(a, b, c, d, e):
    u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
    v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c**2
    w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
    return [u - 92, -u, v - 110, 90 - v, w - 25, 20 - w]


CONSTRAINED = [
    Case("g01", lambda x: 5 * (x[:4] - x[:4] ** 2).sum() - x[4:].sum(),
         [(0, 1)] * 9 + [(0, 100)] * 3 + [(0, 1)], -15.0,
         lambda x: [*(2 * x[[0, 0, 1]] + 2 * x[[1, 2, 2]] + x[[9, 9, 10]] + x[[10, 11, 11]] - 10),
                    *(x[9:12] - 8 * x[:3]), *(x[9:12] - 2 * x[3:9:2] - x[4:9:2])]),
    _case("g04", lambda a, b, c, d, e: 5.3578547 * c**2 + 0.8356891 * a * e + 37.293239 * a
          - 40792.141, [(78, 102), (33, 45), *[(27, 45)] * 3], -30665.5386718, _g04),
    _case("g06", lambda x, y: (x - 10) ** 3 + (y - 20) ** 3, [(13, 100), (0, 100)], -6961.8138756,
          lambda x, y: [100 - (x - 5) ** 2 - (y - 5) ** 2, (x - 6) ** 2 + (y - 5) ** 2 - 82.81]),
    _case("g08", lambda x, y: -sin(2 * pi * x) ** 3 * sin(2 * pi * y) / (x**3 * (x + y)),
          [(1e-5, 10)] * 2, -0.0958250414, lambda x, y: [x**2 - y + 1, 1 - x + (y - 4) ** 2]),
    _case("g09", lambda a, b, c, d, e, f, g: (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4
          + 3 * (d - 11) ** 2 + 10 * e**6 + 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g,
          [(-10, 10)] * 7, 680.6300573744,
          lambda a, b, c, d, e, f, g: [
              2 * a**2 + 3 * b**4 + c + 4 * d**2 + 5 * e - 127,
              7 * a + 3 * b + 10 * c**2 + d - e - 282,
              23 * a + b**2 + 6 * f**2 - 8 * g - 196,
              4 * a**2 + b**2 - 3 * a * b + 2 * c**2 + 5 * f - 11 * g]),
    Case("g10", lambda x: x[:3].sum(), [(100, 1e4)] + [(1e3, 1e4)] * 2 + [(10, 1e3)] * 5,
         7049.2480205, _spread(lambda a, b, c, d, e, f, g, h: [
             0.0025 * (d + f) - 1, 0.0025 * (e + g - d) - 1, 0.01 * (h - e) - 1,
             833.33252 * d + 100 * a - a * f - 83333.333,
             1250 * e + b * d - b * g - 1250 * d, 1250000 + c * e - c * h - 2500 * e])),
    _case("g11 (equality)", lambda x, y: x**2 + (y - 1) ** 2, [(-1, 1)] * 2, 0.75,
          zero=lambda x, y: [y - x**2]),
    Case("g13 (equalities)", lambda x: exp(x.prod()), [(-2.3, 2.3)] * 2 + [(-3.2, 3.2)] * 3,
         0.0539498478, zero=_spread(lambda a, b, c, d, e: [
             a**2 + b**2 + c**2 + d**2 + e**2 - 10, b * c - 5 * d * e, a**3 + b**3 + 1])),
    _case("g24", lambda x, y: -x - y, [(0, 3), (0, 4)], -5.5080132716,
          lambda x, y: [y - 2 * x**4 + 8 * x**3 - 8 * x**2 - 2,
                        y - 4 * x**4 + 32 * x**3 - 88 * x**2 + 96 * x - 36]),
    _case("spring", lambda w, d, n: (n + 2) * d * w**2, [(0.05, 0.2), (0.25, 1.3), (2, 15)],
          0.0126652328, lambda w, d, n: [
              1 - d**3 * n / (71785 * w**4), 1 - 140.45 * w / (d**2 * n), (w + d) / 1.5 - 1,
              (4 * d**2 - w * d) / (12566 * (d * w**3 - w**4)) + 1 / (5108 * w**2) - 1]),
    _case("pressure vessel (mixed)", lambda s, h, r, n: 0.6224 * s / 16 * r * n
          + 1.7781 * h / 16 * r**2 + (s / 16) ** 2 * (3.1661 * n + 19.84 * r),
          [(1, 99)] * 2 + [(10, 200)] * 2, 6059.714335,
          lambda s, h, r, n: [0.0193 * r - s / 16, 0.00954 * r - h / 16,
                              1296000 - pi * r**2 * n - 4 / 3 * pi * r**3],
          integrality=[1, 1, 0, 0]),
    _case("speed reducer (mixed)", lambda b, m, z, k, n, p, q:
          0.7854 * b * m**2 * (3.3333 * z**2 + 14.9334 * z - 43.0934) - 1.508 * b * (p**2 + q**2)
          + 7.4777 * (p**3 + q**3) + 0.7854 * (k * p**2 + n * q**2),
          [(2.6, 3.6), (0.7, 0.8), (17, 28), (7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)],
          2994.471066, lambda b, m, z, k, n, p, q: [
              27 / (b * m**2 * z) - 1, 397.5 / (b * m**2 * z**2) - 1,
              1.93 * k**3 / (m * z * p**4) - 1, 1.93 * n**3 / (m * z * q**4) - 1,
              sqrt((745 * k / (m * z)) ** 2 + 16.9e6) / (110 * p**3) - 1,
              sqrt((745 * n / (m * z)) ** 2 + 157.5e6) / (85 * q**3) - 1,
              m * z / 40 - 1, 5 * m / b - 1, b / (12 * m) - 1,
              (1.5 * p + 1.9) / k - 1, (1.1 * q + 1.9) / n - 1],
          integrality=[0, 0, 1, 0, 0, 0, 0]),
    _case("process synthesis (mixed)", lambda a, b, c, p, q, r, s: (p - 1) ** 2 + (q - 2) ** 2
          + (r - 1) ** 2 - math.log(s + 1) + (a - 1) ** 2 + (b - 2) ** 2 + (c - 3) ** 2,
          [(0, 1.2), (0, 1.8), (0, 2.5)] + [(0, 1)] * 4, 4.579582,
          lambda a, b, c, p, q, r, s: [
              a + b + c + p + q + r - 5, a**2 + b**2 + c**2 + r**2 - 5.5, a + p - 1.2,
              b + q - 1.8, c + r - 2.5, a + s - 1.2, b**2 + q**2 - 1.64, c**2 + r**2 - 4.25,
              c**2 + q**2 - 4.64],
          integrality=[0, 0, 0, 1, 1, 1, 1]),
    _case("gear train (integer)", lambda a, b, c, d: (1 / 6.931 - a * b / (c * d)) ** 2,
          [(12, 60)] * 4, 2.7008571e-12, integrality=[1] * 4),
]

NIST_MODELS = {
    "BoxBOD": lambda x, a, b: a * (1 - exp(-b * x)),
    "Chwirut2": lambda x, a, b, c: exp(-a * x) / (b + c * x),
    "ENSO": lambda x, a, b, c, d, e, f, g, h, i: a + sum(
        p * cos(2 * pi * x / period) + q * sin(2 * pi * x / period)
        for period, p, q in ((12, b, c), (d, e, f), (g, h, i))),
    **dict.fromkeys(["Gauss1", "Gauss3"], lambda x, a, b, c, d, e, f, g, h: a * exp(-b * x)
                    + c * exp(-((x - d) ** 2) / e**2) + f * exp(-((x - g) ** 2) / h**2)),
    "Kirby2": lambda x, a, b, c, d, e: (a + b * x + c * x**2) / (1 + d * x + e * x**2),
    "Lanczos2": lambda x, a, b, c, d, e, f: a * exp(-b * x) + c * exp(-d * x) + e * exp(-f * x),
    "MGH09": lambda x, a, b, c, d: a * (x**2 + x * b) / (x**2 + x * c + d),
    "MGH17": lambda x, a, b, c, d, e: a + b * exp(-x * d) + c * exp(-x * e),
    "Misra1b": lambda x, a, b: a * (1 - (1 + b * x / 2) ** -2),
    "Misra1d": lambda x, a, b: a * b * x / (1 + b * x),
    "Rat42": lambda x, a, b, c: a / (1 + exp(b - c * x)),
    "Roszman1": lambda x, a, b, c, d: a - b * x - arctan(c / (x - d)) / pi,
}
# fmt: on

SCALABLE = "sphere rastrigin ackley rosenbrock griewank levy schwefel styblinski_tang"


def scalable(dimensions, seed):
    """The landscapes of `problems`, each shifted off centre."""
    for name in SCALABLE.split():
        for d in dimensions:
            f = getattr(problems, name)(d).shifted(rng=[seed, d])
            yield Case(f"{name} {d}", f.formula, f.bounds, f.minimum)


def nist_fit(path):
    """The residual sum of a StRD file, in twice the span of 0, both starts and the answer."""
    text, model = path.read_text(), NIST_MODELS[path.stem]
    known = np.array(re.findall(r"b\d+ = +(\S+) +(\S+) +(\S+) +\S+\n", text), float)
    y, x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
    bounds = 2 * np.column_stack([known.min(axis=1, initial=0), known.max(axis=1, initial=0)])

    def residual_sum(b):
        residuals = y - model(x, *b)
        return residuals @ residuals

    certified = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
    return Case(path.stem, residual_sum, bounds.tolist(), certified)
