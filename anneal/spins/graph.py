"""A spin model as the kernels see it: each site's neighbours, and the scales of its terms."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from anneal.core.jit import cached, inline
from anneal.core.protocols import Floats, Ints

SLACK = 1e-13  # how far, relatively, a term may be from a whole number of units
HARMLESS = 1e-8  # the share of a typical site's terms that may be rounded away
RECOUNT_SWEEPS = 64  # between fresh sums where terms are not whole: drift against their cost
INTEGERS = {np.int8: 2**7 - 1, np.int16: 2**15 - 1, np.int32: 2**24}
"""The largest local field that each type holds, leaving room to add up a block of steps."""

Indices = NDArray[np.uint32]


class Adjacency(NamedTuple):
    """Site i has the ``neighbours[starts[i] : starts[i + 1]]``, by those `couplings`."""

    starts: NDArray[np.uint64]
    neighbours: Indices
    couplings: NDArray[Any]
    fields: NDArray[Any]


class Graph:
    """E = offset − ½ Σ s_i J_ij s_j − Σ h_i s_i, with every bond listed from both of its ends.

    Attributes
    ----------
    totals, spread, strongest
        For each site Σ J, √(Σ J²) and max |J|.
    largest
        A bound on any local field, and so on half of any flip's change in energy.
    round_off
        That of a total energy.
    dtype, unit
        The narrowest type that holds every local field, and the unit that it counts.
    whole
        Whether all terms are whole numbers of units. Sums of them are then exact and never drift.
    """

    def __init__(self, pairs: sparse.csr_array, fields: Floats, offset: float) -> None:
        fields = fields if fields.size else np.zeros(1)  # an empty model gets one idle site
        self.size, self.offset, self.edges = fields.size, offset, 2 * pairs.nnz
        reach = self._list(pairs, pairs.data, fields)
        bounds = reach + np.abs(fields)
        self.largest, self.round_off = float(bounds.max()), float(bounds.sum()) * 2.0**-51

        finest = self.largest / max(INTEGERS.values())
        unit = _common_unit(fields, _common_unit(pairs.data, 0.0, finest, 0.0), finest, reach.max())
        fits = (t for t, most in INTEGERS.items() if unit > 0 and self.largest / unit < most + 0.5)
        self.dtype: Any = next(fits, np.float64)
        self.unit, self.whole = unit, True
        if self.dtype is np.float64:
            typical = float(np.sort(bounds)[self.size // 2]) or self.largest or 1.0
            self.whole = 1e-300 < self.round_off <= HARMLESS * typical
            self.unit = math.ldexp(1.0, math.frexp(self.round_off if self.whole else typical)[1])
            if self.whole:  # they lose only digits that the total energy could not hold
                self._list(pairs, *(self.unit * self.counted(x) for x in (pairs.data, fields)))

    def _list(self, pairs: sparse.csr_array, couplings: Floats, fields: Floats) -> Floats:
        """Set the adjacency and the sites' statistics, and return each site's Σ |J|."""
        starts, neighbours = np.zeros(self.size + 1, np.uint64), np.empty(self.edges, np.uint32)
        self.adjacency = Adjacency(starts, neighbours, np.empty(self.edges), fields)
        statistics = np.zeros((4, self.size))
        rows, columns = pairs.indptr.astype(np.uint64), pairs.indices.astype(np.uint32)
        _mirror(rows, columns, couplings, self.adjacency, statistics)
        self.totals, reach, self.spread, self.strongest = statistics
        return np.asarray(reach)

    def sites(self) -> Ints:
        """The site whose list each entry of `adjacency.neighbours` is in."""
        return np.repeat(np.arange(self.size), np.diff(self.adjacency.starts).astype(np.int64))

    def counted(self, values: Any) -> Any:
        """`values` in units."""
        return np.rint(values / self.unit) if self.whole else values / self.unit

    def bottom(self, dtype: Any) -> NDArray[Any]:
        """The local fields when all spins are down, in units."""
        return np.asarray(self.counted(self.adjacency.fields - self.totals), dtype)

    def energy(self, level: Any) -> Any:
        """The energy that a level, or an array of them, stands for."""
        return self.offset + self.unit * level


@inline
def put(array: NDArray[Any], index: Any, count: float, whole: bool) -> None:
    """Store a number of units. A `whole` one loses its round-off, and may wrap."""
    if whole:
        array[index] = np.int64(np.rint(count))
    else:
        array[index] = count


@cached
def _mirror(rows: Any, columns: Indices, data: Floats, out: Adjacency, statistics: Floats) -> None:
    """List each pair of an upper triangle from both ends, and take each site's statistics."""
    starts, neighbours, couplings, _ = out
    size = len(rows) - 1
    for column in columns:
        starts[column] += 1
    total = np.uint64(0)
    for site in range(size):  # each start is set to where its list ends, and filled backwards
        total += starts[site] + rows[site + 1] - rows[site]
        starts[site] = total
    starts[size] = total
    for site in range(size - 1, -1, -1):
        for k in range(np.int64(rows[site + 1]) - 1, np.int64(rows[site]) - 1, -1):
            for end, other in (np.uint32(site), columns[k]), (columns[k], np.uint32(site)):
                starts[end] -= np.uint64(1)
                neighbours[starts[end]], couplings[starts[end]] = other, data[k]
    for site in range(size):
        signed = reach = strongest = squares = 0.0
        for k in range(starts[site], starts[site + 1]):
            signed += couplings[k]
            reach += abs(couplings[k])
            strongest = max(strongest, abs(couplings[k]))
        scale = 1 / strongest if strongest else 0.0  # keeps the squares from overflowing
        for k in range(starts[site], starts[site + 1]):
            squares += (couplings[k] * scale) ** 2
        statistics[0, site], statistics[1, site] = signed, reach
        statistics[2, site], statistics[3, site] = strongest * math.sqrt(squares), strongest


@cached
def _common_unit(values: Floats, unit: float, finest: float, magnitude: float) -> float:
    """The largest number that `values` and `unit` are multiples of; NaN if below `finest`.

    Round-off is relative to each value, or to the `magnitude` of what it was summed from.
    """
    for signed in values:
        value = abs(signed)
        slack = SLACK * max(value, magnitude)
        if unit == 0:
            unit = value
        elif abs(value - unit * np.rint(value * (1 / unit))) > slack:
            a, b = unit, value
            while b >= finest / 2:  # Euclid's algorithm
                a, b = b, abs(a - b * np.rint(a / b))
            unit /= np.rint(unit / a)
            if not abs(value - unit * np.rint(value / unit)) <= slack or unit < finest:
                return np.nan
    return unit
