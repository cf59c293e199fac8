"""What `minimize` returns."""

import reprlib
from typing import TYPE_CHECKING, Any

from scipy.optimize import OptimizeResult

from anneal.core import storage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONG = ("trace", "alternatives", "path", "bounds")


class Result(OptimizeResult):  # type: ignore[misc]
    """The best state found, and how the run went.

    Attributes
    ----------
    x, fun
        The best feasible state, and its energy.
    nfev, nit
        Evaluations over all replicas, and sweeps of each.
    ninvalid
        Evaluations that gave NaN or +inf, and were rejected.
    success, status, message
        The rule that ended the run, as a `Status` and in words.
    alternatives
        The `keep` best distinct states, each with `x` and `fun`; the first is the best.
    trace
        Arrays ``sweep, nfev, temperature, energy, best, acceptance``, with an entry a stage.
    by_label
        `x` as a dict, where the variables have names.
    """

    def plot(self) -> Figure:
        """Draw the energy, temperature and acceptance over the run."""
        from anneal.plots.runs import plot_trace

        return plot_trace(self.trace)

    def plot_path(self, function: Any) -> Figure:
        """Draw the path of a run over `function`, the objective of its two variables."""
        from anneal.plots.runs import plot_path

        return plot_path(self, function)

    def save(self, path: storage.FilePath) -> None:
        """Write the result to a file that `anneal.load` reads."""
        storage.save(path, "result", dict(self))

    def __repr__(self) -> str:
        # SciPy prints a dict as further fields, which fails unless its keys are strings.
        shown = {
            key: reprlib.repr(value) if isinstance(value, dict) else value
            for key, value in self.items()
            if key not in _LONG
        }
        return repr(OptimizeResult(shown))
