"""One chain as plain data, and the call that takes it through the compiled loop."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numba
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.clock import now
from anneal.core.entry_points import attach_point
from anneal.core.protocols import Floats
from anneal.core.run import Batch, Stage
from anneal.landscapes.chains.atlas import Atlas, Sketch
from anneal.landscapes.chains.calls import VECTOR, entry_point, jitted_address, routine_address
from anneal.landscapes.chains.hamiltonian import glide
from anneal.landscapes.chains.loop import Moves, follow_atlas, foresee, walk
from anneal.landscapes.chains.menu import GLIDE, LEAP, Menu
from anneal.landscapes.chains.own import OwnMove
from anneal.landscapes.chains.space import Space
from anneal.landscapes.chains.walker import Target, Walker

NUDGE = 1e-3  # of a tuned step, for a difference quotient: curvature against round-off

type Compiled = tuple[Callable[..., int], int, int]
"""The loop, and the addresses of its two routines."""

_COMPILED: dict[Any, Compiled] = {}


@dataclass(kw_only=True)
class VectorChain(Batch):
    """A batch of one chain. The fields are those of `Walker` and `Moves`."""

    tally: NDArray[Any]
    variables: NDArray[Any]
    x: Floats
    slope: Floats
    lowest: Floats
    menu: NDArray[Any]
    atlas: Atlas
    noise: Generator
    rng: Generator
    """For the user's own moves."""
    history: list[Floats] = field(default_factory=list)
    """Blocks of the rows recorded in the warm-up's present window."""
    pole_counts: NDArray[np.int64] | None = None
    """For each variable, the draws that lay within round-off of one of its bounds."""

    def move_to(self, x: Floats, energy: float) -> None:
        """Put the chain at `x`, whose energy is known."""
        self.x, self.energies, self.slope = x.copy(), np.array([energy]), np.full(x.size, math.nan)
        self.tally["energy"], self.tally["log_q"] = energy, math.nan


class Driver:
    """Runs the loop on the chains of one job."""

    _compiled: Compiled | None = None

    def __init__(self, space: Space, menu: Menu, *, is_sampling: bool) -> None:
        self.may_wrap = is_sampling and bool(space.box.closed[space.free].any())
        self.space, self.menu, self.objective = space, menu, space.landscape.objective
        self.own = {dish: OwnMove(move, space) for dish, move in menu.own.items()}
        self.glides = menu.serves(GLIDE)
        self.foresees = self.objective.vectorized and menu.serves(LEAP)

    def __getstate__(self) -> dict[str, Any]:
        """Addresses mean nothing in another process."""
        return {key: part for key, part in vars(self).items() if key not in ("jitted", "_compiled")}

    @functools.cached_property
    def jitted(self) -> tuple[int, int] | None:
        """The addresses of the energy and of its gradient, if all that is needed is compiled."""
        objective = self.objective
        if objective.vectorized:
            return None
        energy = jitted_address(objective.function, objective.args, numba.float64)
        gradient = jitted_address(objective.jac, objective.args, VECTOR) if self.glides else 0
        return (energy, gradient) if energy and (gradient or not self.glides) else None

    @property
    def calls_python(self) -> bool:
        """Whether any of the user's code is plain Python."""
        return bool(not self.jitted or self.space.landscape.constraints or self.own)

    def advance(self, chain: VectorChain, stage: Stage, last: int, rows: Floats) -> None:
        """Take `chain` to the step `last`, recording into `rows` as its tally says."""
        fixed, tally = self.space.fixed, chain.tally[0]
        room, whole = np.empty((6, len(chain.x))), np.empty((2, len(fixed)))
        sketch = Sketch(room[0], room[1], room[2], np.empty(len(chain.atlas.parts)))
        walker = Walker(
            tally, chain.variables, chain.x, chain.slope, room[3], room[4],
            fixed, whole[0], whole[1], chain.lowest, rows, sketch, self.space.plain,
        )  # fmt: skip
        callables = self._callables(chain, walker)  # held here while the loop knows their addresses
        addresses = [0 if function is None else id(function) for function in callables]
        if self.jitted:
            addresses[:2] = self.jitted
        sign = 0.0 if not self.jitted else -1.0 if self.objective.negate else 1.0
        target = Target._make((*addresses, sign, self.objective.args if sign else ()))
        try:
            ahead = self._ahead(chain, sketch, last - chain.step) if self.foresees else room[:0]
            parts = target, chain.menu, self.menu.radii, chain.atlas, ahead, room[5], self.may_wrap
            self._compiled = self._compiled or self._compile(Moves(*parts, 0, 0), walker)
            loop, moves = self._compiled[0], Moves(*parts, *self._compiled[1:])
            for first, stop, temperature in stage.pieces(chain.step, last):
                tally["temperature"] = temperature
                noise = chain.noise.standard_exponential(stop - first)
                loop((moves, walker, np.arange(first, stop), temperature, noise))
                if tally["halted"]:
                    break
        except Exception as error:
            if self.jitted:
                attach_point(error, walker.point.copy())
            raise
        finally:
            chain.step, chain.evals, chain.invalid, chain.accepted = tally.item()[:4]
            chain.energies[0], chain.proposed = tally["energy"], chain.step
            chain.best = min(chain.lowest[:, -1].tolist())

    def run_unrecorded_steps(
        self, chain: VectorChain, steps: int, temperature: float, deadline: float
    ) -> None:
        """Take `steps` that count as no part of any stage, with tuning frozen."""
        tally, first = chain.tally[0], chain.step
        stage, accepted = (
            Stage(first, np.array([first + steps]), np.array([temperature])),
            chain.accepted,
        )
        tally["origin"], tally["least_gain"], tally["scouting"] = stage.end, 0.0, 0
        while chain.step < stage.end and not tally["halted"] and now() < deadline:
            last = min(2 * chain.step - first + 1, stage.end)
            self.advance(chain, stage, last, np.empty((0, 0)))
        chain.step = chain.proposed = tally["step"] = first
        chain.accepted = tally["accepted"] = accepted
        tally["key"] = chain.rng.integers(2**64, dtype=np.uint64)  # those step numbers recur

    def fill_slopes(self, chain: VectorChain, rows: Floats) -> None:
        """Add the gradients to `rows` that steps without any have recorded."""
        size = len(chain.x)
        for row in rows:
            gradient = self.objective.gradient(self.space.points(row[1 : 1 + size]))
            row[1 + size :] = gradient[self.space.free]
        chain.tally["evals"] = chain.evals = chain.evals + len(rows) * (self.objective.jac is True)

    def check_gradient(self, chains: list[VectorChain]) -> None:
        """Raise if the gradient has the wrong sign, which would only make chains very slow."""
        landscape = self.space.landscape
        for chain in chains:
            step = NUDGE * chain.variables["scale"] * chain.noise.standard_normal(len(chain.x))
            ends = self.space.points(np.array([chain.x - step, chain.x + step]))
            middle = self.space.points(chain.x)
            if not (self.space.contains(ends).all() and all(map(landscape.allows, ends))):
                continue
            low, high = self.objective.energies(ends).tolist()
            rise = float(self.objective.gradient(middle) @ (ends[1] - ends[0]))
            chain.evals += 2 + (self.objective.jac is True)
            chain.tally["evals"] = chain.evals
            if abs(high - low + rise) < NUDGE * abs(rise):
                raise ValueError(
                    f"jac has the wrong sign at x = {middle}. It must be the gradient of the "
                    "function that you passed, be that an energy or a log density."
                )
            return

    def _compile(self, moves: Moves, walker: Walker) -> Compiled:
        leaps, gil = self.menu.serves(LEAP), self.calls_python
        # No other type varies, and typing them all takes as long as a thousand steps.
        key = numba.typeof(moves.target.args), leaps, self.glides, gil
        if key in _COMPILED:
            return _COMPILED[key]
        dish, follows, glides = moves.menu[0], 0, 0
        if leaps:
            follows = routine_address(follow_atlas, moves.atlas, walker, dish, moves.ahead)
        if self.glides:
            glides = routine_address(glide, moves.target, moves.atlas, walker, dish, moves.force)
        arguments = moves, walker, np.arange(0), 0.0, np.empty(0)
        return _COMPILED.setdefault(key, (entry_point(walk, arguments, gil=gil), follows, glides))

    def _callables(self, chain: VectorChain, walker: Walker) -> list[Callable[[], Any] | None]:
        """The energy, gradient, constraints and own moves, as calls with no arguments."""
        landscape, partial = self.space.landscape, functools.partial
        return [
            partial(self.objective.energy, walker.point),
            partial(self._differentiate, walker) if self.glides else None,
            partial(landscape.allows, walker.point) if landscape.constraints else None,
            partial(self._own_move, chain.rng, walker) if self.menu.own else None,
        ]

    def _differentiate(self, walker: Walker) -> float:
        if self.objective.jac is not True:
            walker.gradient[:] = self.objective.gradient(walker.point)
            return math.nan
        walker.tally["evals"] += 1
        energy, walker.gradient[:] = self.objective.energy_and_gradient(walker.point)
        return energy

    def _own_move(self, rng: Generator, walker: Walker) -> float:
        return self.own[walker.tally["dish"]].propose(walker, rng)

    def _ahead(self, chain: VectorChain, sketch: Sketch, steps: int) -> Floats:
        """The leaps of the next `steps`, priced in one vectorized call."""
        tally, leaps = chain.tally[0], np.empty((steps, len(chain.x)))
        leaps = leaps[: foresee(chain.menu, chain.atlas, tally, sketch, leaps)]
        points = self.space.points(leaps)
        allowed = self.space.contains(points)
        if self.space.landscape.constraints:
            allowed[allowed] = [self.space.landscape.allows(point) for point in points[allowed]]
        energies = np.full(len(leaps), math.inf)
        if allowed.any():
            tally["evals"] += allowed.sum()
            energies[allowed] = self.objective.energies(points[allowed])
        tally["leaps"] = 0
        return np.column_stack([leaps, np.where(np.isnan(energies), math.inf, energies)])
