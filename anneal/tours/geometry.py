"""Distances between cities: from a matrix, or from coordinates when they are needed."""

import math
from typing import Any, NamedTuple

import numpy as np

from anneal.core.dynamic_range import reduce_dominant_terms
from anneal.core.jit import inline
from anneal.core.protocols import Floats, Ints

METRICS = ("euclidean", "EUC_2D", "CEIL_2D", "ATT", "GEO", "great_circle")
EUCLIDEAN, ROUNDED, CEILING, ATT, GEO, GREAT_CIRCLE, MATRIX = range(7)

TSPLIB_PI, TSPLIB_RADIUS = 3.141592, 6378.388  # as TSPLIB defines them
EARTH_RADIUS = 6371.0088  # the mean, in km
BLOCK = 2**21  # entries of a matrix that are searched at once


class Geometry(NamedTuple):
    """A metric, and the cities' coordinates or else their matrix. A globe is the unit sphere."""

    metric: int
    table: Floats

    @classmethod
    def of(cls, points: Floats, metric: int) -> Geometry:
        """The geometry of `points`, which on a globe are latitudes and longitudes."""
        if metric not in (GEO, GREAT_CIRCLE):
            return cls(metric, points)
        if metric == GEO:  # degrees, with minutes after the point
            degrees = np.trunc(points)
            north, east = (TSPLIB_PI * (degrees + 5 * (points - degrees) / 3) / 180).T
        else:
            north, east = np.radians(points).T
        ring = np.cos(north)
        return cls(
            metric, np.column_stack([ring * np.cos(east), ring * np.sin(east), np.sin(north)])
        )

    def between(self, origins: Ints, destinations: Ints) -> Floats:
        """The distances between cities, pair by pair."""
        if self.metric == MATRIX:
            return self.table[origins, destinations]
        squares = sum((axis[origins] - axis[destinations]) ** 2 for axis in self.table.T)
        return from_square(self.metric, squares)  # type: ignore[no-any-return]

    def legs(self, order: Ints) -> Floats:
        """The distance from each city of a closed tour to the next."""
        return self.between(order, np.roll(order, -1)) if len(order) > 1 else np.zeros(1)

    def nearest(self, origins: Ints, among: Ints, count: int) -> Ints:
        """For each of `origins`, the `count` nearest of `among`; it may be one of them."""
        if self.metric != MATRIX:
            from scipy.spatial import KDTree

            tree = KDTree(self.table[among], balanced_tree=False)
            return among[tree.query(self.table[origins], range(1, count + 1))[1]]  # type: ignore[no-any-return]
        blocks = []
        for rows in np.array_split(
            origins, min(len(origins) * len(among) // BLOCK + 1, len(origins))
        ):
            distances = self.table[np.ix_(rows, among)]
            blocks.append(among[np.argpartition(distances, count - 1)[:, :count]])
        return np.concatenate(blocks)

    def reduce_penalties(self) -> tuple[Geometry, float]:
        """A geometry with the same shortest tours, whose missing roads and dominant distances are
        finite and only just dominant; and the size above which a distance is such a penalty."""
        if self.metric != MATRIX:
            return self, math.inf
        table, is_missing = self.table, self.table == math.inf
        if is_missing.any():
            table = np.where(is_missing, 0.0, table)
        reduced = reduce_dominant_terms(table.ravel(), term_count=2 * len(table))
        table = table if reduced is None else reduced.reshape(table.shape)
        is_penalty = is_missing if reduced is None else is_missing | (table != self.table)
        if not is_penalty.any():
            return self, math.inf
        table[is_missing] = 4 * len(table) * abs(table).max() or 1.0
        return Geometry(MATRIX, table), float(abs(table[is_penalty]).min()) / 2

    def only(self, cities: Ints) -> Geometry:
        """The geometry of `cities`, numbered in that order."""
        rows = np.ix_(cities, cities) if self.metric == MATRIX else cities
        return Geometry(self.metric, self.table[rows])


@inline
def from_square(metric: int, square: Any) -> Any:
    """The distance between points whose straight line has this `square`."""
    if metric == ATT:
        return np.ceil(np.sqrt(square / 10))
    line = np.sqrt(square)
    if metric == EUCLIDEAN:
        return line
    if metric == ROUNDED:
        return np.floor(line + 0.5)
    if metric == CEILING:
        return np.ceil(line)
    angle = 2 * np.arcsin(np.minimum(line / 2, 1.0))
    return np.floor(TSPLIB_RADIUS * angle + 1) if metric == GEO else EARTH_RADIUS * angle


@inline
def distance(geometry: Geometry, origin: Any, destination: Any) -> Any:
    """The distance from one city to another, for compiled code."""
    metric, table = geometry
    a, b = np.uint64(origin), np.uint64(destination)
    if metric == MATRIX:
        return table[a, b]
    if table.shape[1] == 2:
        return from_square(
            metric, (table[a, 0] - table[b, 0]) ** 2 + (table[a, 1] - table[b, 1]) ** 2
        )
    square = 0.0
    for axis in range(table.shape[1]):
        square += (table[a, axis] - table[b, axis]) ** 2
    return from_square(metric, square)
