"""The course of a run, thinned to a bounded size."""

from dataclasses import dataclass, field

import numpy as np

from anneal.core.protocols import Floats
from anneal.core.record import Record

MAX_ROWS = 2000  # more than a plot can show


@dataclass
class Trace(Record):
    """One row a stage. Once there are too many, every other row is dropped; the last is kept."""

    rows: list[list[float]] = field(default_factory=list)
    every: int = 1
    added: int = 0

    def add(
        self,
        *,
        sweep: float,
        nfev: int,
        temperature: float,
        energy: float,
        best: float,
        accepted: int,
        proposed: int,
    ) -> None:
        """Note where a run stands; the counts are totals since its start."""
        if self.rows and (self.added - 1) % self.every:
            self.rows.pop()  # it was only kept for being the last
        if len(self.rows) == MAX_ROWS:
            self.rows, self.every = self.rows[::2], 2 * self.every
        self.rows.append([sweep, nfev, temperature, energy, best, accepted, proposed])
        self.added += 1

    def columns(self, last: int = MAX_ROWS) -> dict[str, Floats]:
        """``sweep, nfev, temperature, energy, best`` and the ``acceptance`` since the last row."""
        *plain, accepted, proposed = np.array(self.rows[-last:], float).reshape(-1, 7).T
        accepted, proposed = np.diff([accepted, proposed], prepend=0)
        acceptance = accepted / np.where(proposed > 0, proposed, np.nan)
        names = ("sweep", "nfev", "temperature", "energy", "best", "acceptance")
        return dict(zip(names, [*plain, acceptance], strict=True))
