"""The warm-up of chains that may lie in different modes: one `Warmup` for each group of them."""

import copy
import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from anneal.core.protocols import Floats
from anneal.core.record import Record
from anneal.core.run import Run
from anneal.landscapes.chains import modes
from anneal.landscapes.chains.atlas import Atlas
from anneal.landscapes.chains.chain import Driver, VectorChain
from anneal.landscapes.chains.menu import LEAP
from anneal.landscapes.chains.warmup import ChainLessons, Warmup

MIXING_STEPS = 200  # with the joint proposal, so that chains forget which mode they were kept in
MIN_LEAP_SHARE = 0.3  # of the steps, where only those cross between modes
MAX_VISITED_POINTS = 32  # that are checked against the final proposal


@dataclass
class ChainGroups(Record):
    """The chains of each mode, and what they have learned."""

    members: list[list[int]]
    lessons: list[ChainLessons]
    starts: list[Floats]
    """The energy and the point at which each chain began."""


class GroupedWarmup:
    """Splits the chains when their step sizes are known, and merges groups that meet."""

    def __init__(self, warmup: Warmup, driver: Driver) -> None:
        self.warmup, self.driver = warmup, driver

    def start_warmup(self, run: Run[VectorChain]) -> None:
        """Open the first window, with all chains in one group."""
        self.warmup.begin(run)
        starts = [np.append(chain.energies, chain.x) for chain in run.batches[:MAX_VISITED_POINTS]]
        run.tuning = ChainGroups([list(range(len(run.batches)))], [run.tuning], starts)

    def gather(self, run: Run[VectorChain], temperature: float, deadline: float) -> None:
        """Regroup if a window is over, and let each group learn from its own chains."""
        groups: ChainGroups = run.tuning
        if run.step >= groups.lessons[0].end and self.driver.menu.serves(LEAP):
            self._regroup_chains(run, temperature)
        for view in self._iter_views(run):
            self.warmup.gather(view, temperature, deadline)

    def end_warmup(self, run: Run[VectorChain], temperature: float, deadline: float) -> None:
        """Give all chains one proposal that covers every mode, if there are several."""
        groups: ChainGroups = run.tuning
        is_fitted = any(lessons.unpatched is not None for lessons in groups.lessons)
        if not (is_fitted and self.driver.menu.serves(LEAP)):
            return
        views = list(self._iter_views(run))
        log_masses = [self._estimate_log_mass(view, temperature) for view in views]
        order = np.argsort(log_masses)[::-1].tolist()
        atlases = [views[index].batches[0].atlas for index in order]
        log_masses = [max(log_masses[index], -1e300) for index in order]
        spare_chains = [chain for view in views for chain in view.batches[1:]]
        self._restore_lost_modes(run, atlases, log_masses, spare_chains, temperature)
        if len(atlases) == 1:
            return
        atlas = modes.join_atlases(atlases, log_masses)
        for chain in run.batches:
            chain.atlas, chain.tally["log_q"] = atlas, math.nan
            _favor_leaps(chain)
            self.driver.run_unrecorded_steps(chain, MIXING_STEPS, temperature, deadline)

    def _iter_views(self, run: Run[VectorChain]) -> Iterator[Run[VectorChain]]:
        for members, lessons in zip(run.tuning.members, run.tuning.lessons, strict=True):
            yield dataclasses.replace(
                run, batches=[run.batches[i] for i in members], tuning=lessons
            )

    def _regroup_chains(self, run: Run[VectorChain], temperature: float) -> None:
        groups: ChainGroups = run.tuning
        if groups.lessons[0].energy == math.inf:  # the first window, in which no chain has leapt
            groups.members = [[index] for index in range(len(run.batches))]
            groups.lessons = groups.lessons * len(run.batches)
        if len(groups.members) == 1:
            return
        size, histories = len(run.batches[0].x), [np.concatenate(c.history) for c in run.batches]
        rows = [
            np.concatenate([histories[index] for index in members]) for members in groups.members
        ]
        evaluation = modes.Evaluation(self.driver.space, run.batches[0], temperature)
        merged = modes.group_clusters([part[:, 1 : 1 + size] for part in rows], evaluation)
        members = [[index for part in parts for index in groups.members[part]] for parts in merged]
        lessons = [copy.copy(groups.lessons[parts[0]]) for parts in merged]
        for parts, lesson in zip(merged, lessons, strict=True):
            if len(parts) > 1 and lesson.rows is not None:
                lesson.rows, lesson.calm = None, 0
        groups.members, groups.lessons = members, lessons
        self._drop_negligible_groups(run, temperature)

    def _drop_negligible_groups(self, run: Run[VectorChain], temperature: float) -> None:
        """Move chains that have settled in a mode of no weight to the heaviest."""
        groups, views = run.tuning, list(self._iter_views(run))
        log_masses = [self._estimate_log_mass(view, temperature) for view in views]
        heaviest = int(np.argmax(log_masses))
        threshold = log_masses[heaviest] - modes.NEGLIGIBLE_LOG_MASS - len(run.batches[0].x)
        source, kept = views[heaviest].batches[0], []
        for index, view in enumerate(views):
            if not (view.tuning.calm and -math.inf < log_masses[index] < threshold):
                kept.append(index)
                continue
            for chain in view.batches:
                chain.move_to(source.x, float(source.energies[0]))
                chain.variables, chain.menu = source.variables.copy(), source.menu.copy()
                chain.atlas, chain.history = source.atlas, list(source.history)
            groups.members[heaviest] += groups.members[index]
            groups.lessons[heaviest].rows = None
        groups.members = [groups.members[index] for index in kept]
        groups.lessons = [groups.lessons[index] for index in kept]

    def _estimate_log_mass(self, view: Run[VectorChain], temperature: float) -> float:
        if (rows := view.tuning.rows) is None:
            return -math.inf
        return modes.estimate_log_mass(view.batches[0].atlas, np.concatenate(rows), temperature)

    def _restore_lost_modes(
        self,
        run: Run[VectorChain],
        atlases: list[Atlas],
        log_masses: list[float],
        spare_chains: list[VectorChain],
        temperature: float,
    ) -> None:
        """Add a component, and put a chain back, where a start or a lowest point is not covered."""
        space, first = self.driver.space, run.batches[0]
        lowest = [chain.lowest[0] for chain in run.batches[:MAX_VISITED_POINTS]]
        visited = [np.append(row[-1], row[:-1][space.free]) for row in lowest] + run.tuning.starts
        evaluation = modes.Evaluation(space, first, temperature)
        for row in visited:
            atlas = atlases[0] if len(atlases) == 1 else modes.join_atlases(atlases, log_masses)
            if modes.is_covered(atlas, row, max(log_masses), temperature):
                continue
            current = np.array([chain.x for chain in run.batches[:MAX_VISITED_POINTS]])
            nearest = current[
                np.square((current - row[1:]) / first.variables["scale"]).sum(axis=1).argmin()
            ]
            if len(modes.group_clusters([row[None, 1:], nearest[None]], evaluation)) == 1:
                continue
            local, log_mass = modes.fit_local_gaussian(
                row[1:], first.variables["scale"], evaluation
            )
            if log_mass > max(log_masses) - modes.NEGLIGIBLE_LOG_MASS:
                atlases.append(local)
                log_masses.append(log_mass)
                if spare_chains:
                    spare_chains.pop().move_to(row[1:], float(row[0]))


def _favor_leaps(chain: VectorChain) -> None:
    shares, is_adaptive = chain.menu["share"], chain.menu["adaptive"] != 0
    is_leap, total = chain.menu["kind"] == LEAP, shares[is_adaptive].sum()
    if (leap_share := shares[is_leap].sum() / total) < MIN_LEAP_SHARE:
        shares[is_leap] *= MIN_LEAP_SHARE / leap_share
        shares[is_adaptive & ~is_leap] *= (1 - MIN_LEAP_SHARE) / (1 - leap_share)
