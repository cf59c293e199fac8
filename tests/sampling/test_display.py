"""Tables, figures, files and ArviZ."""

import itertools
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest

import anneal
from tests.sampling.helpers import autoregressive

ODD = r"<b>$\oops$"


@pytest.fixture
def samples():
    state = np.stack([autoregressive(3, (4, 1000), seed) for seed in (0, 1)], axis=2) * [1, 5]
    measured = {
        "energy": (state**2).sum(axis=2).round(),
        "state": state,
        "pair": state > 0,
        "word": np.full((4, 1000), "text"),
    }
    yield anneal.Samples(measured, temperature=2.0, acceptance_rate=0.5, labels=["a", ODD])
    plt.close("all")


def test_the_summary_tells_the_error_from_the_spread(samples):
    table = samples.summary()
    assert [row[0] for row in table.rows] == ["a", ODD, "energy", "pair[0]", "pair[1]"]
    row = dict(zip(table.header, table.rows[1], strict=True))
    assert float(row["sd"]) == pytest.approx(5, rel=0.05)
    assert float(row["error"]) == pytest.approx(5 * (3 / 4000) ** 0.5, rel=0.15)
    assert float(row["97.5%"]) == pytest.approx(1.96 * 5, rel=0.1)


def test_names_stay_text_in_a_notebook(samples):
    assert "&lt;b&gt;" in samples._repr_html_()
    assert "<b>" not in samples._repr_html_()


def test_a_display_of_many_variables_is_short():
    state = np.random.default_rng(0).normal(size=(2, 500, 300))
    text = repr(anneal.Samples({"energy": state[:, :, 0], "state": state}))
    assert len(text.splitlines()) < 30
    assert "281 more" in text


def test_the_plot_has_a_normalized_histogram_under_the_exact_curve(samples):
    figure = samples.plot("a", ODD, "energy", exact={"a": lambda x: 0.25})
    figure.canvas.draw()
    assert len(figure.axes) == 9
    heights, edges, _ = figure.axes[1].patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1, abs=0.002)
    assert set(figure.axes[1].lines[0].get_ydata()) == {0.25}
    with pytest.raises(KeyError, match="'b'"):
        samples.plot(exact={"b": abs})


@pytest.mark.parametrize("font_size", [10, 18])
def test_the_longest_labels_stay_in_the_figure_and_off_each_other(font_size):
    noise = np.random.default_rng(0).normal(size=(4, 4, 300))
    scales = {"huge": 1e12, "energy": 3e5, "tiny": 6e-5}
    series = {name: scale * x for (name, scale), x in zip(scales.items(), noise, strict=False)}
    with plt.rc_context({"font.size": font_size}):
        figure = anneal.Samples(series | {"offset": 1e7 + noise[3]}).plot(*scales, "offset")
        boxes = [axis.get_tightbbox() for axis in figure.axes]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_arviz_gets_the_variables_by_name(samples):
    with warnings.catch_warnings(action="ignore"):
        data = samples.to_arviz()
    assert np.array_equal(data.posterior["a"], samples.series("a"))
    assert data.posterior["pair"].dims[:2] == ("chain", "draw")
    assert np.array_equal(data.sample_stats["lp"], -samples.series("energy") / 2)


def test_saved_samples_load_the_same(samples, tmp_path):
    samples.save(tmp_path / "samples")
    loaded = anneal.load(tmp_path / "samples")
    assert repr(loaded) == repr(samples)
    assert np.array_equal(loaded.draws, samples.draws)


def test_a_function_cannot_spoil_the_draws(samples):
    before = samples.draws.copy()
    samples.series(lambda x: x.fill(0) or 1.0)
    assert np.array_equal(samples.draws, before)
