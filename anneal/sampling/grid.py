"""What `scan` returns."""

import csv
import dataclasses
import io
import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from anneal.core import storage
from anneal.core.atomic_files import write_text
from anneal.core.protocols import Floats
from anneal.sampling.crossing import crossing
from anneal.sampling.estimate import Estimate, warn
from anneal.sampling.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Scan:
    """Estimates for each problem and temperature: ``scan["binder"].value[problem, temperature]``.

    Attributes
    ----------
    labels, spins, couplings
        For each problem: its name, its number of spins if it has any, and its J (otherwise 1),
        which is NaN if its bonds differ in size.
    has_order_parameter
        For each problem, whether its Binder cumulant is that of an order parameter.
    estimates
        The mean of each observable, ``"heat_capacity"``, and for spin models ``"susceptibility"``
        and ``"binder"``. The energy and the heat capacity are those of the whole system.
    """

    labels: list[str]
    spins: list[int | None]
    couplings: list[float]
    temperatures: Floats
    estimates: dict[str, Estimate]
    nfev: int
    has_order_parameter: list[bool]
    binder_slopes: Floats | None = None
    """The derivative of −ln(2/3 − U) by 1/T, and its error, as (2, problem, temperature)."""

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.estimates:
            raise KeyError(f"This scan has no {name!r}. It has {', '.join(self.estimates)}.")
        return self.estimates[name]

    @property
    def shown(self) -> list[str]:
        """The names in tables and plots: of a spin model's magnetization, only the size."""
        return [name for name in self.estimates if name != "magnetization" or not all(self.spins)]

    @property
    def doubtful(self) -> list[str]:
        """The names of the estimates that are not reliable in every run."""
        return [name for name in self.shown if not self[name].reliable.all()]

    def rows(self) -> list[dict[str, Any]]:
        """A flat dict for each run, as a `pandas.DataFrame` takes them."""
        rows = []
        for at in np.ndindex(len(self.labels), len(self.temperatures)):
            row = {"problem": self.labels[at[0]], "spins": self.spins[at[0]]}
            numbers = {"temperature": self.temperatures[at[1]]}
            for name, estimate in self.estimates.items():
                numbers[name] = estimate.value[at]
                numbers[f"{name}_error"] = estimate.error[at]
                numbers[f"{name}_reliable"] = estimate.reliable[at]
            rows.append(row | {name: number.item() for name, number in numbers.items()})
        return rows

    def to_csv(self, path: storage.FilePath | None = None) -> str:
        """The `rows` as CSV text, which is also written to `path` if one is given."""
        from anneal.files.solutions import inert

        rows, text = self.rows(), io.StringIO()
        lines = [list(rows[0]), *(list(row.values()) for row in rows)]
        csv.writer(text, lineterminator="\n").writerows(map(inert, line) for line in lines)
        if path is not None:
            write_text(path, text.getvalue())
        return text.getvalue()

    def crossings(self) -> dict[tuple[str, str], Estimate]:
        """The coupling |J|/T at which the Binder cumulants of each two successive sizes cross."""
        for index in range(len(self.labels)):
            if reason := self._explain_missing_crossing(index):
                raise ValueError(reason)
        return self.find_crossings()

    def _explain_missing_crossing(self, index: int) -> str:
        if self.spins[index] and not self.has_order_parameter[index]:
            return (
                f"{self.labels[index]} has no known order parameter: its couplings are frustrated, "
                "or an earlier version measured only its uniform magnetization. Scan again with "
                'observables={"order_parameter": function}.'
            )
        if math.isnan(self.couplings[index]):
            return (
                f"The bonds of {self.labels[index]} have no single |J|, so |J|/T is not defined. "
                'Compare the curves of scan["binder"] against the temperature.'
            )
        return ""

    def find_crossings(self) -> dict[tuple[str, str], Estimate]:
        """The `crossings` of those problems that have an order parameter and a single |J|."""
        sizes = sorted(
            (spins, index)
            for index, spins in enumerate(self.spins)
            if spins and not self._explain_missing_crossing(index)
        )
        order, found = np.argsort(-self.temperatures), {}
        for (few, small), (many, large) in itertools.pairwise(sizes):
            if few < many and math.isclose(abs(self.couplings[small]), abs(self.couplings[large])):
                couplings = abs(self.couplings[small]) / self.temperatures[order]
                first, second = (
                    _linearize_binder(self["binder"][i, order]) for i in (small, large)
                )
                slopes = self._get_slope_difference(small, large)
                found[self.labels[small], self.labels[large]] = crossing(
                    couplings, first, second, None if slopes is None else slopes[:, order]
                )
        return found

    def _get_slope_difference(self, small: int, large: int) -> Floats | None:
        if self.binder_slopes is None:
            return None
        values, errors = self.binder_slopes[:, [small, large]] / abs(self.couplings[small])
        return np.array([values[1] - values[0], np.hypot(*errors)])

    def critical_coupling(self) -> Estimate:
        """|J|/T at the crossing of the two largest sizes. `crossings` shows how it drifts."""
        if not (crossings := list(self.crossings().values())):
            raise ValueError(
                "A critical coupling needs spin models of two sizes or more with the same "
                "coupling, such as [anneal.Ising.lattice((L, L)) for L in (16, 32)]."
            )
        warn("The critical coupling", crossings[-1].doubt)
        return crossings[-1]

    def summary(self) -> Table:
        """A table of the estimates, and the crossings."""
        rows, names = [], self.shown
        for at in np.ndindex(len(self.labels), len(self.temperatures)):
            entries = [self[name][at] for name in names]
            cells = [str(entry).replace(" (not reliable)", " ?") for entry in entries]
            rows.append([self.labels[at[0]], f"{self.temperatures[at[1]]:.6g}", *cells])
        notes = ["? marks an estimate that is not reliable."] * bool(self.doubtful)
        notes += [
            f"The Binder cumulants of {small} and {large} cross at J/T = {coupling}, "
            f"T = {abs(self.couplings[self.labels.index(small)]) / coupling.value:.5g}."
            for (small, large), coupling in self.find_crossings().items()
            if math.isfinite(coupling.value)
        ]
        heading = f"{len(rows)} runs; {self.nfev:,} evaluations"
        return Table(heading, ["problem", "T", *names], rows, notes)

    def plot(self, *names: str) -> Figure:
        """Draw `names`, or the main estimates, against the temperature: a curve a problem."""
        from anneal.plots.scans import plot_scan

        return plot_scan(self, names)

    def save(self, path: storage.FilePath) -> None:
        """Write the scan to a file that `anneal.load` reads."""
        storage.save(path, "scan", dataclasses.asdict(self))

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _linearize_binder(binder: Estimate) -> Estimate:
    """−ln(2/3 − U), which crosses where U does but does not level off in the ordered phase."""
    deficit = np.where(binder.value < 2 / 3, 2 / 3 - binder.value, math.nan)
    return dataclasses.replace(binder, value=-np.log(deficit), error=binder.error / deficit)
