"""The search as a kernel: its start, its temperatures, its end and its result."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core import checks
from anneal.core.capacity import MAX_SERIAL_REPLICAS, require_memory
from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.limits import Status
from anneal.core.protocols import Floats
from anneal.core.run import Run, Stage
from anneal.landscapes.landscape import Landscape
from anneal.landscapes.probe import Probe
from anneal.landscapes.search.cube import HORIZON, Cube
from anneal.landscapes.search.evaluator import Evaluator
from anneal.landscapes.search.feasibility import ConstraintScales
from anneal.landscapes.search.lattice import count_points
from anneal.landscapes.search.margins import Margins
from anneal.landscapes.search.minima import is_as_good, is_same
from anneal.landscapes.search.mover import Mover
from anneal.landscapes.search.own_move import as_displacement
from anneal.landscapes.search.points import Point, Tally
from anneal.landscapes.search.searcher import Searcher, Underway
from anneal.landscapes.search.walk import LocalSearch, Walk
from anneal.schedules import Linear

HEAT = 0.6  # the first temperature, as a share of the typical gap between minima
MOST_VARIABLES = 3000  # for which a d × d array of differences is still of a modest size
ENUMERATED = 2000  # the most points of an integer box that are simply all tried
SEEKING = 1000  # the calls that look for a finite value before the function is declared broken
PATH_LENGTH = 1000  # more than a plot can show
REPEATS = 8  # the calls that tell noise from a changed objective

# The calls a variable of a run with no limit, which trade cost against the chance of a miss:
CALLS = 1500  # as a rule
FEWEST_CALLS = 500  # if at least `AGREED` descents from fresh starts have all found one minimum
MOST_CALLS = 20_000  # while it still improves, or has a target to reach
AGREED = 10


class Search(Kernel[Searcher]):
    """Minimizes a `Landscape`. A step is one iteration: of a descent, say, or of a population."""

    local = True
    stages = 40

    def __init__(self, landscape: Landscape, job: Job) -> None:
        self.box, self.job = landscape.box, job
        self.starts = None if job.x0 is None else self.box.starts(job.x0, job.replicas)
        self.replicas = job.replicas or (1 if self.starts is None else len(self.starts))
        checks.count("replicas", self.replicas, 1, MAX_SERIAL_REPLICAS)
        request = f"{self.replicas:,} replicas of {self.box.size:,} variables"
        require_memory(request, 32 * self.replicas * self.box.size)
        self.cube = Cube(self.box, None if self.starts is None else self.starts[0])
        self.probe = Probe(landscape.objective, landscape.constraints)
        self.displace = None if job.move is None else as_displacement(job.move, self.box)
        self.size = max(self.cube.size, 1)
        if self.size > MOST_VARIABLES and (
            not landscape.objective.jac or landscape.constraints or self.cube.integers.size
        ):
            raise ValueError(
                f"The search takes at most {MOST_VARIABLES} variables, got {self.size}. For more, "
                "give jac= and no constraints or integers, or pass polish=False."
            )
        affordable = min(ENUMERATED, job.limits.evals_for(self.replicas - 1, self.replicas))
        self.enumerates = count_points(self.cube) <= max(affordable, 1)
        self._underway: dict[int, Underway] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_underway": {}}

    def start(self, run: Run[Searcher]) -> None:
        """Give each replica a seed, its start and its share of the budget."""
        cube, rng = self.cube, run.rng
        margins = self._measure_margins(rng)
        for index in range(self.replicas):
            if self.starts is not None:
                u = cube.from_box(self.starts[index % len(self.starts)])
            else:
                u = cube.scatter(1, rng)[0] if index else cube.middle(rng)
            unseen = Point(u, math.inf, math.inf)
            searcher = Searcher(
                energies=np.array([math.inf]),
                budget=self.job.limits.evals_for(index, self.replicas),
                walk=Walk(rng.integers(2**32, size=4).tolist(), Tally(unseen), unseen),
                tally=Tally(unseen),
                margins=margins,
            )
            run.batches.append(searcher)

    def _measure_margins(self, rng: Generator) -> Margins | None:
        if not self.probe.constraints:
            return None
        return Margins.measure(self.probe.constraints, self.cube.to_box(self.cube.scatter(8, rng)))

    def migrate_run(self, run: Run[Searcher]) -> None:
        """Add the charge for rescaling, and judge the best points by today's tolerances."""
        for batch in run.batches:
            walk = batch.walk
            if walk.charges:
                walk.charges = walk.charges | {"rescale": min(walk.charges.values())}
            if batch.margins is not None:
                batch.tally, walk.tally = (
                    self._recompute_violation(t, batch.margins) for t in (batch.tally, walk.tally)
                )
                batch.publish(batch.tally)
        if run.status is not None and run.status >= 0:
            self.finish(run)

    def _recompute_violation(self, tally: Tally, margins: Margins) -> Tally:
        if not (tally.maxcv and Margins.tolerates(tally.best.violation)):
            return tally
        x, constraints = self._get_vector(tally), self.probe.constraints
        scales = ConstraintScales(constraints, margins, self.box).get_scales(x)
        violation = margins.violation(np.concatenate([c.values(x) for c in constraints]), scales)[0]
        return dataclasses.replace(tally, best=dataclasses.replace(tally.best, violation=violation))

    def cooling(self, run: Run[Searcher]) -> Cooling:
        """Linearly to zero, from a share of the gap between neighbouring minima, once known."""
        walks = [batch.walk for batch in run.batches]
        gap = max(walk.typical_gap for walk in walks)
        hot = min(max(HEAT * gap or walks[0].grain.spread / 100, 1e-300), 1e300)
        return Cooling(hot, hot / 100, Linear(hot if gap else 0.0, 0.0))

    def stride(self, run: Run[Searcher], steps: int) -> int:
        """Short at first, when the callback has most to report, and where the run might end."""
        if self.job.limits.given:
            return min(steps, 1 + run.step // 2)
        is_early = run.total("evals") < FEWEST_CALLS * self.size / 4
        return 1 + run.step // (2 if is_early else 32)

    def advance(self, batch: Searcher, stage: Stage, last: int, host: Host) -> None:
        """Take steps of the move under way, and of those that follow."""
        going = True
        while going and batch.step < last and not self._is_exhausted(batch):
            move = self._underway.pop(id(batch), None)
            if move is None or move.walk is not batch.walk:
                move = self._begin(batch)
            if going := move.advance(batch, stage, last, host):
                self._underway[id(batch)] = move
        if self._is_exhausted(batch):
            batch.status = Status.EXHAUSTED
        elif batch.evals >= batch.budget:
            batch.status = Status.MAX_EVALS

    def _is_exhausted(self, batch: Searcher) -> bool:
        return self.enumerates and batch.walk.has_enumerated

    def _begin(self, batch: Searcher) -> Underway:
        walk = batch.walk
        f = Evaluator(
            self.probe,
            self.cube,
            batch.margins,
            tally=walk.tally,
            journal=walk.journal,
            budget=batch.budget,
            goal=self.job.limits.goal,
        )
        anchored = self.starts is not None
        mover = Mover(walk, f, keep=self.job.keep, anchored=anchored, displace=self.displace)
        return Underway(walk, mover, mover.enumerate() if self.enumerates else mover.move())

    def gather(self, run: Run[Searcher]) -> None:
        """Note the path, and end a run with no limit once every replica has done enough."""
        if run.total("evals") >= SEEKING and not self.enumerates:
            self._require_a_value(run)
        if not (self.job.limits.given or self.enumerates):
            share = min(batch.evals / self._enough(batch) for batch in run.batches)
            run.progress = min(max(run.progress, share), 1.0)
            run.status = Status.FINISHED if share >= 1 else None
        if self.box.size == 2:
            batch = run.batches[0]
            x = self.cube.to_box((batch.walk.current if batch.proposed else batch.tally.best).u)
            if not batch.path or batch.path[-1].tolist() != x.tolist():
                batch.path = [*batch.path[:: 1 + (len(batch.path) >= PATH_LENGTH)], x]

    def _enough(self, batch: Searcher) -> float:
        """The calls after which a replica with no limit may stop."""
        walk, tally = batch.walk, batch.tally
        if self.job.limits.target is not None:
            return MOST_CALLS * self.size
        agreed = AGREED <= walk.minima.descents == _count_hits(walk, self.cube, tally.best)
        agreed &= self._get_multimodal_search(batch) is None
        is_sure = agreed and not tally.is_flat and self.job.keep == 1
        improved = batch.evals if walk.is_better(tally.best, walk.tally.best) else walk.improved_at
        least = (FEWEST_CALLS if is_sure else CALLS) * self.size
        return min(max(least, 1.25 * improved), MOST_CALLS * self.size)

    def finish(self, run: Run[Searcher]) -> None:
        """A run that found nothing feasible, or ran off to infinity, has failed."""
        if run.total("evals"):
            self._require_a_value(run)
            if not Margins.tolerates(self._best(run).violation):
                run.status = Status.INFEASIBLE
            elif self._ran_off(run):
                run.status = Status.UNBOUNDED

    def _require_a_value(self, run: Run[Searcher]) -> None:
        if self._best(run).violation == math.inf:
            walk = run.batches[0].walk
            example = f", such as x = {self.cube.to_box(walk.current.u)}"
            if walk.journal and not self.enumerates:
                example += f", where it gave {np.ravel(walk.journal[0][1][0])[0]}"
            raise ValueError(
                f"The objective gave NaN or +inf at all {run.total('evals')} points that were "
                f"tried{example}. Give an x0 at which it is finite, or narrower bounds."
            )

    def _best(self, run: Run[Searcher]) -> Point:
        return min(batch.tally.best for batch in run.batches)

    def _ran_off(self, run: Run[Searcher]) -> bool:
        return bool((abs(self._best(run).u) > HORIZON / 2).any())

    def _get_vector(self, tally: Tally) -> Floats:
        return self.cube.to_box(tally.best.u) if tally.x is None else tally.x.copy()

    def _get_best_tally(self, run: Run[Searcher]) -> Tally:
        return min((batch.tally for batch in run.batches), key=lambda tally: tally.best)

    def _get_multimodal_search(self, batch: Searcher) -> LocalSearch | None:
        """The local search, if it has told apart minima that are one at the scale of the box."""
        search = batch.walk.local_search
        return search if search and search.resolves_finer_minima(self.cube) else None

    def _count_descents(self, batch: Searcher, best: Tally) -> tuple[int, int]:
        """The descents from fresh starts, and those of them that ended at the best minimum."""
        if (search := self._get_multimodal_search(batch)) is None:
            return batch.walk.minima.descents, _count_hits(batch.walk, self.cube, best.best)
        cube = search.build_cube(self.box)
        point = dataclasses.replace(best.best, u=cube.from_box(self._get_vector(best)))
        return search.walk.minima.descents, _count_hits(search.walk, cube, point)

    def found(self, run: Run[Searcher], keep: int) -> list[tuple[Any, float]]:
        """The best point ever evaluated, and then the other minima."""
        best = self._get_best_tally(run)
        found = [(self._get_vector(best), best.best.energy)] * (best.best.violation < math.inf)
        sources = [(self.cube, batch.walk) for batch in run.batches if keep > 1]
        searches = filter(None, map(self._get_multimodal_search, run.batches if keep > 1 else ()))
        sources += [(search.build_cube(self.box), search.walk) for search in searches]
        minima = [(point, cube) for cube, walk in sources for point in walk.minima.points]
        for point, cube in sorted(minima, key=lambda pair: pair[0]):
            others = (Point(cube.from_box(x), energy) for x, energy in found)
            if len(found) < keep and not any(is_same(cube, point, other) for other in others):
                found.append((cube.to_box(point.u), point.energy))
        return found

    def details(self, run: Run[Searcher], state: Floats) -> dict[str, Any]:
        """Names, counts, the worst violation, and for two variables the path."""
        best_tally, batches = self._get_best_tally(run), run.batches
        best = best_tally.best
        counts = [self._count_descents(batch, best_tally) for batch in batches]
        descents, hits = map(sum, zip(*counts, strict=True))
        details = self.box.by_label(state) | {"descents": descents, "hits": hits}
        if self._ran_off(run):
            details["note"] = "It kept falling as x grew without end. Give bounds."
        elif run.total("evals") > 1 and all(batch.tally.is_flat for batch in batches):
            details["note"] = "No move changed the energy."
        elif descents > 1 and not best.violation:
            details["note"] = f"{hits} of {descents} independent descents found this minimum."
        if self.probe.objective.jac:
            details["njev"] = sum(batch.tally.gradients for batch in batches)
        if self.probe.constraints:
            details["maxcv"] = best_tally.maxcv
            details["skipped_count"] = sum(batch.tally.skipped for batch in batches)
        if self.box.size == 2:
            path = np.array([*batches[0].path, state])
            seen = np.vstack([path, self.cube.to_box(self.cube.corner + np.array([[0.0], [1.0]]))])
            details |= {"path": path, "bounds": np.column_stack([seen.min(0), seen.max(0)])}
        return details

    def energy_drift(self, run: Run[Searcher]) -> float:
        """The change at the best point, unless repeated calls there vary about as much."""
        best, grain = self._best(run), run.batches[0].walk.grain
        if not math.isfinite(best.energy):
            return 0.0
        x, objective = self._get_vector(self._get_best_tally(run)), self.probe.objective
        drift = abs(objective.energy(x) - best.energy)
        if drift <= 100 * grain.precision * abs(best.energy) + 1e-15 * min(grain.spread, 1.0):
            return 0.0
        noise = np.ptp([objective.energy(x) for _ in range(REPEATS)])
        return 0.0 if drift <= 10 * max(noise, grain.jitter) else drift

    def find_changed_definition(self, run: Run[Searcher]) -> str:
        """Measure the constraints again at the points where the run first did."""
        stored = run.batches[0].margins
        seed = run.rng.bit_generator.seed_seq
        first, second = (self._measure_margins(np.random.default_rng(seed)) for _ in range(2))  # type: ignore[arg-type]
        if stored is None or first is None or second is None:
            return "" if stored is first else "constraints"
        is_noisy = not _are_close(first, second)
        return "" if is_noisy or _are_close(stored, first) else "constraints"


def _are_close(first: Margins, second: Margins) -> bool:
    a, b = (np.concatenate([m.rows, m.bounds, m.weights, m.equal]) for m in (first, second))
    return a.size == b.size and np.allclose(a, b, rtol=1e-9, atol=0)


def _count_hits(walk: Walk, cube: Cube, best: Point) -> int:
    minima, tolerance = walk.minima, walk.tolerance(best.energy)
    found = minima.lowest is not None and is_as_good(cube, minima.lowest, best, tolerance)
    return minima.hits if found else 0
