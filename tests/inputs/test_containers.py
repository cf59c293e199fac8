"""The same data in any container gives the same answer, or an error that names the cause."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import anneal

NAMES = list("abcd")
DTYPES = ["uint8", "int8", "int64", "float16", "float32", "longdouble", "object"]
NAMED_BOUNDS = {"n": (0, 5), "x": (0, 1)}


def build_containers(matrix, order):
    """`matrix` in every form, each with the labels of its rows."""
    frame = pd.DataFrame(matrix, NAMES, NAMES)
    numbered = [matrix.tolist(), *map(matrix.astype, DTYPES), np.ma.array(matrix)]
    numbered += [sparse.csr_array(matrix), sparse.coo_matrix(matrix.astype("uint8"))]
    labelled = [frame, frame.iloc[:, order], frame.iloc[order], frame.astype("Int64")]
    return [(each, range(4)) for each in numbered] + [(each, NAMES) for each in labelled]


@given(
    weights=st.lists(st.integers(1, 127), min_size=6, max_size=6),
    order=st.permutations(range(4)),
    model_type=st.sampled_from([anneal.Ising, anneal.MaxCut, anneal.Qubo]),
)
def test_spin_models_agree_across_containers(weights, order, model_type):
    upper = np.zeros((4, 4), int)
    upper[np.triu_indices(4, 1)] = weights
    pairs = dict(zip(itertools.combinations(NAMES, 2), weights, strict=True))
    graph = nx.Graph([(*pair, {"weight": weight}) for pair, weight in reversed(pairs.items())])
    containers = build_containers(upper, order)
    containers += [(each, NAMES) for each in (pairs, pd.Series(pairs), graph)]
    low = 0 if model_type is anneal.Qubo else -1
    for state in map(np.array, itertools.product((low, 1), repeat=4)):
        product = state @ upper @ state
        expected = {
            anneal.Qubo: product,
            anneal.Ising: -product,
            anneal.MaxCut: (product - upper.sum()) / 2,
        }[model_type]
        if state.sum() in (1, 2):
            for container, labels in containers:
                labelled_state = dict(zip(labels, state.tolist(), strict=True))
                assert model_type(container).energy(labelled_state) == expected


@given(
    weights=st.lists(st.integers(1, 127), min_size=6, max_size=6), order=st.permutations(range(4))
)
def test_tours_agree_across_containers(weights, order):
    upper = np.zeros((4, 4), int)
    upper[np.triu_indices(4, 1)] = weights
    full = upper + upper.T
    expected = min(full[p, np.roll(p, 1)].sum() for p in itertools.permutations(range(4)))
    for container, _ in build_containers(full, order) + build_containers(upper, order):
        assert anneal.minimize(anneal.Tour(distances=container), sweeps=20, rng=0).fun == expected


def test_series_of_fields_and_states_are_aligned_by_label():
    fields = pd.Series({"c": 5.0, "a": -5.0, "b": 1.0})
    model = anneal.Ising({("a", "b"): 0.1, ("b", "c"): 0.1}, fields)
    assert anneal.minimize(model, rng=0).by_label == {"a": -1, "b": 1, "c": 1}
    assert model.energy(pd.Series({"c": 1, "b": 1, "a": -1})) == -11


def test_data_frame_with_reordered_columns_is_aligned():
    frame = pd.DataFrame([[-1, 5, 0], [0, 2, 0], [0, 0, -3]], list("abc"), list("abc"))
    result = anneal.minimize(anneal.Qubo(frame[list("cab")]), rng=0)
    assert (result.fun, result.by_label) == (-4, {"a": 1, "b": 0, "c": 1})
    with pytest.raises(ValueError, match="'z'"):
        anneal.Qubo(frame.rename(columns={"c": "z"}))


def test_coordinates_are_selected_by_name_and_keep_their_index():
    points = {"lon": [2.35, 12.5, 10.75, 7.45], "lat": [48.86, 41.9, 59.91, 46.95]}
    frame = pd.DataFrame(points, ["Paris", "Rome", "Oslo", "Bern"])
    result = anneal.minimize(anneal.Tour(frame, metric="great_circle"), rng=0)
    assert result.fun == pytest.approx(4472.5, abs=0.1)
    assert sorted(result.route) == sorted(frame.index)


def test_series_as_x0_is_aligned_with_named_bounds():
    result = anneal.minimize(sum, NAMED_BOUNDS, x0=pd.Series({"x": 0.1, "n": 0.9}), max_evals=1)
    assert result.by_label == {"n": 0.9, "x": 0.1}
    with pytest.raises(ValueError, match="x0"):
        anneal.minimize(sum, NAMED_BOUNDS, x0=pd.Series({"x": 0.1, "m": 0.9}))


@pytest.mark.parametrize(
    "integrality", [["n"], {"n"}, "n", {"x": False, "n": True}, pd.Series({"x": False, "n": True})]
)
def test_integrality_is_matched_by_name(integrality):
    result = anneal.minimize(
        lambda x: ((x - [2.2, 0.3]) ** 2).sum(), NAMED_BOUNDS, integrality=integrality, rng=0
    )
    assert result.by_label == pytest.approx({"n": 2, "x": 0.3}, abs=1e-6)


@pytest.mark.parametrize("integrality", [["m"], [2, 0], [0.5, 0], ["True", "False"]])
def test_integrality_of_other_values_is_rejected(integrality):
    with pytest.raises((TypeError, ValueError), match="integrality"):
        anneal.minimize(sum, NAMED_BOUNDS, integrality=integrality)


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
def test_masked_return_values_are_invalid():
    data = np.ma.masked_invalid([1.0, np.nan, 2.0, 3.0])
    result = anneal.minimize(lambda x: np.sum((data - np.sqrt(x[0])) ** 2), [(-1, 9)], rng=0)
    assert result.fun == pytest.approx(2)
    constraint = {"type": "ineq", "fun": lambda x: np.ma.log(x[0])}
    assert anneal.minimize(sum, [(-5, 5)], constraints=constraint, rng=0).fun == pytest.approx(1)
    samples = anneal.sample(lambda x: x[0] - 2 * np.ma.log(x[0]), [(-5, 40)], draws=1500, rng=0)
    mean = samples.mean("x[0]")
    assert abs(mean.value - 3) < 4 * mean.error


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: anneal.MaxCut(np.ma.masked_equal([[0, 9], [9, 0]], 9)), "masked"),
        (lambda: anneal.Ising([[0, 1], [1, 0]], np.ma.masked_equal([1, 9], 9)), "fields.*masked"),
        (lambda: anneal.minimize(sum, x0=np.array([1j])), "x0.*imaginary"),
        (lambda: anneal.sample(sum, x0=np.array([1j])), "x0.*imaginary"),
        (lambda: anneal.minimize(sum, np.array([[0, 1 + 1j]])), "bounds"),
        (lambda: anneal.Tour(np.array([[0], [1], [1 + 1j], [1j]])), "points.*imaginary"),
    ],
)
def test_masked_and_complex_arguments_are_rejected(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_edge_attribute_other_than_weight_must_be_selected():
    graph = nx.Graph([(0, 1, {"J": -2.0}), (1, 2, {"J": -3.0})])
    with pytest.raises(ValueError, match=r"'J'.*weight="):
        anneal.Ising(graph)
    assert anneal.minimize(anneal.Ising(graph, weight="J"), rng=0).fun == -5
    assert anneal.minimize(anneal.MaxCut(graph, weight=None), rng=0).fun == -2


def test_distance_matrix_forms():
    points = np.random.default_rng(0).random((8, 2)) * 100
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    for matrix in np.triu(distances), np.tril(distances), sparse.csr_array(distances):
        result = anneal.minimize(anneal.Tour(distances=matrix), rng=0)
        assert result.fun == pytest.approx(320.4, abs=0.05)
    with pytest.raises(ValueError, match="distances="):
        anneal.Tour(distances + 9999 * np.eye(8))
    assert anneal.Tour(distances, metric="euclidean").size == 8


def test_absent_sparse_entries_are_missing_roads():
    ring = nx.to_scipy_sparse_array(nx.cycle_graph(9))
    assert anneal.minimize(anneal.Tour(distances=ring), rng=0).fun == 9
    petersen = nx.to_scipy_sparse_array(nx.petersen_graph())  # has no Hamiltonian cycle
    result = anneal.minimize(anneal.Tour(distances=petersen), rng=0)
    assert result.status is anneal.Status.INFEASIBLE


def test_positive_max_cut_target_is_rejected():
    with pytest.raises(ValueError, match="Write -12"):
        anneal.minimize(anneal.MaxCut(nx.petersen_graph()), target=12)


def test_move_that_truncates_into_an_integer_state_is_rejected():
    def shift(state, rng):
        shifted = state.copy()
        shifted[0] += rng.normal()
        return shifted

    def compute_energy(state):
        return (state[0] - 0.3) ** 2

    with pytest.raises(ValueError, match="truncates"):
        anneal.minimize(compute_energy, x0=np.array([0]), move=shift, rng=0)
    assert anneal.minimize(compute_energy, x0=np.array([0.0]), move=shift, rng=0).fun < 1e-4
