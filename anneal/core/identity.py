"""Deciding whether a checkpoint belongs to the call that opens it."""

import functools
import sys
from collections.abc import Iterator, Mapping, Set
from types import FunctionType
from typing import Any, NamedTuple

from anneal.core.fingerprint import Hasher, fingerprint
from anneal.core.inputs import find_inputs, is_user_record
from anneal.core.introspection import is_code, is_internal, iter_references

INPUT_SEPARATOR = ": "
"""Between a keyword and the name of one of its inputs, in a key of the stored identity."""
BYTECODE_KEY = "bytecode"
"""Holds the Python version, if the bytecode of a function without source had to be hashed."""


class Differences(NamedTuple):
    """The keywords whose stored hash differs from that of the call."""

    changed: list[str]
    unverifiable: list[str]
    """Those with code whose hash may differ only because of the Python version."""


class Identity:
    """The hashes of a call: one for each keyword, and one for each input of the user's code."""

    def __init__(self, call: Mapping[str, Any]) -> None:
        # A setting left at None is absent, so that a later version can add settings.
        self._call = {name: value for name, value in call.items() if value is not None}
        self._keyword_hashes: dict[str, str] = {}
        self._keywords_with_code: set[str] = set()
        for name, value in self._call.items():
            self._keyword_hashes[name] = (hasher := _StructureHasher()).compute_hash(value)
            if hasher.has_bytecode:
                self._keyword_hashes[BYTECODE_KEY] = sys.implementation.cache_tag or ""
            if hasher.has_user_code:
                self._keywords_with_code.add(name)
        self._input_hashes = self._hash_inputs(set(self._call))

    def compute_hashes(self) -> dict[str, str]:
        """What to store. An input that has been modified since the call is dropped for good."""
        keywords = {key.partition(INPUT_SEPARATOR)[0] for key in self._input_hashes}
        self._input_hashes = dict(self._input_hashes.items() & self._hash_inputs(keywords).items())
        return self._keyword_hashes | self._input_hashes

    def compare_keywords(self, stored: Mapping[str, str]) -> Differences:
        """Compare with the identity of a current checkpoint, inputs apart."""
        ours = self._keyword_hashes
        names = [name for name in ours | dict(stored) if INPUT_SEPARATOR not in name]
        differing = [name for name in names if ours.get(name) != stored.get(name)]
        if BYTECODE_KEY not in differing:
            return Differences(differing, [])
        differing.remove(BYTECODE_KEY)
        return _split_differences(differing, self._keywords_with_code & stored.keys())

    def find_changed_inputs(self, stored: Mapping[str, str]) -> list[str]:
        """The inputs that differ from the `stored` ones. Those that it lacks are dropped."""
        ours = self.compute_hashes()
        shared = sorted(self._input_hashes.keys() & stored.keys())
        self._input_hashes = {key: ours[key] for key in shared}
        return [key for key in shared if ours[key] != stored[key]]

    def _hash_inputs(self, keywords: Set[str]) -> dict[str, str]:
        return {
            f"{keyword}{INPUT_SEPARATOR}{name}": fingerprint(value)
            for keyword in keywords
            for name, value in find_inputs(self._call[keyword]).items()
        }


def compare_format_1(call: Mapping[str, Any], stored: Mapping[str, str]) -> Differences:
    """Compare with the identity of a format 1 checkpoint, which hashes bytecode with the data."""
    hashers = {name: _Format1Hasher() for name, value in call.items() if value is not None}
    ours = {name: hasher.compute_hash(call[name]) for name, hasher in hashers.items()}
    differing = [name for name in ours | dict(stored) if ours.get(name) != stored.get(name)]
    with_code = {name for name, hasher in hashers.items() if hasher.has_user_code}
    return _split_differences(differing, with_code & stored.keys())


def _split_differences(names: list[str], unverifiable: Set[str]) -> Differences:
    return Differences(
        [name for name in names if name not in unverifiable],
        [name for name in names if name in unverifiable],
    )


class _StructureHasher(Hasher):
    """Leaves out the values that `find_inputs` lists."""

    def iter_parts(self, item: Any) -> Iterator[object]:
        if isinstance(item, functools.partial):
            return iter([item.func, len(item.args), list(item.keywords)])
        return iter([type(item)]) if is_user_record(item) else super().iter_parts(item)


class _Format1Hasher(Hasher):
    """The hash of format 1, which must not change."""

    ADDED_ATTRIBUTES = frozenset({"keep_feasible", "is_scipy_dict", "variable_labels"})

    def iter_definition(self, definition: FunctionType | type) -> Iterator[object]:
        if isinstance(definition, type):
            for base in definition.__mro__[:-1]:
                yield list(filter(is_code, vars(base).values()))
        else:
            yield from (definition.__code__, definition.__defaults__, definition.__kwdefaults__)
            yield [value for _, value in iter_references(definition) if is_code(value)]

    def get_ignored_attributes(self, kind: type) -> Set[str]:
        ignored = super().get_ignored_attributes(kind)
        return ignored | self.ADDED_ATTRIBUTES if is_internal(kind) else ignored
