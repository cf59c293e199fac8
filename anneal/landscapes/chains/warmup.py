"""The warm-up of a sampler: scouting for scales, then ever longer windows, each ending in a fit."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from anneal.core.protocols import Floats
from anneal.core.record import Record
from anneal.core.run import Run
from anneal.landscapes.chains import fitting, gaussians
from anneal.landscapes.chains.atlas import Atlas, first_chart
from anneal.landscapes.chains.chain import VectorChain
from anneal.landscapes.chains.charts import survey
from anneal.landscapes.chains.menu import COORDINATE, GLIDE, LEAP, TURN, Menu

GROWTH = math.sqrt(2)  # from one window's end to the next: more fits against better ones
LAST_FIT = 0.85  # of the warm-up; the rest tunes steps to the final atlas
SCOUT_VISITS = 40  # to each variable: enough to find a scale that is a million times off
SCOUT_SHARE = 0.3  # of the warm-up, at most
ROWS = 1500  # recorded in a window over all chains, at least: a closer fit against its time
GOOD = 0.8  # the acceptance of leaps above which an atlas is trusted in its tails too
GOOD_SHARE, FAIR_SHARE = 0.9, 0.65  # of leaps, above and below that: speed against sticking
EXACT = 0.2  # the misfit, in temperatures, of a model of the energy that is taken on trust
FAILED = 0.6  # the acceptance of leaps that shows that trust to have been misplaced
STABLE = 0.15  # the gain in ln q, from one fit to the next, below which learning is over
SAFETY = 0.04  # the least share of leaps, so that their acceptance can still be measured


@dataclass
class ChainLessons(Record):
    """What the warm-up remembers between windows."""

    end: int
    """Of the present window."""
    rows: Floats | None = None
    """Those of the window before, as (chain, row, column)."""
    energy: float = math.inf
    """Their mean."""
    misfit: float = math.inf
    unpatched: Atlas | None = None
    """Both as in the last `Verdict`."""
    tolerance: float = EXACT
    calm: int = 0
    """The windows in a row that have taught nothing new; two end the warm-up."""


def default_steps(size: int, menu: Menu) -> int:
    """The steps of a warm-up that suffices for a well-behaved density in `size` variables."""
    if menu.serves(GLIDE):
        return 1000 + 10 * size
    return 1000 + 100 * size + min(size, gaussians.DENSE) ** 2 // 2 * menu.serves(TURN)


class Warmup:
    """Plans the windows of a warm-up of about `steps`, and learns from each."""

    def __init__(self, steps: int, size: int, menu: Menu) -> None:
        self.size, self.fits = size, menu.serves(TURN, GLIDE)
        self._first_factors = menu.dishes["factor"]
        # Trajectories, unlike leaps, feel the error for each variable and not the total.
        self._stable = STABLE * max(size / 20 * menu.serves(GLIDE), 1)
        self._rows = max(ROWS, 10 * min(size, gaussians.DENSE)) if self.fits else ROWS // 10
        if self.fits and not menu.serves(GLIDE):
            self._rows += 3 * gaussians.quadratic_terms(size)
        self._last = max(LAST_FIT * steps, 20)
        tuned = (menu.dishes["tuned"] * menu.dishes["share"]).any()
        self.scouting = int(min(SCOUT_VISITS * (size + 2), SCOUT_SHARE * steps)) * bool(tuned)

    def begin(self, run: Run[VectorChain]) -> None:
        """Open the first window, which is the second half of the scouting."""
        run.tuning = ChainLessons(self.scouting or self._end_after(20))
        self._open(run, self.scouting // 2)

    def gather(self, run: Run[VectorChain], temperature: float, deadline: float) -> None:
        """Pool the tuning after a stage, and learn from the window if it is over.

        No fit is begun that would last beyond the clock time `deadline`.
        """
        lessons: ChainLessons = run.tuning
        menus = np.array([chain.menu for chain in run.batches])
        menu, tried = menus[0], menus["tried"].sum(axis=0)
        menu["factor"] = np.exp(np.log(menus["factor"]).mean(axis=0))
        rates = (menus["taken"].sum(axis=0) + 0.5) / (tried + 1)
        leaps = (menu["kind"] == LEAP) & (tried > 0)
        leap_rate = float(rates[leaps].mean()) if leaps.any() else math.nan
        if leaps.any():
            _share_out(menu, leap_rate)
        over = run.step >= lessons.end
        if over:
            self._learn(run, menu, temperature, leap_rate, deadline)
            lessons.end = self._end_after(run.step)
            self._open(run, run.step)
        for chain in run.batches:
            for name in ("factor", "share", "duration"):
                chain.menu[name] = menu[name]
            if over:
                chain.menu["tried"] = chain.menu["taken"] = 0

    def _end_after(self, step: int) -> int:
        """The first of the ends `_last` × GROWTH^k that lies well past `step`."""
        power = math.ceil(math.log(1.2 * step / self._last, GROWTH))
        return math.ceil(self._last * GROWTH**power)

    def _open(self, run: Run[VectorChain], origin: int) -> None:
        rows = max(self._rows // len(run.batches), 8)
        for chain in run.batches:
            chain.history = []
            chain.tally["origin"] = origin
            chain.tally["thin"] = max(round((run.tuning.end - origin) / rows), 1)

    def _learn(
        self,
        run: Run[VectorChain],
        menu: Any,
        temperature: float,
        leap_rate: float,
        deadline: float,
    ) -> None:
        lessons: ChainLessons = run.tuning
        rows = np.array([np.concatenate(chain.history) for chain in run.batches])
        energies, before = rows[..., 0], lessons.rows
        within = float(np.median(energies[:, rows.shape[1] // 2 :].std(axis=1)))
        steady = lessons.energy - energies.mean() <= max(within, temperature)
        lessons.rows, lessons.energy = rows, float(energies.mean())
        if leap_rate > GOOD and lessons.misfit < EXACT / 20:  # there is nothing left to learn
            lessons.calm += 2
            return
        if self.fits:
            both = np.concatenate([before, rows], axis=1) if steady and before is not None else rows
            past = fitting.past_of(both, self.size, temperature)
            steady &= self._refit(run, menu, past, leap_rate, deadline) < self._stable
        lessons.calm = lessons.calm + 1 if steady else 0

    def _refit(
        self,
        run: Run[VectorChain],
        menu: Any,
        past: fitting.Past,
        leap_rate: float,
        deadline: float,
    ) -> float:
        """Give the chains a new atlas, and return what it gains in ln q."""
        lessons, first = run.tuning, run.batches[0]
        if leap_rate < FAILED:  # the next model must do much better, and an exact one cannot
            lessons.tolerance = min(lessons.tolerance, lessons.misfit / 3 - 1e-6)
        verdict, old = None, lessons.unpatched or first.atlas
        # Chains that have hardly moved, or are running away, give points that nothing fits.
        with np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
            verdict = fitting.fit(past, first.variables, old, run.rng, lessons.tolerance, deadline)
        if verdict is None or not np.isfinite(verdict.atlas.parts["log_peak"]).all():
            return math.inf
        both_trusted = max(lessons.misfit, verdict.misfit) < math.inf
        lessons.misfit, lessons.unpatched = verdict.misfit, verdict.unpatched
        if verdict.gain > 1:  # steps that shrank under a poor atlas would be slow to recover
            menu["factor"] = np.maximum(menu["factor"], self._first_factors)
        if (menu["kind"] == GLIDE).any():
            menu["duration"] = math.pi / 2 * _stretch(verdict, past.x)
        for chain in run.batches:
            chain.atlas, chain.tally["log_q"] = verdict.atlas, math.nan
        return 0.0 if both_trusted else verdict.gain


def _share_out(menu: Any, leap_rate: float) -> None:
    """Divide the adaptive share: leaps as far as they succeed, and then the best local move."""
    adaptive = menu["adaptive"] != 0
    glides = (menu["kind"][adaptive] == GLIDE).any()
    leap = leap_rate**2 if glides else min(4 * leap_rate, FAIR_SHARE)
    leap = GOOD_SHARE if leap_rate > GOOD else max(leap, SAFETY)
    local = {GLIDE: 0.8, TURN: 0.1, COORDINATE: 0.1} if glides else {TURN: 0.65, COORDINATE: 0.35}
    shares = {LEAP: leap} | {kind: (1 - leap) * share for kind, share in local.items()}
    new = np.array([shares[kind] for kind in menu["kind"][adaptive].tolist()])
    menu["share"][adaptive] = new * menu["share"][adaptive].sum() / new.sum()


def _stretch(verdict: fitting.Verdict, x: Floats) -> float:
    """The longest standard deviation in z, less what chance adds; at least 1."""
    if verdict.misfit < math.inf:
        return 1.0
    z = survey(first_chart(verdict.atlas), x[:: len(x) // 500 + 1]).z
    z = z[np.isfinite(z).all(axis=1)]
    longest = np.linalg.norm(z - z.mean(axis=0), 2) / (math.sqrt(len(z)) + math.sqrt(z.shape[1]))
    return max(float(longest), 1.0)
