"""The formats of Max-Cut, QUBO and Ising models, other than spreadsheets."""

import itertools

import numpy as np
import pytest
import scipy.io
from scipy import sparse

import anneal
from anneal import Ising, MaxCut, Qubo
from anneal.files import FileError, source
from tests.files.helpers import assert_same, energies, read_text

TERMS = "3 3\n1 1 -2\n1 2 1.5\n2 3 -4\n"
CUT_TERMS = "3 2\n1 2 1.5\n2 3 -4\n"
CLEAN = {
    "graph.txt": (CUT_TERMS, MaxCut({(1, 2): 1.5, (2, 3): -4})),
    "q.sparse": (TERMS, Qubo({(1, 1): -2, (1, 2): 3, (2, 3): -8})),
    "q.qubo": (
        "c a comment\np qubo 0 3 1 2\n0 0 -2\nc couplers\n0 1 1.5\n1 2 -4\n",
        Qubo({(0, 0): -2, (0, 1): 1.5, (1, 2): -4}),
    ),
    "bits.coo": ("# vartype=BINARY\n0 0 -2\n7 0 1.5\n", Qubo({(0, 0): -2, (0, 7): 1.5})),
    "spins.coo": ("# vartype=SPIN\n0 0 -2\n7 0 1.5\n", Ising({(0, 7): -1.5}, {0: 2})),
}
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "tabs and spaces": lambda text: text.replace(" ", "\t ").replace("\n", " \n  "),
    "blank lines": lambda text: text.replace("\n", "\n \n").rstrip(),
    "comments": lambda text: text.replace("\n", " # so\n% and\nc so\n// on\n"),
    "title": lambda text: "Instance 7 of the set\n\n" + text,
    "capitals": str.upper,
    "small letters": str.lower,
    "end mark": lambda text: text + "EOF\n",
    "minus sign": lambda text: text.replace("-", "−"),
}


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("name", CLEAN)
def test_a_file_gives_its_model_however_it_was_saved(tmp_path, name, save):
    text, expected = CLEAN[name]
    assert_same(read_text(tmp_path, name, SAVED[save](text)), expected)


@pytest.mark.parametrize("name", ["q.qubo", "bits.coo", "spins.coo"])
def test_a_format_with_a_mark_is_known_under_any_name(tmp_path, name):
    text, expected = CLEAN[name]
    assert_same(read_text(tmp_path, "model.dat", text), expected)


def test_kind_says_what_a_list_of_terms_holds(tmp_path):
    with pytest.raises(FileError, match=r'Give kind.*"maxcut", "qubo" or "ising"'):
        read_text(tmp_path, "model", TERMS)
    assert_same(read_text(tmp_path, "model", TERMS, "qubo"), CLEAN["q.sparse"][1])
    expected = Ising({(1, 1): -2, (1, 2): 1.5, (2, 3): -4})
    assert_same(read_text(tmp_path, "model.TXT", TERMS, "ising"), expected)


def test_a_title_may_start_with_a_number(tmp_path):
    assert_same(read_text(tmp_path, "g.txt", "3 nodes\n" + CUT_TERMS), CLEAN["graph.txt"][1])


def test_maximize_negates_the_model(tmp_path):
    model = read_text(tmp_path, "q.sparse", TERMS, maximize=True)
    assert energies(model) == [-energy for energy in energies(CLEAN["q.sparse"][1])]


def test_a_graph_may_have_lone_nodes_repeated_edges_and_no_weights(tmp_path):
    model = read_text(tmp_path, "g.txt", "4 3\nfrom to\n1 2\n2 1\n2 3\n")
    assert list(model.labels) == [1, 2, 3, 4]
    assert model.energy([1, -1, 1, 1]) == -3
    assert read_text(tmp_path, "g.txt", "2 0").size == 2


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_coo_file_has_dimods_energies(tmp_path, vartype):
    dimod = pytest.importorskip("dimod")
    from dimod.serialization import coo

    bqm = dimod.BQM({0: 1, 2: -0.5, 5: 0}, {(0, 2): 2, (5, 2): -3}, 0, vartype)
    model = read_text(tmp_path, "m.coo", coo.dumps(bqm, vartype_header=True))
    states = list(itertools.product(model.values, repeat=3))
    assert energies(model) == bqm.energies((states, list(model.labels))).tolist()


@pytest.mark.parametrize("store", [np.array, sparse.coo_array])
@pytest.mark.parametrize(
    ("kind", "build", "symmetry"),
    [
        ("maxcut", MaxCut, "symmetric"),
        ("ising", Ising, "symmetric"),
        ("qubo", Qubo, "symmetric"),
        ("qubo", Qubo, "general"),
        ("tour", lambda matrix: anneal.Tour(distances=matrix), "general"),
    ],
)
def test_matrix_market_as_scipy_writes_it(tmp_path, store, kind, build, symmetry):
    matrix = np.random.default_rng(0).random((4, 4))
    matrix += matrix.T * (symmetry == "symmetric")
    scipy.io.mmwrite(tmp_path / "m.mtx", store(matrix), symmetry=symmetry)
    assert_same(anneal.read(tmp_path / "m.mtx", kind), build(matrix))


MARKET = "%%MatrixMarket matrix coordinate real "


@pytest.mark.parametrize(
    ("name", "text", "kind", "message"),
    [
        ("g.txt", " \n", None, ": the file is empty"),
        ("g.txt", "3 3\n1 2 1\n\n2 3 1\n", None, "line 1: .*3 terms.*has 2.*cut short at line 4"),
        ("g.txt", "3 1\n1 2 1\n2 3 1\n", None, "line 1: the header says 1 terms"),
        ("g.txt", "3 2\n1 2 1\n\n2 3\n", None, "line 4: expected the 3 numbers"),
        ("g.txt", "3 2\n1 2 1\n2 3 1,5\n", None, "line 3: .*'2 3 1,5'"),
        ("g.txt", "3 2\n1 2 nan\n2 3 1\n", None, "line 2: .*nan"),
        ("g.txt", "3 2\n1 2 1\n# so\n0 2 1\n", None, "line 4: .*from 1 to 3, got 0"),
        ("g.txt", "3 1\n1.5 2 1\n", None, "line 2: .*got 1.5"),
        ("g.txt", "99999999999 1\n1 2 1\n", None, "line 1: .*above the limit"),
        ("g.txt", "3 2\n1 2 1e308\n1 3 1e308\n", None, ": .*not finite"),
        ("g.txt", "a b 1\nb c 2\n", None, ": .*Give kind"),
        ("q.sparse", "3 2\n1 2 1\n2 1 1\n", None, "line 3: .*one triangle"),
        ("q.sparse", "1 2 1\n", None, "line 1: expected the header `n m`"),
        ("q.qubo", "c no header\n0 0 1\n", None, "line 2: expected the header `p qubo"),
        ("q.qubo", "p qubo 0 2 0 1\n0 0 1\n", None, "line 1: .*0 diagonal terms"),
        ("q.qubo", "p qubo 0 2 1 0\n0 0 1\n", "ising", ': .*"qubo", not'),
        ("m.coo", "0 1 1\n", None, ": .*vartype"),
        ("m.coo", "x 1 1\n0 1 1\n", "qubo", "line 1: expected the 3 numbers"),
        ("m.coo", "# vartype=SPIN\n0 1 1\n", "qubo", ': .*"ising", not'),
        ("m.coo", "# vartype=INTEGER\n0 1 1\n", None, "line 1: .*BINARY or SPIN"),
        ("m.mtx", MARKET + "general\n2 2 1\n1 2 1\n", None, ": .*Give kind"),
        ("m.mtx", MARKET + "general\n2 3 1\n1 2 1\n", "qubo", "line 2: .*square"),
        ("m.mtx", MARKET + "general\n2 2 1\n1 2 1,5\n", "qubo", "line 3: "),
        ("m.mtx", MARKET + "general\n2 2 2\n1 2 1\n2 1 3\n", "ising", ": .*symmetric"),
        ("m.mtx", MARKET + "general\n999999 999999 1\n1 2 1\n", "tour", ": .*each pair"),
        ("m.mtx", MARKET + "hermitian\n2 2 1\n1 2 1\n", "qubo", "line 1: expected the header"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, name, text, kind, message):
    with pytest.raises(FileError, match=f"{name}(, )?{message}"):
        read_text(tmp_path, name, text, kind)


def test_text_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "e.csv").write_bytes("a,b,1\nZoë,b,2\n".encode("cp1252"))
    with pytest.raises(FileError, match=r"line 2: .*UTF-8"):
        anneal.read(tmp_path / "e.csv", "qubo")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 10)
    with pytest.raises(FileError, match="larger than the limit"):
        read_text(tmp_path, "g.txt", TERMS)


def test_an_unknown_kind_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"kind must be .*got 'cut'"):
        read_text(tmp_path, "g.txt", TERMS, "cut")
