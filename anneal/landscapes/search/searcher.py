"""One chain of the search, and how its moves are paused, resumed and committed."""

import contextvars
import math
from dataclasses import dataclass, field, replace

import numpy as np

from anneal.core.kernel import Host
from anneal.core.protocols import Floats
from anneal.core.run import Batch, Stage
from anneal.landscapes.search.evaluator import Diverged, Halt, Steps
from anneal.landscapes.search.margins import Margins
from anneal.landscapes.search.mover import Mover
from anneal.landscapes.search.points import Tally
from anneal.landscapes.search.walk import Walk


@dataclass(kw_only=True)
class Searcher(Batch):
    """A chain over minima. It can be resumed whatever instruction an exception strikes at."""

    walk: Walk
    """As of the start of the move under way, so that replacing it commits a move all at once."""
    tally: Tally
    """As of the last call."""
    margins: Margins | None
    path: list[Floats] = field(default_factory=list)

    def publish(self, tally: Tally) -> None:
        """Show the engine where the search stands."""
        if tally.evals >= self.tally.evals:  # not so in the middle of a replay
            self.tally = tally
        walk, best = self.walk, self.tally.best
        self.evals, self.invalid = self.tally.evals, self.tally.invalid
        self.best = math.inf if best.violation else best.energy
        self.proposed, self.accepted = walk.proposed, walk.accepted
        self.energies[0] = (walk.current if walk.proposed else best).energy


class Underway:
    """A move in mid-course. It only saves time: replaying the journal builds it again."""

    def __init__(self, walk: Walk, mover: Mover, steps: Steps[None]) -> None:
        self.walk, self._mover, self._steps, self._step = walk, mover, steps, walk.step

    def advance(self, batch: Searcher, stage: Stage, last: int, host: Host) -> bool:
        """Go on to the step `last`, or to the end of the move; say whether the run can go on."""
        f = self._mover.f
        f.host, f.context = host, contextvars.copy_context()
        try:
            with np.errstate(all="ignore"):  # infinite energies are routine here
                for _ in self._steps:
                    self._step += 1
                    if self._step >= last or f.is_spent:
                        break
                else:
                    self._commit(batch, stage)
        except Halt:
            self._step += f.is_spent
            return False
        except Diverged:
            self._start_over(batch)
        finally:
            batch.publish(f.tally)
            batch.step = max(batch.step, self._step)
        return not f.is_spent

    def _commit(self, batch: Searcher, stage: Stage) -> None:
        walk = self._mover.after
        walk.tally, walk.step = self._mover.f.tally, self._step + 1
        walk.temperature = float(stage.temperature(self._step))
        batch.walk, self._step = walk, walk.step

    def _start_over(self, batch: Searcher) -> None:
        """Drop the journal, but keep its calls counted and the best that they found."""
        walk = self.walk
        evals = walk.tally.evals + sum(len(values) for _, values in walk.journal)
        tally = replace(batch.tally, evals=evals)
        batch.walk = replace(walk, tally=tally, journal=[], step=batch.step)
