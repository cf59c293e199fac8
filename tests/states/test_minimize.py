import dataclasses
import itertools
import math
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest
from numba.typed import List

import anneal
from anneal import Status, jit
from anneal.core import pacing
from anneal.moves import Mixture, Swap
from tests.states.helpers import KINDS, STATES, STRIPES, N, PlainFlip, flip_one, ring

each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
COSTS = np.random.default_rng(0).random((7, 7))


def assignment(order):
    return sum(COSTS[place, item] for place, item in enumerate(order))


@each_kind
def test_defaults_find_the_ground_state_and_leave_x0_alone(kind):
    result = anneal.minimize(ring, **kind, rng=0)
    assert (result.fun, ring(result.x), result.status) == (-N, -N, Status.FINISHED)
    assert list(kind["x0"]) == [1, -1] * 3


@each_kind
@pytest.mark.parametrize("budget", [1, 2, 9, 100, 3000])
@pytest.mark.parametrize("replicas", [1, 3])
def test_the_budget_is_spent_exactly(kind, budget, replicas):
    result = anneal.minimize(ring, **kind, max_evals=budget, replicas=replicas, rng=0)
    assert (result.nfev, result.status, result.fun) == (budget, Status.MAX_EVALS, ring(result.x))


def test_every_call_is_counted_and_the_best_of_them_is_returned():
    seen = []

    def energy(order):
        seen.append(assignment(order))
        return seen[-1]

    result = anneal.minimize(energy, x0=list(range(7)), move=Swap(), max_evals=150, rng=0)
    assert (len(seen), result.fun) == (150, min(seen))


@each_kind
def test_a_best_state_is_kept_however_hot_the_run_ends(kind):
    result = anneal.minimize(ring, **kind, schedule=lambda _: math.inf, sweeps=2001, rng=0)
    assert result.fun == ring(result.x) == -N


@each_kind
def test_the_result_does_not_depend_on_cuts_or_workers(kind, monkeypatch):
    def run(**keywords):
        result = anneal.minimize(ring, **kind, sweeps=3000, replicas=2, keep=3, rng=1, **keywords)
        return [list(other.x) for other in result.alternatives], result.trace.acceptance.tolist()

    whole = run()
    assert run(workers=map) == whole
    monkeypatch.setattr(pacing, "GROWTH", 1)
    assert run() == whole


@each_kind
def test_keep_gives_the_best_distinct_states(kind):
    result = anneal.minimize(ring, **kind, keep=5, sweeps=5000, rng=0)
    assert [other.fun for other in result.alternatives] == sorted(map(ring, STATES))[:5]
    assert len({tuple(other.x) for other in result.alternatives}) == 5


def test_keep_tells_apart_states_that_cannot_be_hashed_or_compared():
    @dataclasses.dataclass
    class Plan:
        order: np.ndarray

    def move(plan, rng):
        return Plan(Swap()(plan.order, rng))

    x0 = Plan(np.arange(4))
    result = anneal.minimize(
        lambda p: assignment(p.order), x0=x0, move=move, keep=3, sweeps=600, rng=0
    )
    best = sorted(map(assignment, itertools.permutations(range(4))))[:3]
    assert [other.fun for other in result.alternatives] == best


@each_kind
def test_a_target_ends_the_run_at_once(kind):
    result = anneal.minimize(ring, **kind, target=-N, sweeps=10**9, rng=0)
    assert (result.status, result.fun) == (Status.TARGET, -N)
    assert result.nfev < 2000


@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e12, 0), (1, 1e9)])
def test_the_search_is_the_same_at_any_scale(scale, shift):
    def run(energy):
        return anneal.minimize(energy, x0=list(range(7)), move=Swap(), max_evals=500, rng=0)

    plain, scaled = run(assignment), run(lambda order: scale * assignment(order) + shift)
    assert scaled.x == plain.x
    assert scaled.trace.temperature == pytest.approx(scale * plain.trace.temperature, 1e-4, 0)


def test_a_huge_penalty_does_not_take_the_time_of_small_costs():
    def energy(order):
        return assignment(order) + 1e12 * (order[0] != 0) + 1e12 * (order[1] != 1)

    result = anneal.minimize(energy, x0=[6, 5, 4, 3, 2, 1, 0], move=Swap(), max_evals=3000, rng=0)
    assert result.fun == min(map(energy, itertools.permutations(range(7))))
    temperatures = result.trace.temperature
    assert np.mean((temperatures > 10) & (temperatures < 1e10)) < 0.03


def test_a_constant_energy_ends_and_says_so():
    result = anneal.minimize(lambda _: 3, x0=STRIPES, move=flip_one, rng=0)
    assert result.fun == 3
    assert "No move changed the energy" in result.message


def test_a_plateau_is_crossed_and_then_temperatures_are_measured():
    def energy(place):
        return 0.0 if abs(place) < 30 else math.cos(place) - 2

    result = anneal.minimize(
        energy, x0=0, move=lambda x, rng: x + rng.integers(-1, 2), sweeps=9000, rng=0
    )
    assert result.fun < -2.9
    assert result.trace.temperature[0] == 0 < result.trace.temperature.max()


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_bad_start_is_left_and_bad_states_are_counted(bad):
    result = anneal.minimize(
        lambda spins: bad if spins[1] < 0 else ring(spins), **KINDS["function"], sweeps=2000, rng=0
    )
    assert result.x == [1] * N
    assert result.ninvalid > 100


def test_an_energy_that_is_never_finite_is_a_quick_error():
    with pytest.raises(ValueError, match=r"NaN or \+inf at the start.*1000 tries"):
        anneal.minimize(lambda _: math.nan, **KINDS["in place"])


@pytest.mark.parametrize("value", [None, [1.0, 2.0], "3"])
def test_an_energy_that_is_no_number_is_shown(value):
    with pytest.raises(TypeError, match=r"one number, but gave .* for \[1, -1"):
        anneal.minimize(lambda _: value, **KINDS["function"])


@pytest.mark.parametrize("form", [int, np.float32, lambda value: np.array([value])])
def test_any_kind_of_number_serves(form):
    assert (
        anneal.minimize(lambda s: form(ring(s)), **KINDS["function"], sweeps=500, rng=0).fun == -N
    )


def test_minus_infinity_stops_the_run():
    result = anneal.minimize(lambda s: -math.inf if sum(s) == N else 0, **KINDS["function"], rng=0)
    assert (result.status, result.x) == (Status.UNBOUNDED, [1] * N)


def test_a_sum_of_changes_that_has_lost_its_digits_is_not_reported():
    energies = [1e20, 3e-3, 1e-3, 2e-3]

    class Jump:
        def propose(self, state, rng):
            to = rng.integers(4)
            return to, energies[to] - energies[state[0]], 0.0

        def apply(self, state, to):
            state[0] = to

    result = anneal.minimize(lambda s: energies[s[0]], x0=[0], move=Jump(), sweeps=5000, rng=0)
    assert (result.x, result.fun) == ([2], 1e-3)


def test_a_state_is_copied_only_for_starts_and_bests():
    copies = []

    class Spins(list):
        def __deepcopy__(self, memo):
            copies.append(1)
            return Spins(self)

    anneal.minimize(ring, x0=Spins(STRIPES), move=PlainFlip(), sweeps=20_000, rng=0)
    assert 1 <= len(copies) < 10


def test_a_move_function_hands_back_the_users_own_objects():
    rank = {object(): place for place in range(5)}
    result = anneal.minimize(
        lambda items: sum(abs(rank[item] - place) for place, item in enumerate(items)),
        x0=list(rank)[::-1],
        move=Swap(),
        sweeps=500,
        rng=0,
    )
    assert result.x == list(rank)


def test_an_exception_carries_the_best_so_far():
    seen = []

    def energy(order):
        if len(seen) == 200:
            raise KeyError("no more")
        seen.append(assignment(order))
        return seen[-1]

    with pytest.raises(KeyError) as caught:
        anneal.minimize(energy, x0=list(range(7)), move=Swap(), rng=0)
    assert caught.value.partial_result.fun == min(seen)


def test_a_slow_energy_is_cooled_within_the_time_limit():
    def energy(order):
        time.sleep(0.002)
        return assignment(order)

    result = anneal.minimize(energy, x0=list(range(7)), move=Swap(), time_limit=0.3, rng=0)
    assert result.status == Status.TIME_LIMIT
    assert result.nfev <= 0.3 / 0.002 + 10


def test_a_move_receives_the_temperature_and_never_zero():
    told = []

    def move(x, rng, temperature):
        told.append(temperature)
        return x + math.sqrt(temperature) * rng.normal()

    result = anneal.minimize(lambda x: (x - 3) ** 2, x0=0.0, move=move, sweeps=3000, rng=0)
    assert result.x == pytest.approx(3, abs=0.01)
    assert set(result.trace.temperature) <= set(told)
    assert min(told) > 0


def test_a_mixture_shifts_weight_to_the_move_that_works():
    idle = []

    def stay(order, rng):
        idle.append(1)
        return list(order)

    hot = anneal.schedules.Constant(0.3)
    anneal.minimize(
        assignment, x0=list(range(7)), move=Mixture(Swap(), stay), schedule=hot, sweeps=4000, rng=0
    )
    assert 0.08 < len(idle) / 4000 < 0.2


def test_a_problem_brings_its_start_move_and_size():
    class Ring:
        size, energy, move = N, staticmethod(ring), PlainFlip()

        def start(self, rng):
            return rng.choice([-1, 1], N)

    result = anneal.minimize(Ring(), sweeps=100, schedule=anneal.schedules.Linear(2, 0), rng=0)
    assert (result.fun, result.nit) == (-N, 100)
    assert 100 * N < result.nfev < 100 * N + 100


def test_a_jitted_move_takes_any_state_that_numba_does_and_reads_hints():
    class Climb(NamedTuple):
        top: int

        @jit
        def propose(self, items, rng, temperature, step):
            return step % len(items), -1.0 if items[step % len(items)] < self.top else np.inf, 0

        @jit
        def apply(self, items, place):
            items[place] += 1

    result = anneal.minimize(lambda s: -sum(s), x0=List([0, 0, 0]), move=Climb(5), sweeps=100)
    assert (list(result.x), result.fun) == ([5, 5, 5], -15)


def test_a_checkpoint_notices_data_that_has_changed(tmp_path):
    costs = COSTS.copy()

    def run():
        return anneal.minimize(
            lambda order: costs[range(7), order].sum(),
            x0=list(range(7)),
            move=Swap(),
            sweeps=200,
            rng=0,
            checkpoint=tmp_path / "run",
        )

    assert run().fun == run().fun
    costs += 1
    with pytest.raises(ValueError, match="run"):
        run()


def test_plain_python_compiles_nothing():
    code = """
import anneal
from numba.core import event
with event.install_recorder("numba:compile") as recorder:
    anneal.minimize(sum, x0=[1, 1], move=anneal.moves.Flip(), sweeps=50)
assert not recorder.buffer
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_run_too_short_to_melt_its_state_keeps_what_the_quench_gained():
    points = np.random.default_rng(0).random((300, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=2).tolist()

    class Reversal:
        def propose(self, order, rng):
            i, j = sorted(rng.choice(300, 2, replace=False).tolist())
            a, b, c, d = order[i - 1], order[i], order[j - 1], order[j]
            return (i, j), distances[a][c] + distances[b][d] - distances[a][b] - distances[c][d], 0

        def apply(self, order, change):
            order[slice(*change)] = order[slice(*change)][::-1]

    def length(order):
        return sum(distances[order[k - 1]][order[k]] for k in range(300))

    result = anneal.minimize(length, x0=list(range(300)), move=Reversal(), sweeps=50_000, rng=0)
    assert (result.trace.energy < 1.02 * result.trace.best).all()
