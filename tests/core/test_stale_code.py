"""Compiled code is that of the function as it is now."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import anneal

CENTRE = np.array([1.0, 2.0])
FACTORY = """
import anneal

def build_function(factor):
    @anneal.jit
    def scale(x):
        return factor * x

    @anneal.jit(cache=True)
    def apply_scale(x):
        return scale(x)

    return apply_scale
"""
UFUNC = """
import numba

@numba.vectorize
def shift(x):
    return x + {}
"""
CALLER = """
import anneal
from ufunc import shift

@anneal.jit(cache=True)
def apply_shift(x):
    return shift(x)
"""


@anneal.jit
def compute_misfit(x):
    return ((x - CENTRE) ** 2).sum()


def test_rebound_global_gives_the_new_minimum(monkeypatch):
    assert anneal.minimize(compute_misfit, [(-5, 5)] * 2, rng=0).x == pytest.approx([1, 2])
    monkeypatch.setitem(globals(), "CENTRE", np.array([3.0, 4.0]))
    assert anneal.minimize(compute_misfit, [(-5, 5)] * 2, rng=0).x == pytest.approx([3, 4])


@pytest.mark.parametrize("entry_point", [anneal.minimize, anneal.sample])
def test_index_past_the_end_is_an_index_error(entry_point):
    with pytest.raises(IndexError):
        entry_point(anneal.jit(lambda x: x[0] ** 2 + x[2] ** 2), [(-5, 5)] * 2, rng=0)


def run_python(code, directory):
    """Run `code` with `directory` as the interpreter's site-packages, and return its output."""
    setup = (
        "import sys, sysconfig; get_path = sysconfig.get_path\n"
        "sysconfig.get_path = lambda name: sys.argv[1] if name == 'purelib' else get_path(name)\n"
        "sys.path += sys.argv[1:]\n"
    )
    command = [sys.executable, "-B", "-c", setup + code, directory]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).split()


def test_cached_closures_of_an_installed_factory_differ(tmp_path):
    (tmp_path / "factory.py").write_text(FACTORY)
    code = "from factory import build_function as build; print(build(2)(1), build(3)(1))"
    assert run_python(code, tmp_path) == ["2", "3"]


def test_edited_ufunc_invalidates_its_cached_caller(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    for offset in 1, 20:
        (tmp_path / "ufunc.py").write_text(UFUNC.format(offset))
        output = run_python("import caller; print(caller.apply_shift(0))", tmp_path)
        assert output == [str(offset)]
