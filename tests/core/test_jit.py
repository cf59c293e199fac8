import collections
import os
import subprocess
import sys

from anneal.core import jit as jit_module

CALLER = """
import anneal, callee

@anneal.jit(cache=True)
def outer(x):
    return callee.inner(x) + callee.OFFSET

print(outer(10))
"""
CALLEE = """
import anneal

OFFSET = {offset}

@anneal.jit
def inner(x):
    return {factor} * x
"""


def test_the_cache_is_used_and_never_stale(tmp_path):
    def run(factor, offset):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor, offset=offset))
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "caller.py"],
            capture_output=True,
            text=True,
            check=True,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        )
        return int(done.stdout), "compiling" in done.stderr

    (tmp_path / "caller.py").write_text(CALLER)
    assert run(2, 0) == (20, True)
    assert run(2, 0) == (20, False)
    assert run(3, 0) == (30, True)
    assert run(3, 5) == (35, True)


def test_code_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    double = jit_module.cached(lambda x: 2 * x)
    assert not jit_module.is_cached(double)
    assert double(4) == 8


def test_an_index_that_names_a_vanished_class_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def first(pair):
        return pair[0]

    for name in ("Old", "New"):
        kind = collections.namedtuple(name, "a b", module="collections")
        with monkeypatch.context() as patch:
            patch.setattr(collections, name, kind, raising=False)
            assert jit_module.cached(first)(kind(1, 2)) == 1
