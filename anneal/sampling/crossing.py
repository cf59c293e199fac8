"""Where two measured curves cross."""

import dataclasses
import math

import numpy as np
from numpy.polynomial import Polynomial
from scipy import special

from anneal.core.protocols import Floats, Ints
from anneal.sampling.estimate import UNKNOWN, Estimate

DEGREE = 3  # of the fit: bias against noise
MIN_FIT = 0.1  # the chance of a worse χ², below which the farthest point is left out
MAX_VOTE = 4.0  # standard errors: keeps one precise point from choosing the crossing alone


def crossing(
    x: Floats, first: Estimate, second: Estimate, slopes: Floats | None = None
) -> Estimate:
    """The `x`, which rises, at which the curve `second` climbs above `first`.

    A polynomial is fitted to their difference, over as many nearby points as it describes. The
    error counts their noise, and the shift that a polynomial of one degree less would give.
    Where the points are too far apart for that, the two beside the crossing are interpolated with
    the `slopes` of the difference, given as rows of values and errors.
    """
    differences, errors = second.value - first.value, np.hypot(first.error, second.error)
    usable = np.flatnonzero(np.isfinite(x) & (errors > 0))
    votes = np.clip(differences[usable] / errors[usable], -MAX_VOTE, MAX_VOTE)
    split = int(np.argmin(np.cumsum([0.0, *votes])))
    if split in (0, len(usable)):
        doubt = "the curves do not cross; scan more temperatures on both sides of the transition"
        return dataclasses.replace(UNKNOWN, doubt=doubt)

    pair = usable[split - 1 : split + 1]
    guess = float(np.interp(0, differences[pair], x[pair]))
    distances = np.abs(x[usable] - guess)
    distances[split - 1 : split + 1] = 0
    nearest = usable[np.argsort(distances)]
    for count in range(len(nearest), 1, -1):
        used, degree = nearest[:count], min(DEGREE, count - 1)
        points = x[used] - guess, differences[used], errors[used]
        root, noise, misfit = _root(*points, degree)
        if count == degree + 1 or special.chdtrc(count - degree - 1, misfit) > MIN_FIT:
            break
    if count == degree + 1 and slopes is not None and (slopes[1, pair] > 0).all():
        used = pair
        values, value_errors = np.hstack([[differences[pair], errors[pair]], slopes[:, pair]])
        points, orders = (np.tile(x[pair] - guess, 2), values, value_errors), np.repeat([0, 1], 2)
        root, noise, _ = _root(*points, DEGREE, orders)
        shift = root - _root(*points, DEGREE - 1, orders)[0]
    elif degree > 1:
        shift = root - _root(*points, degree - 1)[0]
    else:  # two points show no curvature, so allow for as much as a monotone parabola has
        shift = float(np.prod(points[0]) / np.ptp(points[0]))

    curves = first[used], second[used]
    doubt = curves[0].doubt or curves[1].doubt
    if not x[used].min() <= guess + root <= x[used].max():
        doubt = "noise hides the crossing; raise draws, or scan a wider range"
    tau, rhat = (max(getattr(c, name).max() for c in curves) for name in ("tau", "rhat"))
    ess = sum(curve.ess.sum() for curve in curves)
    numbers = guess + root, math.hypot(noise, shift), float(tau), float(ess), float(rhat)
    return Estimate(*numbers, not doubt, doubt)


def _root(
    x: Floats, y: Floats, errors: Floats, degree: int, orders: Ints | int = 0
) -> tuple[float, float, float]:
    """The root of a weighted fit that is nearest to zero, its error, and the fit's χ².

    Each `y` is a value of the curve, or where `orders` is 1, its slope.
    """
    scale, powers = float(np.abs(x).max()), np.arange(degree + 1)
    basis = np.vander(x / scale, degree + 1, increasing=True)
    derivatives = powers * np.roll(basis, 1, axis=1) / scale
    design = np.where(np.reshape(orders, (-1, 1)), derivatives, basis) / errors[:, None]
    inverse = np.linalg.pinv(design)
    fit = Polynomial(coefficients := inverse @ (y / errors))
    roots = np.asarray(fit.roots(), complex)
    root = float(roots[np.abs(roots).argmin()].real)
    noise = np.linalg.norm(root ** np.arange(degree + 1) @ inverse) / abs(fit.deriv()(root))
    misfit = np.sum((design @ coefficients - y / errors) ** 2)
    return scale * root, scale * float(noise), float(misfit)
