import collections
import dataclasses
import errno
import json
import math
import os
import zipfile
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import anneal
from anneal.core import storage
from anneal.core.encoding import Decoder, Encoder


def round_trip(value):
    encoder = Encoder()
    text = json.dumps(encoder.node(value), allow_nan=False)
    return Decoder(encoder.arrays, allow_pickle=False).value(json.loads(text))


atoms = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.binary(),
    st.complex_numbers(), st.floats(width=32).map(np.float32), st.integers(0, 99).map(np.int8),
)  # fmt: skip
leaves = atoms | arrays.arrays(arrays.integer_dtypes() | arrays.floating_dtypes(), (2, 3))
plain_data = st.recursive(
    leaves,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(atoms, inner),
    max_leaves=10,
)


@given(plain_data)
def test_plain_data_comes_back_with_its_types(value):
    assert repr(round_trip(value)) == repr(value)


class Point(NamedTuple):
    x: float
    y: float


def test_other_plain_kinds_come_back():
    value = [{1, 2}, frozenset("a"), range(1, 9, 2), Point(1.0, math.inf), np.str_("a")]
    again = round_trip(value)
    assert again == value
    assert list(map(type, again)) == list(map(type, value))
    assert round_trip(np.array([None, "a", (1,)], object)).tolist() == [None, "a", (1,)]


def test_what_was_shared_stays_shared():
    row, rng = [1], np.random.default_rng(0)
    again = round_trip([rng, row, {"row": row}, [1], rng])
    assert again[1] is again[2]["row"]
    assert again[1] is not again[3]
    assert again[0] is again[4]


def test_a_generator_goes_on_drawing_and_spawning_where_it_was():
    rng = np.random.default_rng(0).spawn(2)[1]
    rng.spawn(3)
    rng.integers(10, dtype=np.int32)
    again = round_trip(rng)
    assert again.integers(2**31, dtype=np.uint32) == rng.integers(2**31, dtype=np.uint32)
    assert again.spawn(1)[0].random() == rng.spawn(1)[0].random()


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "result.anneal"
    anneal.Result(x=np.arange(3.0), fun=1.5).save(path)
    return path


def test_a_class_of_the_users_own_needs_consent(tmp_path):
    @dataclasses.dataclass
    class Local:
        queue: collections.deque

    anneal.Result(x=Local(collections.deque([1]))).save(tmp_path / "r")
    with pytest.raises(ValueError, match=r"Local.*allow_pickle=True"):
        anneal.load(tmp_path / "r")
    assert anneal.load(tmp_path / "r", allow_pickle=True).x.queue == collections.deque([1])


def test_loading_runs_no_code_from_the_file(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    anneal.Result(x=Trap()).save(tmp_path / "r")
    with pytest.raises(ValueError, match="pickle"):
        anneal.load(tmp_path / "r")
    assert not (tmp_path / "ran").exists()


def test_any_damage_is_harmless_or_named(saved):
    whole, outcomes = saved.read_bytes(), collections.Counter()
    cut = [whole[:size] for size in range(0, len(whole), 7)]
    flipped = [whole[:i] + bytes([whole[i] ^ 0x15]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in cut + flipped:
        saved.write_bytes(damaged)
        try:
            result = anneal.load(saved)
            outcomes[result.fun == 1.5 and result.x.tolist() == [0, 1, 2]] += 1
        except ValueError as error:
            outcomes["named" if "damaged" in str(error) else error] += 1
    assert set(outcomes) == {True, "named"}


def test_a_newer_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "r", "w") as archive:
        archive.writestr(storage.DOCUMENT, json.dumps({"version": storage.VERSION + 1}))
    with pytest.raises(ValueError, match=r"newer.*Upgrade"):
        anneal.load(tmp_path / "r")


def test_a_full_disk_leaves_the_last_file_whole(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        anneal.Result(fun=0.0).save(saved)
    assert anneal.load(saved).fun == 1.5
    assert list(saved.parent.iterdir()) == [saved]
