"""Where an interface imitates another library's, it behaves as that library does."""

import copy

import numpy as np
import pytest
from scipy import optimize

import anneal
from anneal.dimod import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning")


def test_default_target_of_compare_follows_the_best_value():
    times = np.linspace(0, 10, 30)
    data = 2 * np.exp(0.3 * times) + np.random.default_rng(0).normal(0, 0.5, 30)

    def compute_misfit(p):
        return np.sum((p[0] * np.exp(p[1] * times) - data) ** 2)

    table = anneal.compare(
        compute_misfit, [(0, 10), (0, 2)], max_evals=300, repeats=2, peers=["direct"], rng=0
    )
    assert table.best < table.target < 1.00001 * table.best


def test_shgo_keeps_its_tolerance_with_a_gradient():
    table = anneal.compare(
        lambda x: 1e-3 * np.sum((x - 0.3) ** 4 + (x - 0.3) ** 2),
        [(-2, 2.5)] * 3,
        jac=lambda x: 4e-3 * (x - 0.3) ** 3 + 2e-3 * (x - 0.3),
        peers=["shgo"],
        repeats=1,
        max_evals=1000,
        rng=0,
    )
    assert table["shgo"]["best"] < 1e-11


def test_shgo_takes_fixed_variables():
    table = anneal.compare(optimize.rosen, [(-2, 2), (1, 1)], peers=["shgo"], repeats=1, rng=0)
    assert table["shgo"]["best"] < 1e-9


def test_scipy_method_clips_the_start_inside_basinhopping():
    local = {"method": anneal.scipy_method, "bounds": [(-2, 2)] * 2}
    local["options"] = {"maxfev": 100, "rng": 0}
    result = optimize.basinhopping(
        lambda x: np.sum((x - 1.9) ** 2), [1.0, 1.0], niter=10, minimizer_kwargs=local, rng=0
    )
    assert result.x == pytest.approx([1.9, 1.9])


@pytest.fixture
def couplings():
    rng = np.random.default_rng(0)
    return {(i, j): rng.normal() for i in range(60) for j in range(i) if rng.random() < 0.3}


def test_dimod_result_does_not_depend_on_the_order_of_a_dict(couplings):
    first, second = (
        Sampler().sample_ising({}, each, num_reads=5, num_sweeps=3, seed=1).record.energy
        for each in (couplings, dict(reversed(couplings.items())))
    )
    assert first == pytest.approx(second)


def test_dimod_time_limit_ends_an_endless_run(couplings):
    samples = Sampler().sample_ising({}, couplings, num_reads=2, time_limit=0.05, num_sweeps=10**7)
    assert len(samples) == 2
    with pytest.raises(ValueError, match="time_limit"):
        Sampler().sample_ising({}, couplings, time_limit=-1)


def test_dimod_takes_positional_arguments_and_sweeps_every_variable():
    dimod = pytest.importorskip("dimod")
    model = dimod.BQM.from_ising(dict.fromkeys(range(500), 1.0), {})
    samples = Sampler().sample(model, (50, 50), 7, 1, seed=0)
    assert samples.record.energy.tolist() == [-500] * 7


@pytest.fixture
def move_rng():
    generators = []

    def record_generator(state, rng):
        generators.append(rng)
        return 1 - state

    anneal.minimize(lambda state: state, x0=0, move=record_generator, max_evals=20, rng=0)
    return generators[-1]


def test_generator_of_a_move_copies_restores_and_spawns(move_rng):
    move_rng.random()
    state, duplicate = move_rng.bit_generator.state, copy.deepcopy(move_rng)
    expected = [move_rng.random(), move_rng.integers(100), move_rng.normal()]
    move_rng.bit_generator.state = state
    for rng in move_rng, duplicate:
        assert [rng.random(), rng.integers(100), rng.normal()] == expected
    assert len({child.random() for child in move_rng.spawn(3)}) == 3


def test_generator_of_a_move_draws_integers_of_any_range(move_rng):
    assert max(move_rng.integers(2**64, dtype=np.uint64) for _ in range(64)) >= 2**63
    assert min(move_rng.integers(-(2**63), 2**63) for _ in range(64)) < -(2**61)
    draw_narrow = anneal.jit(lambda rng: rng.integers(0, 1000, size=3, dtype=np.uint8))
    with pytest.raises(ValueError, match="out of bounds"):
        draw_narrow(move_rng)
    draw_wide = anneal.jit(lambda rng: rng.integers(0, np.uint64(2**64 - 1), dtype=np.uint64))
    assert max(draw_wide(move_rng) for _ in range(64)) >= 2**63


def flip_spin(spins, rng):
    flipped = spins.copy()
    flipped[rng.integers(len(spins))] *= -1
    return flipped


@pytest.mark.parametrize("move", ["wolff", flip_spin])
def test_labels_survive_any_move(move):
    model = anneal.Ising({("a", "b"): 1, ("b", "c"): 1})
    by_label = anneal.minimize(model, move=move, sweeps=100, rng=0).by_label
    assert by_label in (dict.fromkeys("abc", 1), dict.fromkeys("abc", -1))
    samples = anneal.sample(model, move=move, temperature=2, keep_draws=True, rng=0)
    assert (samples.series("a") * samples.series("b")).mean() == pytest.approx(0.462, abs=0.05)
    actual, expected = (
        s.susceptibility() for s in (samples, anneal.sample(model, temperature=2, rng=0))
    )
    assert abs(actual.value - expected.value) < 4 * np.hypot(actual.error, expected.error)


@pytest.mark.parametrize("name", ["chain", "draw", "a/b"])
def test_variable_that_arviz_cannot_hold_is_named(name):
    samples = anneal.sample(sum, {name: (0, 1), "b": (0, 1)}, draws=50, rng=0)
    with pytest.raises(ValueError, match=f"{name!r}.*[Rr]ename"):
        samples.to_arviz()
