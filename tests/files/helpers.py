import itertools

import numpy as np

import anneal


def read_text(folder, name, text, *args, **keywords):
    path = folder / name
    path.write_bytes(text.encode())
    return anneal.read(path, *args, **keywords)


def energies(model):
    """The energy of every state, which tells two small models apart."""
    if isinstance(model, anneal.Tour):
        states = itertools.permutations(range(model.size))
    else:
        states = itertools.product(model.values, repeat=model.size)
    return [model.energy(np.array(state)) for state in states]


def assert_same(model, expected):
    assert type(model) is type(expected)
    assert list(model.labels) == list(expected.labels)
    np.testing.assert_allclose(energies(model), energies(expected), rtol=1e-12, atol=1e-12)
