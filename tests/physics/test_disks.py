import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import anneal
import problems

Z_AT_NU_6 = 4.1822  # 224 disks at a packing fraction of 0.504899, by event chains, ± 0.0007


def pressure(disks, **keywords):
    return anneal.sample(disks, rng=0, **keywords).mean("compressibility_factor")


def test_the_pressure_matches_event_chains():
    z = pressure(problems.HardDisks(224, 0.504899), draws=2000)
    assert abs(z.value - Z_AT_NU_6) < 4 * z.error
    assert abs(z.value - 1.02 * Z_AT_NU_6) > 4 * z.error


@pytest.mark.parametrize("fraction", [0.02, 0.3])
def test_two_disks_have_the_pressure_of_their_free_area(fraction):
    excluded = 2 * fraction
    z = pressure(problems.HardDisks(2, fraction), draws=5000, thin=3)
    assert abs(z.value - (1 + excluded / 2 / (1 - excluded))) < 4 * z.error


@given(st.integers(2, 80), st.floats(1e-6, 0.39), st.sampled_from([None, 0.1, 50]))
@pytest.mark.filterwarnings("ignore:.* is not reliable")
def test_no_move_makes_an_overlap(n, fraction, step):
    disks = problems.HardDisks(n, fraction, step)
    keywords = {"chains": 1, "warmup": 30, "draws": 1, "keep_draws": True}
    state = anneal.sample(disks, rng=0, **keywords).draws[0, 0]
    apart = abs(state.positions[:, None] - state.positions)
    distances = np.linalg.norm(np.minimum(apart, disks.box - apart), axis=-1)
    assert (distances[np.triu_indices(n, 1)] >= disks.diameter).all()
    assert disks.energy(state) == 0


def test_the_pair_correlation_runs_from_contact_to_one():
    disks = problems.HardDisks(224, 0.504899)
    observables = {"g": lambda state: disks.pair_correlation(state, [0, 1, 1.01, 5, 9])}
    samples = anneal.sample(disks, draws=100, thin=20, observables=observables, rng=0)
    inside, contact, _, far = samples.series("g").mean(axis=(0, 1))
    assert inside == 0
    assert contact == pytest.approx((Z_AT_NU_6 - 1) / (2 * 0.504899), rel=0.08)
    assert far == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="half the box"):
        disks.pair_correlation(disks.start(np.random.default_rng(0)), [1, 20])


def test_overlapping_disks_are_named():
    disks = problems.HardDisks(30, 0.3)
    state = disks.start(np.random.default_rng(0))
    state.positions[7] = state.positions[3] + 0.01
    for x0 in state, state.positions:
        with pytest.raises(ValueError, match=r"Disk 3, at .* overlaps"):
            anneal.sample(disks, x0=x0)


def test_a_state_with_stale_cells_is_refused():
    disks = problems.HardDisks(30, 0.3)
    state = disks.start(np.random.default_rng(0))
    state.positions[:] = state.positions[::-1].copy()
    with pytest.raises(ValueError, match=r"HardDisks\.place"):
        anneal.sample(disks, x0=state)
    assert disks.energy(disks.place(state.positions - 3)) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((224, 0.95), "too dense"),
        ((5, 0.8), "too dense"),
        ((224, -0.1), "packing_fraction"),
        ((224, math.nan), "packing_fraction"),
        ((0, 0.5), "n must"),
        ((10**12, 0.5), "at most"),
        ((224, 0.5, 0), "step"),
    ],
)
def test_impossible_disks_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        problems.HardDisks(*arguments)


@pytest.mark.filterwarnings("ignore:.* is not reliable")
def test_disks_resume_from_a_checkpoint(tmp_path):
    def interrupt(intermediate_result):
        if intermediate_result.nit > 30:
            raise KeyboardInterrupt

    disks, length = problems.HardDisks(30, 0.5), {"warmup": 10, "draws": 50}
    with pytest.raises(KeyboardInterrupt):
        pressure(disks, checkpoint=tmp_path / "run", callback=interrupt, **length)
    resumed = pressure(disks, checkpoint=tmp_path / "run", workers=2, **length)
    assert resumed.value == pressure(disks, **length).value
