"""`Ising`, `Qubo` and `MaxCut`: three ways to write one kind of energy."""

import copy
import itertools
import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from anneal.core import checks
from anneal.core.conversion import align_labels, convert_series_to_dict, is_labelled, is_pandas
from anneal.core.dynamic_range import reduce_dominant_terms
from anneal.core.kernel import Job, Kernel, Model
from anneal.core.protocols import Floats, Ints
from anneal.spins.edges import DEFAULT_WEIGHT, Edges, Table, as_edges, per_variable

if TYPE_CHECKING:
    from anneal.spins.graph import Graph
    from anneal.spins.regular import Lattice


class Terms(NamedTuple):
    """The coefficients of a quadratic form. Each pair stands once, above the diagonal."""

    pairs: sparse.csr_array
    singles: Floats
    offset: float


class SpinModel(Model):
    """An energy of variables that take two values and interact in pairs.

    A state is an integer array in the order of `labels`. ``-model`` is the model of minus the
    energy, for maximizing.
    """

    values: ClassVar[tuple[int, int]] = (-1, 1)
    """What a variable is when its spin is down, and up."""
    sense: int = 1
    """The quantity that the model is about is `sense` times its energy."""
    named: bool
    """Whether the labels are names, rather than positions."""
    labels: Sequence[Hashable]
    _terms: Terms

    @property
    @abstractmethod
    def bonds(self) -> Terms:
        """J, h and the offset of the same energy as offset − Σ J s s − Σ h s, over spins."""

    @abstractmethod
    def _energy(self, spins: Floats) -> float: ...

    @cached_property
    def graph(self) -> Graph:
        """The form that the kernels work on, built on first use."""
        from anneal.spins.graph import Graph

        return Graph(*self.bonds)

    @cached_property
    def freezing(self) -> tuple[float, float]:
        """The temperatures between which the spins freeze, hot and cold."""
        from anneal.spins.cooling import temperatures

        return temperatures(self.reduced.graph)

    @cached_property
    def reduced(self) -> Self:
        """A model with the same minima, in which no term is so large that it rounds others away."""
        pairs, singles, offset = self._terms
        if (values := reduce_dominant_terms(pairs.data, singles)) is None:
            return self
        reduced_pairs = copy.copy(pairs)
        reduced_pairs.data = values[: pairs.nnz]
        return self._like(self, Terms(reduced_pairs, values[pairs.nnz :], offset))

    @cached_property
    def ground_state_signs(self) -> NDArray[np.int8] | None:
        """Spins that satisfy every bond, or None if the couplings are frustrated."""
        from anneal.spins.ordering import find_satisfying_signs

        return find_satisfying_signs(self.graph)

    @property
    def is_staggered(self) -> bool:
        """Whether the order parameter is a staggered magnetization, and not the magnetization."""
        signs = self.ground_state_signs
        return signs is not None and bool((signs < 0).any())

    @property
    def uniform_coupling(self) -> float:
        """The |J| that all bonds share, or NaN."""
        sizes = abs(self.bonds.pairs.data)
        is_uniform = sizes.size and np.allclose(sizes, sizes[0], rtol=1e-9, atol=0)
        return float(sizes[0]) if is_uniform else math.nan

    @property
    def size(self) -> int:
        """The number of variables, and so of steps in a sweep."""
        return len(self.labels)

    @property
    def observables(self) -> dict[str, Callable[[Any], float]]:
        """The mean spin, its absolute value, and the size of any staggered magnetization."""
        staggered = {"order_parameter": self._compute_order_parameter} if self.is_staggered else {}
        return {
            "magnetization": self._magnetization,
            "abs_magnetization": self._abs_magnetization,
            **staggered,
        }

    def energy(self, state: ArrayLike | Mapping[Hashable, int]) -> float:
        """The energy of an array in the order of `labels`, or of a dict by label."""
        return self._energy(self.spins(state).astype(float)) + 0.0  # never −0.0

    def value(self, energy: float) -> float:
        """An energy in the model's own sense: the cut, or the quantity that was to be maximized."""
        return self.sense * energy + 0.0

    def start(self, rng: Generator) -> Ints:
        """A uniformly random state."""
        return self.state(rng.integers(2, size=self.size))

    def spins(self, state: Any) -> NDArray[np.int8]:
        """One state, checked, as spins ±1."""
        if is_pandas(state, "Series"):
            state = align_labels("The state", state, self.labels)
        elif is_pandas(state, "DataFrame"):
            raise TypeError("A state is an array, a dict or a Series, got a DataFrame.")
        elif np.ma.is_masked(state):
            raise ValueError("The state has masked entries. Give a value for every variable.")
        if isinstance(state, Mapping):
            for label in itertools.filterfalse(state.__contains__, self.labels):
                raise ValueError(f"The state has no value for the variable {label!r}.")
            state = [state[label] for label in self.labels]
        array = np.asarray(state)
        if array.size != self.size:
            raise ValueError(
                f"A state needs a value for each of the {self.size} variables, got the shape "
                f"{array.shape}."
            )
        return self._as_spins(array.reshape(1, self.size))[0]  # type: ignore[no-any-return]

    def starts(self, x0: Any) -> NDArray[np.int8]:
        """One state or several, checked, as rows of spins."""
        if is_pandas(x0, "DataFrame") or (
            isinstance(x0, list | tuple) and x0 and is_pandas(x0[0], "Series")
        ):
            x0 = align_labels("x0", x0, self.labels)
        if is_labelled(x0) or np.ma.is_masked(x0) or np.ndim(x0) == 0 or not len(x0):
            return self.spins(x0)[None]
        if np.shape(x0)[1:] == (self.size,):
            return self._as_spins(np.asarray(x0))
        several = isinstance(x0[0], Mapping) or (np.ndim(x0) > 1 and np.size(x0) != self.size)
        return np.array([self.spins(state) for state in (x0 if several else [x0])])

    def state(self, spins: NDArray[Any], dtype: type = np.int64) -> NDArray[Any]:
        """The model's own values for an array of spins, of any shape; positive is up."""
        return np.asarray(np.where(spins > 0, dtype(1), dtype(self.values[0])))

    def details(self, state: Ints) -> dict[str, Any]:
        """What a result holds beside `state`: ``by_label``, if the variables have names."""
        return (
            {"by_label": dict(zip(self.labels, state.tolist(), strict=True))} if self.named else {}
        )

    def to_ising(self) -> Ising:
        """The same energies over spins, s = 2x − 1."""
        return Ising._like(self, self.bonds)

    def to_qubo(self) -> Qubo:
        """The same energies over bits, x = (s + 1) / 2."""
        j, h, offset = self.bonds
        linear = 2 * (_totals(j) - h)
        return Qubo._like(
            self, Terms(_times(j, -4), linear, float(offset - j.data.sum() + h.sum()))
        )

    def kernel(self, job: Job) -> Kernel[Any]:
        """The fastest kernel that serves `job`."""
        from anneal.spins.choice import choose_kernel

        return choose_kernel(self, job)

    def identity(self) -> object:
        """The labels and coefficients."""
        pairs, singles, offset = self._terms
        arrays = pairs.indptr, pairs.indices, pairs.data, singles
        return type(self).__name__, self.labels, arrays, offset

    def __neg__(self) -> Self:
        pairs, singles, offset = self._terms
        negated = self._like(self, Terms(_times(pairs, -1), -singles, -offset))
        negated.sense = -self.sense
        return negated

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.size} variables, {self._terms.pairs.nnz} pairs>"

    @classmethod
    def _like(cls, other: SpinModel, terms: Terms) -> Self:
        model = cls.__new__(cls)
        model.labels, model.named, model.sense = other.labels, other.named, other.sense
        model._terms = terms
        return model

    def _define(
        self, edges: Edges | Table, pairs: sparse.csr_array, singles: Floats, offset: float
    ) -> None:
        with np.errstate(over="ignore"):
            span = 4 * (np.abs(pairs.data).sum() + np.abs(singles).sum() + abs(offset))
        if not math.isfinite(span):
            raise ValueError("The offset and coefficients add up to an energy that is not finite.")
        self.labels, self.named = edges.labels, edges.named
        self._terms = Terms(pairs, singles, float(offset))

    def _as_spins(self, rows: NDArray[Any]) -> NDArray[np.int8]:
        up = rows == 1
        for index in np.flatnonzero(~(up | self._is_down(rows)))[:1].tolist():
            raise ValueError(
                f"Each variable of this {type(self).__name__} model is {self.values[0]} or 1, but "
                f"{self.labels[index % self.size]!r} is {rows.item(index)!r}."
            )
        return np.where(up, np.int8(1), np.int8(-1))

    def _is_down(self, array: NDArray[Any]) -> Any:
        return array == self.values[0]

    def _magnetization(self, state: Any) -> float:
        return float(self.spins(state).sum()) / max(self.size, 1)

    def _abs_magnetization(self, state: Any) -> float:
        return abs(self._magnetization(state))

    def _compute_order_parameter(self, state: Any) -> float:
        return abs(2 * float(np.mean(self.spins(state) == self.ground_state_signs)) - 1)


class Ising(SpinModel):
    """E = offset − Σ J_ij s_i s_j − Σ h_i s_i over spins ±1, each bond once: J > 0 aligns.

    Parameters
    ----------
    couplings
        ``{(a, b): J}`` with any hashable labels; a symmetric or triangular matrix, dense or
        sparse, or a `DataFrame`; or a networkx graph. Repeated bonds add up, and a bond from a
        spin to itself is a constant.
    fields
        ``{a: h}``, a value for each spin in the order of `labels`, or one value for all.
    weight
        The edge attribute of a graph. None gives weights of 1, as does a graph with no numbers.
    """

    def __init__(
        self,
        couplings: Any,
        fields: Any = None,
        offset: float = 0.0,
        *,
        weight: Hashable = DEFAULT_WEIGHT,
    ) -> None:
        fields = convert_series_to_dict("fields", fields)
        couplings = convert_series_to_dict("couplings", couplings)
        edges = as_edges(couplings, once=True, also=_labels_in(fields, couplings), weight=weight)
        pairs, loops = edges.summed()
        singles = per_variable("fields", 0.0 if fields is None else fields, edges.labels)
        self._define(edges, pairs, singles, checks.number("offset", offset) - loops.sum())

    @staticmethod
    def lattice(
        shape: int | Sequence[int], coupling: float = 1.0, field: float = 0.0, periodic: bool = True
    ) -> Lattice:
        """Nearest neighbours on a grid of any dimension. A periodic side of 2 has double bonds."""
        from anneal.spins.regular import Lattice

        return Lattice(shape, coupling, field, periodic)

    @property
    def bonds(self) -> Terms:
        """The couplings as a sparse upper triangle, the fields and the offset."""
        return self._terms

    def _energy(self, spins: Floats) -> float:
        j, h, offset = self._terms
        return float(offset - (spins * (j @ spins + h)).sum())


class Qubo(SpinModel):
    """E = offset + x'Qx over bits 0 and 1.

    Parameters
    ----------
    q
        ``{(a, b): Q}`` with any hashable labels, or any square matrix, dense or sparse. Every
        entry counts, and those of the diagonal are the linear terms.
    weight
        As for `Ising`.
    """

    values = (0, 1)

    def __init__(self, q: Any, offset: float = 0.0, *, weight: Hashable = DEFAULT_WEIGHT) -> None:
        edges = as_edges(q, once=False, weight=weight)
        self._define(edges, *edges.summed(), checks.number("offset", offset))

    @property
    def bonds(self) -> Terms:
        """J, h and the offset of the same energy over spins s = 2x − 1."""
        q, linear, offset = self._terms
        fields = -linear / 2 - _totals(q) / 4
        return Terms(_times(q, -0.25), fields, float(offset + q.data.sum() / 4 + linear.sum() / 2))

    def _energy(self, spins: Floats) -> float:
        q, linear, offset = self._terms
        bits = (spins + 1) / 2
        return float(offset + (bits * (q @ bits + linear)).sum())


class MaxCut(SpinModel):
    """E = minus the weight of the edges whose ends lie on opposite sides, ±1.

    Parameters
    ----------
    graph, weight
        Weights, in any of the forms that `Ising` takes for couplings.
    """

    sense = -1

    def __init__(self, graph: Any, *, weight: Hashable = DEFAULT_WEIGHT) -> None:
        edges = as_edges(graph, once=True, weight=weight)
        self._define(edges, edges.summed()[0], np.zeros(len(edges.labels)), 0.0)

    @property
    def bonds(self) -> Terms:
        """J, h and the offset of the same energy as an Ising model."""
        weights, zeros, _ = self._terms
        return Terms(_times(weights, -0.5), zeros, float(weights.data.sum() / -2))

    def kernel(self, job: Job) -> Kernel[Any]:
        """The same, unless the target is a cut's weight, which the empty cut would reach."""
        if self.sense < 0 and (target := job.limits.target or 0) > 0:
            raise ValueError(
                f"target={target:.15g} is an energy, minus the weight of the cut. "
                f"Write {-target:.15g}."
            )
        return super().kernel(job)

    def _energy(self, spins: Floats) -> float:
        weights, up = self._terms.pairs, (spins + 1) / 2
        return -float((up * (weights @ (1 - up)) + (1 - up) * (weights @ up)).sum())

    def _is_down(self, array: NDArray[Any]) -> Any:
        return (array == -1) | (array == 0)  # a cut is as often written in bits


def _labels_in(fields: Any, couplings: Any) -> Sequence[Hashable]:
    """The spins that `fields` names: by its keys, or by position if the bonds do so too."""
    if isinstance(fields, Mapping):
        return list(fields)
    if np.ndim(fields) == 1 and isinstance(couplings, Mapping):
        positions = range(len(fields))
        if all(isinstance(key, tuple) and all(a in positions for a in key) for key in couplings):
            return positions
    return ()


def _times(pairs: sparse.csr_array, factor: float) -> sparse.csr_array:
    """A multiple that shares the indices."""
    scaled = copy.copy(pairs)
    scaled.data = factor * pairs.data
    return scaled


def _totals(pairs: sparse.csr_array) -> Floats:
    """The sum over the pairs that each variable is in."""
    size = pairs.shape[0]
    return np.asarray(pairs @ np.ones(size) + np.bincount(pairs.indices, pairs.data, size))
