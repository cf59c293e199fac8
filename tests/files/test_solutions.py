"""Solutions as JSON and as CSV."""

import json
import math

import numpy as np
import pytest

import anneal
from anneal.files import write_solution

CUT = anneal.MaxCut({("=A1", "Zoë, B."): 2})
RESULT = {"x": np.array([1, -1]), "fun": -2.0, "by_label": {"=A1": 1, "Zoë, B.": -1}}
ALTERNATIVES = {"alternatives": [{"x": np.array([1, -1])}, {"x": np.array([1, 1])}]}


def test_json_has_the_keys_of_the_result_and_the_cut(tmp_path):
    extra = {"trace": {"best": np.array([math.inf, 1.0])}, "own": {(0, 1): {np.int8(3)}}}
    write_solution(tmp_path / "s.json", RESULT | extra, CUT)
    assert json.loads((tmp_path / "s.json").read_text()) == {
        **RESULT,
        "x": [1, -1],
        "value": 2.0,
        "trace": {"best": [None, 1.0]},
        "own": {"(0, 1)": [3]},
    }


def test_a_name_in_a_csv_is_never_a_formula(tmp_path):
    write_solution(tmp_path / "s.csv", RESULT | ALTERNATIVES, CUT)
    lines = (tmp_path / "s.csv").read_text(encoding="utf-8").splitlines()
    assert lines == ["variable,value,value 2", "'=A1,1,1", '"Zoë, B.",-1,1']


def test_the_csv_of_a_tour_lists_its_stops(tmp_path):
    tour = anneal.Tour({"a": (0, 0), "b": (1, 0), "c": (0, 1)})
    write_solution(tmp_path / "s.csv", {"alternatives": [{"x": np.array([0, 2, 1])}]}, tour)
    assert (tmp_path / "s.csv").read_text().split() == ["stop,city", "1,a", "2,c", "3,b"]


def test_only_a_tour_has_a_tour_file(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.json or \.csv\."):
        write_solution(tmp_path / "s.tour", RESULT, CUT)
