"""Headed paragraphs and small tables, which show as plain text or as HTML."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from amdgpu_ra.views.markup import Markup, escape

WIDTH = 100
_CELL = "padding:2px 14px 2px 0;vertical-align:top;background:none;border:0"


class Grid(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _kept(self) -> list[tuple[list[str], bool]]:
        """The columns that are not empty, each with whether it holds numbers."""
        columns = zip(self.headings, *self.rows, strict=True)
        return [
            (list(map(str, column)), all(map(_is_number, column[1:])))
            for column in columns
            if any(cell != "" for cell in column[1:])
        ]

    def text(self) -> str:
        padded = [
            [(str.rjust if right else str.ljust)(cell, max(map(len, column))) for cell in column]
            for column, right in self._kept()
        ]
        return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))

    def html(self) -> str:
        kept, rows = self._kept(), []
        for at in range(len(self.rows) + 1):
            tag, rule = ("td", "") if at else ("th", ";border-bottom:1px solid #8888")
            cells = (
                f'<{tag} style="{_CELL};text-align:{"right" if right else "left"}{rule}">'
                f"{escape(column[at])}</{tag}>"
                for column, right in kept
            )
            rows.append(f'<tr style="background:none">{"".join(cells)}</tr>')
        style = "border-collapse:collapse;margin:4px 0 8px;font-size:0.93em;table-layout:auto"
        return f'<div style="overflow-x:auto"><table style="{style}">{"".join(rows)}</table></div>'


def _is_number(cell: object) -> bool:
    return not str(cell).strip("0123456789.,+-e")


class Section(NamedTuple):
    title: str
    parts: Sequence[str | Grid]

    def text(self) -> str:
        lines = [
            part.text() if isinstance(part, Grid) else _wrapped(part, WIDTH - 2)
            for part in self.parts
        ]
        return f"{self.title}\n" + textwrap.indent("\n".join(lines), "  ")

    def html(self) -> str:
        parts = (
            part.html()
            if isinstance(part, Grid)
            else f'<div style="margin:3px 0">{escape(part)}</div>'
            for part in self.parts
        )
        title = f'<div style="font-weight:600;margin-top:10px">{escape(self.title)}</div>'
        return f'{title}<div style="margin-left:16px">{"".join(parts)}</div>'


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_on_hyphens=False, break_long_words=False)


def shown(headline: str, sections: Sequence[Section], style: str = "") -> Markup:
    """A sentence that sums up, and the sections that have something to say."""
    sections = [each for each in sections if each.parts]
    text = "\n\n".join([_wrapped(headline, WIDTH), *(each.text() for each in sections)])
    top = f'<div style="font-weight:600;padding:6px 10px;{style}">{escape(headline)}</div>'
    body = "".join(each.html() for each in sections)
    return Markup(text, f'<div style="max-width:860px;line-height:1.45">{top}{body}</div>')
