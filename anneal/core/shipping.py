"""Getting tasks to other processes, lambdas and a notebook's classes included."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle


class Parcel:
    """Carries anything that cloudpickle can through any pickler, and is free between threads."""

    def __init__(self, content: Any) -> None:
        self.content = content

    @functools.cached_property
    def _packed(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self.content))
        except TypeError as error:
            error.add_note(
                "With workers, the objective, its args and its states go to other processes. "
                "Open files and connections inside the objective, or pass a ThreadPoolExecutor."
            )
            raise

    def __reduce__(self) -> tuple[Callable[[bytes], Parcel], tuple[bytes]]:
        return _unpack, (self._packed,)


def _unpack(packed: bytes) -> Parcel:
    return Parcel(cloudpickle.loads(packed))


def call_parcels(task: Parcel, item: Parcel) -> Parcel:
    """Run a task that came in parcels, and wrap its result."""
    try:
        return Parcel(task.content(item.content))
    except StopIteration as stop:  # a user's map would take it for the end of the items
        return Parcel(stop)


class Processes:
    """Worker processes that start on first use, and get their task, with all its data, once."""

    def __init__(self, count: int) -> None:
        self._count = count
        self.capacity = 2 * count
        """The unfinished calls that loky's queue has room for. One more could be left waiting
        behind it at `close`, which loky then fails in, with the workers alive."""
        self._task: object = None
        self._executor: Any = None

    def submit(self, task: Callable[[Any], Any], item: Any) -> Future[Any]:
        """Run ``task(item)`` in a worker."""
        if self._executor is None:
            self._start(task)
        future: Future[Any] = self._executor.submit(
            _run_resident if task == self._task else task, item
        )
        return future

    def _start(self, task: Callable[[Any], Any]) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        from anneal.core import clock  # it loads Numba, which a worker may not need

        # BLAS keeps its threads: with another number of them, its sums would round otherwise.
        with clock.paused():
            self._task = task
            # Only this process holds the writing end, so the pipe closes when it dies.
            self._parent_pipe = multiprocessing.Pipe(duplex=False)
            self._executor = ProcessPoolExecutor(
                self._count,
                initializer=_settle,
                initargs=(Parcel(task)._packed, self._parent_pipe[0]),
            )
            self._executor.submit(_warm_up).result()

    def close(self) -> None:
        """End the workers, whatever they are doing."""
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            for end in self._parent_pipe:
                end.close()


_resident = b""  # in a worker: its task, still packed, so that a failure to unpack reaches the user


def _settle(packed: bytes, parent: Connection) -> None:
    global _resident
    _resident = packed
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _die_with(parent: Connection) -> None:
    with contextlib.suppress(EOFError, OSError):
        parent.recv_bytes()
    os._exit(1)


@functools.cache
def _resident_task() -> Any:
    return cloudpickle.loads(_resident)


def _warm_up() -> None:
    _resident_task()


def _run_resident(item: Any) -> Any:
    return _resident_task()(item)
