"""TSPLIB instances and tours."""

import numpy as np
import pytest

from anneal import Tour
from anneal.files import FileError, read_tour
from anneal.files.tsplib import write_tour
from tests.files.helpers import assert_same, read_text

POINTS = [(0, 0), (3, 4.5), (10, 1), (6, -7)]
HEAD = "NAME : four\nTYPE : TSP\nCOMMENT : cities: 4\nDIMENSION : 4\n"
CITIES = "NODE_COORD_SECTION\n1 0 0\n2 3 4.5\n4 6 -7\n3 1e1 1\nEOF\n"
PLANE = f"{HEAD}EDGE_WEIGHT_TYPE : EUC_2D\n{CITIES}"
EXPLICIT = HEAD + "EDGE_WEIGHT_TYPE : EXPLICIT\nEDGE_WEIGHT_FORMAT : {}\nEDGE_WEIGHT_SECTION\n{}\n"
MATRIX = [[0, 1, 2, 4], [1, 0, 8, 16], [2, 8, 0, 32], [4, 16, 32, 0]]
LABELS = [1, 2, 3, 4]


@pytest.mark.parametrize("metric", ["EUC_2D", "CEIL_2D", "ATT", "GEO"])
def test_coordinates_keep_their_metric(tmp_path, metric):
    model = read_text(tmp_path, "t.tsp", PLANE.replace("EUC_2D", metric))
    assert_same(model, Tour(POINTS, metric=metric, labels=LABELS))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.tsp", "\ufeff" + PLANE.replace("\n", "\r\n")),
        ("t.TSP", PLANE.lower()),
        ("t.tsp", PLANE.replace(" : ", ":").replace("SECTION", "SECTION :")),
        ("t.tsp", PLANE.replace(" ", "\t").replace("\n", "\n\n # so\n ")),
        ("t.tsp", "Four cities\n" + PLANE.removesuffix("\nEOF\n")),
        ("t.tsp", PLANE + "Anything may follow.\n"),
        ("t.txt", PLANE),
    ],
)
def test_an_instance_gives_its_model_however_it_was_saved(tmp_path, name, text):
    assert_same(read_text(tmp_path, name, text), Tour(POINTS, metric="EUC_2D", labels=LABELS))


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "9999 1 2 4 1 9999\n8 16 2 8 9999 32 4\n16 32 9999"),
        ("UPPER_ROW", "1 2 4\n8 16\n32"),
        ("LOWER_ROW", "1 2 8 4 16 32"),
        ("UPPER_DIAG_ROW", "0 1 2 4 0 8 16 0 32 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 8 0 4 16 32 0"),
        ("UPPER_COL", "1 2 8 4 16 32"),
        ("LOWER_COL", "1 2 4 8 16 32"),
        ("UPPER_DIAG_COL", "0 1 0 2 8 0 4 16 32 0"),
        ("LOWER_DIAG_COL", "0 1 2 4 0 8 16 0 32 0"),
    ],
)
def test_every_explicit_layout(tmp_path, layout, numbers):
    text = EXPLICIT.format(layout, numbers) + CITIES.replace("NODE_COORD", "DISPLAY_DATA")
    model = read_text(tmp_path, "t.tsp", text)
    np.testing.assert_array_equal(model.distances, MATRIX)
    np.testing.assert_array_equal(model.points, POINTS)


def test_the_row_of_an_asymmetric_matrix_is_the_origin(tmp_path):
    text = EXPLICIT.format("FULL_MATRIX", "0 1 9 9 9 0 1 9 9 9 0 1 1 9 9 0")
    model = read_text(tmp_path, "t.atsp", text.replace(": TSP", ": ATSP"))
    assert (model.energy([0, 1, 2, 3]), model.energy([3, 2, 1, 0])) == (4, 36)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLANE.partition("4 6")[0], "line 4: .*4 cities.*cut short at line 8"),
        (PLANE.partition(" -7")[0], "line 9: expected the 3 numbers"),
        (PLANE.replace("4 6", "2 6"), "line 9: city 2 appears twice"),
        (PLANE.replace("4 6", "5 6"), "line 9: .*from 1 to 4"),
        (PLANE.replace("ION : 4", "ION : 1e15"), "line 4: .*above the limit"),
        (PLANE.replace("DIMENSION : 4\n", ""), ": .*DIMENSION.*missing"),
        (PLANE.replace("EUC_2D", "XRAY1"), "line 5: .*one of EUC_2D"),
        (PLANE.replace(": TSP", ": CVRP"), "line 2: TYPE"),
        (PLANE.replace("EOF", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 11: .*not supported"),
        (PLANE.partition("NODE")[0], "line 5: .*without a NODE_COORD_SECTION"),
        (EXPLICIT.format("UPPER_ROW", "1 2 4\n8 x 32"), "line 9: .*only numbers"),
        (EXPLICIT.format("UPPER_ROW", "1").replace("ION : 4", "ION : 9999999"), "line 4: "),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(FileError, match=f"t.tsp(, )?{message}"):
        read_text(tmp_path, "t.tsp", text)


def test_a_tour_is_not_maximized(tmp_path):
    with pytest.raises(ValueError, match="maximize does not apply"):
        read_text(tmp_path, "t.tsp", PLANE, maximize=True)


def test_a_tour_file_is_read_as_it_was_written(tmp_path):
    write_tour(tmp_path / "t.tour", [2, 0, 3, 1], 12.0)
    assert "TOUR_SECTION\n3\n1\n4\n2\n-1\nEOF" in (tmp_path / "t.tour").read_text()
    assert read_tour(tmp_path / "t.tour").tolist() == [2, 0, 3, 1]


@pytest.mark.parametrize(
    ("cities", "message"), [("1 2 2 4", "leaves out city 3"), ("1 2", "short")]
)
def test_a_tour_file_must_visit_each_city_once(tmp_path, cities, message):
    (tmp_path / "t.tour").write_text(f"DIMENSION: 4\nTOUR_SECTION\n{cities}\n-1\n")
    with pytest.raises(FileError, match=message):
        read_tour(tmp_path / "t.tour")
