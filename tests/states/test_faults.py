import math

import numpy as np
import pytest

import anneal
from anneal import Proposal, jit
from anneal.moves import Flip, Mixture, Reassign, Swap
from anneal.testing import check_move
from tests.states.helpers import KINDS, NEIGHBORS, STRIPES, N, PlainFlip, SpinFlip, flip_one, ring


class HalfDelta(PlainFlip):
    def propose(self, spins, rng):
        site, delta, _ = super().propose(spins, rng)
        return site, delta / 2, 0.0


class EditsInPropose(PlainFlip):
    def propose(self, spins, rng):
        proposal = super().propose(spins, rng)
        self.apply(spins, proposal[0])
        return proposal


class ReturnsFromApply(PlainFlip):
    def apply(self, spins, site):
        return [-spin if place == site else spin for place, spin in enumerate(spins)]


class ForgetsToReturn(PlainFlip):
    def propose(self, spins, rng):
        super().propose(spins, rng)


class NoTuple:
    propose, apply = jit(PlainFlip.propose), jit(PlainFlip.apply)


def edits(spins, rng):
    spins[rng.integers(N)] *= -1
    return spins


def returns_none(spins, rng):
    edits(spins, rng)


FAULTS = [
    (HalfDelta(), "HalfDelta.propose reported a wrong energy change"),
    (Mixture(flip_one, HalfDelta()), "HalfDelta.propose reported a wrong energy change"),
    (EditsInPropose(), "propose edited the current state"),
    (ReturnsFromApply(), "apply must edit the state in place"),
    (ForgetsToReturn(), "propose returned None"),
    (edits, "edits edited the current state"),
    (lambda spins, rng: list(edits(spins, rng)), "edited the current state"),
    (returns_none, "returns_none returned None"),
    (NoTuple(), "must be a NamedTuple"),
    (PlainFlip, r"Pass an instance: PlainFlip\(...\)"),
    ([flip_one, flip_one], "Mixture"),
    (Flip(), r"Flip\(-1\) takes -1 and 1"),
    (Reassign(2), "Number the labels 0 to 1"),
]


@pytest.mark.parametrize("verb", [anneal.minimize, anneal.sample, check_move])
@pytest.mark.parametrize(("move", "message"), FAULTS)
def test_each_fault_is_named(verb, move, message):
    with pytest.raises((ValueError, TypeError), match=message):
        verb(ring, x0=STRIPES, move=move, rng=0)
    assert STRIPES == [1, -1] * 3


def test_a_wrong_delta_is_caught_in_a_jitted_move_and_beside_a_large_offset():
    move = SpinFlip(NEIGHBORS[:, :1].copy())
    with pytest.raises(ValueError, match="wrong energy change"):
        anneal.minimize(lambda s: ring(s) + 1e9, x0=np.array(STRIPES), move=move, rng=0)


def test_a_shallow_copy_of_nested_lists_is_caught():
    def move(rows, rng):
        new = list(rows)
        new[0][0] += 1
        return new

    with pytest.raises(ValueError, match="nested lists"):
        anneal.minimize(lambda rows: rows[0][0] % 3, x0=[[0], [1]], move=move)


def test_faults_that_show_only_late_are_caught_too():
    calls = iter(range(10**6))

    class Late(PlainFlip):
        def propose(self, spins, rng):
            site, delta, _ = super().propose(spins, rng)
            return site, delta - 100 * (next(calls) == 3000), 0.0

    def late(spins, rng):
        return edits(spins, rng) if next(calls) > 5000 else flip_one(spins, rng)

    with pytest.raises(ValueError, match="wrong energy change"):
        anneal.minimize(ring, x0=STRIPES, move=Late(), rng=0)
    with pytest.raises(ValueError, match="edited the current state"):
        anneal.minimize(
            lambda s: np.dot(s, 2 ** np.arange(N)), x0=STRIPES, move=late, schedule=lambda _: 0
        )


def test_round_off_in_float32_and_noise_are_no_faults():
    weights = np.random.default_rng(0).normal(100, 30, 500).astype(np.float32)

    class Pick:
        def propose(self, bits, rng):
            item = rng.integers(500)
            return item, weights[item] * (1 - 2 * bits[item]), 0.0

        def apply(self, bits, item):
            bits[item] = 1 - bits[item]

    assert anneal.minimize(
        weights.dot, x0=np.ones(500, np.float32), move=Pick(), sweeps=9000, rng=0
    ).success
    noise = np.random.default_rng(0)
    assert anneal.minimize(
        lambda s: ring(s) + noise.random(), **KINDS["function"], sweeps=500
    ).success


@pytest.mark.parametrize("name", ["function", "in place", "jitted"])
def test_check_move_passes_a_sound_move(name):
    report = check_move(ring, **KINDS[name], steps=300)
    assert (report.steps, report.pairs) == (300, 24)


@pytest.mark.parametrize("ratio", [0.0, 3.0, 1 / 3])
def test_check_move_holds_the_hastings_ratio_against_the_rates(ratio):
    def move(place, rng):
        up = rng.random() < 0.75
        return Proposal(place + 2 * up - 1, math.log(ratio or 1) * (1 if up else -1))

    if ratio == 1 / 3:
        assert check_move(abs, 0, move, steps=500).pairs == 8
    else:
        with pytest.raises(ValueError, match="breaks detailed balance"):
            check_move(abs, 0, move, steps=500)
        assert check_move(abs, 0, move, steps=50, balance=False).pairs == 0


def test_check_move_says_when_it_could_not_test_balance():
    assert check_move(abs, 0.0, lambda x, rng: x + rng.normal(), steps=500).pairs == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x0": None}, "give x0"),
        ({"polish": True}, "polish does not apply"),
        ({"x0": {1, 2}, "move": Swap()}, "list, tuple, string or array"),
    ],
)
def test_what_does_not_apply_is_refused(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        anneal.minimize(ring, **KINDS["function"] | keywords)
