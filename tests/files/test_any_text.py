"""Any text gives a model, or an error that names the file."""

import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from anneal.files import FileError
from tests.files import test_quadratic, test_spreadsheets, test_tsplib
from tests.files.helpers import read_text

SAMPLES = [
    *((name, text, None) for name, (text, _) in test_quadratic.CLEAN.items()),
    ("m.mtx", test_quadratic.MARKET + "symmetric\n3 3 2\n2 1 1.5\n3 3 -2\n", "ising"),
    ("m.mtx", "%%MatrixMarket matrix array real general\n2 2\n0\n1\n2\n0\n", "tour"),
    ("t.tsp", test_tsplib.PLANE, None),
    ("t.tsp", test_tsplib.EXPLICIT.format("UPPER_ROW", "1 2 4\n8 16\n32"), None),
    ("t.csv", test_spreadsheets.EDGES, "maxcut"),
    ("t.csv", test_spreadsheets.EDGES, "tour"),
    ("t.csv", test_spreadsheets.SQUARE, "qubo"),
    ("t.csv", test_spreadsheets.SQUARE, "tour"),
    ("t.csv", test_spreadsheets.POINTS, "tour"),
    ("t.dat", "1,2,3\n4,5,6\n7,8,9\n", "ising"),
]
ODD = [*',;\t\n "#%:.-\0\x0c²', "", "0", "1", "-1", "1e999", "1e300", "nan", "9" * 30, "EOF", "x"]
PIECES = st.sampled_from(ODD) | st.text(max_size=3)
EDITS = st.lists(
    st.tuples(st.integers(0, 200), st.sampled_from([0, 1, 1, 5, 999]), PIECES), max_size=4
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


def check(folder, name, text, kind):
    try:
        model = read_text(folder, name, text, kind)
    except FileError as error:
        message = str(error)
    else:
        assert math.isfinite(model.energy(model.start(np.random.default_rng(0))))
        return
    assert message.startswith(str(folder / name))
    assert message.endswith((".", "?")), "not one of our own messages"


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), EDITS)
def test_a_damaged_file(folder, sample, edits):
    name, text, kind = sample
    words = re.split(r"([\s,])", text)
    for place, length, piece in edits:
        place %= len(words)
        words[place : place + length] = [piece]
    check(folder, name, "".join(words), kind)


@settings(max_examples=100)
@given(st.sampled_from(SAMPLES), st.lists(PIECES, max_size=20))
def test_arbitrary_text(folder, sample, pieces):
    check(folder, sample[0], "".join(pieces), sample[2])
