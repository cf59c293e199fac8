import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import anneal
import problems
from anneal import Ising, MaxCut, Qubo
from anneal.core.fingerprint import fingerprint

LABELS = st.sampled_from([0, 1, 2, "a", "b", (0, 1), None])
TERMS = st.dictionaries(st.tuples(LABELS, LABELS), st.integers(-9, 9), max_size=8)


def assignments(model):
    for values in itertools.product(model.values, repeat=model.size):
        yield dict(zip(model.labels, values, strict=True))


@given(TERMS, st.dictionaries(LABELS, st.integers(-9, 9), max_size=2))
def test_energies_follow_their_formulas_with_repeats_self_edges_and_mixed_labels(terms, fields):
    for s in assignments(model := Ising(terms, fields, offset=3)):
        bonds = sum(j * s[a] * s[b] for (a, b), j in terms.items())
        assert model.energy(s) == 3 - bonds - sum(h * s[a] for a, h in fields.items())
    for x in assignments(model := Qubo(terms, offset=3)):
        assert model.energy(x) == 3 + sum(q * x[a] * x[b] for (a, b), q in terms.items())
    for s in assignments(model := MaxCut(terms)):
        assert model.value(model.energy(s)) == sum(w for (a, b), w in terms.items() if s[a] != s[b])


@given(TERMS, st.sampled_from([Ising, Qubo, MaxCut]), st.integers(0, 99))
def test_conversion_and_negation_keep_energies(terms, kind, seed):
    model = kind(terms)
    state = model.start(np.random.default_rng(seed))
    spins, energy = model.spins(state), model.energy(state)
    assert model.to_ising().energy(spins) == energy
    assert model.to_qubo().energy(spins > 0) == energy
    assert (-model).energy(state) == -energy
    assert (-model).value(-energy) == model.value(energy)


def test_every_form_of_couplings_gives_the_same_model():
    upper = np.triu(np.random.default_rng(0).normal(size=(5, 5)), 1)
    pairs = {(j, i): upper[i, j] for i, j in zip(*upper.nonzero(), strict=True)}
    both = upper + upper.T
    forms = [upper.T, both, both.tolist(), sparse.csr_matrix(both), sparse.dok_array(upper), pairs]
    expected = problems.enumerate_states(Ising(upper)).energies
    for form in [*forms, nx.from_numpy_array(both)]:
        assert problems.enumerate_states(Ising(form)).energies == pytest.approx(expected)


def test_a_qubo_counts_every_entry():
    q, x = np.random.default_rng(0).normal(size=(4, 4)), np.array([1, 0, 1, 1])
    assert Qubo(q).energy(x) == pytest.approx(x @ q @ x)


def test_fields_by_position_add_unbonded_spins():
    assert Ising({(0, 1): 1}, [0, 0, 2]).energy([1, 1, 1]) == -3


@pytest.mark.parametrize("shape", [(1,), (2,), (5,), (2, 2), (3, 4), (2, 1, 3)])
@pytest.mark.parametrize("periodic", [True, False])
def test_a_lattice_is_its_bonds(shape, periodic):
    lattice = Ising.lattice(shape, coupling=1.5, field=-0.25, periodic=periodic)
    state = lattice.start(np.random.default_rng(0))
    spins = dict(zip(lattice.labels, state, strict=True))
    aligned = sum(
        spins[site] * spins[(*site[:axis], (site[axis] + 1) % side, *site[axis + 1 :])]
        for site in spins
        for axis, side in enumerate(shape)
        if periodic or site[axis] + 1 < side
    )
    expected = -1.5 * aligned + 0.25 * state.sum()
    assert lattice.energy(state.reshape(shape)) == lattice.to_ising().energy(state) == expected


def test_a_lattice_builds_nothing_until_asked():
    lattice = Ising.lattice((40_000, 40_000))
    assert lattice.size == 1_600_000_000
    assert (-lattice).coupling == -1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Ising({("a", "b"): np.nan}), r"edge \('a', 'b'\) has the weight nan"),
        (lambda: MaxCut([[0, np.inf], [np.inf, 0]]), r"edge \(0, 1\) has the weight inf"),
        (lambda: Ising({(0, 1): 1}, {1: np.inf}), "fields is inf at 1"),
        (lambda: Ising([[0, 1], [2, 0]]), r"symmetric or triangular, but \[0, 1\] is 1"),
        (lambda: Qubo(np.ones((2, 3))), "square matrix"),
        (lambda: Qubo({"a": 1}), "pair of labels"),
        (lambda: Qubo({(0, 1): "1"}), "real numbers"),
        (lambda: Qubo(np.eye(2) * 1j), "real numbers"),
        (lambda: Qubo({(0, 1): 1e308, (1, 2): 1e308}), "not finite"),
        (lambda: Ising(np.eye(2), [1, 2, 3]), "each of the 2 variables"),
        (lambda: Ising.lattice((4, 0)), "at least 1"),
        (lambda: Ising.lattice((2**20, 2**20)), "sites"),
        (lambda: Qubo(np.eye(2)).energy([1, -1]), "0 or 1, but 1 is -1"),
        (lambda: Ising(np.eye(2)).energy([1, 1, 1]), "each of the 2 variables"),
        (lambda: Ising({("a", "b"): 1}).energy({"a": 1}), "no value for the variable 'b'"),
        (lambda: anneal.minimize(Ising(np.eye(2)), move="gibbs"), "heat_bath"),
        (lambda: anneal.minimize(Ising(np.eye(2)), x0=np.ones((3, 2)), replicas=2), "3 starts"),
        (lambda: problems.enumerate_states(Ising.lattice(25)), "at most 24"),
    ],
)
def test_bad_input_names_its_cause(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()


def test_enumeration_matches_the_transfer_matrix_of_a_ring():
    spectrum, size, beta = problems.enumerate_states(Ising.lattice(12)), 12, 0.5
    cosh, sinh = 2 * np.cosh(beta), 2 * np.sinh(beta)
    z = cosh**size + sinh**size
    energy = -size * (cosh ** (size - 1) * sinh + sinh ** (size - 1) * cosh) / z
    assert spectrum.log_z(2.0) == pytest.approx(np.log(z))
    assert spectrum.mean("energy", 2.0) == pytest.approx(energy)
    slope = (spectrum.mean("energy", 2.001) - spectrum.mean("energy", 1.999)) / 0.002
    assert spectrum.heat_capacity(2.0) == pytest.approx(slope, rel=1e-5)
    assert spectrum.mean(lambda s: s[0] * s[1], 2.0) == pytest.approx(-energy / size)
    assert spectrum.log_z(np.inf) == pytest.approx(size * np.log(2))
    assert spectrum.ground_states.tolist() == [[-1] * size, [1] * size]


def test_glasses_have_the_stated_couplings():
    bonds = problems.spin_glass((8, 8, 8), rng=0).bonds.pairs
    assert (bonds.nnz, set(bonds.data)) == (3 * 512, {-1, 1})
    couplings = problems.sherrington_kirkpatrick(200, rng=0).bonds.pairs.data
    assert couplings.var() == pytest.approx(1 / 200, rel=0.05)


@given(st.integers(0, 2**32), st.integers(0, 7))
def test_a_dense_matrix_gives_the_model_of_its_sparse_twin(seed, size):
    """Down to the types of its arrays, by which a checkpoint knows it."""
    rng = np.random.default_rng(seed)
    square = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.6)
    for kind, matrix in (
        (anneal.Qubo, square),
        (anneal.Qubo, square - square.T),
        (anneal.Ising, square + square.T),
        (anneal.MaxCut, np.tril(square)),
    ):
        kept = matrix.copy()
        dense, twin = kind(matrix), kind(sparse.coo_array(matrix))
        assert fingerprint(dense.identity()) == fingerprint(twin.identity())
        np.testing.assert_array_equal(matrix, kept)
