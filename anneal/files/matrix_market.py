"""Matrix Market, on NumPy's parser: SciPy's reader silently takes ``1,5`` for 1."""

import numpy as np
from scipy import sparse

from anneal.files.models import build_tour, from_matrix
from anneal.files.request import ReadRequest
from anneal.files.source import MAX_BYTES, Lines
from anneal.files.triplets import check_one_triangle
from anneal.spins import SpinModel
from anneal.tours import Tour

BANNER = "%%matrixmarket"
CHOICES = (
    ("matrix",),
    ("coordinate", "array"),
    ("real", "double", "integer", "unsigned-integer", "pattern"),
    ("general", "symmetric"),
)


def read_matrix_market(lines: Lines, request: ReadRequest) -> SpinModel | Tour:
    """The model of a matrix, whose variables have no names."""
    matrix = _matrix(lines)
    if request.kind != "tour":
        return from_matrix(request.kind, matrix)
    size, (rows, columns) = matrix.shape[0], matrix.coords
    is_triangular = (rows <= columns).all() or (rows >= columns).all()
    if np.count_nonzero(rows != columns) * (1 + is_triangular) < size * (size - 1):
        raise lines.error(
            f"entries are missing: a tour needs a distance for each pair of the {size:,} cities."
        )
    distances = np.full((size, size), np.nan)
    distances[rows, columns] = matrix.data
    if is_triangular:
        distances[columns, rows] = matrix.data
    for entry in np.flatnonzero(distances[rows, columns] != matrix.data)[:1]:
        raise lines.error(f"{rows[entry] + 1} to {columns[entry] + 1} has two distances.")
    return build_tour(lines, distances, None)


def _matrix(lines: Lines) -> sparse.coo_array:
    """The square matrix of a file, with both triangles of a symmetric one."""
    line, banner = next(lines.filled(), (1, [""]))
    mark, *words = (word.lower() for word in banner)
    if (
        mark != BANNER
        or len(words) != 4
        or not all(map(tuple.__contains__, CHOICES, words, strict=True))
    ):
        layout = " ".join("|".join(choice) for choice in CHOICES)
        raise lines.error(f"expected the header `%%MatrixMarket {layout}`.", line)
    listed, pattern, symmetric = (word in words for word in ("coordinate", "pattern", "symmetric"))

    lines = lines.without_comments("%")
    line, sizes = next(lines.filled(), (line, []))
    if len(sizes) != 2 + listed:
        raise lines.error(f"expected the sizes `rows columns{' entries' * listed}`.", line)
    size, width = (lines.size(word, line) for word in sizes[:2])
    if size != width:
        raise lines.error(f"the matrix must be square, but is {size} by {width}.", line)
    body = lines.between(line)

    if listed:
        count = lines.size(sizes[2], line, MAX_BYTES)
        table = body.table("i", "j") if pattern else body.table("i", "j", "value")
        body.expect(len(table), count, "entries", line)
        pairs = body.indices(table[:, :2], 1, size)
        if symmetric:
            check_one_triangle(body, pairs, size)
        (rows, columns), values = pairs.T, np.ones(count) if pattern else table[:, 2]
    else:
        values = body.numbers()
        body.expect(len(values), size * (size + 1) // 2 if symmetric else size**2, "entries", line)
        columns, rows = np.triu_indices(size, 0 if symmetric else -size)  # column by column

    mirrored = symmetric & (rows != columns)
    where = np.r_[rows, columns[mirrored]], np.r_[columns, rows[mirrored]]
    return sparse.coo_array((np.r_[values, values[mirrored]], where), shape=(size, size))
