"""What the user has said about a file."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadRequest:
    """The arguments of `read`, with the kind of model decided."""

    kind: str
    is_kind_given: bool = True
    columns: tuple[str | int, ...] | None = None
    header: bool | None = None
    metric: str | None = None
    used_columns: list[str] = field(default_factory=list)
    """Filled in by a reader of lists: the names of the columns that it has read."""
