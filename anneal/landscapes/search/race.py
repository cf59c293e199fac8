"""When to give up on a descent, since most end at a minimum that is of no use."""

from collections import deque

SHARE = 0.15  # of the way to the bar that recent steps must have come: lost basins against calls


class Race:
    """A descent in `size` variables, against the energy `bar` that it must get below.

    Unless it is below `record` too, it also ends once its steps gain less than `enough`.
    """

    def __init__(self, size: int, bar: float, record: float = 0.0, enough: float = 0.0) -> None:
        self.bar, self._record, self._enough = bar, record, enough
        self._window = 2 + size // 6  # in many variables, a single step says little
        self._gains: deque[float] = deque(maxlen=self._window)
        self.lost = False

    def is_lost(self, energy: float, gain: float) -> bool:
        """Note a step that gained `gain` and ended at `energy`."""
        self._gains.append(gain)
        if len(self._gains) == self._window:
            recent = sum(self._gains)
            settled = energy > self._record and recent < self._enough
            self.lost = settled or recent < SHARE * (energy - self.bar)
        self.lost |= energy > self.bar and not gain
        return self.lost
