import math

import numpy as np
import pytest
from scipy import integrate, special

import anneal
import problems


def sigmas(estimate, exact):
    return abs(estimate.value - exact) / estimate.error


def test_two_atoms_match_quadrature():
    fluid, temperature = problems.LennardJonesFluid(2, 0.03, cutoff=2), 0.8

    def mean(function):
        def weight(r):
            return 4 * math.pi * r**2 * math.exp(-4 * (r**-12 - r**-6) / temperature)

        inside = integrate.quad(lambda r: weight(r) * function(r), 0.5, 2)[0]
        return inside / (integrate.quad(weight, 0.5, 2)[0] + fluid.box**3 - 32 * math.pi / 3)

    apart = np.array([[0, 0, 0], [2.0, 2, 2]])  # beyond the cutoff: the tails and the ideal gas
    energy = fluid.energy(apart) + mean(lambda r: 4 * (r**-12 - r**-6))
    pressure = fluid.pressure(apart, temperature) + mean(lambda r: 16 * r**-12 - 8 * r**-6) / (
        2 / 0.03
    )
    right, wrong = (
        anneal.sample(fluid, temperature=bias * temperature, thin=2, rng=0) for bias in (1, 1.1)
    )
    assert max(sigmas(right.mean(), energy), sigmas(right.mean("pressure"), pressure)) < 4
    assert min(sigmas(wrong.mean(), energy), sigmas(wrong.mean("pressure"), pressure)) > 4


def test_the_gas_matches_nist():
    fluid = problems.LennardJonesFluid(500, 0.009)
    samples = anneal.sample(fluid, temperature=0.9, warmup=50, draws=250, rng=0)
    assert sigmas(samples.mean(), 500 * -0.089936) < 4
    assert sigmas(samples.mean("pressure"), 0.0076363) < 4


def test_the_tails_are_the_integrals_beyond_the_cutoff():
    fluid, apart = problems.LennardJonesFluid(2, 0.009), np.array([[0, 0, 0], [3.0, 3, 3]])
    energy = integrate.quad(lambda r: 2 * math.pi * r**2 * 4 * (r**-12 - r**-6), 3, math.inf)[0]
    virial = integrate.quad(lambda r: 2 * math.pi * r**2 * (48 * r**-12 - 24 * r**-6), 3, math.inf)[
        0
    ]
    assert fluid.energy(apart) == pytest.approx(2 * 0.009 * energy)
    assert fluid.pressure(apart, temperature=0) == pytest.approx(0.009**2 * virial / 3)


@pytest.mark.parametrize(
    ("problem", "name", "exact"),
    [
        (problems.HarmonicOscillator(8, 1.0), "x2", 47 / 105),
        (problems.U1Gauge(6, 1.0), "plaquette", special.i1(1) / special.i0(1)),
        (small := problems.U1Gauge(2, 2.0), "plaquette", small.exact_plaquette),
    ],
)
def test_fields_match_their_closed_forms(problem, name, exact):
    assert getattr(problem, f"exact_{name}") == pytest.approx(exact)
    right, wrong = (anneal.sample(problem, temperature=t, thin=2, rng=0) for t in (1, 1.05))
    assert sigmas(right.mean(name), exact) < 4 < sigmas(wrong.mean(name), exact)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: problems.LennardJonesFluid(32, 0.8), "half of the box"),
        (lambda: problems.LennardJonesFluid(500, -1), "density"),
        (lambda: problems.LennardJonesFluid(10**9), "at most"),
        (lambda: problems.LennardJonesFluid().energy(np.ones((500, 3))), "overlap"),
        (lambda: problems.LennardJonesFluid().energy(np.ones((3, 500))), r"\(500, 3\)"),
        (lambda: anneal.sample(problems.LennardJonesFluid(), temperature=-1), "temperature"),
        (lambda: problems.HarmonicOscillator(spacing=0), "spacing"),
        (lambda: anneal.sample(problems.HarmonicOscillator(), x0=np.zeros(3)), "shape"),
        (lambda: problems.U1Gauge(beta=-1), "beta"),
        (lambda: problems.U1Gauge(1), "side"),
    ],
)
def test_impossible_input_is_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
