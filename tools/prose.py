"""Reads the Markdown of a notebook or a page: its headings, bold terms and links."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(([^()\s]*)\)")
"""The words, and the target."""

_FENCED = re.compile(r"(?ms)^ *```.*?^ *```")
_HEADING = re.compile(r"#{1,6} +(.+)")


def markdown(path: Path) -> str:
    """All the prose of a file, without its blocks of code."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".ipynb":
        cells = (each for each in json.loads(text)["cells"] if each["cell_type"] == "markdown")
        text = "\n\n".join("".join(each["source"]) for each in cells)
    return _FENCED.sub("", text)


def title(path: Path) -> str:
    """The first heading, such as `03. Liveness and pressure`."""
    return next(sections(path))[0]


def sections(path: Path) -> Iterator[tuple[str, str]]:
    """Each heading, with the text up to the next."""
    _, *parts = re.split(f"(?m)^{_HEADING.pattern}$", markdown(path))
    return zip(parts[::2], parts[1::2], strict=True)


def links(path: Path) -> list[str]:
    return [target for _, target in LINK.findall(re.sub(r"`[^`\n]*`", "", markdown(path)))]


def jupyter_anchor(heading: str) -> str:
    """What JupyterLab calls a heading, before it is quoted for an address."""
    return re.sub(r"[`*]", "", heading).strip().replace(" ", "-")


def slug(heading: str) -> str:
    """What GitHub and the site call a heading. It also takes JupyterLab's name for one."""
    return re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
