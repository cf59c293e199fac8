"""A progress bar for long work in a terminal or a notebook, and never in a pipe."""

import math
import sys
import time
import warnings
from typing import Any

DELAY = 1.0  # seconds of work that are too short to need a bar
INTERVAL = 0.1  # seconds between redraws


class ProgressBar:
    """Shows if `wanted`, or by default once a run that someone can see has taken a second."""

    def __init__(self, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        delay = 0.0 if wanted else DELAY if wanted is None and watched else math.inf
        self._due = time.monotonic() + delay
        self._bar: Any = None

    @property
    def due(self) -> bool:
        """Whether it is time to redraw."""
        return time.monotonic() >= self._due

    def show(self, progress: float, evals: int, best: float = math.inf) -> None:
        """Redraw, if it is time to."""
        if not self.due:
            return
        if self._bar is None:
            with warnings.catch_warnings(action="ignore"):  # a notebook without widgets gets text
                from tqdm.auto import tqdm

            layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            self._bar = tqdm(total=1.0, initial=progress, leave=False, bar_format=layout)
        record = f"best {best:.8g}, " if best < math.inf else ""
        self._bar.n = min(progress, 1.0)
        self._bar.set_postfix_str(f"{record}{evals:,} evaluations")
        self._due = time.monotonic() + INTERVAL

    def close(self) -> None:
        """Take the bar away."""
        if self._bar is not None:
            self._bar.close()
