"""What `sample` returns."""

import dataclasses
import difflib
import functools
import math
import os
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from anneal.core import storage
from anneal.core.conversion import fill_masked
from anneal.core.limits import Status
from anneal.core.protocols import Floats
from anneal.sampling import statistics
from anneal.sampling.averages import Averages, Name, is_numeric, title
from anneal.sampling.estimate import FROZEN, Estimate, mean_of, rounded, stacked
from anneal.sampling.statistics import Series, entry
from anneal.sampling.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MIN_ACCEPTANCE = 0.02  # below it, an observable that never changed is taken to be frozen
EARLY = 500  # draws in which a chain that moves has surely done so
FALLING = "it is still falling; raise warmup, or pass a log density as log_density="
UNSETTLED = "the warm-up never settled and mixing is slow; leave out draws, or raise it"
SENTINEL = (
    "it is {:g} in every draw, which looks like a stand-in for infinity; return inf (-inf for a "
    "log density) outside the support, and give an x0 inside it"
)
ROUNDED = "it is rounded to steps of {:.3g}; subtract its constant part, or compute it in float64"
MAX_FLAT_ENERGY = 745.0  # in temperatures. Beyond it, exp(−E/T) underflows to 0.
MAX_ROUNDING = 0.05  # of the energy, in temperatures
SLOW = 6  # sweeps of autocorrelation: faster chains reach what tuning has missed
SHOWN = 20  # the rows of a display that nobody asked for


@dataclass(repr=False, eq=False)
class Samples(Averages):
    """Measurements of Markov chains at one temperature.

    Attributes
    ----------
    measured
        An array (chain, draw, ...) for each observable, and for ``"state"`` if draws were kept.
    nfev, acceptance_rate
        Evaluations over all chains, warm-up included; the share of moves accepted after it.
    warmup, thin
        The sweeps before the first draw, and from one draw to the next.
    status
        The rule that ended the run.
    labels, spins, constant
        What the kernel knows of the problem.
    unsettled
        Whether the run is short for a target that the warm-up may not have explored.
    run_doubt
        Why no estimate is reliable, for a reason that the measurements do not show.
    """

    measured: dict[str, Series]
    temperature: float = 1.0
    nfev: int = 0
    acceptance_rate: float = math.nan
    warmup: int = 0
    thin: int = 1
    status: Status = Status.FINISHED
    labels: list[Hashable] | None = None
    spins: int | None = None
    constant: dict[str, bool] = field(default_factory=dict)
    unsettled: bool = False
    run_doubt: str = ""

    @property
    def draws(self) -> Series:
        """The states, as (chain, draw, ...)."""
        if "state" not in self.measured:
            raise AttributeError(
                "The states were not kept. Pass keep_draws=True, or measure what you need as the "
                'run goes, with observables={"name": function}.'
            )
        return self.measured["state"]

    @property
    def names(self) -> list[Hashable]:
        """The variables, if the states are kept vectors of floats, and then the observables."""
        state = self.measured.get("state")
        names: list[Hashable] = []
        if state is not None and state.ndim == 3 and state.dtype.kind == "f":
            names += self.labels or [f"x[{index}]" for index in range(state.shape[2])]
        return names + [name for name in self.measured if name != "state"]

    @property
    def extent(self) -> str:
        """The numbers of chains and draws, in words."""
        chains, draws = self.measured["energy"].shape
        return f"{chains} chain{'s' * (chains != 1)} of {draws:,} draws"

    def series(self, name: Name) -> Series:
        """The measurements of `name`, as (chain, draw)."""
        if callable(name):
            # Spins are kept narrow, and their products would overflow.
            kind = np.int64 if self.spins is not None else self.draws.dtype
            return np.stack([_measure_states(name, chain.astype(kind)) for chain in self.draws])
        if isinstance(name, str) and name in self.measured:
            return self.measured[name]
        if self.labels is not None and name in self.labels:
            return self.draws[:, :, self.labels.index(name)]
        if name == "x":
            return self.draws
        if match := re.fullmatch(r"x\[(\d+)\]", str(name)):
            return self.draws[:, :, int(match[1])]
        known = [str(known) for known in self.names]
        close = difflib.get_close_matches(str(name), known, SHOWN, cutoff=0)
        raise KeyError(f"Nothing named {name!r} was measured. There is {', '.join(close)}.")

    def has_observable(self, name: str) -> bool:
        """Whether `name` was measured."""
        return name in self.measured

    def may_be_constant(self, name: Name) -> bool:
        """Whether `name` is constant by construction, if it never changed.

        The model says so of a fixed variable and of some observables. Otherwise only the energy
        may be, while the states change, unless its size marks it as a stand-in for infinity.
        """
        if callable(name):
            return False
        if (key := str(name)) in self.constant or key != "energy":
            return self.constant.get(key, False)
        is_moving, states = self.acceptance_rate > MIN_ACCEPTANCE, self.measured.get("state")
        if is_moving and states is not None and is_numeric(states):
            is_moving = bool(np.any(states[0, :EARLY] != states[0, :1]))
        return is_moving and not self._is_sentinel

    @property
    def _is_sentinel(self) -> bool:
        first = self.measured["energy"][:1, :1]
        return bool((abs(first) > MAX_FLAT_ENERGY * max(self.temperature, 1.0)).any())

    @property
    def doubt(self) -> str:
        """Where the energy is not in equilibrium, nothing is."""
        return self.run_doubt or (self._energy.doubt and f"for the energy, {self._energy.doubt}")

    def quiet_mean(self, name: Name, at: tuple[int, ...] = ()) -> Estimate:
        """`mean` with no warning; of the entry `at`, for an array."""
        if name == "energy":
            return self._energy.doubted(self.run_doubt)
        if (
            name in ("x", "state")
            and "x" not in self.measured
            and any(self.constant.values())
            and self.draws.ndim == 3
        ):
            indices = at or range(self.draws.shape[2])
            parts = [self.quiet_mean(f"x[{index}]") for index in indices]
            return parts[0] if at else stacked(parts, (len(parts),))
        return super().quiet_mean(name, at)

    def autocorrelation(self, name: Name = "energy") -> Floats:
        """The autocorrelation function of `name`, at lags of 0, 1, 2, ... draws."""
        return statistics.autocorrelation(self._scalars(name).astype(float))[0]

    def summary(self, *names: Name) -> Table:
        """A table of `names`, or of all: each mean and its error, then the distribution's spread.

        That is the standard deviation, and the interval that holds 95% of the draws.
        """
        rows, doubts = [], []
        for label, name, at in self.entries(*names):
            estimate = self.quiet_mean(name, at)
            rows.append([label, *_cells(entry(self.series(name), at), estimate)])
            if estimate.doubt:
                doubts.append(f"{label} is not reliable: {estimate.doubt}.")
        if self.doubt:
            doubts = [f"Nothing is reliable: {self.doubt}."]
        heading = (
            f"{self.extent} at T = {self.temperature:g}; "
            f"{self.nfev:,} evaluations, {self.acceptance_rate:.0%} of moves accepted"
        )
        header = ["", "mean", "error", "sd", "2.5%", "97.5%", "tau", "ess", "rhat", "reliable"]
        return Table(heading, header, rows, doubts[:3])

    def entries(self, *names: Name) -> Iterator[tuple[str, Name, tuple[int, ...]]]:
        """A label, the name and an index for each single number among `names`, or among all."""
        for name in names or [name for name in self.names if is_numeric(self.series(name))]:
            for at in np.ndindex(self.series(name).shape[2:]):
                yield title(name) + (str(list(at)) if at else ""), name, at

    def plot(
        self, *names: Name, exact: Callable[[Any], Any] | Mapping[Any, Any] | None = None
    ) -> Figure:
        """Draw the traces, histogram and autocorrelation of `names`, or of the first few.

        `exact` is a density to draw over the first histogram, or a mapping from names to such.
        """
        from anneal.plots.samples import plot_samples

        return plot_samples(self, names, exact)

    def to_arviz(self) -> Any:
        """The variables and observables as ArviZ's `InferenceData` (from 1.0, a `DataTree`)."""
        from anneal.sampling.to_arviz import to_arviz

        return to_arviz(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the samples to a file that `anneal.load` reads."""
        storage.save(path, "samples", self.data())

    def data(self) -> dict[str, Any]:
        """The plain data from which ``Samples(**data)`` builds these again."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __repr__(self) -> str:
        return repr(self._overview())

    def _repr_html_(self) -> str:
        return self._overview()._repr_html_()

    def _overview(self) -> Table:
        names = [name for name in self.names if is_numeric(self.series(name))]
        shown = [name for name in names if math.prod(self.series(name).shape[2:]) <= SHOWN][-SHOWN:]
        table = self.summary(*shown)
        more = [f"summary() shows {len(names) - len(shown)} more."] * (len(names) > len(shown))
        return dataclasses.replace(table, notes=[*table.notes, *more])

    @functools.cached_property
    def _energy(self) -> Estimate:
        series = self.measured["energy"]
        estimate = mean_of(series, constant=self.may_be_constant("energy"))
        if estimate.doubt == FROZEN and self._is_sentinel and self.spins is None:
            return estimate.doubted(SENTINEL.format(estimate.value))
        if (
            self.spins is None
            and estimate.error > 0
            and (step := _find_rounding_step(series)) > MAX_ROUNDING * self.temperature
        ):
            return estimate.doubted(ROUNDED.format(step))
        if not estimate.doubt:
            slow = self.unsettled and estimate.tau * self.thin > SLOW
            return estimate.doubted(UNSETTLED) if slow else estimate
        if estimate.error > 0 and statistics.is_falling(series):
            return estimate.doubted(FALLING)
        if estimate.doubt != FROZEN:
            return estimate
        # A level that n draws never saw lies about T ln n higher, and has a weight of about 1/n.
        unseen = self.temperature * math.log(series.size) / series.size
        return dataclasses.replace(estimate, error=unseen)


def _cells(series: Series, estimate: Estimate) -> list[str]:
    spread = [math.nan] * 3
    if estimate.error >= 0:
        unit = estimate.error or 1.0  # in which squares do not overflow
        values = series.astype(float)
        spread = [unit * np.std(values / unit), *np.quantile(values, [0.025, 0.975])]
    return [
        *rounded(estimate.value, estimate.error),
        *(rounded(number, spread[0] / 10)[0] for number in spread),
        f"{estimate.tau:.1f}",
        f"{estimate.ess:,.0f}",
        f"{estimate.rhat:.3f}",
        "yes" if estimate.reliable else "NO",
    ]


def _measure_states(function: Callable[[Any], Any], states: Series) -> Series:
    return np.array([fill_masked(function(state)) for state in states])


def _find_rounding_step(energies: Series) -> float:
    """The spacing of the narrowest floating-point type that holds all `energies`."""
    sample = energies[:, :: energies.shape[1] // 64 + 1]
    with np.errstate(over="ignore"):
        is_single = np.array_equal(sample.astype(np.float32), sample)
    typical = np.abs(sample).max()
    return float(np.spacing(np.float32(typical) if is_single else typical))
