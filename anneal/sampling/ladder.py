"""What `temper` returns."""

import collections
import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from anneal.core import checks, storage
from anneal.core.protocols import Floats
from anneal.sampling.estimate import UNKNOWN, Estimate, stacked, warn
from anneal.sampling.reweighting import Bridge, LogZ, Reweighted
from anneal.sampling.samples import Samples
from anneal.sampling.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Ladder(Sequence[Samples]):
    """`Samples` at each temperature, in the order in which those were given.

    Attributes
    ----------
    swap_rates
        The share of swaps accepted between each temperature and its neighbour, in that order.
    round_trips
        How often a state went from one end of the ladder to the other and back.
    """

    rungs: list[Samples]
    swap_rates: Floats
    round_trips: int

    def __post_init__(self) -> None:
        rates = self.swap_rates
        if (
            len(self.rungs) > 1
            and not (self.round_trips and rates.min() > 0)
            and self[0].series("energy").size
        ):
            cause = "two rungs never swapped" if self.round_trips else "no state made a round trip"
            doubt = (
                f"{cause} (lowest swap rate {rates.min():.1%}); add temperatures, or give two ends "
                'and rungs="auto"'
            )
            self.rungs = [dataclasses.replace(rung, run_doubt=doubt) for rung in self.rungs]

    def __getitem__(self, index: Any) -> Any:
        return self.rungs[index]

    def __len__(self) -> int:
        return len(self.rungs)

    @property
    def temperatures(self) -> Floats:
        """The temperature of each rung."""
        return np.array([rung.temperature for rung in self])

    @property
    def nfev(self) -> int:
        """Evaluations over all rungs, warm-up included."""
        return sum(rung.nfev for rung in self)

    @property
    def log_z(self) -> Floats:
        """ln Z at each temperature, less ln Z at the first. It warns if it is not reliable."""
        warn("ln Z", self.log_z_estimate.doubt)
        return np.asarray(self.log_z_estimate.value)

    @property
    def log_z_error(self) -> Floats:
        """The standard error of each `log_z`."""
        return np.asarray(self.log_z_estimate.error)

    @functools.cached_property
    def log_z_estimate(self) -> Estimate:
        """`log_z` as an `Estimate` of arrays."""
        found: dict[int, Estimate] = {}
        if self[0].series("energy").size:
            for end in (self.temperatures.min(), self.temperatures.max()):
                found |= {index: log_z.estimate() for index, log_z in self._walk(end)}
        estimate = stacked([found.get(index, UNKNOWN) for index in range(len(self))], (len(self),))
        return estimate.doubted(self[0].run_doubt and (estimate.doubt or self[0].run_doubt))

    def at(self, temperature: float) -> Reweighted:
        """Expectation values at any temperature within the ladder, by reweighting."""
        temperature = checks.number("temperature", temperature)
        rungs = sorted(self, key=lambda rung: rung.temperature)
        for first, second in itertools.pairwise(rungs):
            if first.temperature <= temperature <= second.temperature:
                origin = functools.partial(self._log_z_at, first)
                return Reweighted(Bridge(first, second), temperature, origin)
        raise ValueError(
            f"Reweighting reaches from T = {rungs[0].temperature:g} to "
            f"{rungs[-1].temperature:g}, the ends of this ladder, and not to {temperature:g}."
        )

    def summary(self) -> Table:
        """A table of the energy, ln Z and the rates of acceptance at each temperature."""
        if not self.rungs:
            return Table("The run ended before all rungs had started.", ["T"], [])
        log_z, rows = self.log_z_estimate, []
        for place, index in enumerate(climbing_order(self.temperatures)):
            rung, energy = self[index], self[index].quiet_mean("energy")
            rates = [rung.acceptance_rate, *self.swap_rates[place : place + 1], math.nan][:2]
            shares = ["" if math.isnan(rate) else f"{rate:.0%}" for rate in rates]
            cells = [str(energy), f"{energy.ess:,.0f}", str(log_z[index]), *shares]
            rows.append([f"{rung.temperature:.6g}", *cells])
        heading = (
            f"{self[0].extent} at {len(self)} temperatures; "
            f"{self.nfev:,} evaluations, {self.round_trips:,} round trips"
        )
        return Table(heading, ["T", "energy", "ess", "ln Z", "moves", "swaps with next"], rows)

    def plot(self) -> Figure:
        """Draw the energy's histograms and mean, the heat capacity and the swap rates."""
        from anneal.plots.samples import plot_ladder

        return plot_ladder(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the ladder to a file that `anneal.load` reads."""
        rungs = [rung.data() for rung in self]
        data = {"rungs": rungs, "swap_rates": self.swap_rates, "round_trips": self.round_trips}
        storage.save(path, "ladder", data)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _walk(self, end: float) -> Iterator[tuple[int, LogZ]]:
        """Each rung from the first to the one at the temperature `end`, with its ln Z."""
        direction = 1 if end > self[0].temperature else -1
        order = np.argsort(direction * self.temperatures).tolist()
        log_z = LogZ(0.0)
        yield 0, log_z
        for here, there in itertools.pairwise(order[order.index(0) :]):
            if self[here].temperature == end:
                return
            log_z = log_z.across(Bridge(self[here], self[there]))
            yield there, log_z

    def _log_z_at(self, rung: Samples) -> LogZ:
        return collections.deque(self._walk(rung.temperature), maxlen=1)[0][1]


def climbing_order(temperatures: Floats) -> list[int]:
    """The indices that sort `temperatures`, in the direction from their first to their last."""
    direction = 1 if temperatures[0] < temperatures[-1] else -1
    return [int(index) for index in np.argsort(direction * temperatures)]
