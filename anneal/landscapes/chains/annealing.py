"""What the textbook annealer adds to a chain: measured temperatures, and the end of a run."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from anneal.core.clock import now
from anneal.core.kernel import Job
from anneal.core.limits import Status
from anneal.core.protocols import Floats
from anneal.core.record import Record
from anneal.core.run import Stage
from anneal.landscapes.box import Box
from anneal.landscapes.chains.chain import Driver, VectorChain
from anneal.landscapes.chains.menu import Menu
from anneal.landscapes.chains.space import FIRST_STEP, Space
from anneal.schedules import needs_measuring
from anneal.states.mixture import adapted
from anneal.states.temperatures import Descent

PROBES = 60  # steps of the quench that measures the temperatures: their precision against calls
PROBE_SHARE = 0.05  # of a budget, at most
DEPTH = 1e-8  # the last temperature over a small change in the quench: precision against search
KNEE, SEARCHING = 1e-3, 0.6  # the fall in temperature that takes this share of the run
IDLE = 1000  # steps for each call, at which moves that are hardly ever admitted end the run
WIDE_RATIO = 1e3  # of a width to a coordinate. Larger values trust wider bounds as the scale.
PATH = 500  # the most points kept of the path over two variables


@dataclass
class VectorAnneal(Record):
    """The measured temperatures, and where the first replica has been."""

    descent: Descent
    flat: float | None = None
    """The energy, if no step of the quench changed it."""
    path: list[Floats] = field(default_factory=list)

    def note_point(self, point: Floats) -> None:
        """Extend the path."""
        if point.size == 2 and len(self.path) < PATH:
            self.path.append(point)

    def details(self, box: Box, chain: VectorChain, state: Floats) -> dict[str, Any]:
        """The path with a frame round it, and a note on a run that came to nothing."""
        details: dict[str, Any] = {}
        if box.size == 2:
            path = details["path"] = np.array([*self.path, state])
            low = np.where(np.isfinite(box.low), box.low, path.min(axis=0) - 1)
            high = np.where(np.isfinite(box.high), box.high, path.max(axis=0) + 1)
            details["bounds"] = np.column_stack([low, high])
        if chain.status is Status.EXHAUSTED and box.free.any():
            details["note"] = "Hardly any move stayed within the bounds and constraints."
        elif chain.best == self.flat == chain.energies[0]:
            details["note"] = "No move changed the energy."
        return details


def measure_temperatures(
    driver: Driver, chain: VectorChain, job: Job, deadline: float
) -> VectorAnneal:
    """Quench `chain` briefly, unless the schedule gives every temperature."""
    if not needs_measuring(job.schedule):
        return VectorAnneal(_descent(1.0, 1.0))
    quench, tally, changes = Stage(0, np.array([PROBES]), np.zeros(1)), chain.tally[0], []
    probes = min(PROBES, max(PROBE_SHARE * chain.budget, 3))
    while chain.step < probes and chain.status is None and chain.best > job.limits.goal:
        if now() > deadline:
            break
        before = float(chain.energies[0])
        driver.advance(chain, quench, chain.step + 1, np.empty((0, 0)))
        changes.append(abs(float(tally["trial_energy"]) - before))
        judge(chain)
    chain.step = tally["step"] = tally["accepted"] = chain.accepted = chain.proposed = 0
    tally["key"] = chain.rng.integers(2**64, dtype=np.uint64)
    sizes = [change for change in changes if 0 < change < math.inf]
    if not sizes:
        return VectorAnneal(_descent(1.0, 1.0), flat=chain.best)
    return VectorAnneal(_descent(*np.quantile(sizes, [0.1, 0.7]).tolist()))


def move_to_origin(space: Space, chain: VectorChain, x0: Floats | None) -> bool:
    """Return whether far too wide bounds have misled `chain`, and then give it the scale of `x0`.

    They have if it has found nothing lower than its point with the wide variables at `x0`, or else
    near zero.
    """
    box = space.box
    origin = space.clip_to_box(np.full(box.size, 0.5)) if x0 is None else x0
    sizes = np.maximum(abs(origin), 1.0)
    is_wide = box.closed & (box.high - box.low > WIDE_RATIO * sizes)
    point = np.where(is_wide, origin, space.points(chain.x))
    if not is_wide.any() or chain.evals >= chain.budget or not space.landscape.allows(point):
        return False
    energy = space.landscape.objective.energy(point)
    chain.tally["evals"] = chain.evals = chain.evals + 1
    if is_misled := energy <= chain.best:
        if energy < chain.best:
            chain.lowest[chain.lowest[:, -1].argmax()] = [*point, energy]
            chain.best, chain.tally["threshold"] = energy, chain.lowest[:, -1].max()
        chain.move_to(point[space.free], energy)
        scales = np.maximum(FIRST_STEP * sizes, box.integral)
        chain.variables["scale"][is_wide[space.free]] = scales[is_wide]
    judge(chain)
    return is_misled


def _descent(small: float, large: float) -> Descent:
    """From the `large` changes to far below the `small`; the first decades choose the basin."""
    cold = max(DEPTH * small, math.ulp(0.0))
    return Descent(np.array([0, SEARCHING, 1]), np.array([large, max(KNEE * large, cold), cold]))


def reweigh(chains: list[VectorChain], menu: Menu) -> None:
    """Shift each chain's shares to the moves that changed its energy most in the last stage."""
    for dishes in (chain.menu for chain in chains):
        dishes["share"] = adapted(menu.dishes["share"], dishes["tried"], dishes["travel"])
        dishes["tried"] = dishes["travel"] = 0


def judge(chain: VectorChain) -> None:
    """End `chain` if its budget is spent, or it has nowhere to go."""
    if chain.evals >= chain.budget:
        chain.status = Status.MAX_EVALS
    elif not len(chain.x) or chain.step > IDLE * (chain.evals + 20):
        chain.status = Status.EXHAUSTED
