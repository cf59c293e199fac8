"""A small table that reads well in a terminal and in a notebook."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of text under a title and a header, with notes below."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = [
            "  ".join(
                [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)]
            )
            for line in lines
        ]
        return "\n".join([self.title, *body, *self.notes])

    def _repr_html_(self) -> str:
        def tagged(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

        body = "".join(f"<tr>{tagged('td', row)}</tr>" for row in self.rows)
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'  # a name with dollars is no formula
            f"{tagged('p', [self.title])}<table><thead><tr>{tagged('th', self.header)}</tr></thead>"
            f"<tbody>{body}</tbody></table>{tagged('p', self.notes)}</div>"
        )
