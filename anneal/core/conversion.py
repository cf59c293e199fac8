"""The one place where a user's values become floats. It rejects those that would lose meaning."""

import numbers
import reprlib
import sys
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from anneal.core.protocols import Floats


class ConversionError(TypeError, ValueError):
    """A value is not an array of real numbers. It has the types that NumPy raises for one."""


def is_pandas(value: object, *class_names: str) -> bool:
    """Whether `value` is an instance of one of these pandas classes. It never imports pandas."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and any(isinstance(value, getattr(pandas, n)) for n in class_names)


def is_positional(index: Any) -> bool:
    """Whether a pandas index only numbers its entries, from 0 and in order."""
    return list(index) == list(range(len(index)))


def convert_to_floats(name: str, values: Any) -> Floats:
    """The argument `name` as a float64 array, which may share memory with `values`.

    Raises `ConversionError` for masked, complex, textual, unordered or labelled values. Callers
    that know the variables' labels pass pandas objects through `align_labels` first.
    """
    if is_pandas(values, "Series", "DataFrame") and not all(map(is_positional, values.axes)):
        raise ConversionError(
            f"{name} is a pandas object with labels, which cannot be matched to variables here. "
            "To read it by position, pass its .to_numpy()."
        )
    rows = values if isinstance(values, list | tuple) else [values]
    if np.ma.MaskedArray in _get_base_types(rows) and any(map(np.ma.is_masked, rows)):
        raise ConversionError(
            f"{name} has masked entries. State the value that they stand for with .filled(value)."
        )
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biuf" or (array.dtype == object and all(map(_is_real, array.flat))):
            return array.astype(float, copy=False)
        is_complex = array.dtype.kind == "c"
    except TypeError, ValueError, OverflowError, KeyError:
        is_complex = False
    remedy = " Pass the real and imaginary parts as separate real numbers." if is_complex else ""
    raise ConversionError(f"{name} must hold real numbers, got {reprlib.repr(values)}.{remedy}")


def convert_returned_values(returned: Any) -> Floats | None:
    """What a user's function returned, as a flat array; None if that is not real numbers.

    A masked entry is NaN, which every caller treats as invalid.
    """
    if isinstance(returned, list | tuple) and np.ma.MaskedArray in _get_base_types(returned):
        returned = np.ma.concatenate([np.ma.ravel(part) for part in returned])
    try:
        array = np.asarray(fill_masked(returned))
        if array.dtype.kind in "biuf":
            return array.astype(float).ravel()
        if array.dtype == object and not any(isinstance(item, str | bytes) for item in array.flat):
            return np.array([float(item) for item in array.flat])  # astype turns None into NaN
    except TypeError, ValueError:
        pass
    return None


def fill_masked(value: Any) -> Any:
    """A masked array as floats, with NaN for its masked entries; any other value as it is."""
    if not isinstance(value, np.ma.MaskedArray):
        return value
    return np.where(np.ma.getmaskarray(value), np.nan, value.data)


def convert_series_to_dict(name: str, values: Any) -> Any:
    """A pandas `Series` as a dict by label; any other value as it is."""
    if not is_pandas(values, "Series"):
        return values
    return dict(zip(get_unique_labels(name, values.index), values.tolist(), strict=True))


def get_unique_labels(name: str, index: Any) -> list[Hashable]:
    """The labels of a pandas index of the argument `name`."""
    for label in index[index.duplicated()][:1]:
        raise ValueError(f"{name} has the label {label!r} more than once. Labels must be unique.")
    return list(index)


def align_labels(name: str, values: Any, labels: Sequence[Hashable]) -> Any:
    """The entries of a mapping or a `Series`, or the columns of a `DataFrame`, in `labels` order.

    So too for each item of a list of mappings or `Series`. Other values are returned as they are.
    """
    if isinstance(values, list | tuple) and values and is_labelled(values[0]):
        return [align_labels(name, row, labels) for row in values]
    if is_pandas(values, "DataFrame"):
        check_labels(name, get_unique_labels(name, values.columns), labels)
        return values.iloc[:, values.columns.get_indexer(list(labels))].to_numpy()
    if not is_labelled(values):
        return values
    values = convert_series_to_dict(name, values)
    check_labels(name, list(values), labels)
    return [values[label] for label in labels]


def is_labelled(values: object) -> bool:
    """Whether `values` is a mapping or a pandas `Series`."""
    return isinstance(values, Mapping) or is_pandas(values, "Series")


def check_labels(name: str, given: Sequence[Hashable], expected: Sequence[Hashable]) -> None:
    """Raise unless the argument `name` has exactly the `expected` labels, in any order."""
    given_set, expected_set = set(given), set(expected)
    if given_set != expected_set:
        missing = [f"no value for the variable {x!r}" for x in expected if x not in given_set]
        unknown = [f"the unknown label {x!r}" for x in given if x not in expected_set]
        raise ValueError(
            f"{name} has {' and '.join(missing[:1] + unknown[:1])}. Its labels must be "
            f"{reprlib.repr(list(expected))}; to read it by position, pass an array."
        )


def split_square_frame(name: str, frame: Any) -> tuple[Any, list[Hashable] | None]:
    """The matrix of a `DataFrame` with its columns in row order, and its labels if it has any."""
    labels = get_unique_labels(name, frame.index)
    matrix = align_labels(f"The header of {name}", frame, labels)
    return matrix, None if is_positional(frame.index) else labels


def _get_base_types(items: Sequence[Any]) -> Set[type]:
    return {base for kind in set(map(type, items)) for base in kind.__mro__}


def _is_real(value: object) -> bool:
    is_complex = isinstance(value, complex | np.complexfloating)
    return isinstance(value, numbers.Number | np.bool_) and not is_complex
