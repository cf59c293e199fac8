"""The Metropolis chain over local minima, as plain data."""

import math
from dataclasses import dataclass, field

from anneal.core.metropolis import accepts
from anneal.core.protocols import Floats
from anneal.core.record import Record
from anneal.landscapes.box import Box
from anneal.landscapes.search.cube import Cube
from anneal.landscapes.search.evaluator import Journal
from anneal.landscapes.search.grain import Grain
from anneal.landscapes.search.minima import APART, Minima, is_same
from anneal.landscapes.search.points import Point, Tally
from anneal.landscapes.search.population import Population

GAPS = 20  # the recent uphill proposals that set the temperature: steadiness against lag


@dataclass
class Walk(Record):
    """The state of a chain between two moves, and the journal of the move under way.

    A move works on a shallow copy, and replaces fields without ever editing their contents.
    """

    seed: list[int]
    tally: Tally
    current: Point
    journal: Journal = field(default_factory=list)
    moves: int = 0
    step: int = 0
    temperature: float = 0.0
    proposed: int = 0
    accepted: int = 0
    gaps: tuple[float, ...] = ()
    """How far recent proposals lay above the current minimum."""
    minima: Minima = field(default_factory=Minima)
    improved_at: int = 0
    """The calls up to the last real improvement."""
    restart_at: int = 0
    """The proposals after which a chain that has found nothing better leaves its funnel."""
    grain: Grain = field(default_factory=Grain)
    charges: dict[str, float] = field(default_factory=dict)
    """For each kind of move, what it has spent of its share, less what its successes earned."""
    hop_radius: float = 0.1
    stride: float = 0.01
    """The first step of a roll, in each variable."""
    has_rolled_back: bool = False
    """Whether any roll has been too slow to leave its basin."""
    sweeps: int = 0
    """The searches along the axes that led somewhere."""
    separable: bool = False
    """Whether gains along several axes have been seen to add up, or the gradient says they do."""
    populations: int = 0
    population: Population | None = None
    separation: float = math.inf
    """The least distance, in widths, at which a proposal was another minimum."""
    has_enumerated: bool = False
    local_search: LocalSearch | None = None
    rescale_count: int = 0
    """How often the scales of the variables have been measured."""

    @property
    def typical_gap(self) -> float:
        """The scale of the differences between minima; zero until two are known.

        It is one of the smaller gaps, since a descent that was given up overstates its own.
        """
        return sorted(self.gaps)[len(self.gaps) // 5] if self.gaps else 0.0

    def tolerance(self, energy: float, share: float = 1e-6) -> float:
        """The difference below which minima near `energy` are as good, given a `share` of a gap."""
        grain = self.grain
        return share * self.typical_gap + 100 * grain.precision * abs(energy) + grain.jitter

    def propose(self, found: Point, noise: float, cube: Cube) -> None:
        """Accept or reject a new minimum. An infeasible chain takes whatever is less so."""
        delta = found.energy - self.current.energy
        if found.violation or self.current.violation:
            accepted = found < self.current
        else:
            accepted = bool(accepts(delta, self.temperature, noise, 0.0))
            if delta > self.tolerance(found.energy, 0) and not is_same(cube, found, self.current):
                self.gaps = (*self.gaps[1 - GAPS :], delta)
                self.separation = min(self.separation, float(abs(found.u - self.current.u).max()))
        self.proposed += 1
        if accepted:
            self.current, self.accepted = found, self.accepted + 1

    def is_better(self, new: Point, old: Point) -> bool:
        """Whether `new` is a real improvement, and not just a further digit of `old`."""
        if old.violation:
            return new.violation < 0.9 * old.violation
        moved = bool(abs(new.u - old.u).max(initial=0) > 1e-7)
        return moved and new.energy < old.energy - self.tolerance(old.energy)


@dataclass(frozen=True)
class LocalSearch(Record):
    """A second chain in a cube of its own, for bounds that are far wider than the problem."""

    origin: Floats
    widths: Floats
    walk: Walk
    evals: int = 0
    """The calls since it last improved the best point."""

    def build_cube(self, box: Box) -> Cube:
        """The coordinates of its points."""
        return Cube(box, self.origin, self.widths)

    def resolves_finer_minima(self, outer: Cube) -> bool:
        """Whether it has seen minima so close together that moves in `outer` pass over them."""
        return bool(self.walk.separation * (self.widths / outer.width).min() < 10 * APART)
