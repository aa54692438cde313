"""Run the chapters and store them in a normal form, so that a diff shows only what changed.

python tools/run_notebooks.py                # every chapter, and the reference
python tools/run_notebooks.py 03 reference   # only these
python tools/run_notebooks.py --links        # only refresh links and contents; runs nothing
"""

import argparse
import base64
import hashlib
import io
import re
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import nbclient
import nbformat
from nbclient.exceptions import CellExecutionError, CellTimeoutError
from PIL import Image
from traitlets.config import Config

from tools import wayfinding
from tools.wayfinding import CONTENTS, GLOSSARY, REFERENCE, chapters

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
CHECK = re.compile(r'^check\("(\d\d\.\w+)"', re.M)
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}

Notebook = Any
_format: Any = nbformat  # It has no type annotations.


def read(path: Path) -> Notebook:
    return _format.read(path, as_version=4)


def write(notebook: Notebook, path: Path) -> None:
    _format.validate(notebook)
    path.write_text(_format.writes(notebook) + "\n", encoding="utf-8")


def execute(notebook: Notebook, folder: Path) -> None:
    nbclient.NotebookClient(
        notebook,
        config=Config(KernelManager={"transport_encryption": "auto"}),
        kernel_name="python3",
        timeout=300,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(folder)}},
    ).execute()


def normalise(notebook: Notebook, path: Path) -> None:
    """Bring links, tags, ids and outputs into the form that is committed."""
    notebook.metadata = _format.from_dict(METADATA)
    notebook.nbformat_minor = 5
    if path.name == CONTENTS:
        _set_generated(notebook, "paths", wayfinding.reading_paths(path.parent))
        _set_generated(notebook, "contents", wayfinding.contents(path.parent))
    elif path.name == GLOSSARY:
        defined = wayfinding.definitions(path.parent)
        for cell in notebook.cells:
            cell.source = wayfinding.linked_glossary(cell.source, defined)
    elif path.name != REFERENCE:
        _set_generated(notebook, "navigation", wayfinding.navigation(path))
    _tag_exercises(notebook)
    seen: Counter[str] = Counter()
    for cell in notebook.cells:
        cell.source = cell.source.strip("\n")
        seen[cell.source] += 1
        cell.id = hashlib.sha256(f"{seen[cell.source]} {cell.source}".encode()).hexdigest()[:8]
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            data.pop(WIDGET_VIEW, None)  # Without its kernel it shows as "model not found".
            if "image/png" in data:
                data["image/png"] = _smaller(data["image/png"])


def _set_generated(notebook: Notebook, tag: str, source: str) -> None:
    """Rewrite the cell with this tag. If there is none, it goes last."""
    for cell in notebook.cells:
        if tag in cell.metadata.get("tags", ()):
            cell.source = source
            return
    notebook.cells.append(_format.v4.new_markdown_cell(source, metadata={"tags": [tag]}))


def _tag_exercises(notebook: Notebook) -> None:
    """Name the exercise on each cell that calls `check`, and on the answer cell above it."""
    for cell in notebook.cells:
        tags = [tag for tag in cell.metadata.get("tags", ()) if tag not in ("answer", "check")]
        cell.metadata = _format.from_dict({"tags": tags} if tags else {})
    for above, cell in zip(notebook.cells, notebook.cells[1:], strict=False):
        if cell.cell_type == "code" and (call := CHECK.search(cell.source)):
            for each, tag in ((above, "answer"), (cell, "check")):
                each.metadata.setdefault("tags", []).append(tag)
                each.metadata["exercise"] = call[1]


def _smaller(encoded: str) -> str:
    """The same picture with a palette, at about a third of the size."""
    image = Image.open(io.BytesIO(base64.b64decode(encoded)))
    if image.mode == "P":
        return encoded
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    paletted = flat.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    data = io.BytesIO()
    paletted.save(data, "PNG", optimize=True)
    return base64.b64encode(data.getvalue()).decode()


def refresh_guides(folder: Path) -> None:
    """The contents and the glossary, which follow the chapters."""
    if not (folder / CONTENTS).exists():
        heading = _format.v4.new_markdown_cell("# Register allocation for AMD GPUs")
        write(_format.v4.new_notebook(cells=[heading]), folder / CONTENTS)
    for path in (folder / CONTENTS, *folder.glob(GLOSSARY)):
        notebook = read(path)
        normalise(notebook, path)
        write(notebook, path)


def main(arguments: list[str], folder: Path = NOTEBOOKS) -> int:
    parser = argparse.ArgumentParser(description="Run the chapters and normalise them.")
    parser.add_argument("numbers", nargs="*", metavar="NN", help="chapters; all by default")
    parser.add_argument("--links", action="store_true", help="refresh the links and run nothing")
    options = parser.parse_args(arguments)
    paths = {path.name[:2]: path for path in chapters(folder)}
    paths |= {path.stem: path for path in folder.glob(REFERENCE)}
    if missing := [number for number in options.numbers if number.zfill(2) not in paths]:
        parser.error(f"there is no chapter {missing[0]}. Choose from {', '.join(paths)}.")
    failed = False
    for path in [paths[number.zfill(2)] for number in options.numbers] or paths.values():
        notebook, started = read(path), time.monotonic()
        try:
            if not options.links:
                execute(notebook, folder)
        except (CellExecutionError, CellTimeoutError) as error:
            print(f"{path.name} failed and is left as it was:\n{error}", file=sys.stderr)
            failed = True
            continue
        normalise(notebook, path)
        write(notebook, path)
        print(f"{path.name}: {time.monotonic() - started:.1f} s, {path.stat().st_size // 1024} KiB")
    refresh_guides(folder)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
