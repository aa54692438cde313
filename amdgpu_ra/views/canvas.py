"""What all the matplotlib views share: one style, and a picture that can also speak as text."""

from base64 import b64encode
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WIDTH = 8.6
"""Inches. At 96 pixels each, that fits a notebook on a laptop."""
SHARPNESS = 1.5
INK, FAINT, SHADE = "#222222", "#666666", "#EFEFEF"

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # Names such as $vgpr0 are text.
    "font.size": 9,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "legend.frameon": False,
}


def styled[**P, R](draw: Callable[P, R]) -> Callable[P, R]:
    """Draw in the book's style, whatever the reader's own settings, and leave those alone."""

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with matplotlib.style.context(["default", _STYLE]):
            return draw(*args, **kwargs)

    return in_style


def new_axes(height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def legend_below(figure: Figure) -> None:
    figure.legend(loc="outside lower center", ncols=5, handlelength=1.6, columnspacing=1.4)


class Picture:
    """A matplotlib figure, and a summary of what it shows that is the same on every machine."""

    def __init__(self, figure: Figure, summary: str) -> None:
        self.figure = figure
        self.summary = summary

    @property
    def width(self) -> int:
        """In a page's pixels."""
        return round(96 * self.figure.get_figwidth())

    @styled
    def png(self) -> bytes:
        data = BytesIO()
        self.figure.savefig(data, format="png", dpi=96 * SHARPNESS, metadata={"Software": None})
        return data.getvalue()

    @styled
    def save(self, path: str | Path) -> None:
        """The file's suffix picks the format, such as `.png`, `.svg` or `.pdf`."""
        self.figure.savefig(path, dpi=200)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data = {"text/plain": self.summary, "image/png": b64encode(self.png()).decode()}
        return data, {"image/png": {"width": self.width}}

    def __repr__(self) -> str:
        return self.summary
