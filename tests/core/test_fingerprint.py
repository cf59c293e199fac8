import numpy as np
import pytest
import scipy.sparse

from anneal.core.fingerprint import fingerprint


def define(source):
    namespace = {"__name__": "__main__", "np": np}
    exec(source, namespace)
    return namespace["f"]


BASE = "def g(x): return x * 2\ndef f(x, k=1): return np.sum(g(x)) + 3"


@pytest.mark.parametrize(
    ("old", "new"), [("+ 3", "+ 4"), ("* 2", "* 2.5"), ("k=1", "k=2"), ("np.sum", "np.max")]
)
def test_an_edit_to_a_function_or_its_callee_shows(old, new):
    assert fingerprint(define(BASE)) != fingerprint(define(BASE.replace(old, new)))


def test_comments_and_moved_lines_do_not_show():
    assert fingerprint(define(BASE)) == fingerprint(define(f"# note\n\n{BASE}  # more"))


def test_a_functions_own_bookkeeping_does_not_show():
    f = define("calls = []\ndef f(x): calls.append(x)")
    before = fingerprint(f)
    f(1)
    assert fingerprint(f) == before


class Counting:
    def __init__(self, data):
        self.data, self.calls = data, 0

    def energy(self, state):
        self.calls += 1


def test_a_problems_data_shows_but_not_what_its_methods_assign():
    problem = Counting([1, 2])
    problem.energy(None)
    assert fingerprint(problem) == fingerprint(Counting([1, 2])) != fingerprint(Counting([1, 3]))


def test_different_data_differ():
    values = [
        1, 1.0, "1", True, [1], (1,), [[1], 1], [[1, 1]], {1: 2}, {2: 1}, {1, 2}, np.ones(2),
        np.ones((2, 1)), np.ones(2, int), scipy.sparse.eye_array(2), 2 * scipy.sparse.eye_array(2),
    ]  # fmt: skip
    assert len(set(map(fingerprint, values))) == len(values)


def test_sharing_does_not_show_and_cycles_end():
    row = [1.0]
    assert fingerprint([row, row]) == fingerprint([[1.0], [1.0]])
    assert fingerprint([row, [2.0], row]) != fingerprint([row, (other := [2.0]), other])
    row.append(row)
    assert fingerprint(row) != fingerprint([1.0])


def test_hash_of_a_function_with_source_does_not_depend_on_its_bytecode(tmp_path):
    path = tmp_path / "model.py"
    path.write_text("def f(x):\n    assert x\n    return x + 1\n")
    functions = []
    for level in 0, 1:
        namespace = {"__name__": "__main__"}
        exec(compile(path.read_text(), path, "exec", optimize=level), namespace)
        functions.append(namespace["f"])
    assert functions[0].__code__.co_code != functions[1].__code__.co_code
    assert fingerprint(functions[0]) == fingerprint(functions[1])
