"""A sparse chart with bends, flares, skews and tails, for densities that no Gaussian resembles.

A term enters only on clear evidence, since a spurious one misleads far from the points.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.chains.charts import Chart
from anneal.landscapes.chains.gaussians import RIDGE

MAX_VARIABLES = 64  # the search costs the cube of their number for each point
POINTS_EACH = 20  # points for each variable, below which screening them all is noise
EVIDENCE = 6.0  # a term's gain in ln q over all independent points: real terms against chance
LEAST_CURVE = 0.03  # the gain in ln q for which a bend or a flare is worth its risk
ROUNDS = 3  # of weighted least squares, for a flare
NODES = np.linspace(-2.4, 2.4, 13)  # the z at which quantiles are matched
SHAPES = np.array([(s, t) for t in np.linspace(1, 1.6, 7) for s in np.arange(-8, 9) / 10])


class _Fit(NamedTuple):
    """One variable given the others."""

    offset: float
    links: Floats
    bends: Floats
    """Like the `flares`, zero for all the others but at most one."""
    flares: Floats
    residuals: Floats
    """With the flare divided out."""


def curved_chart(frame: Chart, w: Floats) -> Chart:
    """Peel off the variables that depend on the rest in a curved way, and then the rest.

    Each is placed after all that remain when it is peeled, so the order comes out of the data.
    """
    size, rest, fits = w.shape[1], list(range(w.shape[1])), {}
    while (column := _most_curved(w[:, rest])) is not None:
        variable = rest.pop(column)
        fits[variable] = rest.copy(), (fit := _regress(w[:, variable], w[:, rest]))
        if not (fit.bends.any() or fit.flares.any()):
            break
    for count, fit in reversed(list(enumerate(_straight_fits(w[:, rest])))):
        fits[rest[count]] = rest[:count], fit
    order = list(fits)[::-1]
    place, axes, links = np.argsort(order), frame.axes[order], np.zeros((size, size))
    for i, variable in enumerate(order):
        (others, fit), axis = fits[variable], axes[i]
        axis["offset"], links[place[others], i] = fit.offset, fit.links
        for name, terms in (("bend", fit.bends), ("flare", fit.flares)):
            for j in np.flatnonzero(terms):
                axis[name], axis[f"{name}_on"] = terms[j], place[others[j]]
    _shape(axes, np.column_stack([fits[variable][1].residuals for variable in order]))
    return Chart(axes, links)


def _most_curved(w: Floats) -> int | None:
    """The column with the most to gain from a bend or a flare on another, by a rough reckoning."""
    w = _standard(w)
    residuals = _standard(w @ np.linalg.inv(w.T @ w + RIDGE * len(w) * np.eye(w.shape[1])))
    squares = _standard(w * (w - np.einsum("ni,ni,ni->i", w, w, w) / len(w)))
    explained = np.minimum(np.square(residuals.T @ squares / len(w)), 1 - RIDGE)
    gains = np.maximum(-np.log1p(-explained) / 2, _flares(residuals, w) ** 2)
    np.fill_diagonal(gains, 0)
    return int(gains.max(axis=1).argmax()) if gains.max() > LEAST_CURVE else None


def _flares(residuals: Floats, w: Floats) -> Floats:
    """The slope of each ln |residual| on each standard column; its square is the gain in ln q."""
    sizes = np.abs(residuals)
    sizes += RIDGE
    return np.log(sizes, out=sizes).T @ w / len(w)


def _regress(y: Floats, others: Floats) -> _Fit:
    count, unit = others.shape[1], _standard(others)
    terms = np.vstack([np.ones(len(y)), others.T, others.T**2, y])
    flares, weighted = np.zeros(count), np.empty_like(terms)
    for left in range(ROUNDS, -1, -1):
        narrow = np.exp(-others @ flares)
        np.multiply(terms, narrow, out=weighted)
        weights = _select(weighted @ weighted.T, _chance(weighted[-1]), first_bend=1 + count)
        misses = y - weights @ terms[:-1]
        if not left:
            break
        slopes = _flares(misses, unit)
        j = np.abs(slopes).argmax()
        if not flares.any() and slopes[j] ** 2 < max(LEAST_CURVE, 2 * _chance(np.abs(misses))):
            break
        flares = np.eye(count)[j] * slopes[j] / others[:, j].std()
    return _Fit(weights[0], weights[1 : 1 + count], weights[1 + count :], flares, misses * narrow)


def _straight_fits(w: Floats) -> Iterator[_Fit]:
    """Each column given those before it, with links alone: one Gram matrix serves them all."""
    terms = np.vstack([np.ones(len(w)), w.T])
    gram = terms @ terms.T
    for row, chance in enumerate(_chance(w), 1):
        weights, none = _select(gram[: row + 1, : row + 1], chance, row), np.zeros(row - 1)
        yield _Fit(weights[0], weights[1:], none, none, terms[row] - weights @ terms[:row])


def _select(gram: Floats, chance: float, first_bend: int) -> Floats:
    """Least squares for the last term, on the first and on others taken greedily; one bend only.

    Each choice adds a row to a Cholesky `factor`, and so takes that term out of all the others.
    """
    count, chosen = len(gram) - 1, [0]
    least = np.full(count, -math.expm1(-2 * chance))  # as a share of what is left to explain
    least[first_bend:] = -math.expm1(-2 * max(chance, LEAST_CURVE))
    factor, norms, overlaps = np.empty_like(gram), gram.diagonal().copy(), gram[-1].copy()
    floors = RIDGE * norms
    for k in range(count):
        last = chosen[-1]
        factor[k] = row = (gram[last] - factor[:k, last] @ factor[:k]) / np.sqrt(norms[last])
        norms -= row * row
        overlaps -= row * row[-1]
        gains = (overlaps * overlaps / np.where(norms > floors, norms, math.inf))[:-1]
        gains = np.where(gains > least * max(norms[-1], floors[-1]), gains, 0.0)
        if not gains[best := int(gains.argmax())]:
            break
        chosen.append(best)
        if best >= first_bend:
            least[first_bend:] = math.inf
    weights = np.zeros(count)
    weights[chosen] = np.linalg.solve(gram[chosen][:, chosen], gram[chosen, -1])
    return weights


def _chance(series: Floats) -> Any:
    """The gain that chance would not give, among points as correlated as these."""
    unit = _standard(series)
    memory = np.clip(_mean_product(unit[1:], unit[:-1]), 0.0, 0.9)
    return EVIDENCE * (1 + memory) / (1 - memory) / len(unit)


def _shape(axes: Any, residuals: Floats) -> None:
    """Give each axis the skew and tail whose quantiles fit best, if better than a normal's."""
    curves = np.sinh(SHAPES[:, 1:] * np.arcsinh(NODES) + SHAPES[:, :1])
    weights = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
    ranks = np.array([(1 + math.erf(z / math.sqrt(2))) / 2 * len(residuals) for z in NODES], int)
    quantiles = np.sort(residuals, axis=0)[ranks]
    middles, levels = curves @ weights, weights @ quantiles
    curves, quantiles = curves - middles[:, None], quantiles - levels
    norms = (curves**2 @ weights)[:, None]
    scales = (curves * weights) @ quantiles / norms + RIDGE
    explained = scales**2 * norms / (weights @ quantiles**2 + RIDGE**2)
    normal = explained[(SHAPES == (0, 1)).all(axis=1)][0]
    axes["scale"] = residuals.std(axis=0) + RIDGE
    for i in np.flatnonzero(explained.max(axis=0) - normal > _chance(residuals)):
        axis, best = axes[i], explained[:, i].argmax()
        (axis["skew"], axis["tail"]), axis["scale"] = SHAPES[best], scales[best, i]
        axis["shift"] = levels[i] / scales[best, i] - middles[best]


def _standard(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    centred *= 1 / (np.sqrt(_mean_product(centred, centred)) + 1e-300)
    return centred


def _mean_product(first: Floats, second: Floats) -> Any:
    return np.einsum("n...,n...->...", first, second) / len(first)
