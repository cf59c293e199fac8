import csv
import io

import matplotlib.pyplot as plt
import numpy as np
import pytest

import anneal
from anneal.sampling import UnreliableWarning
from anneal.sampling.crossing import crossing
from tests.sampling.helpers import Springs, sigmas

ODD = r"=_$\oops$"


@pytest.fixture(scope="module")
def table():
    return anneal.scan({"two": Springs(2), ODD: Springs(4)}, [2, 1], chains=64, rng=0)


def test_each_run_is_exact(table):
    assert sigmas(table["energy"], [[2, 1], [4, 2]]) < 4
    assert sigmas(table["heat_capacity"], [[1], [2]]) < 4
    assert sigmas(table["energy"], 1.05 * np.array([[2, 1], [4, 2]])) > 4


def test_runs_are_independent():
    twins = anneal.scan([Springs()] * 2, [1], chains=64, rng=0)
    assert twins.labels == ["Springs #0", "Springs #1"]
    assert np.ptp(twins["energy"].value) > 0


def test_workers_do_not_change_a_scan(table, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # for the workers alone, as after Dask starts
    spread = anneal.scan({"two": Springs(2), ODD: Springs(4)}, [2, 1], chains=64, rng=0, workers=2)
    assert spread.rows() == table.rows()


def test_the_csv_has_every_digit_and_no_formula(table, tmp_path):
    text = table.to_csv(tmp_path / "scan.csv")
    assert (tmp_path / "scan.csv").read_text(encoding="utf-8") == text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["problem"] for row in rows] == ["two", "two", "'" + ODD, "'" + ODD]
    assert [float(row["energy_error"]) for row in rows] == table["energy"].error.ravel().tolist()


def test_a_scan_is_saved_and_drawn(table, tmp_path):
    table.save(tmp_path / "scan")
    loaded = anneal.load(tmp_path / "scan")
    assert loaded.rows() == table.rows()
    figure = loaded.plot()
    figure.canvas.draw()
    assert len(figure.axes[0].get_legend().get_texts()) == 2
    plt.close(figure)


def test_an_interrupted_scan_keeps_its_runs_and_resumes(tmp_path):
    def run(**keywords):
        return anneal.scan(Springs(), [1, 2], draws=100, rng=0, **keywords)

    def interrupt(intermediate_result):
        if intermediate_result.temperature == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        run(checkpoint=tmp_path / "scan", callback=interrupt)
    assert np.isnan(caught.value.partial_result["energy"].value).tolist() == [[False, True]]
    with pytest.warns(UnreliableWarning, match="In some runs") as warned:
        resumed, unbroken = run(checkpoint=tmp_path / "scan"), run()
    assert len(warned) == 2
    assert resumed.rows() == unbroken.rows()


def test_bad_input_is_named(table):
    with pytest.raises(ValueError, match="empty"):
        anneal.scan([], [1])
    with pytest.raises(TypeError, match="got int"):
        anneal.scan([Springs(), 16], [1], callback=pytest.fail)
    with pytest.raises(ValueError, match="negative temperature"):
        anneal.scan(Springs(), [1, -1])
    with pytest.raises(ValueError, match="two sizes"):
        table.critical_coupling()
    with pytest.raises(KeyError, match="heat_capacity"):
        table["binder"]


def cumulant(couplings, size, noise, rng):
    """A curve like Binder's, that passes through 0.61 at 0.44 for every size."""
    values = 2 / 3 / (1 + 0.093 * np.exp(-4.3 * size * (couplings - 0.44)))
    ones = np.ones_like(couplings)
    return anneal.Estimate(rng.normal(values, noise), noise * ones, ones, ones, ones, ones > 0)


@pytest.mark.parametrize(
    ("couplings", "precision"),
    [
        (np.linspace(0.435, 0.447, 2), 4e-3),
        (np.linspace(0.436, 0.445, 5), 3e-4),
        (np.linspace(0.42, 0.46, 21), 2e-4),
        (np.linspace(0.3, 0.6, 25), 2e-3),
    ],
)
def test_intervals_of_a_crossing_cover_it(couplings, precision):
    rng = np.random.default_rng(0)
    found = [
        crossing(couplings, cumulant(couplings, 16, 5e-4, rng), cumulant(couplings, 32, 5e-4, rng))
        for _ in range(100)
    ]
    assert np.mean([sigmas(estimate, 0.44) < 2 for estimate in found if estimate.reliable]) > 0.88
    assert np.median([estimate.error for estimate in found]) < precision


def test_curves_that_do_not_cross_say_so():
    couplings, rng = np.linspace(0.40, 0.43, 5), np.random.default_rng(0)
    found = crossing(couplings, *(cumulant(couplings, size, 1e-3, rng) for size in (16, 32)))
    assert np.isnan(found.value)
    assert "do not cross" in found.doubt
