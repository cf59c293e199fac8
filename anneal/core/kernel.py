"""How a kind of problem plugs into the engine: "advance these replicas to that step"."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

from anneal.core.limits import Limits
from anneal.core.protocols import Bools, Schedule
from anneal.core.run import Batch, Run, Stage


@dataclass(frozen=True)
class Measure:
    """What to sample. Its presence forbids every shortcut that breaks detailed balance."""

    temperature: float
    observables: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    """The user's, to be measured beside the problem's own."""
    keep_draws: bool = False
    warmup: int | None = None
    """The sweeps before measuring that the user asked for; None leaves them to the kernel."""
    tempered: bool = False
    """Whether states are exchanged every few sweeps. `temperature` may then move in the warm-up."""


@dataclass(frozen=True)
class Job:
    """What the user asked for. None leaves a choice to the kernel."""

    move: Any = None
    schedule: Schedule | None = None
    x0: Any = None
    """One start, or one for each replica."""
    replicas: int | None = None
    limits: Limits = field(default_factory=Limits)
    keep: int = 1
    polish: bool | None = None
    measure: Measure | None = None
    """None when minimizing."""


class Cooling(NamedTuple):
    """The temperatures that suit a problem, for the ends that a schedule leaves out."""

    hot: float
    cold: float
    schedule: Schedule | None = None
    """The default, if it is not a geometric fall from `hot` to `cold`."""


class Host(NamedTuple):
    """What the engine lends to a kernel whose single steps may take long."""

    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
    """Spreads calls over the workers, for a `local` kernel; otherwise it makes them in turn."""
    pulse: Callable[[], bool]
    """Call it after each costly evaluation, and return at once if it says False: time is up."""


class Kernel[B: Batch](ABC):
    """The dynamics of one job. It holds only constants: all that changes is in the `Run`.

    The result may not depend on how a stage is cut into calls of `advance`, since the clock cuts
    it, nor on the order or the process in which batches advance.
    """

    size: int = 1
    """The steps in a sweep."""
    grain: int = 1
    """Steps are only ever asked for in multiples of this, which divides `size`."""
    sweeps: int | None = None
    """The length of a minimization with no limit. With None, `gather` sets `run.progress` and,
    in the end, `run.status`."""
    warmup: int = 1000
    """The default sweeps before measuring starts."""
    draws: int = 10_000
    """The default number of measurements of each chain."""
    labels: Sequence[Hashable] | None = None
    """The names of a state's coordinates, where the user gave any."""
    spins: int | None = None
    """The number of spins that ``"magnetization"`` is a mean over."""
    constant: Mapping[str, bool] = MappingProxyType({})
    """Whether an observable is constant by construction, for those of which that is known."""
    fitted: bool = False
    """Whether proposals are fitted so closely that slow mixing hints at regions which they miss."""
    stages: int = 100
    """How many stages a run is cut into: a finer trace against more meetings."""
    compiled: bool = False
    """Whether `advance` releases the GIL, so that threads serve as workers."""
    local: bool = False
    """Whether batches stay in the calling process and spread their calls through `Host.map`.
    A checkpoint may then be written at any `Host.pulse` or exception, and must be resumable."""

    @abstractmethod
    def start(self, run: Run[B]) -> None:
        """Add batches to `run`, each with a stream from ``run.rng.spawn`` and its budget."""

    @abstractmethod
    def cooling(self, run: Run[B]) -> Cooling:
        """The temperatures for minimizing. Asked before every stage, so they may adapt."""

    @abstractmethod
    def advance(self, batch: B, stage: Stage, last: int, host: Host) -> None:
        """Take `batch`, in place, from `batch.step` to the step `last` of `stage`.

        It may stop short by setting `batch.status`, by bringing `batch.best` to the goal of the
        limits, or when `host.pulse` says so.
        """

    @abstractmethod
    def found(self, run: Run[B], keep: int) -> list[tuple[Any, float]]:
        """Up to `keep` distinct best states with their exact energies, best first.

        It changes nothing, calls no costly objective, and works after an exception too.
        """

    def stride(self, run: Run[B], steps: int) -> int:
        """The steps of the next stage, given those that the engine would choose."""
        return steps

    def gather(self, run: Run[B]) -> None:
        """Let the batches meet after `run.stage`: pool their tuning, resample, or end the run."""

    def settled(self, run: Run[B]) -> bool:
        """Whether a default warm-up may end. While not, it is lengthened, up to a bound."""
        return True

    def finish(self, run: Run[B]) -> None:
        """Last touches, once `run.status` is set."""

    def details(self, run: Run[B], state: Any) -> dict[str, Any]:
        """Further keys for a result whose best state is `state`; a ``"note"`` joins its message."""
        return {}

    def exchange(self, first: B, second: B, where: Bools) -> None:
        """Swap states and energies, but not tuning, between equal lanes of two sampling batches."""
        raise NotImplementedError(f"{type(self).__name__} cannot be tempered.")

    def energy_drift(self, run: Run[B]) -> float:
        """Evaluate stored states again, and return the largest change in their energies.

        A checkpoint asks this of kernels whose energy is the user's code, which may read data
        that has changed since. Differences that round-off or known noise explain count as zero.
        """
        return 0.0

    def find_changed_definition(self, run: Run[B]) -> str:
        """The part of the problem other than its energy that a stored run contradicts, or ""."""
        return ""

    def migrate_run(self, run: Run[B]) -> None:
        """Convert a run that was stored in format 1."""

    def restart_from_best(self, run: Run[B]) -> None:
        """Move each batch of a finished minimization to its best state, for another cooling."""

    def end_warmup(self, run: Run[B], temperature: float) -> None:
        """Make the last changes to proposals and states, before the first draw is kept."""

    def diagnose_run(self, run: Run[B]) -> str:
        """Why no estimate of a sampling run is reliable, or ""."""
        return ""


class Model(ABC):
    """A problem that brings kernels of its own."""

    @abstractmethod
    def kernel(self, job: Job) -> Kernel[Any]:
        """The fastest kernel for `job`; an error for any part of it that does not apply."""

    @abstractmethod
    def identity(self) -> object:
        """The data and functions that define the problem, as a format 1 checkpoint hashes them."""

    def get_definition(self) -> dict[str, object]:
        """The parts of the problem that a checkpoint compares, by the name that an error gives."""
        return {"objective": self.identity()}
