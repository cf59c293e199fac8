"""Every move gives the right distribution, and a small bias would be caught."""

import math

import numpy as np
import pytest

import anneal
from anneal import moves
from tests.chains.helpers import FREE, run, sigmas, tilted, tilted_gradient, tilted_sigmas


def first_given_second(x, rng, temperature):
    return [x[1] / 2 + math.sqrt(temperature / 2) * rng.normal(), x[1]]


def second_given_first(x, rng, temperature):
    x[1] = x[0] / 4 + math.sqrt(temperature / 4) * rng.normal()
    return x


def drift(x, rng):
    """A step that leans to the right."""
    step = rng.normal(0.3, 1.0, 2)
    return anneal.Proposal(x + step, -0.6 * step.sum())


class Nudge:
    """A `Move` that prices a change in one coordinate."""

    def __init__(self, error=1.0):
        self.error = error

    def propose(self, x, rng):
        index, step = rng.integers(2), rng.uniform(-1.5, 1.5)
        slope, curvature = tilted_gradient(x)[index], (1, 2)[index]
        return (index, step), self.error * (slope * step + curvature * step**2), 0.0

    def apply(self, x, change):
        x[change[0]] += change[1]


GIBBS = moves.Mixture(moves.Gibbs(first_given_second), moves.Gibbs(second_given_first))
MOVES = {
    "default": None,
    "uniform": "uniform",
    "radii": moves.Uniform([2.0, 1.0]),
    "gaussian": moves.Gaussian(),
    "coordinate": "coordinate",
    "fixed coordinate": moves.Coordinate(1.5),
    "hamiltonian": moves.Hamiltonian(),
    "gibbs": GIBBS,
    "hastings": drift,
    "object": Nudge(),
    "mixture": moves.Mixture("adaptive", drift, moves.Gibbs(first_given_second), weights=[2, 1, 1]),
}


def sample_tilted(name, temperature=1.0):
    jac = tilted_gradient if name == "hamiltonian" else None
    return run(tilted, [FREE] * 2, x0=[3, 3], move=MOVES[name], jac=jac, temperature=temperature)


@pytest.mark.parametrize("name", MOVES)
def test_each_move_gives_the_correlated_gaussian(name):
    assert tilted_sigmas(sample_tilted(name)) < 4


@pytest.mark.parametrize(
    ("name", "temperature"),
    [("default", 1.08), ("hamiltonian", 1.15), ("gibbs", 1.15), ("radii", 1.2)],
)
def test_a_small_error_in_temperature_would_be_caught(name, temperature):
    assert tilted_sigmas(sample_tilted(name, temperature)) > 4


def test_leaving_out_the_hastings_ratio_would_be_caught():
    samples = run(tilted, [FREE] * 2, x0=[0, 0], move=lambda x, rng: drift(x, rng).state)
    assert tilted_sigmas(samples) > 4


@pytest.mark.parametrize(
    "move", [None, moves.Uniform(5.0), "gaussian", "coordinate", "hamiltonian"]
)
def test_a_bound_neither_clips_nor_redraws(move):
    def energy(x):
        assert x[0] >= 0
        return x[0]

    samples = run(
        energy, [(0, None)], move=move, jac=np.ones_like if move == "hamiltonian" else None
    )
    assert sigmas(samples.draws[..., 0], 1.0) < 4 < sigmas(samples.draws[..., 0], 1.14)


def test_steps_far_wider_than_the_box_are_folded_into_it_evenly():
    x = run(lambda x: 3 * x[0], [(0, 1)], move=moves.Gaussian(7.3)).draws[..., 0]
    assert sigmas(x, 1 / 3 - 1 / math.expm1(3)) < 4


def test_an_own_move_on_integers_with_a_fixed_variable():
    def hop(x, rng):
        return np.add(x, [rng.choice([-1, 1]), 0])

    draws = run(lambda x: x[0], [(0, 3), (2, 2)], integrality=[True, False], move=hop).draws
    weights = np.exp(-np.arange(4))
    assert sigmas(draws[..., 0], weights @ np.arange(4) / weights.sum()) < 4
    assert (draws[..., 1] == 2).all()


def test_a_given_radius_is_kept_to():
    draws = run(tilted, x0=[0, 0], move=moves.Uniform([1.5, 0.8])).draws
    assert np.abs(np.diff(draws, axis=1)).max(axis=(0, 1)) == pytest.approx([1.5, 0.8], rel=0.01)


def test_a_mixture_keeps_its_weights():
    one, other = moves.Uniform([1e-3, 0]), moves.Uniform([0, 1e-3])
    mixture = moves.Mixture(one, other, weights=[3, 1])
    draws = run(lambda x: 0.0, [(0, 1)] * 2, move=mixture).draws
    assert (np.diff(draws, axis=1) != 0).mean(axis=(0, 1)) == pytest.approx([0.75, 0.25], abs=0.015)


def test_a_wrong_delta_is_reported():
    with pytest.raises(ValueError, match=r"Nudge\.propose reported a wrong energy change"):
        run(tilted, [FREE] * 2, x0=[0, 0], move=Nudge(error=2.0))


def test_leapfrog_is_reversible_and_of_second_order():
    x, p = np.array([1.0, -0.5]), np.array([0.3, 0.8])

    def error(steps):
        y, q = moves.leapfrog(tilted_gradient, x, p, 1 / steps, steps)
        assert moves.leapfrog(tilted_gradient, y, -q, 1 / steps, steps)[0] == pytest.approx(x)
        return tilted(y) + q @ q / 2 - tilted(x) - p @ p / 2

    assert error(20) / error(40) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: moves.Uniform(-1), "radius must be a positive number"),
        (lambda: moves.Gaussian([1, math.nan]), "radius must be a positive number"),
        (lambda: moves.Gibbs(3), "Gibbs needs a function"),
        (lambda: moves.Hamiltonian(1.0), "between 0 and 1"),
        (lambda: moves.leapfrog(np.sin, [1, 2], [1], 0.1), "vectors of one length"),
        (lambda: run(tilted, x0=[0, 0], move=moves.Uniform([1, 2, 3])), "each of 2 variables"),
        (lambda: run(tilted, x0=[0, 0], move="wolff"), "no move 'wolff'"),
        (lambda: run(tilted, x0=[0, 0], move=moves.Uniform), "Pass an instance"),
        (lambda: run(tilted, x0=[0, 0], move="hamiltonian"), "needs the gradient as jac="),
        (lambda: run(tilted, x0=[1, 1], jac=lambda x: -tilted_gradient(x)), "wrong sign"),
        (lambda: run(tilted, [(0, 1)] * 2, move=lambda x, rng: x[0]), "must return a vector"),
        (lambda: run(tilted, [(0, 1)] * 2, move=lambda x, rng: None), "returned None"),
        (lambda: run(tilted, [(1, 1)] * 2), "nothing to sample"),
        (lambda: run(tilted, x0=[0, 0], constraints={"type": "eq", "fun": sum}), "equality"),
        (lambda: anneal.minimize(tilted, x0=[0, 0], move="adaptive", polish=False), "to sample"),
        (lambda: anneal.minimize(tilted, x0=[0, 0], keep=10**9, polish=False), "at most"),
        (
            lambda: anneal.temper(
                tilted, x0=[0, 0], temperatures=[1, 2], move=moves.Gibbs(lambda x, rng: x)
            ),
            r"conditional\(x, rng, temperature\)",
        ),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
