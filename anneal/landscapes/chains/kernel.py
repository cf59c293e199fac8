"""The kernel that walks on a function of a vector: it samples, or anneals by the textbook."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core import checks
from anneal.core.capacity import MAX_SERIAL_REPLICAS, require_memory
from anneal.core.clock import now
from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.protocols import Bools, Floats
from anneal.core.run import Run, Stage
from anneal.landscapes.chains.annealing import (
    VectorAnneal,
    judge,
    measure_temperatures,
    move_to_origin,
    reweigh,
)
from anneal.landscapes.chains.assembly import normal_atlas
from anneal.landscapes.chains.chain import Driver, VectorChain
from anneal.landscapes.chains.charts import plain_chart
from anneal.landscapes.chains.diagnosis import (
    describe_pole,
    diagnose_chains,
    find_changed_definition,
)
from anneal.landscapes.chains.groups import ChainGroups, GroupedWarmup
from anneal.landscapes.chains.menu import COORDINATE, GLIDE, LEAP, parse_menu
from anneal.landscapes.chains.space import FIRST_STEP, Space
from anneal.landscapes.chains.walker import TALLY
from anneal.landscapes.chains.warmup import Warmup, default_steps
from anneal.landscapes.landscape import Landscape
from anneal.states.best import distinct
from anneal.states.measuring import Block, Meter, numbers

CHAINS = 4
VARIABLES_A_STEP = 10  # a sweep of moves in all variables has a step for each so many
CLOSE_FIT = 16  # variables up to which a good fit gives nearly independent draws
HORIZON = 1e100  # no density lies beyond it, and squares do not overflow within it
BLOCK = 2**20  # numbers that one call of the loop may hold: memory against the cost of a call
ANNEALING_GAIN = 0.1  # on the ln of a radius, for each step: keeping up with cooling against noise
ADAPTATION_SHARE = 0.4  # of the time that is left, at most, for one fit
MAX_KEEP = 10_000  # each new one of the best costs a pass over them all
SWEEPS = 2000  # of an anneal with no limit


class Chains(Kernel[VectorChain]):
    """Metropolis chains in a box, each a batch of its own."""

    def __init__(self, landscape: Landscape, job: Job) -> None:
        box, measure = landscape.box, job.measure
        if any(constraint.has_equalities for constraint in landscape.constraints):
            way = "Solve it for one variable" if measure else "Leave out polish=False"
            raise ValueError(f"A random step never meets an equality constraint. {way}.")
        if measure and not box.free.any():
            raise ValueError("Equal bounds fix every variable, so there is nothing to sample.")
        if job.keep > MAX_KEEP:
            raise ValueError(f"With polish=False, keep may be at most {MAX_KEEP}, got {job.keep}.")
        if (
            measure
            and measure.temperature == math.inf
            and not (box.closed.all() or landscape.constraints)
        ):
            raise ValueError(
                f"At an infinite temperature, {box.name(int(box.closed.argmin()))} has no "
                "distribution, since its bounds are open. Give finite bounds, or a finite "
                "temperature."
            )
        replicas = checks.count("replicas or chains", job.replicas or 1, 1, MAX_SERIAL_REPLICAS)
        request = f"{replicas:,} chains of {box.size:,} variables with keep={job.keep:,}"
        require_memory(request, replicas * box.size * (200 + 8 * job.keep))
        self.job, self.labels = job, box.labels
        fixed = np.flatnonzero(~box.free).tolist()
        names = [f"x[{i}]" for i in fixed] + [str(box.labels[i]) for i in fixed if box.labels]
        self.constant = dict.fromkeys(names, True)
        self.space = Space(landscape, excludes_bounds=measure is not None)
        self.starts = None if job.x0 is None else box.starts(job.x0, job.replicas)
        menu = parse_menu(job, box, has_jac=landscape.objective.jac is not False)
        self.driver = Driver(self.space, menu, is_sampling=measure is not None)
        self.compiled = not self.driver.calls_python

        variables = self.size = max(len(self.space.free), 1)
        if measure is None:
            self.sweeps = SWEEPS
            return
        kinds = menu.dishes["kind"][menu.dishes["share"] > 0]
        if (kinds != COORDINATE).any():
            self.size = 1 if menu.serves(GLIDE) else math.ceil(variables / VARIABLES_A_STEP)
        self.fitted = menu.serves(LEAP) and variables <= CLOSE_FIT
        self.stages, self.warmup = 20, math.ceil(default_steps(variables, menu) / self.size)
        sweeps = self.warmup if measure.warmup is None else measure.warmup
        self.meter = Meter(measure.observables, None)
        self.teacher = Warmup(sweeps * self.size, variables, menu)
        self.groups = GroupedWarmup(self.teacher, self.driver)

    def start(self, run: Run[VectorChain]) -> None:
        """Find each chain a finite start; when annealing, measure the temperatures."""
        job, starts = self.job, self.starts
        given = 1 if starts is None else len(starts)
        count = job.replicas or (given if given > 1 or job.measure is None else CHAINS)
        count = min(count, job.limits.max_evals or count)
        deadline = now() + (job.limits.time_limit or math.inf)
        for index, rng in enumerate(run.rng.spawn(count)):
            if index and job.measure is None and (now() > deadline or run.best <= job.limits.goal):
                break
            point = self.space.random_point(rng) if starts is None else starts[index % given]
            budget = job.limits.evals_for(index, count)
            run.batches.append(self._chain(point, budget, deadline, rng))
        if job.measure is None:
            for chain in run.batches:
                judge(chain)
            run.tuning = measure_temperatures(self.driver, run.batches[0], job, deadline)
            origins = itertools.repeat(None) if starts is None else itertools.cycle(starts)
            if move_to_origin(self.space, run.batches[0], next(origins)):
                for chain in run.batches[1:]:
                    move_to_origin(self.space, chain, next(origins))
                run.tuning = measure_temperatures(self.driver, run.batches[0], job, deadline)
        else:
            self.groups.start_warmup(run)

    def cooling(self, run: Run[VectorChain]) -> Cooling:
        """The temperatures that a short quench measured."""
        return run.tuning.descent.cooling()  # type: ignore[no-any-return]

    def stride(self, run: Run[VectorChain], steps: int) -> int:
        """A window of the warm-up; under a time limit, no more than the engine would take."""
        if self.job.measure is None:
            return steps
        left: int = run.tuning.lessons[0].end - run.step
        return min(steps, left) if self.job.limits.time_limit else left

    def advance(self, batch: VectorChain, stage: Stage, last: int, host: Host) -> None:
        """Run the loop, and keep what it recorded."""
        measure, tally, size = self.job.measure, batch.tally[0], len(batch.x)
        last, columns = min(last, batch.step + BLOCK // (size + 1) + 1), 1 + size
        if stage.thin:
            tally["origin"] = batch.step - (batch.step - stage.start) % stage.thin
            tally["thin"], tally["least_gain"], tally["scouting"] = stage.thin, 0.0, 0
        elif self.driver.glides:
            columns += size
        count = max(last - int(tally["origin"]), 0) // int(tally["thin"]) if measure else 0
        rows, tally["rows"] = np.empty((count, columns)), 0
        try:
            self.driver.advance(batch, stage, last, rows)
        except OverflowError as error:
            if measure:
                error.add_note(f"A chain may be running away. {self._runaway(batch)}")
            raise
        if measure is None:
            judge(batch)
        elif tally["halted"]:
            raise ValueError(f"A chain ran away. {self._runaway(batch)}")
        elif not stage.thin:
            if self.driver.glides and stage.start < self.teacher.scouting:
                self.driver.fill_slopes(batch, rows)
            batch.history.append(rows)
        elif count:
            if self.space.has_continuous_bounds:
                near = self.space.count_near_bounds(rows[:, 1:])
                batch.pole_counts = near if batch.pole_counts is None else batch.pole_counts + near
            batch.measured.append(self._block(rows, float(stage.temperatures[-1])))

    def gather(self, run: Run[VectorChain]) -> None:
        """Learn, in a warm-up; note the path, in an anneal."""
        assert run.stage is not None
        if self.job.measure is None:
            run.tuning.note_point(self.space.points(run.batches[0].x))
            reweigh(run.batches, self.driver.menu)
        elif not run.stage.thin and all(chain.step == run.stage.end for chain in run.batches):
            if self.driver.glides and run.stage.start < self.teacher.scouting <= run.step:
                self.driver.check_gradient(run.batches)
            self.groups.gather(run, float(run.stage.temperatures[-1]), self._get_deadline(run))

    def settled(self, run: Run[VectorChain]) -> bool:
        """Whether the energy has stopped falling, and the fits have stopped improving."""
        return all(lessons.calm >= 2 for lessons in run.tuning.lessons)

    def end_warmup(self, run: Run[VectorChain], temperature: float) -> None:
        """Join the proposals of all modes."""
        self.groups.end_warmup(run, temperature, self._get_deadline(run))

    def _get_deadline(self, run: Run[VectorChain]) -> float:
        """The clock time by which adaptation must end, so that time is left for draws."""
        return now() + ADAPTATION_SHARE * ((self.job.limits.time_limit or math.inf) - run.seconds)

    def diagnose_run(self, run: Run[VectorChain]) -> str:
        """Whether draws accumulate within round-off of a bound."""
        return diagnose_chains(run, self.space)

    def migrate_run(self, run: Run[VectorChain]) -> None:
        """Format 1 adapted all chains together."""
        if self.job.measure is not None:
            run.tuning = ChainGroups([list(range(len(run.batches)))], [run.tuning], [])

    def restart_from_best(self, run: Run[VectorChain]) -> None:
        """Put each chain at its lowest point."""
        for chain in run.batches:
            row = chain.lowest[chain.lowest[:, -1].argmin()]
            chain.move_to(row[:-1][self.space.free], float(row[-1]))
            chain.tally["budget"], chain.tally["halted"] = chain.budget, 0

    def find_changed_definition(self, run: Run[VectorChain]) -> str:
        """Compare the bounds, the constraints and the observables with the stored states."""
        return find_changed_definition(run, self.space, self.meter if self.job.measure else None)

    def found(self, run: Run[VectorChain], keep: int) -> list[tuple[Any, float]]:
        """The lowest points that were evaluated."""
        rows = np.concatenate([chain.lowest for chain in run.batches])
        pairs = ((row[:-1], float(row[-1])) for row in rows if row[-1] < math.inf)
        return distinct(pairs, keep).pairs()

    def details(self, run: Run[VectorChain], state: Any) -> dict[str, Any]:
        """The variables by name, and in two variables the path."""
        box = self.space.box
        details = box.by_label(state)
        if isinstance(run.tuning, VectorAnneal):
            details |= run.tuning.details(box, run.batches[0], state)
        return details

    def exchange(self, first: VectorChain, second: VectorChain, where: Bools) -> None:
        """Swap the two chains' points, with their energies and gradients."""
        if where[0]:
            first.x, second.x = second.x, first.x
            first.slope, second.slope = second.slope, first.slope
            first.energies, second.energies = second.energies, first.energies
            for chain in (first, second):
                chain.tally["energy"], chain.tally["log_q"] = chain.energies, math.nan

    def energy_drift(self, run: Run[VectorChain]) -> float:
        """The change at a few chains' points, beyond the noise between calls at the same point."""
        objective, drift = self.space.landscape.objective, 0.0
        for chain in run.batches[:CHAINS]:
            point, stored = self.space.points(chain.x), float(chain.energies[0])
            again = [objective.energy(point)]
            if again[0] != stored:
                again += [objective.energy(point) for _ in range(4)]
                slack = 10 * (max(again) - min(again)) + 1e-12 * abs(stored)
                change = abs(again[0] - stored)
                drift = max(drift, 0.0 if change <= slack else change if change > 0 else math.inf)
        return drift

    def _chain(self, point: Floats, budget: float, deadline: float, rng: Generator) -> VectorChain:
        space, measure = self.space, self.job.measure
        point, energy, evals = space.finite_near(point, budget, deadline, rng)
        scales = FIRST_STEP * space.extent(point)
        variables, x = space.variables(np.maximum(scales, space.box.integral)), point[space.free]
        lowest = np.full((self.job.keep, point.size + 1), math.nan)
        lowest[:, -1] = math.inf
        lowest[0] = [*point, energy]
        tally = np.zeros(1, TALLY)
        settings = {
            "key": rng.integers(2**64, dtype=np.uint64),
            "energy": energy,
            "log_q": math.nan,
            "evals": evals,
            "invalid": evals - 1,
            "budget": budget,
            "threshold": lowest[:, -1].max(),
            "goal": -HORIZON if measure else self.job.limits.goal,
            "horizon": HORIZON if measure else math.inf,
            "least_gain": 1e-3 if measure else ANNEALING_GAIN,
            "scouting": self.teacher.scouting if measure else 0,
        }
        for name, value in settings.items():
            tally[name] = value
        return VectorChain(
            energies=np.array([energy]),
            best=energy,
            evals=evals,
            invalid=evals - 1,
            budget=budget,
            tally=tally,
            variables=variables,
            x=x,
            slope=np.full(x.size, math.nan),
            lowest=lowest,
            menu=self.driver.menu.dishes.copy(),
            atlas=normal_atlas(plain_chart(x, space.extent(point)[space.free])),
            noise=rng.spawn(1)[0],
            rng=rng,
        )

    def _block(self, rows: Floats, temperature: float) -> Block:
        assert self.job.measure is not None
        block, points = {"energy": rows[None, :, 0].copy()}, self.space.points(rows[:, 1:])
        for name in self.meter.observables:
            values = [self.meter.observe(name, point, temperature) for point in points.copy()]
            block[name] = numbers(name, values)
        return block | {"state": points[None]} if self.job.measure.keep_draws else block

    def _runaway(self, chain: VectorChain) -> str:
        if (is_near := self.space.count_near_bounds(chain.x[None])).any():
            return f"It seems that {describe_pole(self.space, int(is_near.argmax()))}."
        mistake = (
            "an energy, pass it first, and not as log_density="
            if self.space.landscape.objective.negate
            else "a log density, pass it as log_density="
        )
        return (
            f"It reached x = {self.space.points(chain.x)} and the energy {chain.best:.3g}. If your "
            f"function is {mistake}. Otherwise give bounds, or a proper prior."
        )
