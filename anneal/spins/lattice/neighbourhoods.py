"""A graph in which sites that see the same surroundings share one list of neighbours.

A lattice has at most 3^d such lists, however large it is. Any other model has one for each site.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from anneal.core.protocols import Floats
from anneal.spins.models import SpinModel
from anneal.spins.regular import Lattice


class Neighbourhoods(NamedTuple):
    """Site i, of the kind k, has bonds to ``i + offsets[starts[k] : starts[k + 1]]``."""

    kinds: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    offsets: NDArray[np.int32]
    couplings: Floats
    fields: Floats
    """For each kind."""
    offset: float


def neighbourhoods_of(model: SpinModel) -> Neighbourhoods:
    """The bonds of `model`, each listed from both of its ends."""
    if isinstance(model, Lattice):
        return _of_lattice(model)
    pairs, fields, offset = model.bonds
    both = (pairs + pairs.T).tocsr()
    sites = np.arange(model.size, dtype=np.uint32)
    offsets = (both.indices - np.repeat(sites, np.diff(both.indptr))).astype(np.int32)
    return Neighbourhoods(sites, both.indptr.astype(np.uint64), offsets, both.data, fields, offset)


def _of_lattice(model: Lattice) -> Neighbourhoods:
    """Along each axis a site is at the start, inside or at the end."""
    shape = np.array(model.shape)
    examples = [np.unique([0, min(1, side - 1), side - 1]) for side in model.shape]
    counts = [len(places) for places in examples]
    parts = [
        (places.searchsorted(np.arange(side), "right") - 1) * math.prod(counts[axis + 1 :])
        for axis, (side, places) in enumerate(zip(model.shape, examples, strict=True))
    ]
    kinds = functools.reduce(np.add.outer, [part.astype(np.uint32) for part in parts]).ravel()

    here = np.stack(np.meshgrid(*examples, indexing="ij"), axis=-1).reshape(-1, 1, shape.size)
    there = here + np.array([[-1], [1]])
    exists = (shape > 1) & (model.periodic | (there % shape == there))
    offsets = ((there % shape - here) * (model.size // shape.cumprod()))[exists]
    return Neighbourhoods(
        kinds,
        starts=np.cumsum([0, *exists.sum(axis=(1, 2))], dtype=np.uint64),
        offsets=offsets.astype(np.int32),
        couplings=np.full(offsets.size, model.coupling),
        fields=np.full(len(here), model.field),
        offset=-model.coupling * model.size * model.shape.count(1) * model.periodic,
    )
