import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import SFC64, Generator
from scipy.stats import chisquare

from anneal import jit
from anneal.moves import Exchange, Flip, Insert, Mixture, Reverse, Swap
from anneal.states.copying import clone, same, value_of
from anneal.states.generator import FastGenerator

nested = st.recursive(
    st.integers() | st.text(max_size=3) | st.lists(st.integers(0, 9)).map(np.array),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
    max_leaves=6,
)


def fast(seed=0):
    return FastGenerator(Generator(SFC64(seed)), {})


def test_compiled_draws_step_numpys_own_stream():
    @jit
    def draw(rng):
        return rng.random(), rng.standard_normal(), rng.random(2)[1], rng.random()

    twin = Generator(SFC64(0))
    assert draw(fast()) == (twin.random(), twin.standard_normal(), twin.random(2)[1], twin.random())


def test_every_form_of_integers_is_uniform_in_python_and_compiled():
    def draw(rng):
        rows = np.empty((3000, 4), np.int64)
        for row in rows:
            row[0], row[1] = rng.integers(5), rng.integers(-2, 3) + 2
            row[2], row[3] = rng.integers(1, 5, endpoint=True) - 1, rng.integers(5, size=2)[1]
        return rows

    for function in (draw, jit(draw)):
        for column in function(fast()).T:
            counts = np.bincount(column)
            assert len(counts) == 5
            assert chisquare(counts).pvalue > 1e-3


def test_integers_are_uniform_under_more_bounds_than_have_pools():
    pools = {}
    rng, bounds = FastGenerator(Generator(SFC64(0)), pools), range(2, 22)
    draws = np.array([[rng.integers(bound) for bound in bounds] for _ in range(2000)])
    assert len(pools) < len(bounds)
    for bound, column in zip(bounds, draws.T, strict=True):
        assert column.max() == bound - 1
        assert chisquare(np.bincount(column)).pvalue > 1e-3 / len(bounds)


def test_choice_is_uniform_and_odd_arguments_go_to_numpy():
    rng = fast()
    pairs = np.array([rng.choice(3, 2, replace=False) for _ in range(1200)])
    counts = np.bincount(pairs @ [3, 1], minlength=9)
    assert not counts[[0, 4, 8]].any()
    assert chisquare(counts[counts > 0]).pvalue > 1e-3
    assert rng.choice(3, p=[0, 0, 1]) == 2
    assert rng.choice(["a"]) == "a"
    assert rng.integers([1, 1]).tolist() == [0, 0]
    assert rng.integers(2**62) > 2**40
    assert rng.integers(3, dtype=np.uint8).dtype == np.uint8
    with pytest.raises(ValueError, match="high"):
        rng.integers(0)


@given(nested)
def test_a_clone_is_the_same_and_another_state_is_not(state):
    assert same(clone([state]), [state])
    assert not same([state, 0], [state, 1])


@given(st.text("abc", min_size=1), st.sampled_from([Swap(), Insert(), Reverse(), Exchange()]))
def test_moves_of_permutations_keep_the_items_and_their_container(text, move):
    for state in (text, list(text), tuple(text), np.array(list(text))):
        new = move(state, fast())
        assert type(new) is type(state)
        assert sorted(new) == sorted(text)
        assert list(state) == list(text)


def test_flip_keeps_the_type_of_a_bit():
    assert Flip()([False], fast())[0] is True


def test_states_are_compared_whatever_their_types_order_and_round_off():
    assert value_of({"a": [1, 0.3], "b": 2}) == value_of({"b": 2.0, "a": [np.int8(1), 0.1 + 0.2]})
    assert value_of(np.array([0.3, 1e300])) == value_of(np.array([0.1 + 0.2, 1e300]))
    assert value_of(np.array([1e-300])) != value_of(np.array([2e-300]))


def test_mixtures_flatten_and_check_their_weights():
    mixture = Mixture(Mixture(Swap(), Insert()), Reverse(), weights=[1, 3])
    assert mixture.weights == (0.125, 0.125, 0.75)
    with pytest.raises(ValueError, match="1 moves, but 2 weights"):
        Mixture(Swap(), weights=[1, 2])
    with pytest.raises(ValueError, match="positive"):
        Mixture(Swap(), Insert(), weights=[1, -1])
