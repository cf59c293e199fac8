"""Mixing moves by weight."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core import checks
from anneal.core.protocols import Floats, moves_vectors

FLOOR = 0.25  # the share of steps that keeps the given weights: a move's comeback against waste


@dataclass(frozen=True, init=False)
class Mixture:
    """At each step, one of `moves`, drawn in proportion to `weights` (by default, equal).

    While minimizing, weight shifts to the moves that change the energy most for each try.
    Sampling keeps the weights as they are given.
    """

    moves: tuple[Any, ...]
    weights: tuple[float, ...]

    def __init__(self, *moves: Any, weights: Iterable[float] | None = None) -> None:
        if not moves or any(type(move) in (list, tuple, dict) for move in moves):
            raise TypeError("Give the moves one by one: Mixture(first, second, weights=[3, 1]).")
        given = [1.0] * len(moves) if weights is None else list(weights)
        if len(given) != len(moves):
            raise ValueError(f"Mixture has {len(moves)} moves, but {len(given)} weights.")
        total = math.fsum(checks.positive("Each weight", weight) for weight in given)
        pairs = [
            (member, share * weight / total)
            for move, weight in zip(moves, given, strict=True)
            for member, share in weighted(move)
        ]
        object.__setattr__(self, "moves", tuple(move for move, _ in pairs))
        object.__setattr__(self, "weights", tuple(float(weight) for _, weight in pairs))

    @property
    def moves_vectors(self) -> bool:
        """Whether it holds a stock move for vectors of numbers."""
        return any(map(moves_vectors, self.moves))


def weighted(move: Any) -> list[tuple[Any, float]]:
    """Pairs ``(move, probability)``, of a `Mixture` or of a single move."""
    if isinstance(move, Mixture):
        return list(zip(move.moves, move.weights, strict=True))
    return [(move, 1.0)]


def adapted(weights: Sequence[float] | Floats, tried: Floats, travelled: Floats) -> Floats:
    """`weights`, shifted to the moves whose accepted changes in energy add up to most a try."""
    given = np.asarray(weights, float)
    merits = given * np.asarray(travelled) / np.maximum(tried, 1)
    if not 0 < merits.sum() < math.inf:
        return given
    return FLOOR * given + (1 - FLOOR) * merits / merits.sum()  # type: ignore[no-any-return]
