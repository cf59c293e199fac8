"""Where work runs: here, on threads, in processes, or wherever the user's executor puts it."""

import contextlib
import functools
import math
import numbers
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from anneal.core import checks
from anneal.core.capacity import MAX_WORKERS
from anneal.core.shipping import Parcel, Processes, call_parcels

type Workers = Any
"""A number, −1, a map-like callable, a `concurrent.futures` executor or a Dask client."""

type Task = Callable[[Any], Any]
type Submit = Callable[[Task, Any], Future[Any]]

GRACE_SECONDS = 0.4  # for running turns to end after an exception: over a turn, under a second


class Pool(NamedTuple):
    """A map that keeps order, and how many calls it runs at once, as far as is known."""

    map: Callable[[Task, Iterable[Any]], Iterator[Any]]
    width: int


# Not the built-in map, which would take an objective's StopIteration for the end of the items.
SERIAL = Pool(lambda task, items: (task(item) for item in items), 1)


def check_workers(workers: Workers) -> None:
    """Raise unless `workers` is one of the things that it can be."""
    if callable(workers) or hasattr(workers, "submit"):
        return
    if isinstance(workers, bool) or not isinstance(workers, numbers.Integral):
        raise TypeError(
            "workers must be a number, -1 for all cores, a map-like callable, an executor or a "
            f"Dask client, got {workers!r}."
        )
    if int(workers) < 1 and workers != -1:
        raise ValueError(f"workers must be at least 1, or -1 for all cores, got {workers}.")
    checks.count("workers", workers, -1, MAX_WORKERS)


@contextlib.contextmanager
def open_pool(workers: Workers, *, threads: bool) -> Iterator[Pool]:
    """The pool that `workers` stands for. Ours end with the block; a user's is never closed."""
    if workers == -1:
        from joblib import cpu_count  # it heeds affinity and a container's quota

        workers = cpu_count()
    if hasattr(workers, "get_executor"):
        # Impure, or Dask would hash every argument to look for an equal task.
        executor, width = workers.get_executor(pure=False), sum(workers.nthreads().values())
        yield _in_parcels(functools.partial(_map, executor.submit), max(width, 1))
    elif hasattr(workers, "submit"):
        width = getattr(workers, "_max_workers", 1)
        yield _in_parcels(functools.partial(_map, workers.submit), width)
    elif callable(workers):
        yield _in_parcels(lambda task, items: workers(task, list(items)), 1)
    elif workers == 1:
        yield SERIAL
    elif threads:
        with ThreadPoolExecutor(int(workers)) as executor:
            yield Pool(functools.partial(_map, executor.submit), int(workers))
    else:
        with contextlib.closing(Processes(int(workers))) as processes:
            spread = functools.partial(_map, processes.submit, most=processes.capacity)
            yield Pool(spread, int(workers))


def _in_parcels(spread: Callable[[Task, Iterable[Any]], Iterable[Any]], width: int) -> Pool:
    """A pool on the user's map, whose own pickling may not take lambdas and local classes."""
    wrapped = Parcel(None)

    def map_parcels(task: Task, items: Iterable[Any]) -> Iterator[Any]:
        nonlocal wrapped
        if wrapped.content is not task:
            wrapped = Parcel(task)
        parcels = spread(functools.partial(call_parcels, wrapped), map(Parcel, items))
        return (_unwrap_result(parcel) for parcel in parcels)

    return Pool(map_parcels, width)


def _unwrap_result(parcel: Parcel) -> Any:
    if isinstance(parcel.content, StopIteration):
        raise parcel.content
    return parcel.content


def _map(submit: Submit, task: Task, items: Iterable[Any], most: float = math.inf) -> Iterator[Any]:
    """Yield results in order, but raise the first failure without waiting for its turn.

    No more than `most` calls are unfinished at a time.
    """
    waiting, futures, running = iter(items), deque[Future[Any]](), set[Future[Any]]()
    try:
        while True:
            for item in waiting:
                futures.append(submit(task, item))
                running.add(futures[-1])
                if len(running) >= most:
                    break
            if not futures:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            while futures and futures[0] not in running:
                yield futures.popleft().result()
            for future in done:
                future.result()
    finally:
        for future in futures:
            future.cancel()
        wait(futures, GRACE_SECONDS)  # for a cancelled one too, until the executor has dropped it
