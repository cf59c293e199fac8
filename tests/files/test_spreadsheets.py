"""CSV files, as spreadsheets and people write them."""

import numpy as np
import pytest

from anneal import Ising, MaxCut, Qubo, Tour
from anneal.files import FileError
from tests.files.helpers import assert_same, read_text

EDGES = "from,to,weight\nAnn,Bob,1.5\nBob,Zoë,-2\nZoë,Ann,1200\nAnn,Ann,3\n"
SQUARE = ",Ann,Bob,Zoë\nAnn,3,1.5,0\nBob,0,0,-2\nZoë,1200,0,0\n"
POINTS = "name,x,y\nAnn,0,1.5\nBob,-2,0\nZoë,1200,3\nDee,7,-8\n"
TERMS = {("Ann", "Bob"): 1.5, ("Bob", "Zoë"): -2, ("Zoë", "Ann"): 1200, ("Ann", "Ann"): 3}
PLACES = {"Ann": (0, 1.5), "Bob": (-2, 0), "Zoë": (1200, 3), "Dee": (7, -8)}


def each_row(edit):
    return lambda text: "".join(",".join(edit(row.split(","))) + "\n" for row in text.splitlines())


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decimal commas": european,
    "thousands points": lambda text: european(text).replace("1200", "1.200"),
    "thousands spaces": lambda text: european(text).replace("1200", "1\xa0200,00"),
    "thousands commas": lambda text: text.replace("1200", '"1,200"'),
    "quoted decimal commas": lambda text: text.replace("1.5", '"1,5"'),
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "hint": lambda text: "sep=;\n" + european(text),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": each_row(lambda cells: [f'"{cell}"' for cell in cells]),
    "margins": each_row(lambda cells: ["", *cells, ""]),
    "empty rows": lambda text: text.replace("\n", "\n,,\n \n"),
    "titles": lambda text: "Plan for March; draft\nRows,4\n\n" + text,
    "comments": lambda text: "# Exported, 2019\n" + text + "#end\n",
    "decomposed accents": lambda text: text.replace("ë", "e\u0308", 1),
    "exponents": lambda text: text.replace("1200", "1.2E+03").replace("-2", "−2.0"),
}


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize("text", [EDGES, SQUARE, POINTS], ids=["edges", "square", "points"])
def test_a_table_gives_its_model_however_it_was_saved(tmp_path, text, save):
    kind, expected = ("tour", Tour(PLACES)) if text is POINTS else ("qubo", Qubo(TERMS))
    assert_same(read_text(tmp_path, "t.csv", SAVED[save](text), kind), expected)


@pytest.mark.parametrize(
    "text",
    [
        EDGES.partition("\n")[2],
        "A title\n" + EDGES.partition("\n")[2],
        EDGES.replace("from,to,weight", "first,second,strength"),
        EDGES.replace("from,to,weight", "Who,,How much\nSource,TARGET,Weight (kg)\n,,kg"),
        EDGES.replace(",", " "),
        each_row(reversed)(EDGES),
        each_row(lambda cells: [*cells, "note"])(EDGES),
        ",i,j,J\n0,Ann,Bob,1.5\n1,Bob,Zoë,-2\n2,Zoë,Ann,1200\n3,Ann,Ann,3\n",
        SQUARE.replace(",0", ","),
        "Q" + SQUARE,
        each_row(lambda cells: [*cells, "note"])(SQUARE),
        SQUARE[1:],
        ",Zoë,Ann,Bob\nAnn,0,3,1.5\nBob,-2,0,0\nZoë,0,1200,0\n",
        "Ann,Bob,Zoë\n3,1.5,0\n0,0,-2\n1200,0,0\n",
    ],
)
def test_other_layouts_of_the_same_qubo(tmp_path, text):
    assert_same(read_text(tmp_path, "t.csv", text, "qubo"), Qubo(TERMS))


@pytest.mark.parametrize(("kind", "build"), [("maxcut", MaxCut), ("ising", Ising), ("qubo", Qubo)])
@pytest.mark.parametrize("header", ["", "0,1,2,3\n"])
def test_a_bare_matrix_counts_as_the_constructor_counts_it(tmp_path, kind, build, header):
    matrix = np.add.outer(np.arange(4), np.arange(4))
    text = header + "\n".join(",".join(map(str, row)) for row in matrix)
    assert_same(read_text(tmp_path, "t.csv", text, kind), build(matrix))


@pytest.mark.parametrize(
    ("text", "graph"),
    [
        ("10,2,1\n2,3,1\n3,10,5\n", {(10, 2): 1, (2, 3): 1, (3, 10): 5}),
        ("1.0,2.000e+00,3\n2,1.0e+01,1\n", {(1, 2): 3, (2, 10): 1}),
        ("u,v\n1,2\n2,3\n", {(1, 2): 1, (2, 3): 1}),
        ("a,b\nb,c\n", {("a", "b"): 1, ("b", "c"): 1}),
        ("i,j,2\nu,v,1\n", {("i", "j"): 2, ("u", "v"): 1}),
        ("a,b,weight\na,b,2\nb,c,1\n", {("a", "b"): 2, ("b", "c"): 1}),
        ('"Lee, A.",#7,2\n#7,007,1\n', {("Lee, A.", "#7"): 2, ("#7", "007"): 1}),
        ("a;b;1,200\nb;c;3\n", {("a", "b"): 1.2, ("b", "c"): 3}),
        ("a,b,1.200\nb,c,3\n", {("a", "b"): 1.2, ("b", "c"): 3}),
    ],
)
def test_lists_of_edges(tmp_path, text, graph):
    assert_same(read_text(tmp_path, "t.csv", text, "maxcut"), MaxCut(graph))


DISTANCES = Tour(distances=[[0, 3, 4], [3, 0, 5], [9, 5, 0]], labels=["a", "b", "c"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (POINTS.partition("\n")[2], Tour(PLACES)),
        (each_row(reversed)(POINTS), Tour(PLACES)),
        (each_row(lambda cells: cells[1:])(POINTS), Tour(list(PLACES.values()))),
        ("1,0,0\n2,3,0\n3,3,4\n", Tour({1: (0, 0), 2: (3, 0), 3: (3, 4)})),
        ("x,y,z\n0,0,0\n1,2,2\n5,1,1\n", Tour([(0, 0, 0), (1, 2, 2), (5, 1, 1)])),
        (
            "Longitude,Latitude,City\n2.35,48.86,Paris\n13.4,52.52,Berlin\n",
            Tour({"Paris": (48.86, 2.35), "Berlin": (52.52, 13.4)}, metric="great_circle"),
        ),
        (",a,b,c\na,,3,4\nb,,,5\nc,9,,\n", DISTANCES),
        ("from,to,km\na,b,3\na,c,4\nb,c,5\nc,a,9\n", DISTANCES),
    ],
)
def test_tours(tmp_path, text, expected):
    assert_same(read_text(tmp_path, "t.csv", text, "tour"), expected)


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (EDGES, None, ": .*Give kind"),
        (EDGES.replace("1.5", "n/a"), "qubo", "line 2: .*'n/a'"),
        (EDGES.replace("-2", ""), "qubo", "line 3: .*empty cell"),
        (EDGES.replace("-2", "1e999"), "qubo", "line 3: .*finite"),
        (EDGES.replace("-2", '"2,5"'), "qubo", "line 3: .*same decimal mark"),
        (EDGES.replace("1.5", "1,5"), "qubo", "line 2: .*more cells"),
        (EDGES + "Total,,1202.5\n", "qubo", "line 6: a name is missing"),
        (EDGES + "ann,Bob,1\n", "qubo", "line 6: 'ann' looks like 'Ann'"),
        (EDGES.replace("Bob,Zoë", '"Bob,Zoë'), "qubo", "line 3: .*quote"),
        ("from,to,weight\n", "qubo", "line 1: .*no rows"),
        ("a;b;1.200\nb;c;3\n", "qubo", "line 1: .*decimals or thousands"),
        ("a,b,\nb,c,3\nc,d,1\n", "qubo", "line 1: .*not an edge"),
        ("left,right\na,b\nb,c\n", "maxcut", "line 1: .*header or an edge"),
        ("Friends\nleft,right\na,b\nb,c\n", "maxcut", "line 2: .*header or an edge"),
        ("1.5,1,2\n-2,2,3\n", "maxcut", "line 1: .*numbers, not names"),
        ("a b 1,5\nb c 2,5\n", "maxcut", "line 1: .*two names"),
        ("0,1,1\n1,0,1\n1,1,0\n", "maxcut", "line 1: .*square table or a list"),
        (SQUARE.rpartition("Zoë,")[0], "qubo", "line 1: the column 'Zoë' has no row"),
        (SQUARE.replace("\nBob", "\nRob"), "qubo", "line 3: the row 'Rob' has no column"),
        (SQUARE.replace("Zoë", "Total"), "qubo", "line 4: 'Total' holds sums"),
        (SQUARE.replace("Zoë", "Bob"), "qubo", "line 4: .*'Bob' appears twice"),
        (SQUARE.replace("Bob,0,0,-2", "Bob,0,0,-2,7"), "qubo", "line 3: .*more cells"),
        (SQUARE.removesuffix(",0,0\n"), "qubo", "line 4: .*cut short"),
        (",3,2,7\n3,0,1,1\n2,1,0,1\n7,1,1,0\n", "qubo", "line 1: .*empty cell"),
        ("1,2,3,4\n5,6,7,8\n", "qubo", "line 1: .*2 rows of 4 columns"),
        (POINTS + "Total,1205,-3.5\n", "tour", "line 6: 'Total' holds sums"),
        (",a,b\na,0,1\nb,2,0\n", "ising", ": .*symmetric"),
        (",a,b,c\na,,3,\nb,,,5\nc,,,\n", "tour", ": .*'a' and 'c' is missing"),
        ("from,to,km\na,b,3\nb,c,4\n", "tour", ": .*every two"),
        ("4,0,0\n2,3,0\n9,3,4\n7,1,1\n", "tour", "line 1: .*names or coordinates"),
        ("a,1,\nb,2,3\nc,4,5\n", "tour", "line 1: .*empty cell"),
        ("city,lat,lon\na,0,0\nb,120,30\n", "tour", "line 3: .*latitude"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, text, kind, message):
    with pytest.raises(FileError, match=f"t.csv(, )?{message}"):
        read_text(tmp_path, "t.csv", text, kind)
