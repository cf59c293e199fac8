"""Keeping every mode that a chain has visited, through the warm-up and into the proposal.

A proposal that is fitted to all chains together can carry them out of a mode and never back. So
chains that an energy barrier separates form groups that each fit a proposal of their own, and the
proposals are joined only when the warm-up ends.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from anneal.core.protocols import Floats
from anneal.landscapes.chains.assembly import normal_atlas
from anneal.landscapes.chains.atlas import Atlas, log_densities
from anneal.landscapes.chains.chain import VectorChain
from anneal.landscapes.chains.charts import plain_chart
from anneal.landscapes.chains.space import Space

SEPARATION = 3.0  # summed standard deviations between two groups, below which they are one
BARRIER = 5.0  # in temperatures, between the centres of two modes
BARRIER_PROBES = (0.5, 0.25, 0.75, 0.1, 0.9)  # fractions of the way between those centres
MAX_GROUPS = 16  # Each costs a fit in every window.
UNIFORM_WEIGHT = 0.3  # of the joint proposal that modes share equally; the rest follows their mass
NEGLIGIBLE_LOG_MASS = 30.0  # below the largest, plus one for each variable
LOST_LOG_WEIGHT = 6.0  # the ln(p / q) above that of typical draws at which a point is not covered
CURVATURE_ROUNDS = 6  # of two calls a variable, to fit a Gaussian around such a point


class Evaluation(NamedTuple):
    """Energies for the warm-up's own decisions, in temperatures, at the expense of `chain`."""

    space: Space
    chain: VectorChain
    temperature: float

    def compute_energy(self, x: Floats) -> float:
        """The energy at a chain's vector `x`; +inf where it is not allowed."""
        point, landscape = self.space.points(x), self.space.landscape
        variables = self.chain.variables
        is_inside = ((variables["low"] <= x) & (x <= variables["high"])).all()
        if not (is_inside and landscape.allows(point)):
            return math.inf
        self.chain.tally["evals"] = self.chain.evals = self.chain.evals + 1
        energy = landscape.objective.energy(point) / self.temperature
        return energy if energy < math.inf else math.inf


def group_clusters(clusters: Sequence[Floats], evaluation: Evaluation) -> list[list[int]]:
    """Group the indices of `clusters`, each rows of points, by the mode that they lie in."""
    groups: list[list[int]] = []
    for index, points in enumerate(clusters):
        for group in groups:
            if not _are_separated(points, clusters[group[0]], evaluation):
                group.append(index)
                break
        else:
            if len(groups) == MAX_GROUPS:
                groups[-1].append(index)
            else:
                groups.append([index])
    return groups


def _are_separated(first: Floats, second: Floats, evaluation: Evaluation) -> bool:
    start, end = first.mean(axis=0), second.mean(axis=0)
    variances = first.var(axis=0) + second.var(axis=0) + np.square(1e-9 * (end - start))
    direction = np.divide(end - start, variances, out=np.zeros_like(start), where=variances > 0)
    if (end - start) @ direction <= SEPARATION * (
        (first @ direction).std() + (second @ direction).std()
    ):
        return False
    level = max(map(evaluation.compute_energy, (start, end)))
    probes = (start + fraction * (end - start) for fraction in BARRIER_PROBES)
    return any(evaluation.compute_energy(x) > level + BARRIER for x in probes)


def estimate_log_mass(atlas: Atlas, rows: Floats, temperature: float) -> float:
    """A lower bound on ln Z of a mode, from rows (energy, x, ...) that `atlas` was fitted to."""
    log_weights = _compute_log_weights(atlas, rows[:: len(rows) // 200 + 1], temperature)
    is_finite = np.isfinite(log_weights)
    return float(np.median(log_weights[is_finite])) if is_finite.any() else -math.inf


def is_covered(atlas: Atlas, row: Floats, log_mass: float, temperature: float) -> bool:
    """Whether `atlas` proposes the point of `row` about as often as its density deserves."""
    if not (log_weight := _compute_log_weights(atlas, row[None], temperature)[0]) < math.inf:
        # Beyond the reach of the proposal. Its tail would give about this density there.
        parts = atlas.parts.copy()
        parts["reach"] = math.inf
        log_weight = _compute_log_weights(atlas._replace(parts=parts), row[None], temperature)[0]
        return not log_weight > log_mass - LOST_LOG_WEIGHT
    return bool(log_weight < log_mass + LOST_LOG_WEIGHT)


def _compute_log_weights(atlas: Atlas, rows: Floats, temperature: float) -> Floats:
    size = atlas.axes.shape[1]
    return -rows[:, 0] / temperature - log_densities(atlas, rows[:, 1 : 1 + size])


def fit_local_gaussian(x: Floats, scales: Floats, evaluation: Evaluation) -> tuple[Atlas, float]:
    """Independent normals that match the curvature around `x`, and the ln Z that they imply."""
    centre, widths, level = x.copy(), scales.copy(), evaluation.compute_energy(x)
    for index, axis in enumerate(np.eye(x.size)):
        for _ in range(CURVATURE_ROUNDS):
            step = widths[index] * axis
            up, down = (evaluation.compute_energy(x + sign * step) - level for sign in (1, -1))
            curvature = up + down if up + down < math.inf else 2 * min(up, down)
            widths[index] *= (factor := float(np.clip(max(curvature, 1e-4) ** -0.5, 0.03, 30)))
            if 0.5 < factor < 2:
                centre[index] -= (
                    step[index] * (up - down) / (2 * curvature) if up + down < math.inf else 0
                )
                break
    log_volume = float(np.log(math.sqrt(2 * math.pi) * widths).sum())
    log_mass = log_volume - min(level, evaluation.compute_energy(centre))
    return normal_atlas(plain_chart(centre, widths)), log_mass


def join_atlases(atlases: Sequence[Atlas], log_masses: Sequence[float]) -> Atlas:
    """A mixture of `atlases`, whose first chart is that of the first."""
    masses = np.exp(np.subtract(log_masses, logsumexp(log_masses)))
    weights = (1 - UNIFORM_WEIGHT) * masses + UNIFORM_WEIGHT / len(atlases)
    link_count, chart_count, pieces = max(a.links.shape[2] for a in atlases), 0, []
    for (axes, links, parts), weight in zip(atlases, weights, strict=True):
        parts = parts.copy()
        parts["chart"] += chart_count
        parts["weight"] *= weight
        chart_count += len(axes)
        pieces.append(
            (axes, np.pad(links, [(0, 0), (0, 0), (0, link_count - links.shape[2])]), parts)
        )
    return Atlas(*map(np.concatenate, zip(*pieces, strict=True)))
