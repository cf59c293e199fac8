import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

from anneal.dimod import Sampler


@dimod.testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(Sampler())


def ring(size):
    return dimod.BQM({}, {(i, (i + 1) % size): -1 for i in range(size)}, 0, "SPIN")


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_every_read_is_optimal_with_dimods_signs(vartype):
    bqm = dimod.generators.gnp_random_bqm(10, 0.7, vartype, random_state=0)
    bqm.relabel_variables({0: "a", 1: (1, 2)})
    samples, exact = Sampler().sample(bqm, num_reads=70, seed=0), dimod.ExactSolver().sample(bqm)
    assert samples.record.energy == pytest.approx([exact.first.energy] * 70)
    assert samples.vartype is bqm.vartype


@pytest.mark.parametrize("size", [4, 40], ids=["dense", "sparse"])
@pytest.mark.parametrize("criterion", ["Metropolis", "Gibbs"])
def test_given_betas_the_rows_are_final_states_and_so_boltzmann_samples(size, criterion):
    def sigmas(beta):
        tanh = np.tanh(beta)
        exact = -size * (tanh + tanh ** (size - 1)) / (1 + tanh**size)
        return abs(energies.mean() - exact) / energies.std() * np.sqrt(energies.size)

    keywords = {"num_reads": 3000, "num_sweeps": 48, "proposal_acceptance_criteria": criterion}
    energies = Sampler().sample(ring(size), beta_range=(0.5, 0.5), seed=0, **keywords).record.energy
    assert sigmas(0.5) < 4 < sigmas(0.58)


@pytest.mark.parametrize("reads", [1, 3])
def test_a_few_reads_at_a_time_are_boltzmann_samples_too(reads):
    def sigmas(beta):
        exact = -(couplings * np.tanh(beta * couplings)).sum()  # of an open chain
        return abs(energies.mean() - exact) / energies.std() * np.sqrt(energies.size)

    couplings, rng = np.random.default_rng(0).normal(size=99), np.random.default_rng(1)
    bqm = dimod.BQM({}, {(i, i + 1): j for i, j in enumerate(couplings)}, 0, "SPIN")
    keywords = {"num_reads": reads, "num_sweeps": 60, "beta_range": (0.5, 0.5), "seed": rng}
    runs = [Sampler().sample(bqm, **keywords) for _ in range(1200 // reads)]
    energies = np.ravel([run.record.energy for run in runs])
    assert sigmas(0.5) < 4 < sigmas(0.53)


def test_initial_states_are_used_by_label():
    bqm = dimod.BQM({}, {("b", "a"): 1, ("a", "c"): 1}, 0, "SPIN")
    start = {"a": 1, "b": -1, "c": -1}
    for keywords in ({"num_sweeps": 0}, {"beta_schedule": [1e9] * 3, "num_sweeps_per_beta": 2}):
        samples = Sampler().sample(
            bqm, initial_states=start, initial_states_generator="tile", num_reads=5, **keywords
        )
        assert list(samples.samples()) == [start] * 5


@pytest.mark.parametrize("size", [4, 40], ids=["dense", "sparse"])
def test_no_beta_of_a_long_schedule_is_left_out(size):
    def moved(betas):
        keywords = {"initial_states": np.ones((20, size), np.int8), "seed": 0}
        return (
            Sampler().sample(ring(size), beta_schedule=betas, **keywords).record.sample != 1
        ).any()

    frozen = np.full(5000, 1e9)
    assert not moved(frozen)
    for sweep in (0, 1234, 4998):
        assert moved(np.where(np.arange(frozen.size) == sweep, 0, frozen))


def test_a_seed_fixes_the_reads():
    first, second = (Sampler().sample(ring(40), num_reads=5, num_sweeps=2, seed=3) for _ in "12")
    assert (first.record.sample == second.record.sample).all()


def test_an_interrupt_keeps_the_reads_so_far():
    answers = iter([False, False, True])
    assert len(Sampler().sample(ring(4), num_reads=500, interrupt_function=answers.__next__)) == 3


def test_an_unknown_keyword_warns():
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="num_sweep"):
        Sampler().sample(ring(4), num_sweep=3)


@pytest.mark.parametrize(
    "keywords",
    [
        {"num_sweeps": -1},
        {"num_sweeps": 10, "num_sweeps_per_beta": 3},
        {"beta_range": (0, 1)},
        {"beta_schedule_type": "custom"},
        {"beta_schedule_type": "cubic"},
        {"beta_schedule": [1, -1]},
        {"proposal_acceptance_criteria": "Glauber"},
    ],
)
def test_bad_keywords_are_refused(keywords):
    with pytest.raises(ValueError, match=r"beta|num_sweeps|criteria"):
        Sampler().sample(ring(4), **keywords)
