"""Turns a chapter into a page. A stored chapter has only pictures of its steppers, so it is run."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import nbformat

from amdgpu_ra.ir.files import bundled
from tools.run_notebooks import METADATA, WIDGET_VIEW, Notebook, execute, read, write

_format: Any = nbformat  # It has no type annotations.

_LIVE_STEPPERS = """\
from amdgpu_ra.views.stepper import Stepper as _Stepper

get_ipython().display_formatter.formatters["text/html"].for_type(_Stepper, _Stepper.html)
"""
_NEEDS_KERNEL = (
    '<p class="needs-kernel">This widget needs Python behind it, so here it stands still. '
    "Run <code>amdgpu-ra lab</code> to use it.</p>"
)


def with_live_steppers(path: Path, cache_folder: Path) -> Notebook:
    """The chapter, freshly run, unless neither its code nor the package has changed."""
    notebook = read(path)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    sources = [_LIVE_STEPPERS, *(cell.source for cell in code)]
    key = hashlib.sha256(repr((_package_digest(), sources)).encode()).hexdigest()[:16]
    cached = cache_folder / f"{path.stem}-{key}.ipynb"
    if not cached.exists():
        print(f"Running {path.name}", flush=True)
        run = _format.v4.new_notebook(cells=[*map(_format.v4.new_code_cell, sources)])
        execute(run, path.parent)
        cache_folder.mkdir(exist_ok=True)
        for stale in cache_folder.glob(f"{path.stem}-*"):
            stale.unlink()
        write(run, cached)
    for cell, done in zip(code, read(cached).cells[1:], strict=True):
        cell.outputs = done.outputs
    return notebook


@cache
def _package_digest() -> str:
    """Of all that a chapter's outputs depend on."""
    data, digest = bundled("data"), hashlib.sha256()
    for folder in (data.parent / "amdgpu_ra", data, bundled("notebooks") / "solutions"):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def dress(notebook: Notebook) -> None:
    """Leave out what only makes sense beside a kernel."""
    notebook.metadata = _format.from_dict(METADATA)
    notebook.metadata.language_info.pygments_lexer = "cell"
    notebook.cells = [
        cell for cell in notebook.cells if "navigation" not in cell.metadata.get("tags", ())
    ]
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        if cell.source.startswith(("quiz(", "check(")) and "\n" not in cell.source:
            cell.metadata.setdefault("tags", []).append("remove-input")
        outputs = []
        for output in cell.outputs:
            outputs.append(output)
            data = output.get("data", {})
            if "image/png" in data:
                image = {"alt": " ".join(data["text/plain"].split())}
                cell.metadata["mystnb"] = _format.from_dict({"image": image})
            if data.pop(WIDGET_VIEW, None) and "text/html" not in data:
                outputs.append(_format.v4.new_output("display_data", {"text/html": _NEEDS_KERNEL}))
        cell.outputs = outputs
