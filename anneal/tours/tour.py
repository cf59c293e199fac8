"""The model of a closed tour."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from anneal.core import checks
from anneal.core.conversion import align_labels, is_labelled, is_pandas, is_positional
from anneal.core.kernel import Job, Kernel, Model
from anneal.core.protocols import Ints
from anneal.tours.cities import parse_cities
from anneal.tours.geometry import GEO, GREAT_CIRCLE, MATRIX, METRICS, Geometry

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_NEIGHBORS = 20_000
NEIGHBORS = 10  # candidates for a city's next edge: reach against tries that are wasted


class Tour(Model):
    """The shortest closed route through all cities. A state is a permutation of 0 to n − 1.

    Parameters
    ----------
    points
        Coordinates as an (n, d) array, a dict by label or a `DataFrame`. Beside `distances` they
        serve only for drawing.
    distances
        An (n, n) matrix whose row is the origin. It may be asymmetric, and its diagonal is
        ignored. A triangular one is mirrored. A missing road is ``inf``, or an entry that a sparse
        matrix lacks.
    metric
        For `points`: ``"euclidean"``; ``"great_circle"``, in km from latitude and longitude in
        decimal degrees; or TSPLIB's ``"EUC_2D"``, ``"CEIL_2D"``, ``"ATT"`` and ``"GEO"``. The
        default is the first, or the second for a `DataFrame` with such columns.
    labels
        The cities' names. A result then has the ``route`` by name, and each name's place on it in
        ``by_label``.
    neighbors
        How many of its nearest cities the search mostly tries to join each city to.
    """

    def __init__(
        self,
        points: ArrayLike | Mapping[Hashable, ArrayLike] | None = None,
        *,
        distances: ArrayLike | None = None,
        metric: str | None = None,
        labels: Iterable[Hashable] | None = None,
        neighbors: int = NEIGHBORS,
    ) -> None:
        self.neighbors = checks.count("neighbors", neighbors, 1, MAX_NEIGHBORS)
        cities = parse_cities(points, distances, metric, labels)
        self.points, self.distances, labels = cities.points, cities.distances, cities.labels
        self.metric = METRICS[cities.metric]
        if self.distances is not None:
            self.geometry = Geometry(MATRIX, self.distances)
        elif self.points is not None:
            self.geometry = Geometry.of(self.points, cities.metric)
        else:
            raise TypeError("A Tour needs points, or distances=.")
        self.size = len(self.geometry.table)
        self.symmetric = self.distances is None or np.array_equal(self.distances, self.distances.T)
        self.named = labels is not None
        self.labels: Sequence[Hashable] = range(self.size) if labels is None else list(labels)
        for name, given in (("points", self.points), ("labels", self.labels)):
            if given is not None and len(given) != self.size:
                raise ValueError(f"The tour has {self.size} cities, but {len(given)} {name}.")

    def energy(self, order: ArrayLike) -> float:
        """The length of the closed tour that visits the cities in this `order`."""
        return float(self.geometry.legs(self.permutation(order)).sum())

    def start(self, rng: Generator) -> Ints:
        """A random tour from city 0."""
        return np.append(0, 1 + rng.permutation(self.size - 1))

    def permutation(self, order: ArrayLike) -> Ints:
        """`order`, checked, as an array. A labelled one gives each city's place, as `by_label`."""
        cities = np.asarray(order)
        if is_labelled(order) and not (is_pandas(order, "Series") and is_positional(order.index)):  # type: ignore[union-attr]
            cities = np.argsort(self.permutation(align_labels("The tour", order, self.labels)))
        if cities.shape != (self.size,) or not np.array_equal(
            np.sort(cities), np.arange(self.size)
        ):
            raise ValueError(
                f"A tour lists each of the cities 0 to {self.size - 1} once, without returning to "
                f"the first; got {np.array2string(cities, threshold=20)}."
            )
        return cities.astype(np.int64)

    def starts(self, x0: Any) -> list[Ints]:
        """One tour or several, checked."""
        return [self.permutation(order) for order in (x0 if np.ndim(x0) == 2 else [x0])]

    def details(self, order: Ints) -> dict[str, Any]:
        """What a result holds beside `order`, if the cities have names."""
        if not self.named:
            return {}
        route = [self.labels[city] for city in order]
        return {"route": route, "by_label": {label: place for place, label in enumerate(route)}}

    def plot(self, order: ArrayLike) -> Figure:
        """Draw a tour on a map of the points."""
        from anneal.plots.tours import plot_tour

        if self.points is None:
            raise ValueError("There are no points to draw. Pass points beside distances=.")
        on_globe = self.geometry.metric in (GEO, GREAT_CIRCLE)
        return plot_tour(
            self.points[:, ::-1] if on_globe else self.points,
            self.permutation(order),
            self.labels if self.named else None,
            f"Length {self.energy(order):,.8g}",
        )

    def kernel(self, job: Job) -> Kernel[Any]:
        """The search among neighbours to minimize; to sample, moves that keep detailed balance."""
        from anneal.states import OwnProblem
        from anneal.tours.balanced import BalancedMove
        from anneal.tours.kernel import TourKernel

        if job.x0 is not None:
            starts = self.starts(job.x0)
            if len(starts) > 1 and job.replicas not in (None, len(starts)):
                raise ValueError(f"x0 holds {len(starts)} tours for {job.replicas} replicas.")
            job = dataclasses.replace(job, x0=starts if len(starts) > 1 else starts[0])
        if job.move is None and job.measure is None:
            return TourKernel(self, job)
        if job.move is None:
            job = dataclasses.replace(job, move=BalancedMove(self.geometry, self.symmetric))
        kernel = OwnProblem(self).kernel(job)
        kernel.describe_state = self.details
        return kernel

    def identity(self) -> object:
        """The distances and labels."""
        return self.geometry.metric, self.geometry.table, self.labels, self.neighbors

    def __repr__(self) -> str:
        kind = self.metric if self.distances is None else "a" * (not self.symmetric) + "symmetric"
        return f"<Tour: {self.size} cities, {kind}>"
