"""What `compare` returns."""

import math
import statistics
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from anneal.comparison.meter import Trial
from anneal.sampling.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Comparison:
    """The runs of several solvers on one budget. ``comparison["anneal"]`` is a row of its table.

    Attributes
    ----------
    trials
        The runs of each solver; none if it cannot take the problem.
    refusals
        Why not.
    target
        The value at or below which a run is a success.
    """

    trials: dict[str, list[Trial]]
    refusals: dict[str, str]
    max_evals: int
    target: float

    @property
    def best(self) -> float:
        """The lowest feasible value of any run."""
        return min((t.best for trials in self.trials.values() for t in trials), default=math.inf)

    @property
    def nfev(self) -> int:
        """The calls of all runs."""
        return sum(trial.nfev for trials in self.trials.values() for trial in trials)

    def __getitem__(self, solver: str) -> dict[str, Any]:
        trials = self.trials[solver]
        calls = [trial.calls_to(self.target) for trial in trials]
        failures = [trial.failure for trial in trials if trial.failure]
        note = failures and f"failed in {len(failures)} of {len(trials)} runs: {failures[0]}"
        return {
            "solver": solver,
            "runs": len(trials),
            "best": min((trial.best for trial in trials), default=math.nan),
            "median": _median([trial.best for trial in trials]),
            "success_rate": statistics.fmean(map(math.isfinite, calls)) if calls else math.nan,
            "calls_to_target": _median(calls),
            "nfev": _median([trial.nfev for trial in trials]),
            "seconds": _median([trial.seconds for trial in trials]),
            "note": note or self.refusals.get(solver, ""),
        }

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each solver. Calls and seconds are medians over its runs."""
        return [self[solver] for solver in self.trials]

    def summary(self) -> Table:
        """The `rows` as text."""
        title = f"At most {self.max_evals:,} calls a run"
        title += f"; a success reaches {self.target:.10g}" if self.target > -math.inf else ""
        header = ["", "best", "median", "successes", "calls to success", "calls", "seconds"]
        rows = self.rows()
        notes = [f"{row['solver']} {row['note']}" for row in rows if row["note"]]
        return Table(title, header, [[row["solver"], *_cells(row)] for row in rows], notes)

    def plot(self) -> Figure:
        """Draw each solver's distance from the best value, and its successes, against the calls."""
        from anneal.plots.comparisons import plot_comparison

        return plot_comparison(self)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _median(values: list[float]) -> float:
    """Of two middle values the lower, so that it is finite if half of the runs got there."""
    return statistics.median_low(values) if values else math.nan


def _cells(row: dict[str, Any]) -> list[str]:
    if not row["runs"]:
        return ["-"] * 6
    calls = row["calls_to_target"]
    return [
        *(f"{row[key]:.8g}" if row[key] < math.inf else "none" for key in ("best", "median")),
        f"{round(row['success_rate'] * row['runs'])}/{row['runs']}",
        f"{calls:,}" if calls < math.inf else "-",
        f"{row['nfev']:,}",
        f"{row['seconds']:.3g}",
    ]
