"""The mark of a class whose instances are plain data."""

from typing import ClassVar


class Record:
    """Base of the dataclasses that a checkpoint may hold; their names are part of its format.

    A field holds None, a number, a string, an array, a `Generator`, a `Status`, another record,
    a list, tuple or dict of those, or a user's own state. Never a function.
    """

    kinds: ClassVar[dict[str, type[Record]]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Record.kinds[cls.__name__] = cls
