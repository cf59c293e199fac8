"""Files that a release wrote open in every later one. Never rewrite those in ``stored/``.

For a new format version, ``python -m tests.runs.stored_jobs`` adds a directory of them.
"""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import anneal
from tests.runs.stored_jobs import CALLS, LAST_PROGRESS, RING, TRIANGLE

STORED = Path(__file__).with_name("stored")
FOLDERS = sorted(STORED.iterdir())
MINIMA = {
    "search": 0,
    "textbook": 0,
    "sparse": -40,
    "dense": -2,
    "own": 0,
    "population": 0,
    "linear_constraint": 2,
    "custom_constraint": 0.5,
    "custom_move": 0,
    "large_term": -6,
    "wolff_minimize": -40,
    "search_mid_stage": 0,
}

FORMAT_1_RECORDS = (
    "Best ChainLessons DenseSpins Descent ExchangeBatch ExchangeTuning Grain Margins Minima Point "
    "Population Run SamplingRun Searcher SparseSpins SpinBatch SpinChains Stage Tally TourBatch "
    "Trace VectorAnneal VectorChain Walk Walker WolffChains"
)

pytestmark = [
    pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name),
    pytest.mark.filterwarnings("ignore::anneal.UnreliableWarning"),
]


@pytest.mark.parametrize("name", CALLS)
def test_a_checkpoint_resumes_from_its_middle(folder, name, tmp_path):
    progress = []
    result = CALLS[name](
        rng=0,
        checkpoint=shutil.copy(folder / f"{name}.checkpoint", tmp_path),
        callback=lambda intermediate_result: progress.append(intermediate_result.progress),
    )
    assert progress[0] > LAST_PROGRESS.get(name, 0.4)
    assert progress[-1] == 1
    if name in MINIMA:
        assert result.fun == pytest.approx(MINIMA[name], abs=1e-3)


def test_a_new_process_knows_every_record(folder, tmp_path):
    code = (
        "import sys; from tests.runs.stored_jobs import CALLS\n"
        "for name in reversed(CALLS):\n"
        "    CALLS[name](rng=0, checkpoint=f'{sys.argv[1]}/{name}.checkpoint')"
    )
    copy = shutil.copytree(folder, tmp_path / "copy")
    done = subprocess.run(
        [sys.executable, "-c", code, copy], cwd=STORED.parents[2], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_saved_results_load_whole(folder):
    result = anneal.load(folder / "sparse.saved")
    assert result.fun == RING.energy(result.x) == result.trace.best[-1] == -40
    assert result.status is anneal.Status.SWEEPS
    assert result.alternatives[0].fun == -40

    samples = anneal.load(folder / "density.saved")
    assert samples.draws.shape == (2, 200, 2)
    np.testing.assert_allclose(samples.series("energy"), (samples.draws**2).sum(axis=-1))

    ladder = anneal.load(folder / "ladder.saved")
    assert [rung.temperature for rung in ladder] == [2, 3]
    exact = 40 * np.log(np.cosh(1 / 3) / np.cosh(1 / 2))
    assert abs(ladder.log_z[1] - exact) < 4 * ladder.log_z_error[1]

    energy = anneal.load(folder / "scan.saved")["energy"]
    assert np.all(abs(energy.value + 40 * np.tanh([1 / 2, 1 / 3])) < 4 * energy.error)


def test_labelled_and_pickled_results_load_whole(folder):
    tour = anneal.load(folder / "labelled_tour.saved")
    assert tour.route == ["abcde"[city] for city in tour.x]
    assert len(tour.alternatives) == 2

    result = anneal.load(folder / "custom_constraint.saved")
    assert (result.fun, result.maxcv) == (pytest.approx(0.5), 0)
    assert result.path.shape[1] == 2

    samples = anneal.load(folder / "labelled_spins.saved")
    assert samples.series("energy")[0, 0] == TRIANGLE.energy(samples.draws[0, 0])
    np.testing.assert_array_equal(samples.series("b"), samples.draws[..., 1])

    coupling = anneal.load(folder / "crossing.saved").critical_coupling()
    assert coupling.value == pytest.approx(0.4407, abs=0.005)

    assert anneal.load(folder / "disconnected_ladder.saved").round_trips == 0
    assert anneal.load(folder / "bytearray_state.saved", allow_pickle=True).x == bytearray(2)


def test_the_checkpoints_hold_every_record_type(folder):
    stored_names = set()
    for path in folder.glob("*.checkpoint"):
        with zipfile.ZipFile(path) as archive:
            stored_names |= set(
                re.findall(r'"record","(\w+)"', archive.read("anneal.json").decode())
            )
    assert stored_names >= set(FORMAT_1_RECORDS.split())
