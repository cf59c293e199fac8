"""A column is a weight or a coordinate only if its name, its position or the user says so."""

import pytest

import anneal
from tests.files.helpers import read_text

CAPITALS = ["48.86,2.35", "41.9,12.5", "59.91,10.75"]
RECTANGLE = "0,0\n3,0\n3,4\n0,4\n"
MATRIX_MARKET = "%%MatrixMarket matrix coordinate "


@pytest.fixture
def solve_text(tmp_path):
    def solve(name, text, *args, **keywords):
        return anneal.minimize(read_text(tmp_path, name, text, *args, **keywords), rng=0)

    return solve


def build_table(header, template="{point}"):
    rows = (template.format(index=i, point=point) for i, point in enumerate(CAPITALS))
    return "\n".join([header, *rows])


@pytest.mark.parametrize("header", [",source,target", "id,from,to", "Unnamed: 0,u,v"])
def test_index_column_is_not_a_weight(header, solve_text):
    assert solve_text("a.csv", f"{header}\n101,a,b\n102,b,c\n103,c,a\n", "maxcut").fun == -2


def test_unknown_numeric_column_must_be_selected(solve_text):
    text = "from,to,year\na,b,1999\nb,c,2004\n"
    with pytest.raises(ValueError, match=r"year.*columns="):
        solve_text("a.csv", text, "maxcut")
    assert solve_text("a.csv", text, "maxcut", columns=["from", "to"]).fun == -2
    assert solve_text("a.csv", text, "maxcut", columns=[0, 1, "year"]).fun == -4003


@pytest.mark.parametrize(
    ("text", "kind", "with_header", "without_header"),
    [
        ("0,1,2\n1,2,3.0\n2,3,1.0\n3,4,1.0\n4,5,1.0\n", "maxcut", -6, -8),
        ("0,1\n" + RECTANGLE, "tour", 14, 14),
    ],
)
def test_default_pandas_header_is_ambiguous(text, kind, with_header, without_header, solve_text):
    with pytest.raises(ValueError, match="header=True or header=False"):
        solve_text("a.csv", text, kind)
    skipped, kept = (solve_text("a.csv", text, kind, header=flag) for flag in (True, False))
    assert (skipped.fun, kept.fun) == (with_header, without_header)
    assert len(kept.x) == len(skipped.x) + 1


@pytest.mark.parametrize(
    "text",
    [
        build_table("stop_name,stop_lat,stop_lon", "s{index},{point}"),
        build_table("latitude_deg,longitude_deg"),
        build_table("latitud,longitud"),
        build_table("# lat,lon"),
        build_table("population,Lat (°),Lng (°)", "{index}000,{point}"),
    ],
)
def test_latitude_and_longitude_give_great_circles(text, solve_text):
    assert solve_text("a.csv", text, "tour").fun == pytest.approx(4453.5, abs=0.1)


@pytest.mark.parametrize(
    ("header", "template", "columns"),
    [
        ("city,price,weight", "c{index},{point}", ["price", "weight"]),
        ("Nr,Ort,PLZ,Breitengrad,Längengrad", "{index},o{index},1111,{point}", [3, "Längengrad"]),
    ],
)
def test_unknown_coordinates_must_be_selected(header, template, columns, solve_text):
    text = build_table(header, template)
    with pytest.raises(ValueError, match=rf"{columns[1]}.*columns="):
        solve_text("a.csv", text, "tour")
    result = solve_text("a.csv", text, "tour", columns=columns, metric="great_circle")
    assert result.fun == pytest.approx(4453.5, abs=0.1)


def test_encoding_is_passed_to_the_decoder(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("name,x,y\nKöln,0,0\nb,3,0\nc,3,4\n", "cp1252")
    assert anneal.read(path, "tour", encoding="cp1252").labels[0] == "Köln"


def test_quoted_line_breaks_and_semicolons_stay_in_their_cells(tmp_path):
    text = 'name,x,y\n# a comment\n"a\nb",0,0\nab,3,0\nc;d,3,4\n'
    assert list(read_text(tmp_path, "a.csv", text, "tour").labels) == ["a\nb", "ab", "c;d"]


@pytest.mark.parametrize(
    ("name", "text", "kind", "expected"),
    [
        ("a.csv", ",p,q,r\np,-,2,3\nq,2,-,4\nr,3,4,-\n", "tour", 9),
        ("a.txt", "# a ring\n0 1\n1 2\n2 3\n3 4\n4 0\n", "maxcut", -4),
        ("a.txt", "# FromNodeId\tToNodeId\n30\t1412\n30\t3352\n", "maxcut", -2),
        ("a.txt", "a b {'weight': 3}\nb c {'weight': 4}\n", "maxcut", -7),
        (
            "a.mtx",
            MATRIX_MARKET + "unsigned-integer symmetric\n3 3 2\n2 1 3\n3 2 4\n",
            "maxcut",
            -7,
        ),
    ],
)
def test_common_export_is_read(name, text, kind, expected, solve_text):
    assert solve_text(name, text, kind).fun == expected


@pytest.mark.parametrize(
    ("name", "text", "kind", "message"),
    [
        ("a.csv", "name,x,y\n# 1 Main St,0,0\nB,3,0\nC,3,4\nD,0,4\n", "tour", "line 2.*#"),
        ("a.csv", ",p,q,r\np,0,2,-1\nq,2,0,4\nr,-1,4,0\n", "tour", "'p' and 'r'.*negative"),
        ("a.txt", "3 3\n1 1 4\n2 2 2\n1 2 -5\n", None, "kind"),
        ("a.txt", "5 5\n1 2 1\n2 3 1\n", "maxcut", "5"),
        ("a.txt", "2\n2 2\n1 1 4\n1 2 -5\n2 1\n1 1 1\n", "qubo", "OR-Library"),
        ("a.bqm", "DIMODBQM\x02\x00", None, "dimod's binary"),
        ("a.mtx", MATRIX_MARKET + "real symmetric\n3 3 2\n2 1 3\n3 2 4\n", "tour", "missing"),
    ],
)
def test_ambiguous_or_foreign_file_is_rejected(name, text, kind, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read_text(tmp_path, name, text, kind)
