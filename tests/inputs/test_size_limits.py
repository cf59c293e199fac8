"""A size past its limit is a ValueError that states the limit, before anything is allocated."""

import zipfile

import numpy as np
import pytest

import anneal
import problems
from anneal.dimod import Sampler

HUGE = 10**9
SUBJECTS = {
    "function": {"objective": sum, "bounds": [(0, 1)] * 2},
    "spins": {"objective": anneal.Ising({(0, 1): 1})},
    "lattice": {"objective": anneal.Ising.lattice((8, 8))},
    "tour": {"objective": anneal.Tour([[0, 0], [0, 1], [1, 1], [1, 0]])},
    "custom": {"objective": lambda order: order[0], "x0": [0, 1], "move": anneal.moves.Swap()},
}
STATES_A_LIMIT = r"at most|limit| to [\d,]+"


@pytest.mark.parametrize("keyword", ["replicas", "keep", "workers"])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_minimize_rejects_huge_counts(subject, keyword):
    with pytest.raises(ValueError, match=STATES_A_LIMIT):
        anneal.minimize(**SUBJECTS[subject], **{keyword: HUGE})


@pytest.mark.parametrize(
    "call",
    [
        lambda: anneal.sample(**SUBJECTS["function"], chains=HUGE),
        lambda: anneal.sample(**SUBJECTS["lattice"], draws=1000 * HUGE),
        lambda: anneal.temper(**SUBJECTS["spins"], temperatures=range(1, HUGE)),
        lambda: anneal.compare(**SUBJECTS["function"], repeats=HUGE),
        lambda: Sampler().sample_ising({0: 1}, {}, num_reads=HUGE),
        lambda: problems.sherrington_kirkpatrick(HUGE),
        lambda: problems.sphere(HUGE),
        lambda: problems.lennard_jones_cluster(HUGE),
        lambda: problems.U1Gauge(HUGE),
        lambda: problems.kaufman(HUGE, 2.0),
    ],
)
def test_other_entry_points_reject_huge_sizes(call):
    with pytest.raises(ValueError, match=STATES_A_LIMIT):
        call()


@pytest.mark.parametrize(("claimed_count", "byte_count"), [(2**40, 0), (2**22, 2**25)])
def test_saved_file_that_claims_or_expands_to_a_huge_array(claimed_count, byte_count, tmp_path):
    document = '{"version":1,"kind":"result","arrays":1,"identity":{},"data":["dict"]}'
    header = {"descr": "<f8", "fortran_order": False, "shape": (claimed_count,)}
    with zipfile.ZipFile(tmp_path / "huge", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("anneal.json", document)
        with archive.open("0.npy", "w") as member:
            np.lib.format.write_array_header_1_0(member, header)
            member.write(bytes(byte_count))
    with pytest.raises(ValueError, match="limit"):
        anneal.load(tmp_path / "huge")


def test_highly_compressible_result_opens(tmp_path):
    result = anneal.minimize(**SUBJECTS["spins"], rng=0)
    result["x"] = np.zeros(2**21)
    result.save(tmp_path / "zeros")
    assert anneal.load(tmp_path / "zeros").x.size == 2**21
