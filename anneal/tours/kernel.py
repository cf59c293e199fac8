"""The kernel that minimizes a tour: one replica to a batch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from anneal.core import checks
from anneal.core.capacity import MAX_SERIAL_REPLICAS, require_memory
from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.limits import Status
from anneal.core.protocols import Floats, Ints
from anneal.core.run import Batch, Run, Stage
from anneal.schedules import Reheating
from anneal.states.best import distinct
from anneal.states.temperatures import QUENCH, Descent
from anneal.tours import loop
from anneal.tours.geometry import Geometry
from anneal.tours.loop import ACCEPTED, LENGTH, Records
from anneal.tours.network import Network, survey
from anneal.tours.route import Route

if TYPE_CHECKING:
    from anneal.tours.tour import Tour

STEPS = 2 * 10**7  # of a run with no limit: a good tour against the wait for it
SWEEPS = 1000, 100_000  # at least and at most, of that run
# In units of a typical cost of taking a worse edge: melting the start against time that is lost.
HOT, COLD = 0.55, 0.07
REMELT = 1.2  # in place of HOT where a run cools several times, so that it forgets its last tour
# Cooling for longer than this many sweeps, or so many for each city, gains less than cooling again.
CYCLE_SWEEPS, CYCLE_EACH, MAX_CYCLES = 20_000, 200, 16
STEPS_A_SECOND = 7e7  # roughly; it only sets the cycles of a time limit
OUTLIERS = 0.95  # the quantile at which that distance is capped


@dataclass(kw_only=True)
class TourBatch(Batch):
    """One tour, in the numbers of the network."""

    route: Route
    records: Records
    tally: Floats
    key: int
    excess: float
    """What the visits to repeated points add to the length."""


class TourKernel(Kernel[TourBatch]):
    """Anneals from a greedy tour, with the moves of `search`."""

    compiled = True

    def __init__(self, tour: Tour, job: Job) -> None:
        checks.refuse("a tour, whose run ends with a quench", polish=job.polish)
        replicas = checks.count("replicas", job.replicas or 1, 1, MAX_SERIAL_REPLICAS)
        city_bytes = replicas * (40 + 4 * job.keep) + 40 * min(tour.neighbors, tour.size)
        request = f"{replicas:,} replicas with keep={job.keep:,} and neighbors={tour.neighbors:,}"
        require_memory(request, tour.size * city_bytes)
        self.tour, self.job, self.size = tour, job, tour.size
        self.sweeps = min(max(STEPS // tour.size, SWEEPS[0]), SWEEPS[1])

    @cached_property
    def _reduction(self) -> tuple[Geometry, float]:
        return self.tour.geometry.reduce_penalties()

    @property
    def _has_penalties(self) -> bool:
        """Whether the network's lengths differ from the true ones, for tours that pay a penalty."""
        return self._reduction[1] < math.inf

    @cached_property
    def _survey(self) -> tuple[Network, Ints]:
        """Made on first use, so that a time limit covers it."""
        return survey(self._reduction[0], self.tour.symmetric, self.tour.neighbors)

    @property
    def network(self) -> Network:
        """The cities as the search sees them."""
        return self._survey[0]

    @property
    def cities(self) -> int:
        """How many distinct places there are."""
        return len(self.network.geometry.table)

    def start(self, run: Run[TourBatch]) -> None:
        job, greedy = self.job, self._visits(np.arange(self.cities))
        starts = [greedy] if job.x0 is None else self.tour.starts(job.x0)
        count = min(job.replicas or len(starts), job.limits.max_evals or math.inf)
        for index, rng in enumerate(run.rng.spawn(int(count))):
            numbers = self._survey[1][starts[index % len(starts)]]
            firsts = np.sort(np.unique(numbers, return_index=True)[1])
            route = Route.of(self.network.geometry, numbers[firsts])
            batch = TourBatch(
                energies=np.zeros(1),
                evals=1,
                budget=job.limits.evals_for(index, int(count)),
                route=route,
                records=Records(
                    np.zeros((job.keep, self.cities), np.uint32),
                    np.full(job.keep, math.inf),
                    np.zeros(job.keep, np.uint64),
                ),
                tally=np.zeros(3),
                key=int(rng.integers(2**63)),
                excess=0.0,
            )
            if self.cities < self.size:
                batch.excess = self.tour.energy(self._visits(route.order)) - float(route.legs.sum())
            self._settle(batch)
            run.batches.append(batch)
        run.tuning = self._fit_temperatures(run)

    def _fit_temperatures(self, run: Run[TourBatch]) -> Descent:
        ends = np.array([HOT if self._cycles(run) == 1 else REMELT, COLD])
        return Descent(np.array([0, 1 - QUENCH]), self._scale(run.batches[0].route.legs) * ends)

    def cooling(self, run: Run[TourBatch]) -> Cooling:
        hot, cold, descent = run.tuning.cooling()
        return Cooling(hot, cold, Reheating(descent, self._cycles(run)))

    def advance(self, batch: TourBatch, stage: Stage, last: int, host: Host) -> None:
        first, goal = batch.step, self.job.limits.goal - batch.excess
        goal = -math.inf if self._has_penalties else goal  # `gather` compares the true length
        ends = np.minimum(stage.ends, int(min(stage.end, first + batch.budget - batch.evals)))
        batch.step = loop.advance(
            self.network,
            batch.route,
            batch.records,
            batch.tally,
            batch.key,
            first,
            min(last, int(ends[-1])),
            ends,
            stage.temperatures,
            goal,
        )
        batch.evals += batch.step - first
        batch.proposed, batch.accepted = batch.step, int(batch.tally[ACCEPTED])
        if batch.tally[LENGTH] <= goal:
            self._settle(batch)
        if batch.evals >= batch.budget:
            batch.status = Status.MAX_EVALS

    def gather(self, run: Run[TourBatch]) -> None:
        for batch in run.batches:
            self._settle(batch)
        if self.cities <= 2 + self.network.symmetric:  # there is only one tour
            run.status = Status.EXHAUSTED

    def found(self, run: Run[TourBatch], keep: int) -> list[tuple[Any, float]]:
        geometry, lengths_and_orders = (
            self.tour.geometry,
            sorted(
                (
                    pair
                    for batch in run.batches
                    for pair in zip(batch.records.lengths, batch.records.orders, strict=True)
                ),
                key=lambda pair: pair[0],
            ),
        )
        orders = [self._visits(order) for length, order in lengths_and_orders if length < math.inf]
        pairs = [(order, float(geometry.legs(order).sum())) for order in orders]
        return distinct(pairs, keep).pairs() or pairs[:1]

    def finish(self, run: Run[TourBatch]) -> None:
        if run.best == math.inf:
            run.status = Status.INFEASIBLE

    def restart_from_best(self, run: Run[TourBatch]) -> None:
        for batch in run.batches:
            order = batch.records.orders[batch.records.lengths.argmin()]
            batch.route = Route.of(self.network.geometry, order.astype(np.int64))
            self._settle(batch)

    def migrate_run(self, run: Run[TourBatch]) -> None:
        """Format 1 numbered and measured the cities by the distances as they were given."""
        if not self._has_penalties:
            return
        old_numbers = survey(self.tour.geometry, self.tour.symmetric, self.tour.neighbors)[1]
        numbers = self._survey[1][np.argsort(old_numbers)]
        geometry = self.network.geometry
        for batch in run.batches:
            orders, lengths, _ = batch.records
            stored, lengths[:] = numbers[orders[lengths < math.inf]], math.inf
            for order in (*stored, numbers[batch.route.order]):
                batch.route = Route.of(geometry, order)
                self._settle(batch)
        run.tuning = self._fit_temperatures(run)

    def details(self, run: Run[TourBatch], state: Any) -> dict[str, Any]:
        note = (
            {"note": "Every tour that was found uses a missing road."}
            if run.best == math.inf
            else {}
        )
        return self.tour.details(state) | note

    def _settle(self, batch: TourBatch) -> None:
        """Add up the length afresh, and keep the tour if it is among the best."""
        batch.tally[LENGTH] = length = float(batch.route.legs.sum())
        loop.record(batch.records, batch.route.order, length, self.network.symmetric)
        batch.energies[0] = length + batch.excess
        batch.best = float(batch.records.lengths.min()) + batch.excess
        if self._has_penalties:
            order = self._visits(batch.records.orders[batch.records.lengths.argmin()])
            batch.best = float(self.tour.geometry.legs(order).sum())

    def _cycles(self, run: Run[TourBatch]) -> int:
        limits, cycle = self.job.limits, max(CYCLE_SWEEPS, CYCLE_EACH * self.size)
        steps = cycle * self.size * len(run.batches)
        share = max(limits.shares(steps, cycle, steps / STEPS_A_SECOND))
        return min(max(int(1 / (share or cycle / (self.sweeps or 1))), 1), MAX_CYCLES)

    def _scale(self, legs: Floats) -> float:
        """A typical cost of taking a worse edge."""
        reach, penalty = self.network.reach[0][:5], self._reduction[1]
        is_road = abs(reach) < penalty
        farthest = reach.max(axis=0, where=is_road, initial=-math.inf)
        nearest = reach.min(axis=0, where=is_road, initial=math.inf)
        for spreads in (farthest - nearest, abs(legs[abs(legs) < penalty])):
            if (spreads := spreads[spreads > 0]).size:
                return float(
                    np.minimum(spreads, np.quantile(spreads, OUTLIERS, method="lower")).mean()
                )
        return 1.0

    def _visits(self, order: NDArray[Any]) -> Ints:
        """A tour of the network in the user's numbers: from city 0, and in one fixed direction."""
        place = np.empty(self.cities, np.int64)
        place[order] = np.arange(self.cities)
        visits = np.argsort(place[self._survey[1]], kind="stable")
        visits = np.roll(visits, -visits.argmin())
        if self.network.symmetric and self.size > 2 and visits[1] > visits[-1]:
            visits[1:] = visits[:0:-1]
        return visits
