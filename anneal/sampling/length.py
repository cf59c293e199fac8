"""How long to measure."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from anneal.core import checks
from anneal.core.limits import Status
from anneal.sampling.estimate import Estimate

MAX_DEFAULTS = 8  # default numbers of draws that a run spends on becoming reliable
PATIENCE = 64  # those after which `ess=` gives up on chains that do not mix
MIXING = 3  # effective samples of each chain; one that is stuck shows about 1
FIRST_LOOK = 200  # draws: fewer say little about the autocorrelation
MARGIN = 1.1  # on the draws that `ess=` should need: too many against another look
MAX_GROWTH = 4  # from look to look, since a short run misjudges its autocorrelation


@dataclass(frozen=True)
class Length:
    """What the user asked for. With neither `draws` nor `ess`, as long as it takes."""

    draws: int | None = None
    ess: float | None = None
    thin: int = 1

    def __post_init__(self) -> None:
        rules = (checks.count, checks.positive, checks.count)
        for (name, value), check in zip(vars(self).items(), rules, strict=True):
            if value is not None or name == "thin":
                object.__setattr__(self, name, check(name, value))

    def first_look(self, chains: int, default: int, timed: bool) -> float:
        """The draws after which to ask first whether there are enough."""
        if self.ess is None:
            return self.draws or (math.inf if timed else default)
        return min(max(math.ceil(self.ess / chains), FIRST_LOOK), default, self.draws or default)

    def look(
        self, chains: int, draws: int, defaults: float, watched: Iterable[Estimate]
    ) -> tuple[Status | None, int]:
        """Why the run ends at `draws`, or else the draws of the next look.

        `defaults` is its length in default numbers of draws, and `watched` the means that count.
        """
        last = draws >= (self.draws or math.inf)
        if self.ess is not None:
            watched = list(watched)
            if (ess := min(found.ess for found in watched)) < self.ess:
                if last or (defaults >= PATIENCE and ess < MIXING * chains):
                    return Status.SWEEPS if last else Status.EXHAUSTED, draws
                return None, self._next(draws, min(MARGIN * self.ess / max(ess, 1), MAX_GROWTH))
        if last or defaults >= MAX_DEFAULTS or all(found.reliable for found in watched):
            return Status.TARGET if self.ess else Status.SWEEPS if last else Status.FINISHED, draws
        return None, self._next(draws, 2)

    def _next(self, draws: int, growth: float) -> int:
        longer = math.ceil(draws * growth)
        return min(longer, self.draws or longer)
