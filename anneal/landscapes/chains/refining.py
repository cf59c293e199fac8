"""Refining a curved chart on the energies, which know the tails that the chains have yet to see."""

import math

import numpy as np

from anneal.core.protocols import Floats
from anneal.landscapes.chains.charts import Chart, survey
from anneal.landscapes.chains.gaussians import Guess, moves_in

ROUNDS = 6  # of Gauss-Newton
MAX_TERMS = 300  # a round costs their square for each point
POINTS_EACH = 4  # distinct points for each term, at least
HOPELESS = 0.5  # the misfit, in temperatures, at which refining is given up


def refine(chart: Chart, x: Floats, energies: Floats) -> Guess | None:
    """Adjust the terms that `chart` has, so that |z|²/2 + ln |dx/dz| fits `energies` + constant.

    It succeeds only where a chart with these terms and no shapes can make the target normal.
    """
    axes, links = chart.axes.copy(), chart.links.copy()
    axes["skew"], axes["tail"], axes["shift"] = 0.0, 1.0, 0.0
    bent, flared = np.flatnonzero(axes["bend"]), np.flatnonzero(axes["flare"])
    earlier, later = np.nonzero(links)
    sizes = [len(axes), len(axes), len(bent), len(flared), len(later)]
    moved = moves_in(x)
    moved = moved[:: len(moved) // (500 + 2 * POINTS_EACH * sum(sizes)) + 1]
    if not (bent.size or flared.size) or sum(sizes) > min(MAX_TERMS, len(moved) / POINTS_EACH):
        return None
    for _ in range(ROUNDS):
        w, z, log_slope, _slopes = survey(Chart(axes, links), x[moved])
        errors = np.square(z).sum(axis=1) / 2 + log_slope - energies[moved]
        pull = z / (axes["scale"] * np.exp(axes["flare"] * w[:, axes["flare_on"]]))
        push = z * z - 1
        bends = pull[:, bent] * w[:, axes["bend_on"][bent]] ** 2
        flares = push[:, flared] * w[:, axes["flare_on"][flared]]
        design = np.column_stack([pull, push, bends, flares, pull[:, later] * w[:, earlier]])
        design, errors = design - design.mean(axis=0), errors - errors.mean()
        norms = np.linalg.norm(design, axis=0)
        if not math.isfinite(norms.sum() + errors.sum()) or not norms.all():
            return None
        design /= norms
        step = np.linalg.lstsq(design.T @ design, design.T @ errors)[0]
        if (errors - design @ step).std() > HOPELESS:
            return None
        offset, log_scale, bend, flare, link = np.split(step / norms, np.cumsum(sizes)[:-1])
        axes["offset"] += offset
        axes["scale"] *= np.exp(np.clip(log_scale, -1, 1))
        axes["bend"][bent] += bend
        axes["flare"][flared] += flare
        links[earlier, later] += link
    return Guess(Chart(axes, links), float(errors.std()))
