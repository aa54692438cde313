"""HTML that needs no script and no style sheet, so it also shows in an untrusted notebook."""

import html
import re
from dataclasses import dataclass

from amdgpu_ra.views.palette import COLOURS


@dataclass(frozen=True, slots=True, repr=False)
class Markup:
    """Shows as HTML in a notebook and as text elsewhere."""

    text: str
    html: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def escape(text: object) -> str:
    """Dollar signs get an element each, or Jupyter would typeset `$vgpr0, $` as mathematics."""
    return html.escape(str(text), quote=False).replace("$", "<span>$</span>")


def prose(text: str) -> str:
    """Escaped text in which `backticks` mark code."""
    parts = re.split(r"`([^`]*)`", text)
    return "".join(
        f"<code>{html.escape(part, quote=False)}</code>" if at % 2 else escape(part)
        for at, part in enumerate(parts)
    )


def tint(colour: str, strength: float = 0.2) -> str:
    """A see-through background in one of the palette's colours, legible in any theme."""
    red, green, blue = bytes.fromhex(COLOURS[colour][1:])
    return f"background-color:rgba({red},{green},{blue},{strength})"


def code_block(lines: str) -> str:
    """Lines of HTML that keep their spacing. 100 columns fit a laptop, and more scroll sideways."""
    style = "white-space:pre;overflow-x:auto;font-size:12.5px;line-height:1.5;margin:0;padding:6px"
    return f'<div class="highlight"><pre style="{style}">{lines}</pre></div>'


def panel(colour: str, body: str) -> str:
    style = f"border-left:4px solid {COLOURS[colour]};padding:6px 12px;margin:4px 0"
    return f'<div style="{style};{tint(colour, 0.07)}">{body}</div>'


def folded(summary: str, body: str) -> str:
    label = f'<summary style="cursor:pointer;display:list-item">{summary}</summary>'
    inside = f'<div style="margin:4px 0 8px 18px">{body}</div>'
    return f'<details style="margin:4px 0">{label}{inside}</details>'
