"""A DataFrame that looks the same under every version of pandas."""

import html
import re
import zlib
from numbers import Integral, Real
from typing import Any

import pandas as pd

from amdgpu_ra.views.markup import escape

MAX_ROWS = 40
_ENDS = 8
_CODE = re.compile(r"[%$]\w|^bb\.\d|^\[\d|^[sva](\d|\[)")


class Table(pd.DataFrame):
    """A DataFrame in every way but how it is shown. What is cut from one is a `Table` too."""

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def _grid(self) -> list[list[str]]:
        """The heading and every row as text, each with its index first."""
        names = " ".join(str(name) for name in self.index.names if name is not None)
        rows = zip(self.index, self.to_numpy(dtype=object).tolist(), strict=True)
        body = [[_cell(label), *map(_cell, values)] for label, values in rows]
        return [[names, *map(_cell, self.columns)], *body]

    def _is_number(self) -> list[bool]:
        columns = [self.index, *(self.iloc[:, at] for at in range(self.shape[1]))]
        return [all(isinstance(each, Real | None) for each in column) for column in columns]

    def __repr__(self) -> str:
        grid = _shortened(self._grid())
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        pads = [str.rjust if is_number else str.ljust for is_number in self._is_number()]
        lines = [
            "  ".join(pads[at](cell, widths[at]) for at, cell in enumerate(row)).rstrip()
            for row in grid
        ]
        if len(self) > MAX_ROWS:
            lines.append(f"{len(self):,} rows")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        heading, *body = _shortened(self._grid())
        sides = ["" if each else ' style="text-align:left"' for each in self._is_number()]
        # If some of a column's names are plain words, none is set as code for its underscore.
        names = [all(map(_is_name, column)) for column in zip(*body, strict=True)]

        def row(tag: str, cells: list[str]) -> str:
            shown = (
                map(escape, cells) if tag == "th" else map(_cell_html, cells, names, strict=True)
            )
            pairs = zip(sides, shown, strict=True)
            return f"<tr>{''.join(f'<{tag}{side}>{cell}</{tag}>' for side, cell in pairs)}</tr>"

        rows = "\n".join(row("td", cells) for cells in body)
        table = f"<thead>{row('th', heading)}</thead><tbody>\n{rows}</tbody>"
        note = f"<p>{len(self):,} rows</p>" if len(self) > MAX_ROWS else ""
        return f'<div><table class="dataframe">{table}</table>{note}</div>'

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        text = repr(self)
        if len(self) > MAX_ROWS:  # So that nbval notices a change in the rows that are left out.
            text += f", checksum {zlib.crc32(repr(self._grid()).encode()):08x}"
        return {"text/plain": text, "text/html": self._repr_html_()}


def _shortened(grid: list[list[str]]) -> list[list[str]]:
    if len(grid) - 1 <= MAX_ROWS:
        return grid
    return [*grid[: _ENDS + 1], ["…"] * len(grid[0]), *grid[-_ENDS:]]


def _cell(value: object) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, tuple):
        return ", ".join(map(_cell, value))
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"
    return str(value)


def _is_name(text: str) -> bool:
    return "_" in text or text.isupper() or not text[:1].isalpha()


def _cell_html(text: str, among_names: bool) -> str:
    if _CODE.search(text) or (among_names and "_" in text):
        style = "background-color:transparent;padding:0"
        return f'<code style="{style}">{html.escape(text, quote=False)}</code>'
    return escape(text)
