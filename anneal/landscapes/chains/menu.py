"""A user's `move`, as the table of dishes that the compiled loop chooses from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from anneal.core.kernel import Job
from anneal.core.protocols import Floats, Move
from anneal.landscapes.box import Box
from anneal.landscapes.chains.moves import (
    BY_NAME,
    Adaptive,
    Coordinate,
    Gaussian,
    Gibbs,
    Hamiltonian,
    Shift,
    Uniform,
)
from anneal.states.calling import reads_temperature
from anneal.states.mixture import Mixture, weighted

COORDINATE, UNIFORM, GAUSSIAN, LEAP, TURN, GLIDE, GIBBS, OWN = range(8)

DISH = np.dtype(
    [(name, np.int64) for name in ("kind", "tuned", "adaptive", "tried", "taken")]
    + [(name, float) for name in ("share", "factor", "most", "aim", "duration", "travel")]
)
"""A kind of step. If `tuned`, its `factor` moves, up to `most`, toward the acceptance rate `aim`.
The `adaptive` ones divide their joint share anew during the warm-up."""

ANNEALING = Mixture(Coordinate(), Uniform(), weights=[3, 1])  # separable wells against valleys
HOP = 0.25  # of the box, for a hop with no radius: other basins against losing this one's virtues


class Menu(NamedTuple):
    """The dishes, of which the first is the scout: tuned `Coordinate` steps, with any share."""

    dishes: NDArray[Any]
    radii: Floats
    """A row for each dish, where it was given any."""
    own: dict[int, Any]
    """The user's code, by dish."""

    def serves(self, *kinds: int) -> bool:
        """Whether any dish is of one of the `kinds`."""
        return any(kind in kinds for kind in self.dishes["kind"].tolist())


def parse_menu(job: Job, box: Box, *, has_jac: bool) -> Menu:
    """The menu for `job`, or an error for a move that does not apply."""
    default = Adaptive() if job.measure is not None else ANNEALING
    size, glides = max(int(box.free.sum()), 1), has_jac and not box.integral[box.free].any()
    dishes, radii, own = [_dish(COORDINATE, 0.0, size)], {}, {}
    for move, share in _members(default if job.move is None else job.move):
        _check(move, job, glides=glides)
        if isinstance(move, Adaptive):
            kinds = [COORDINATE, LEAP, TURN] + [GLIDE] * glides
            dishes += [_dish(kind, share / len(kinds), size, adaptive=True) for kind in kinds]
        elif isinstance(move, Hamiltonian):
            dishes.append(_dish(GLIDE, share, size, aim=move.acceptance))
        elif isinstance(move, Shift):
            if move.radius is not None:
                radii[len(dishes)] = move.radii(box.size)[box.free]
            kind = {Coordinate: COORDINATE, Uniform: UNIFORM, Gaussian: GAUSSIAN}[type(move)]
            dishes.append(_dish(kind, share, size, tuned=move.radius is None))
        else:
            own[len(dishes)] = move.conditional if isinstance(move, Gibbs) else move
            dishes.append(_dish(GIBBS if isinstance(move, Gibbs) else OWN, share, size))
    table = np.zeros((len(dishes), box.free.sum()))
    for index, row in radii.items():
        table[index] = row
    return Menu(np.concatenate(dishes), table, own)


def _dish(kind: int, share: float, size: int, **given: Any) -> NDArray[Any]:
    """The aims are the rates that are best for a Gaussian, from one variable to many."""
    walk = {"tuned": True, "factor": 1 / math.sqrt(size), "aim": 0.234 + 0.2 / size, "most": 10.0}
    defaults: dict[int, dict[str, Any]] = {
        COORDINATE: {"tuned": True, "aim": 0.44},
        UNIFORM: walk,
        GAUSSIAN: walk,
        TURN: walk | {"aim": 0.45, "factor": 0.5, "most": 0.999},
        GLIDE: {"tuned": True, "factor": size**-0.25, "aim": 0.8, "most": 2.5},
    }
    dish = np.zeros(1, DISH)
    common = {"kind": kind, "share": share, "factor": 1.0, "duration": math.pi / 2}
    for name, value in (common | defaults.get(kind, {}) | given).items():
        dish[name] = value
    return dish


def _members(move: Any) -> list[tuple[Any, float]]:
    return [(_resolve(member), share) for member, share in weighted(move)]


def _resolve(move: Any) -> Any:
    if isinstance(move, str):
        if move not in BY_NAME:
            raise ValueError(
                f"A function of a vector has no move {move!r}. Choose from {list(BY_NAME)}."
            )
        return BY_NAME[move]()
    if isinstance(move, type):
        raise TypeError(f"move is the class {move.__name__}. Pass an instance: {move.__name__}().")
    if not (callable(move) or isinstance(move, Move | Shift | Gibbs | Hamiltonian | Adaptive)):
        raise TypeError(
            f"move must be a function move(x, rng), a Move, or a stock move, got {move!r}."
        )
    return move


def _check(move: Any, job: Job, *, glides: bool) -> None:
    if job.measure is None and isinstance(move, Adaptive | Hamiltonian):
        raise ValueError(f"{move!r} applies to sample and temper. To minimize, leave it out.")
    if isinstance(move, Hamiltonian) and not glides:
        raise ValueError("Hamiltonian needs the gradient as jac=, and no integer variables.")
    varies = job.measure is None or job.measure.tempered
    if isinstance(move, Gibbs) and varies and not reads_temperature(move.conditional):
        raise ValueError(
            "The temperature varies in this run, and so does a conditional distribution. "
            "Write it as conditional(x, rng, temperature)."
        )


def displace(move: Any, box: Box) -> Callable[[Floats, Generator], Floats]:
    """A stock move, or a mixture of them, as a function ``hop(x, rng)``. It may leave the box."""
    members, shares = zip(*_members(move), strict=True)
    for member in members:
        if not isinstance(member, Shift):
            raise ValueError(
                f"{member!r} cannot be the hop before a descent. Use Uniform, Gaussian or "
                "Coordinate, or pass polish=False."
            )
    radii = [None if member.radius is None else member.radii(box.size) for member in members]
    free = np.flatnonzero(box.free)

    def hop(x: Floats, rng: Generator) -> Floats:
        index = int(rng.choice(len(members), p=shares))
        member, radius = members[index], radii[index]
        if radius is None:
            radius = HOP * np.where(box.closed, box.high - box.low, np.where(x, np.abs(x), 1.0))
        gaussian = isinstance(member, Gaussian)
        q = rng.standard_normal(x.size) if gaussian else rng.uniform(-1, 1, x.size)
        moved = rng.choice(free, 1) if isinstance(member, Coordinate) else free
        y = x.copy()
        y[moved] += (radius * q)[moved]
        return y

    return hop
