"""Fitting an atlas: each kind learns from the chains' past, and is judged on what came next."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.clock import now
from anneal.core.protocols import Floats
from anneal.landscapes.chains import curves, gaussians
from anneal.landscapes.chains.assembly import assemble, extended, normal_atlas, within_reach
from anneal.landscapes.chains.atlas import Atlas, first_chart, log_densities
from anneal.landscapes.chains.charts import Chart, plain_chart, survey
from anneal.landscapes.chains.clusters import clusters
from anneal.landscapes.chains.refining import refine

FELT = 3.0  # standard deviations within which a bound gets a wall, which would bend a ridge
TRAINING = 0.7  # of each chain's points; the later ones judge
ROUGH = 0.7  # the spread of ln(p / q) above which richer atlases are tried
MARGIN = 0.1  # in ln q, that links or more clusters must gain
CLUSTERS = (3, 6, 12, 24)
CLUSTER_POINTS = 4  # points for each cluster and squared variable, below which none are sought
WHOLE = 0.1  # the weight of the one chart for all points, beside clusters
SMOOTH = 0.3  # the spread of ln(p / q) above which an atlas is patched where it falls short
PATCHES = (0.2, 0.04)  # the shares of the points, worst served first, that each get a chart
PATCH_WEIGHT = 0.3  # of those charts together: chains that stick in a tail against leaps rejected
OPERATIONS_PER_SECOND = 2e10  # a low estimate, for fitting within a time limit
PASS_OPERATIONS = 500  # for each number in the past, in the passes that every fit makes
EVERY_ROW = slice(None)


class Past(NamedTuple):
    """Where the chains have been, a row each."""

    x: Floats
    energies: Floats
    """In temperatures, as are the slopes."""
    slopes: Floats
    """NaN where unknown."""
    late: NDArray[np.bool_]
    """The rows that judge."""


class Verdict(NamedTuple):
    """The atlas chosen."""

    atlas: Atlas
    unpatched: Atlas
    """The atlas that the next is to be compared with."""
    gain: float
    """In ln q, over the one before."""
    misfit: float = math.inf
    """That of a model of the energy, if the atlas rests on one alone."""


type Recipe = Callable[[Any], Atlas]
"""Builds an atlas from some of the rows."""


class _Trial(NamedTuple):
    """How the atlas that a recipe made of the early rows fares on the late ones."""

    recipe: Recipe
    atlas: Atlas
    score: float
    """The mean of ln q."""
    roughness: float
    """The spread of ln(p / q)."""


def past_of(rows: Floats, size: int, temperature: float) -> Past:
    """The `Past` of recorded rows (chain, row, column)."""
    late = np.tile(np.arange(rows.shape[1]) >= TRAINING * rows.shape[1], len(rows))
    rows = rows.reshape(-1, rows.shape[2])
    energies = (rows[:, 0] - rows[:, 0].min()) / temperature
    return Past(rows[:, 1 : 1 + size], energies, rows[:, 1 + size :] / temperature, late)


def fit(
    past: Past,
    variables: Any,
    old: Atlas,
    rng: Generator,
    tolerance: float,
    deadline: float = math.inf,
) -> Verdict | None:
    """The atlas that best predicts `past`; None if the chains have hardly moved.

    A chart that explains the energies to within `tolerance` is taken at once, even if the chains
    have yet to find where it puts the density. Candidates that would take beyond the clock
    time `deadline` are left out.
    """
    count, size = past.x.shape

    def has_time_for(operations: float) -> bool:
        return now() + operations / OPERATIONS_PER_SECOND < deadline

    pass_operations = PASS_OPERATIONS * count * size * (10 + min(size, gaussians.DENSE) / 10)
    framed = _frame(past, variables) if has_time_for(pass_operations) else None
    if framed is None:
        return None
    frame, past = framed
    _, w, log_slope, slopes = survey(frame, past.x, past.slopes)
    known = np.isfinite(slopes).all(axis=1) & bool(slopes.size)
    guess = gaussians.from_slopes(frame, w[known], slopes[known]) if known.any() else None
    if not guess and has_time_for(2 * gaussians.quadratic_terms(size) ** 3 + pass_operations):
        guess = gaussians.from_energies(frame, w, past.energies - log_slope)
    if guess and guess.misfit < tolerance:
        return _trusted(guess, past)

    def single(fit_chart: Callable[[Chart, Floats], Chart]) -> Recipe:
        return lambda rows: assemble([fit_chart(frame, w[rows])], [past.x[rows]], [1.0])

    def several(count: int, whole: _Trial) -> Recipe:
        def recipe(rows: Any) -> Atlas:
            base = whole.recipe(rows) if rows is EVERY_ROW else whole.atlas
            groups = clusters(w[rows], count, rng)
            return extended(base, frame, past.x[rows], w[rows], groups, 1 - WHOLE)

        return recipe

    trials = [_try(single(gaussians.from_points), past)]
    if guess:
        trials.append(_try(lambda _: normal_atlas(guess.chart), past))
    if size <= min(curves.MAX_VARIABLES, len(w) / curves.POINTS_EACH) and has_time_for(
        size / 4 * pass_operations
    ):
        trials.append(_try(single(curves.curved_chart), past))
        refined = refine(first_chart(trials[-1].atlas), past.x, past.energies)
        if refined and refined.misfit < tolerance:
            return _trusted(refined, past)
    elif size <= gaussians.DENSE:  # links cost d² a step, so they must earn it
        unlinked = _try(single(gaussians.uncorrelated), past)
        if trials[0].score < unlinked.score + MARGIN:
            trials[0] = unlinked
    best = whole = max(trials, key=lambda trial: trial.score)
    for count in CLUSTERS:
        if best.roughness < ROUGH or count * (size + 1) ** 2 > len(w) / CLUSTER_POINTS:
            break
        if not has_time_for(count * pass_operations):
            break
        rival = _try(several(count, whole), past)
        if rival.score < best.score + MARGIN:
            break
        best = rival
    gain = best.score - float(_scores(old, past.x[past.late]).mean())
    atlas = unpatched = best.recipe(EVERY_ROW)
    shortfalls = -past.energies - _scores(atlas, past.x)
    if shortfalls.std() > SMOOTH:
        groups = [np.flatnonzero(shortfalls > np.quantile(shortfalls, 1 - top)) for top in PATCHES]
        atlas = extended(atlas, frame, past.x, w, groups, PATCH_WEIGHT)
    return Verdict(within_reach(atlas, past.x), unpatched, gain)


def _trusted(guess: gaussians.Guess, past: Past) -> Verdict:
    atlas = within_reach(normal_atlas(guess.chart), past.x)
    return Verdict(atlas, atlas, math.inf, guess.misfit)


def _try(recipe: Recipe, past: Past) -> _Trial:
    atlas = recipe(~past.late)
    logs = _scores(atlas, past.x[past.late])
    return _Trial(recipe, atlas, logs.mean(), (logs + past.energies[past.late]).std())


def _frame(past: Past, variables: Any) -> tuple[Chart, Past] | None:
    """The chart that only standardizes, with walls; and the rows that do not lie on one."""
    mean, spread = past.x.mean(axis=0), past.x.std(axis=0)
    frame = plain_chart(np.zeros_like(mean), np.ones_like(mean))
    axes = frame.axes
    axes["low"] = np.where(variables["low"] > mean - FELT * spread, variables["low"], -math.inf)
    axes["high"] = np.where(variables["high"] < mean + FELT * spread, variables["high"], math.inf)
    inside = ((axes["low"] < past.x) & (past.x < axes["high"])).all(axis=1)
    past = Past._make(column[inside] for column in past)
    if min(past.late.sum(), (~past.late).sum()) < 4:
        return None
    u = survey(frame, past.x).z
    axes["centre"], axes["spread"] = u.mean(axis=0), u.std(axis=0)
    is_usable = np.isfinite(axes["spread"]).all() and axes["spread"].all()
    return (frame, past) if is_usable and np.ptp(u[~past.late], axis=0).all() else None


def _scores(atlas: Atlas, x: Floats) -> Floats:
    """ln q with nothing cut off."""
    parts = atlas.parts.copy()
    parts["reach"] = math.inf
    return np.nan_to_num(log_densities(atlas._replace(parts=parts), x), nan=-1e9)
