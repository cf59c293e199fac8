"""Turning dicts, matrices and graphs into weighted edges between numbered variables."""

import contextlib
import itertools
import numbers
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from anneal.core.capacity import require_memory
from anneal.core.conversion import (
    convert_series_to_dict,
    convert_to_floats,
    is_pandas,
    split_square_frame,
)
from anneal.core.protocols import Floats

MAX_VARIABLES = 2**31 - 1  # sites are numbered in 32 bits
DEFAULT_WEIGHT = "weight"  # the edge attribute of a graph
BYTES_PER_VARIABLE = 40  # that building a model takes, at least
ASYMMETRY = 1e-9  # the relative round-off that a computed symmetric matrix may carry


class Edges(NamedTuple):
    """Edge k joins the variables ``heads[k]`` and ``tails[k]``, which index `labels`.

    Edges may repeat, in either direction, and may join a variable to itself.
    """

    heads: NDArray[np.integer]
    tails: NDArray[np.integer]
    weights: Floats
    labels: Sequence[Hashable]
    named: bool = True
    """False where the labels only count the rows of a matrix."""

    def summed(self) -> tuple[sparse.csr_array, Floats]:
        """The total weight of each pair, above the diagonal; and that of each self edge."""
        heads, tails, weights = (np.asarray(part) for part in self[:3])
        size = len(self.labels)
        check_variable_count(size)
        low, high = np.minimum(heads, tails), np.maximum(heads, tails)
        if low.size and not (low.min() >= 0 and high.max() < size):
            raise ValueError(f"The ends of edges must be indices of the {size} labels.")
        for edge in np.flatnonzero(~np.isfinite(weights))[:1]:
            pair = self.labels[heads[edge]], self.labels[tails[edge]]
            raise ValueError(
                f"The edge {pair!r} has the weight {weights[edge]}. It must be finite."
            )
        low, high = low.astype(np.int32), high.astype(np.int32)
        loop = low == high
        diagonal = np.bincount(low[loop], weights[loop], size).astype(float)
        upper = sparse.csr_array((np.where(loop, 0.0, weights), (low, high)), shape=(size, size))
        upper.eliminate_zeros()
        return upper, diagonal


class Table(NamedTuple):
    """The edges of a dense matrix, which it would take several times as long to list and sort."""

    totals: Floats
    """Of each pair, above the diagonal."""
    loops: Floats
    labels: Sequence[Hashable]
    named: bool = False

    def summed(self) -> tuple[sparse.csr_array, Floats]:
        """As for `Edges`."""
        sites = np.arange(len(self.labels), dtype=np.int32)
        joined = (self.totals != 0) & (sites[:, None] < sites)
        starts = np.concatenate([[0], np.count_nonzero(joined, axis=1).cumsum()])
        parts = self.totals[joined], np.broadcast_to(sites, joined.shape)[joined]
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return sparse.csr_array((*parts, narrow), shape=joined.shape), self.loops


def as_edges(
    source: Any, *, once: bool, also: Iterable[Hashable] = (), weight: Hashable = DEFAULT_WEIGHT
) -> Edges | Table:
    """The edges of a dict, a networkx graph or a matrix.

    Parameters
    ----------
    once
        Whether the two mirrored entries of a matrix are one edge, rather than two that add.
    also
        Labels that a dict's model has even if they are on no edge.
    weight
        The edge attribute of a graph; None gives weights of 1.
    """
    if hasattr(source, "nodes") and hasattr(source, "edges") and not is_pandas(source, "DataFrame"):
        return _from_graph(source, weight, also)
    if weight != DEFAULT_WEIGHT:
        raise ValueError("weight applies only to a networkx graph. Leave it out.")
    if is_pandas(source, "DataFrame"):
        matrix, labels = split_square_frame("the matrix", source)
        edges = _from_matrix(matrix, once)
        return edges if labels is None else edges._replace(labels=labels, named=True)
    source = convert_series_to_dict("The weights", source)
    if isinstance(source, Edges | Table):
        return source
    if isinstance(source, Mapping) and not sparse.issparse(source):
        return _from_pairs(list(source), list(source.values()), _labels_of(source, also))
    return _from_matrix(source, once)


def check_variable_count(count: int) -> int:
    """`count`, if a model of that many variables can be built."""
    if count > MAX_VARIABLES:
        raise ValueError(f"A model holds at most {MAX_VARIABLES:,} variables, got {count:,}.")
    require_memory(
        f"A model of {count:,} variables", count * BYTES_PER_VARIABLE, "Use a smaller one."
    )
    return count


def per_variable(name: str, values: Any, labels: Sequence[Hashable]) -> Floats:
    """A finite number for each label: from one for all, one for each, or a dict of some."""
    values = convert_series_to_dict(name, values)
    if isinstance(values, Mapping):
        known = set(labels)
        for label in values.keys() - known:
            raise ValueError(f"{name} has a value for {label!r}, which is not a variable.")
        values = [values.get(label, 0.0) for label in labels]
    array = convert_to_floats(name, values)
    if array.shape not in ((), (len(labels),)):
        raise ValueError(
            f"{name} must be a number, a dict, or a value for each of the {len(labels)} "
            f"variables, got the shape {array.shape}."
        )
    array = np.full(len(labels), array)
    for site in np.flatnonzero(~np.isfinite(array))[:1]:
        raise ValueError(f"{name} is {array[site]} at {labels[site]!r}. It must be finite.")
    return array


def _from_graph(graph: Any, weight: Hashable, also: Iterable[Hashable]) -> Edges:
    edges = list(graph.edges(data=True))
    for head, tail, attributes in edges if weight is not None else ():
        if weight in attributes:
            continue
        numeric = [name for name, value in attributes.items() if isinstance(value, numbers.Number)]
        if numeric or weight != DEFAULT_WEIGHT:
            raise ValueError(
                f"The edge {(head, tail)!r} has no attribute {weight!r}; its numeric attributes "
                f"are {numeric}. Select one with weight=, or pass weight=None for weights of 1."
            )
    weights = [1 if weight is None else attributes.get(weight, 1) for _, _, attributes in edges]
    return _from_pairs(
        [edge[:2] for edge in edges], weights, list(dict.fromkeys([*graph.nodes, *also]))
    )


def _labels_of(pairs: Mapping[Any, Any], also: Iterable[Hashable]) -> list[Hashable]:
    """The labels in sorted order, or in order of appearance if they cannot be compared."""
    for key in pairs:
        if not (isinstance(key, tuple) and len(key) == 2):
            raise ValueError(f"Each key must be a pair of labels (a, b), got {key!r}.")
    labels: list[Any] = list(dict.fromkeys([*itertools.chain.from_iterable(pairs), *also]))
    with contextlib.suppress(TypeError):
        return sorted(labels)
    return labels


def _from_pairs(pairs: list[Any], weights: list[Any], labels: list[Hashable]) -> Edges:
    index = dict(zip(labels, itertools.count()))
    ends = map(index.__getitem__, itertools.chain.from_iterable(pairs))
    heads, tails = np.fromiter(ends, np.int32, 2 * len(pairs)).reshape(-1, 2).T
    values = convert_to_floats("The weights", weights)
    if values.ndim != 1:
        raise TypeError(f"Each weight must be one number, got {weights[0]!r:.80}.")
    return Edges(heads, tails, values, labels)


def _from_matrix(source: Any, once: bool) -> Edges | Table:
    matrix = source if sparse.issparse(source) else convert_to_floats("A matrix of weights", source)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            "Expected a square matrix, a dict {(a, b): weight} or a networkx graph, got an array "
            f"of shape {matrix.shape}."
        )
    labels = range(check_variable_count(matrix.shape[0]))
    if isinstance(matrix, np.ndarray) and np.isfinite(matrix).all():
        mirror = matrix.T.copy()
        share = _share(matrix, mirror) if once else 1.0
        with np.errstate(over="ignore"):  # the model refuses an infinite total
            mirror += matrix
        mirror *= share
        return Table(mirror, matrix.diagonal() + 0.0, labels)
    entries = sparse.coo_array(matrix)
    heads, tails, weights = (
        entries.row,
        entries.col,
        convert_to_floats("A matrix of weights", entries.data),
    )
    if once and np.isfinite(weights).all():
        matrix = sparse.csr_array((weights, (heads, tails)), shape=matrix.shape)
        weights = np.where(heads == tails, weights, weights * _share(matrix, matrix.T.tocsr()))
    return Edges(heads, tails, weights, labels, named=False)


def _share(matrix: Any, mirror: Any) -> float:
    """What an entry counts for: half if the matrix is symmetric, all if it holds no pair twice."""
    if not (matrix != mirror).sum():
        return 0.5
    if ((matrix != 0) * (mirror != 0)).sum() == np.count_nonzero(matrix.diagonal()):
        return 1.0
    with np.errstate(over="ignore"):
        rows, columns = (abs(matrix - mirror) > ASYMMETRY * abs(matrix)).nonzero()
    for i, j in zip(rows[:1], columns[:1], strict=True):
        raise ValueError(
            f"The matrix must be symmetric or triangular, but [{i}, {j}] is {matrix[i, j]} and "
            f"[{j}, {i}] is {matrix[j, i]}. To count both entries, pass M + M.T."
        )
    return 0.5
