"""A lattice or a box of disks, drawn as it evolves."""

import collections
import contextlib
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import PillowWriter
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.colors import ListedColormap
from matplotlib.widgets import Slider

from anneal.core import checks
from anneal.core.protocols import Seed
from anneal.sampling import UnreliableWarning, sample
from anneal.sampling.request import check_temperature
from anneal.spins import Lattice

FRAMES_PER_SECOND = 20
HISTORY = 400  # frames in the curve
MAX_FRAMES = 1000  # of a GIF, each of which takes a megabyte until the file is written
MAX_PIXELS = 512  # a side; a larger lattice is drawn from every few sites
SPINS = ListedColormap(["#1d3557", "#f4e9cd"])


class Watch:
    """One chain of a `Lattice`, or of disks: a problem with a `box` and a `diameter`.

    A lattice starts at random and moves by single flips, so that its domains are seen to grow.
    Hard disks get no slider, since the temperature does not change how they behave.
    """

    def __init__(
        self,
        problem: Any,
        *,
        temperature: float | None = None,
        sweeps: int = 1,
        move: Any = None,
        rng: Seed = None,
    ) -> None:
        lattice = isinstance(problem, Lattice)
        if not (lattice or (hasattr(problem, "box") and hasattr(problem, "diameter"))):
            raise ValueError(
                "watch shows a lattice or disks. Give --lattice 128x128, or a subject such as "
                "'problems:HardDisks(n=224, packing_fraction=0.6)'."
            )
        self.problem, self.sweeps = problem, checks.count("sweeps", sweeps)
        self.move = move or ("metropolis" if lattice else None)
        self.rng = np.random.default_rng(rng)
        self.state, self.time = problem.start(self.rng), 0
        self.observable = "magnetization" if lattice else "compressibility_factor"
        self.history: collections.deque[tuple[int, float]] = collections.deque(maxlen=HISTORY)

        self.figure = plt.figure("anneal watch", figsize=(9.6, 4.8))
        self.picture = self.figure.add_axes((0.02, 0.04, 0.44, 0.88), xticks=[], yticks=[])
        self.chart = self.figure.add_axes(
            (0.56, 0.27 if lattice else 0.12, 0.41, 0.65 if lattice else 0.8)
        )
        self.chart.set(xlabel="time (sweeps)", ylabel=self.observable.replace("_", " "))
        (self.curve,) = self.chart.plot([], [], color="C3", linewidth=1.2)
        self._paint = (_lattice if lattice else _disks)(self.picture, problem)
        self.slider = self._slider(temperature) if lattice else None
        if not lattice:
            checks.refuse("hard disks", temperature=temperature)

    def step(self) -> None:
        """Advance by one frame, at the temperature of the slider."""
        with warnings.catch_warnings(action="ignore", category=UnreliableWarning):
            samples = sample(
                self.problem,
                temperature=self.slider.val if self.slider else 1.0,
                x0=self.state,
                move=self.move,
                chains=1,
                warmup=0,
                draws=1,
                thin=self.sweeps,
                keep_draws=True,
                rng=self.rng,
                progress=False,
            )
        self.state, self.time = samples.draws[0, 0], self.time + self.sweeps
        value = float(samples.series(self.observable)[0, 0])
        self.history.append((self.time, value))

        self._paint(self.state)
        self.curve.set_data(*zip(*self.history, strict=True))
        self.chart.relim()
        self.chart.autoscale_view()
        self.picture.set_title(f"sweep {self.time:,}")
        self.chart.set_title(f"{self.chart.get_ylabel()} {value:.3f}")

    @property
    def has_screen(self) -> bool:
        """Whether matplotlib can open a window."""
        return self.figure.canvas.required_interactive_framework is not None

    def show(self) -> None:
        """Run in a window until it is closed."""
        canvas = self.figure.canvas
        plt.show(block=False)
        # A loop of our own, since a timer of the toolkit's would swallow errors and Ctrl-C.
        while plt.fignum_exists(self.figure.number):
            due = time.monotonic() + 1 / FRAMES_PER_SECOND
            self.step()
            with _interrupt_deferred():
                canvas.draw()
                canvas.flush_events()
            time.sleep(max(due - time.monotonic(), 0))

    def record(self, path: str | os.PathLike[str], frames: int) -> None:
        """Write a GIF. If it is interrupted, the file holds the frames so far."""
        if checks.count("frames", frames) > MAX_FRAMES:
            raise ValueError(f"A GIF has at most {MAX_FRAMES} frames. Raise sweeps to go further.")
        self.step()  # the writer cannot finish without a frame
        writer = PillowWriter(fps=FRAMES_PER_SECOND)
        with writer.saving(self.figure, os.fspath(path), dpi=80):
            writer.grab_frame()
            for _ in range(frames - 1):
                self.step()
                writer.grab_frame()

    def _slider(self, temperature: float | None) -> Slider:
        """From nearly zero to well above the transition; by default, just below it in a plane."""
        lattice = self.problem
        hot = 2.5 * (len(lattice.shape) * abs(lattice.coupling) + abs(lattice.field)) or 1.0
        start = 0.45 * hot if temperature is None else check_temperature(temperature)
        low, high = min(hot / 100, start), max(hot, checks.positive("temperature", start))
        self.chart.set_ylim(-1.05, 1.05)
        axes = self.figure.add_axes((0.6, 0.06, 0.31, 0.06))
        return Slider(axes, "temperature", low, high, valinit=start, valfmt="%.3g")


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the end of a block: Tk would lose it, or turn it into an error."""
    pressed: list[object] = []
    previous = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if pressed:
        signal.raise_signal(signal.SIGINT)


def _lattice(axes: Axes, lattice: Lattice) -> Callable[[Any], None]:
    """A function that draws a state: its first plane, if it has more than two dimensions."""

    def plane(state: Any) -> Any:
        grid = np.reshape(state, (-1, *(1, *lattice.shape)[-2:]))[0]
        every = -(-max(grid.shape) // MAX_PIXELS)
        return grid[::every, ::every]

    image = axes.imshow(
        plane(np.ones(lattice.size, np.int8)),
        cmap=SPINS,
        vmin=-1,
        vmax=1,
        interpolation="nearest",
        aspect="auto" if len(lattice.shape) == 1 else "equal",
    )
    return lambda state: image.set_data(plane(state))


def _disks(axes: Axes, disks: Any) -> Callable[[Any], None]:
    """A function that draws a state, with the periodic images that reach into the box."""
    box, diameter = disks.box, disks.diameter
    shifts = box * (np.indices((3, 3)).reshape(2, -1, 1).transpose(1, 2, 0) - 1)
    circles = EllipseCollection(
        diameter, diameter, 0, units="xy", offsets=[(0, 0)], offset_transform=axes.transData
    )
    circles.set(facecolor="#7fb2d6", edgecolor="#1d3557", linewidth=min(10 * diameter / box, 0.6))
    axes.add_collection(circles)
    axes.set(xlim=(0, box), ylim=(0, box), aspect="equal")

    def paint(state: Any) -> None:
        centres = (state.positions + shifts).reshape(-1, 2)
        circles.set_offsets(centres[(np.abs(centres - box / 2) < (box + diameter) / 2).all(axis=1)])

    return paint
