"""A user's move, as the hop that comes before a descent."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from anneal.core.conversion import convert_returned_values
from anneal.core.protocols import Floats, Move, moves_vectors
from anneal.landscapes.box import Box

Displace = Callable[[Floats, Generator, float], Floats]
"""From a vector, a stream and the temperature to a new vector."""


def as_displacement(move: Any, box: Box) -> Displace:
    """A move function or a `Move`. The descent that follows makes its delta and ratio moot."""
    from anneal.states.calling import reads_temperature, unpack

    if moves_vectors(move):
        from anneal.landscapes.chains import displace as stock_hop

        move = stock_hop(move, box)
    function = move.propose if isinstance(move, Move) else move
    if not callable(function):
        raise TypeError(
            "move must be a function move(x, rng) that returns a new vector, an object with "
            f"propose and apply, or one of anneal.moves, got {move!r}."
        )
    wants_temperature = reads_temperature(function)

    def displace(x: Floats, rng: Generator, temperature: float) -> Floats:
        moved = function(x, rng, **({"temperature": temperature} if wants_temperature else {}))
        if isinstance(move, Move):
            move.apply(x, moved[0])
            return x
        new = convert_returned_values(unpack(moved, move)[0])
        if new is None or new.shape != x.shape or not np.isfinite(new).all():
            raise ValueError(
                f"move must return a new vector of {box.size} finite numbers, got {moved!r}."
            )
        return new

    return displace
