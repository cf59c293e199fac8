"""Keeping a run on disk, and taking it up again."""

import contextlib
import dataclasses
import math
import os
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from anneal.core import checks, storage
from anneal.core.atomic_files import remove_temporary_files
from anneal.core.identity import INPUT_SEPARATOR, Identity, compare_format_1
from anneal.core.kernel import Kernel
from anneal.core.run import Run

DEFAULT_SECONDS = 5.0  # between writes: work lost to a kill against wear on the disk
BUDGET_KEYWORDS = frozenset({"max_evals", "sweeps", "time_limit", "draws", "ess"})
PATIENCE = 200  # work for this many times as long as a write or a snapshot took before the next


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's path, with consent to unpickle states of your own classes from it.

    A plain path serves for states that are plain data. Unpickling can run any code, so allow it
    only for a file that you trust.
    """

    path: storage.FilePath
    allow_pickle: bool = dataclasses.field(default=False, kw_only=True)

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class Keeper:
    """What the engine tells a checkpoint. This one, for a run without, ignores it."""

    def offer(self, run: Run[Any]) -> None:
        """Note that `run` is whole: it could be resumed as it stands."""

    def leave(self) -> None:
        """Note that the run is about to change."""

    def close(self) -> None:
        """Keep the last whole state."""


class FileKeeper(Keeper):
    """Writes a run at intervals and on any exit.

    An exception may leave a run half changed, so a snapshot of its last whole state waits in
    memory. The run goes on while a thread puts a snapshot on disk.
    """

    def __init__(self, path: storage.FilePath, every: float | None, call: Mapping[str, Any]):
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be the path of a file, got {path!r}.")
        self._path = path
        self._every = None if every is None else checks.non_negative("checkpoint_every", every)
        self._identity = Identity(call)
        self._whole: Run[Any] | None = None
        self._latest: storage.Contents | None = None
        self._written: storage.Contents | None = None
        self._snapshot_due = self._write_due = 0.0
        self._writing: Future[None] | None = None

    def open(
        self,
        fresh: Run[Any],
        kernel: Kernel[Any],
        format_1_call: Mapping[str, Any],
        extend_run: Callable[[Run[Any]], bool],
    ) -> Run[Any]:
        """The stored run. With none, write `fresh`, so that a bad path is reported at once.

        `extend_run` gets a finished run whose budget differs, and returns whether it is larger.
        """
        remove_temporary_files(self._path)
        if not Path(self._path).expanduser().exists():
            self._write(self._snapshot(fresh))
            return fresh
        contents = storage.read(self._path)
        if contents.kind != "checkpoint":
            raise self._refusal(f"it holds a saved {contents.kind}, which anneal.load reads")
        if contents.version == 1:
            changed, unverifiable = compare_format_1(format_1_call, contents.identity)
        else:
            changed, unverifiable = self._identity.compare_keywords(contents.identity)
        budgets = {name for name in BUDGET_KEYWORDS if format_1_call.get(name) is not None}
        mismatch = f"it belongs to a run with a different {' and '.join(changed)}"
        if not set(changed) <= budgets & contents.identity.keys():
            raise self._refusal(mismatch)
        run: Run[Any] = storage.decode(
            self._path,
            contents,
            allow_pickle=isinstance(self._path, Checkpoint) and self._path.allow_pickle,
            consent="checkpoint=anneal.Checkpoint(path, allow_pickle=True)",
        )
        if run.batches:
            self._verify_problem(run, kernel, contents)
        if changed and (run.status is None or not extend_run(run)):
            raise self._refusal(f"{mismatch}; only the budget of a finished run can be increased")
        if unverifiable:
            warnings.warn(
                f"The code of the {' and '.join(unverifiable)} cannot be compared with the "
                f"checkpoint {os.fspath(self._path)}, which another version of Python or anneal "
                "wrote. The stored states evaluate as before, so the run resumes.",
                skip_file_prefixes=(str(Path(__file__).parents[1]) + os.sep,),
            )
        if run.status is None:
            self._write(self._snapshot(run))
        return run

    def _verify_problem(
        self, run: Run[Any], kernel: Kernel[Any], contents: storage.Contents
    ) -> None:
        """Raise if the stored states evaluate differently, or an input has changed."""
        if contents.version == 1:
            kernel.migrate_run(run)
        changed_part = kernel.find_changed_definition(run)
        drift = 0.0 if changed_part else kernel.energy_drift(run)
        # After those evaluations, which reveal the inputs that the user's code modifies itself.
        for key in (
            self._identity.find_changed_inputs(contents.identity) if contents.version > 1 else ()
        ):
            keyword, _, name = key.partition(INPUT_SEPARATOR)
            raise self._refusal(f"{name}, an input of the {keyword}, has changed")
        if drift:
            raise self._refusal(
                f"the objective, or data that it reads, has changed (a stored energy is now "
                f"different by {drift:.3g})"
            )
        if changed_part:
            raise self._refusal(f"the definition of the {changed_part} has changed")

    def offer(self, run: Run[Any]) -> None:
        self._whole = run
        if self._writing is not None and self._writing.done():
            self._await_writing()
        clock = time.monotonic()
        if clock >= self._write_due:
            self._await_writing()
            self._start_writing(self._snapshot(run))
        elif clock >= self._snapshot_due:
            self._snapshot(run)

    def leave(self) -> None:
        self._whole = None

    def close(self) -> None:
        if self._whole is not None:
            self._snapshot(self._whole)
            self.leave()
        elif self._latest is not None:
            self._latest = self._latest._replace(identity=self._identity.compute_hashes())
        self._await_writing()
        if self._latest is not None and self._latest is not self._written:
            with _warning_of_failure():
                self._write(self._latest)

    def _snapshot(self, run: Run[Any]) -> storage.Contents:
        began = time.monotonic()
        self._latest = storage.encode("checkpoint", run, self._identity.compute_hashes())
        self._snapshot_due = began + PATIENCE * (time.monotonic() - began)
        return self._latest

    def _start_writing(self, contents: storage.Contents) -> None:
        self._write_due = time.monotonic() + (math.inf if self._every is None else self._every)
        thread = ThreadPoolExecutor(1)
        self._writing = thread.submit(self._write, contents)
        thread.shutdown(wait=False)

    def _await_writing(self) -> None:
        if self._writing is not None:
            with _warning_of_failure():
                self._writing.result()
            self._writing = None

    def _write(self, contents: storage.Contents) -> None:
        began = time.monotonic()
        try:
            storage.write(self._path, contents)
            self._written = contents
        finally:
            clock = time.monotonic()
            wait = max(DEFAULT_SECONDS, PATIENCE * (clock - began), self._snapshot_due - clock)
            self._write_due = clock + (wait if self._every is None else self._every)

    def _refusal(self, reason: str) -> ValueError:
        return ValueError(
            f"Cannot resume from the checkpoint {os.fspath(self._path)}: {reason}. It has been "
            "left as it is. To start afresh, delete it or choose another path."
        )


@contextlib.contextmanager
def _warning_of_failure() -> Iterator[None]:
    """A disk that fills up in mid-run must not cost the work that is only in memory."""
    try:
        yield
    except OSError as error:
        warnings.warn(f"The checkpoint is out of date. {error.strerror}", stacklevel=3)
