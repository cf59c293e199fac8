"""The kernel that runs a user's moves: one replica to a batch."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from anneal.core import checks
from anneal.core.capacity import MAX_SERIAL_REPLICAS, require_memory
from anneal.core.clock import now
from anneal.core.kernel import Cooling, Host, Job, Kernel
from anneal.core.limits import Status
from anneal.core.protocols import Bools, Floats
from anneal.core.run import Run, Stage
from anneal.schedules import Constant, needs_measuring
from anneal.states import auditing, interpreted, starting
from anneal.states.best import distinct
from anneal.states.calling import Energy
from anneal.states.copying import clone, elements
from anneal.states.measuring import Meter
from anneal.states.mixture import adapted
from anneal.states.temperatures import QUENCH, costs_among, descent_for, is_falling
from anneal.states.walker import Rules, Walker

CHAINS = 4
# Pairs are for an interpreted and a compiled loop.
STEPS_EACH = 1000, 20_000  # for each element of a state, in a run with no limit
STEPS_RANGE = (20_000, 500_000), (10**6, 3 * 10**7)  # a good answer against a second or so
MIN_SWEEPS = 100
STAGE_STEPS = 2**13, 2**18  # that are worth a stage's fixed cost, where no energy is called
MERGED_STAGES = 4  # at most, to reach that: speed against a coarse trace
AUDIT_STEPS = 200, 20_000  # or AUDIT_SWEEPS if more: drift against the cost of an energy
AUDIT_SWEEPS = 16
CANCELLED = 1e9  # changes this many times the energy have left few of its digits
WARMUP_EACH = 100  # steps for each element, where 1000 sweeps are fewer
SPREAD_EACH = 10  # steps for each element that chains from one start take at T = ∞
SPREAD_HEAT = 4  # in place of ∞, times the temperature, for a move that reads it
CHECK_SHARE = 0.1  # of the budget, at most
PILOT_SHARE = 0.02  # of a replica's budget: seeing rare, cheap moves against steps that only quench
PILOT_STEPS = 20, 2**20  # at least and at most
PILOT_LEGS = 1, 1, 2, 4  # of that share each, for as long as the quench keeps gaining
MEMORY = 0.5  # the weight that earlier stages keep in a mixture's record: noise against lag


class OwnKernel(Kernel[Walker]):
    """Minimizes or samples with moves of any kind, compiled if they all are."""

    describe_state: Callable[[Any], dict[str, Any]] | None = None
    """Gives the result's labelled form of a state, for a built-in model with a custom move."""

    def __init__(
        self,
        job: Job,
        energy: Energy,
        move: Any,
        start: starting.Start | None = None,
        size: int = 1,
        observables: Mapping[str, Callable[[Any], Any]] | None = None,
    ) -> None:
        checks.refuse("a state of your own, whose run ends with a quench", polish=job.polish)
        checks.count("replicas or chains", job.replicas or 1, 1, MAX_SERIAL_REPLICAS)
        self.job, self.first_state, self.size, measure = job, start, size, job.measure
        self.rules = Rules.of(energy, move, 0 if measure else job.keep, job.limits.goal)
        self.starts, self.spent = starting.split(job, energy)
        # A move that reads the temperature may divide by it, or scale its steps by it.
        self.thermal = any("temperature" in member.hints for member in self.rules.members)
        model = self.starts[0]
        if model is None and start:  # only its size and type count
            model = start(starting.new_walker(self.rules, np.random.default_rng(0), 0).generator())
        self.compiled = self.rules.compiles(model)
        if self.compiled:
            self.rules = self.rules._replace(snapshot=clone, copy=clone)
        self.sums = self.rules.snapshot is clone
        self.elements = size if size > 1 else max(elements(model), 1)
        request = f"{job.replicas or 1:,} replicas of {self.elements:,} elements"
        require_memory(request, (job.replicas or 1) * 2 * self.elements)
        fewest, most = STEPS_RANGE[self.compiled]
        steps = min(max(STEPS_EACH[self.compiled] * self.elements, fewest), most)
        self.sweeps = max(math.ceil(steps / size), MIN_SWEEPS)
        self.warmup = max(self.warmup, WARMUP_EACH * self.elements // size)
        self.meter = None
        if measure:
            copy = self.rules.snapshot if measure.keep_draws else None
            self.meter = Meter({**(observables or {}), **measure.observables}, copy)

    def start(self, run: Run[Walker]) -> None:
        job, rules, limits, awake = self.job, self.rules, self.job.limits, self._within(1)
        several = len(self.starts) > 1
        count = job.replicas or (len(self.starts) if several else CHAINS if job.measure else 1)
        count = min(count, limits.max_evals or count)
        temperature = job.measure.temperature if job.measure else 1.0
        for index in range(count):
            walker = starting.new_walker(rules, run.rng, limits.evals_for(index, count))
            walker.evals = 0 if index else self.spent
            x0 = self.starts[index if several else 0]
            starting.place(rules, walker, x0, self.first_state, temperature, awake)
            run.batches.append(walker)
            if walker.best <= rules.goal or not (job.measure or awake()):
                return
        first = run.batches[0]
        evals = min(max(CHECK_SHARE * first.budget, 3), self._left(first))
        starting.spot_check(rules, first, evals, temperature, self._within(CHECK_SHARE))
        if job.measure and job.measure.warmup != 0 and job.x0 is not None and not several:
            for walker in run.batches[1:]:
                self._spread(walker, temperature, self._within(CHECK_SHARE / count))
        elif not job.measure and needs_measuring(self.job.schedule):
            self._pilot(run)

    def cooling(self, run: Run[Walker]) -> Cooling:
        # Until a move changes the energy there is no scale, and nothing to climb.
        return (
            run.tuning.cooling() if run.tuning else Cooling(1.0, 1.0, Constant(float(self.thermal)))
        )

    def stride(self, run: Run[Walker], steps: int) -> int:
        return max(steps, min(STAGE_STEPS[self.compiled] * self.sums, MERGED_STAGES * steps))

    def advance(self, batch: Walker, stage: Stage, last: int, host: Host) -> None:
        left = self._left(batch)
        self._walk(
            batch, stage, int(min(last, batch.step + left)), self.meter if stage.thin else None
        )
        if self._left(batch) <= 0:
            batch.status = Status.MAX_EVALS

    def gather(self, run: Run[Walker]) -> None:
        interval = max(AUDIT_STEPS[self.compiled], AUDIT_SWEEPS * self.size) * self.job.keep
        for walker in run.batches:
            due = walker.evals - walker.audited >= interval
            due |= walker.travel > CANCELLED * abs(walker.energy) or walker.best <= self.rules.goal
            if self.sums and due and self._left(walker) > self.rules.keep:
                auditing.audit(self.rules, walker)
            if self.rules.keep and len(self.rules.members) > 1:
                weights = [member.weight for member in self.rules.members]
                walker.mix[0] = adapted(weights, walker.mix[1], walker.mix[2]).cumsum()
                walker.mix[1:] *= MEMORY
        varied = any(walker.varied for walker in run.batches)
        if self.rules.keep and not run.tuning and varied and needs_measuring(self.job.schedule):
            self._pilot(run)

    def finish(self, run: Run[Walker]) -> None:
        if not self.rules.keep or run.status in (Status.CALLBACK, Status.UNBOUNDED):
            return
        for walker in filter(self._reserve, run.batches):
            if self.sums and run.status == Status.MAX_EVALS:  # all that was held back is used
                if walker.unsaved:
                    walker.save(self.rules)
                walker.exact = math.inf
            if self.sums and (walker.best != walker.exact or run.status != Status.TIME_LIMIT):
                auditing.audit(self.rules, walker)
            elif not self.sums and run.status not in (Status.TARGET, Status.TIME_LIMIT):
                auditing.verify(self.rules, walker)

    def found(self, run: Run[Walker], keep: int) -> list[tuple[Any, float]]:
        best = distinct((pair for walker in run.batches for pair in walker.bests()), keep)
        return [(self.rules.copy(state), energy) for state, energy in best.pairs()]

    def details(self, run: Run[Walker], state: Any) -> dict[str, Any]:
        varied = any(walker.varied for walker in run.batches)
        details = self.describe_state(state) if self.describe_state else {}
        if varied or not (self.rules.keep and run.total("proposed")):
            return details
        return details | {"note": "No move changed the energy, other than to NaN or +inf."}

    def restart_from_best(self, run: Run[Walker]) -> None:
        for walker in run.batches:
            state, energy = walker.bests()[0]
            walker.state = self.rules.snapshot(state)
            walker.energy = walker.energies[0] = energy

    def exchange(self, first: Walker, second: Walker, where: Bools) -> None:
        if where[0]:
            for name in ("state", "energy", "energies", "travel"):
                mine, theirs = getattr(first, name), getattr(second, name)
                setattr(first, name, theirs)
                setattr(second, name, mine)

    def energy_drift(self, run: Run[Walker]) -> float:
        return max((auditing.drift(self.rules, walker) for walker in run.batches), default=0.0)

    def _walk(
        self,
        walker: Walker,
        stage: Stage,
        last: int,
        meter: Meter | None = None,
        record: list[Floats] | None = None,
    ) -> None:
        if self.compiled:
            from anneal.states import compiled  # Numba's array code is slow to import

            compiled.walk(self.rules, walker, stage, last, meter, record)
        else:
            interpreted.walk(self.rules, walker, stage, last, meter, record)

    def _aside(
        self, walker: Walker, steps: int, temperature: float, awake: Callable[[], bool]
    ) -> list[Floats]:
        """Take `steps` that belong to no stage, and return their energy changes."""
        counters = walker.step, walker.proposed, walker.accepted
        first, record = walker.step, list[Floats]()
        stage = Stage(first, np.array([first + steps]), np.array([temperature]))
        while walker.step < stage.end and walker.best > self.rules.goal and awake():
            last = min(2 * walker.step - first + 1, stage.end)
            self._walk(walker, stage, last, record=record)
        walker.step, walker.proposed, walker.accepted = counters
        walker.key = int(walker.noise_rng.integers(2**63))  # those steps will be counted again
        return record

    def _spread(self, walker: Walker, temperature: float, awake: Callable[[], bool]) -> None:
        hot = temperature * (SPREAD_HEAT if self.thermal else math.inf)
        self._aside(walker, SPREAD_EACH * self.elements, hot, awake)
        if self.sums:
            auditing.audit(self.rules, walker)

    def _pilot(self, run: Run[Walker]) -> None:
        """Quench one replica, and fit the temperatures to what it costs to leave its state."""
        walker, limits = run.batches[0], self.job.limits
        sweeps = limits.sweeps or (math.inf if limits.given else self.sweeps or 0)
        budget = min(sweeps * self.size, walker.budget)
        deltas, hurried = np.empty(0), False
        for leg in PILOT_LEGS:
            share = leg * PILOT_SHARE
            steps = min(max(share * budget, PILOT_STEPS[0]), PILOT_STEPS[1], self._left(walker) / 2)
            awake = self._within(share / len(run.batches))
            record = self._aside(walker, int(steps), float(self.thermal), awake)
            deltas = np.concatenate([deltas, *record])
            telling = not self.thermal and sum(map(len, record)) < PILOT_STEPS[1]  # a full share
            hurried = telling and is_falling(deltas, walker.energy)
            if not hurried:
                break
        firsts = np.array([other.varied for other in run.batches])
        for part in (*np.array_split(deltas[::-1], 2), firsts):  # the later the better
            if (costs := costs_among(part, walker.energy)).size:
                run.tuning = descent_for(costs, 0.0 if self.thermal else QUENCH, hurried=hurried)
                return
        for other in run.batches:  # all was round-off
            other.varied = 0.0

    def _within(self, share: float) -> Callable[[], bool]:
        """A function that says whether less than `share` of the time limit has passed since now."""
        end = now() + share * (self.job.limits.time_limit or math.inf)
        return lambda: now() < end

    def _reserve(self, walker: Walker) -> int:
        """The calls that are held back for `finish`; none from a budget too small for them."""
        calls = self.rules.keep + 1 if self.sums else 2
        return calls if walker.budget >= 4 * calls else 0

    def _left(self, walker: Walker) -> float:
        return walker.budget - self._reserve(walker) - walker.evals
