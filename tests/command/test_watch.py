"""`anneal watch`, and the plots of a run."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import anneal
import problems
from anneal.command import main
from anneal.plots.live import Watch


@pytest.fixture(autouse=True)
def _closed():
    yield
    plt.close("all")


def test_the_slider_sets_the_temperature():
    lattice = anneal.Ising.lattice((32, 24))
    watch = Watch(lattice, sweeps=50, rng=0)
    energies = []
    for temperature in (5.0, 1.0, 5.0):
        watch.slider.set_val(temperature)
        watch.step()
        energies.append(lattice.energy(watch.picture.images[0].get_array()) / lattice.size)
    assert energies == pytest.approx([-0.43, -1.85, -0.43], abs=0.16)
    assert watch.curve.get_xdata() == (50, 100, 150)
    assert watch.curve.get_ydata()[-1] == pytest.approx(watch.state.mean())


def test_every_disk_is_drawn_where_it_has_moved_to():
    watch = Watch(problems.HardDisks(n=16, packing_fraction=0.4), rng=0)
    before = watch.state.positions.copy()
    watch.step()
    drawn = watch.picture.collections[0].get_offsets().tolist()
    assert all(centre in drawn for centre in watch.state.positions.tolist())
    assert (watch.state.positions != before).any()


def test_with_no_screen_it_writes_a_gif_and_spares_an_older_one(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("anneal.command.watch.FRAMES", 3)
    (tmp_path / "anneal.gif").write_text("older")
    assert main(["watch", "--lattice", "16x16"]) == 0
    assert "anneal-2.gif" in capsys.readouterr().out
    with Image.open("anneal-2.gif") as gif:
        assert gif.n_frames == 3


def test_the_plots_of_a_run_show_its_trace_and_its_path():
    def bowl(x):
        return np.nan if x[0] > 4 else (x[0] - 1) ** 2 + (x[1] - 2) ** 2

    result = anneal.minimize(bowl, {"$a^$": (-5, 5), "b": (0, None)}, x0=[0, 1], rng=0)
    energy, temperature, _ = result.plot().axes
    np.testing.assert_array_equal(energy.lines[1].get_ydata(), result.trace.best)
    np.testing.assert_array_equal(temperature.lines[0].get_ydata(), result.trace.temperature)
    figure = result.plot_path(bowl)
    figure.canvas.draw()  # fails if the name is taken for a formula
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_xydata(), result.path)
    assert figure.axes[0].get_ylim()[0] == 0


def test_a_path_needs_two_variables():
    with pytest.raises(ValueError, match="two variables"):
        anneal.minimize(np.sum, [(0, 1)] * 3, max_evals=20).plot_path(np.sum)
