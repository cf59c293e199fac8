"""Linear charts: Gaussians fitted to where the chains have been, or to what they measured there.

Each takes a `frame`, the chart with only walls, centres and spreads, and points in its w.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from anneal.core.protocols import Floats, Ints
from anneal.landscapes.chains.charts import Chart

DENSE = 256  # the most variables whose correlations are learned, which costs d² a step
MAX_TERMS = 2200  # of a quadratic, as in 64 variables: its fit costs their cube
SURPLUS = 1.2  # points for each term of a quadratic, so that the residual means something
RIDGE = 1e-12  # added to a correlation matrix, which keeps it definite in spite of round-off


class Guess(NamedTuple):
    """A chart from a model of the energy."""

    chart: Chart
    misfit: float
    """The typical error of that model, in temperatures."""


def moves_in(w: Floats) -> Ints:
    """The rows that differ from the next; a rejection repeats one."""
    return np.flatnonzero((w[1:] != w[:-1]).any(axis=1))


def _triangle(rows: Floats) -> Floats:
    """The upper triangular R with Rᵀ R = rowsᵀ rows, without squaring the condition number."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def linear_chart(frame: Chart, mean: Floats, root: Floats) -> Chart:
    """The Gaussian with `mean` and the covariance rootᵀ root; a vector stands for a diagonal."""
    axes = frame.axes.copy()
    if root.ndim == 1:
        axes["offset"], axes["scale"] = mean, root
        return Chart(axes, frame.links)
    upper = _triangle(root)
    unlink = np.linalg.inv(upper / upper.diagonal()[:, None])
    axes["offset"], axes["scale"] = mean @ unlink, np.abs(upper.diagonal())
    return Chart(axes, np.ascontiguousarray(np.triu(-unlink, 1)))


def honest_root(centred: Floats) -> Floats:
    """A root of the covariance, with axes from each half of the points and lengths from the other.

    The sample covariance of a short, correlated run collapses in the directions that it has not
    explored; this one does not, and yet keeps a true ridge however thin (Lam's NERCOME).
    """
    halves = np.array_split(centred, 2)
    roots = []
    for one, other in (halves, halves[::-1]):
        directions = np.linalg.eigh(one.T @ one)[1]
        variances = np.square(other @ directions).mean(axis=0) + RIDGE**2
        roots.append((directions * np.sqrt(variances / 2)).T)
    return np.concatenate(roots)


def uncorrelated(frame: Chart, w: Floats) -> Chart:
    """The Gaussian with the means and variances of the points, and no links."""
    return linear_chart(frame, w.mean(axis=0), w.std(axis=0) + RIDGE)


def from_points(frame: Chart, w: Floats) -> Chart:
    """The Gaussian with the mean and covariance of the points."""
    if w.shape[1] > DENSE:
        return uncorrelated(frame, w)
    mean = w.mean(axis=0)
    return linear_chart(frame, mean, honest_root(w - mean))


def quadratic_terms(size: int) -> int:
    """The terms of a quadratic in `size` variables, or 0 if they are too many to fit."""
    terms = (size + 1) * (size + 2) // 2
    return terms if terms <= MAX_TERMS else 0


def from_energies(frame: Chart, w: Floats, energies: Floats) -> Guess | None:
    """The Gaussian whose energy fits best by least squares.

    For a Gaussian target it is exact from (d + 1)(d + 2) / 2 points anywhere, long before a random
    walk has learned the covariance.
    """
    moved = moves_in(w)
    size, terms = w.shape[1], quadratic_terms(w.shape[1])
    if not terms or len(moved) < SURPLUS * terms + 10:
        return None
    moved = moved[np.linspace(0, len(moved) - 1, min(len(moved), terms * 3 // 2 + 1000), dtype=int)]
    mean, y = w[moved].mean(axis=0), energies[moved] - energies[moved].mean()
    try:
        white, upper = np.linalg.qr(w[moved] - mean)
        lifted = np.vstack([white.T, np.full(len(y), 1 / math.sqrt(len(y)))])
        rows, columns = np.triu_indices(size + 1)
        design = lifted[rows] * lifted[columns]
        factor = linalg.cho_factor(design @ design.T, overwrite_a=True, check_finite=False)
        weights = linalg.cho_solve(factor, design @ y, check_finite=False)
        form = np.zeros((size + 1, size + 1))
        form[rows, columns] = weights
        hessian = (form + form.T)[:size, :size]
        root = np.linalg.solve(np.linalg.cholesky(hessian), upper)
        lowest = -np.linalg.solve(hessian, form[:size, size] / math.sqrt(len(y)))
    except np.linalg.LinAlgError:
        return None
    misfit = float(np.linalg.norm(y - weights @ design)) / math.sqrt(len(y) - terms)
    return Guess(linear_chart(frame, mean + lowest @ upper, root), misfit)


def from_slopes(frame: Chart, w: Floats, slopes: Floats) -> Guess | None:
    """The Gaussian whose gradients fit best: its covariance C solves C cov(slopes) C = cov(w).

    For a Gaussian target it is exact from d + 1 points anywhere.
    """
    count, size = len(moves_in(w)), w.shape[1]
    if count < 10 or not (w.std(axis=0).all() and slopes.std(axis=0).all()):
        return None
    root = scale = np.sqrt(w.std(axis=0) / slopes.std(axis=0))
    x, g = (w - w.mean(axis=0)) / scale, (slopes - slopes.mean(axis=0)) * scale
    if size <= DENSE and count > 2 * size:
        stiffness = _triangle(g)
        _, values, directions = np.linalg.svd(_triangle(x) @ stiffness.T)
        try:
            unit = np.sqrt(values)[:, None] * np.linalg.solve(stiffness, directions.T).T
            x, g, root = np.linalg.solve(unit.T, x.T).T, g @ unit.T, unit * scale
        except np.linalg.LinAlgError:
            return None
    pull = slopes.mean(axis=0)
    mean = w.mean(axis=0) - (root**2 * pull if root.ndim == 1 else root.T @ (root @ pull))
    misfit = math.sqrt(np.square(x - g).sum(axis=1).mean() / 2)
    return Guess(linear_chart(frame, mean, root), misfit)
